//! The kernels that a GPU gets, and those for rows of 2^30 elements, on whatever device the tests run.

use super::{Job, Sort, sweeps};
use crate::dispatch::{DeviceFacts, Dispatch, Place};
use crate::dtype::DType;
use crate::expr::{Algorithm, Dense, Op, Recorder, Term};
use crate::{Element, Expr, GpuArray, Result};

struct ForGpu<'a>(&'a mut dyn Recorder);

impl Recorder for ForGpu<'_> {
    fn facts(&self) -> DeviceFacts {
        DeviceFacts { serial: false, ..self.0.facts() }
    }

    fn allocate(&mut self, bytes: usize) -> Place {
        self.0.allocate(bytes)
    }

    fn zeroed(&mut self, bytes: usize) -> Place {
        self.0.zeroed(bytes)
    }

    fn dispatch(&mut self, dispatch: Dispatch) {
        self.0.dispatch(dispatch);
    }
}

#[derive(Debug, Hash)]
struct Forced {
    sort: Sort,
    wide: bool,
}

impl Algorithm for Forced {
    fn record(&self, plan: &mut dyn Recorder, operands: &[Dense], result: &Dense) {
        if self.wide {
            sweeps::record_with(&mut ForGpu(plan), &Job::new(self.sort, &operands[0], result), size_of::<u64>());
        } else {
            self.sort.record(&mut ForGpu(plan), operands, result);
        }
    }
}

fn run<R: Element>(sort: Sort, wide: bool, x: &GpuArray<i32>) -> Result<Vec<R>> {
    let op = Op::Algorithm(Box::new(Forced { sort, wide }));
    Expr::new(Term::node(op, DType::of::<R>(), x.shape(), [x.term()])).to_vec()
}

#[test]
fn voting_and_wide_counts_sort_stably() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for (length, wide) in [(700, false), (17_001, false), (17_001, true)] {
        let x: Vec<i32> = (0..2 * length).map(|_| random.i32(..) >> random.u32(..32)).collect();
        let (mut values, mut indices) = (Vec::new(), Vec::new());
        for row in x.chunks(length) {
            let mut pairs: Vec<(i32, i64)> = row.iter().copied().zip(0..).collect();
            pairs.sort_unstable();
            values.extend(pairs.iter().map(|pair| pair.0));
            indices.extend(pairs.iter().map(|pair| pair.1));
        }
        let x = GpuArray::from_shape_slice([2, length], &x)?;
        assert!(run::<i32>(Sort::Values, wide, &x)? == values, "{length}, {wide}");
        assert!(run::<i64>(Sort::Indices, wide, &x)? == indices, "{length}, {wide}");
    }
    Ok(())
}
