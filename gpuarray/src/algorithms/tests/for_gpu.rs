//! What only a GPU or a huge array gets, run on whatever device the tests have.

use super::{INDICES, VALUES};
use crate::algorithms::sort::Sort;
use crate::dispatch::{Callout, DeviceFacts, Dispatch, Place};
use crate::expr::{Algorithm, Call, ExprOp, Recorder, Term};
use crate::{Expr, GpuArray, Result, Running};
use std::fmt;
use std::hash::{Hash, Hasher};

struct GpuRecorder<'a>(&'a mut dyn Recorder);

impl Recorder for GpuRecorder<'_> {
    fn facts(&self) -> DeviceFacts {
        DeviceFacts { serial: false, ..self.0.facts() }
    }

    fn allocate(&mut self, bytes: usize) -> Place {
        self.0.allocate(bytes)
    }

    fn clear(&mut self, place: Place) {
        self.0.clear(place);
    }

    fn call_out(&mut self, callout: Callout) {
        self.0.call_out(callout);
    }

    fn dispatch(&mut self, dispatch: Dispatch) {
        self.0.dispatch(dispatch);
    }
}

/// The algorithm at the root of a term, as it is recorded for a GPU.
struct ForGpu(Term);

impl ForGpu {
    fn algorithm(&self) -> &(dyn Algorithm + 'static) {
        let Term::Node(node) = &self.0 else { panic!("{:?}", self.0.shape()) };
        let ExprOp::Algorithm(algorithm) = &node.op else { panic!("{:?}", node.op) };
        &**algorithm
    }
}

impl fmt::Debug for ForGpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.algorithm().fmt(f)
    }
}

impl Hash for ForGpu {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.algorithm().hash(state);
    }
}

impl Algorithm for ForGpu {
    fn name(&self) -> &str {
        self.algorithm().name()
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        self.algorithm().record(&mut GpuRecorder(plan), call)
    }
}

#[derive(Debug, Hash)]
struct Wide(Sort);

impl Algorithm for Wide {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        self.0.record_wide(plan, call);
        Ok(())
    }
}

/// `expr` with another algorithm at its root.
fn with<'a, T>(expr: &Expr<'a, T>, algorithm: impl Algorithm + 'static) -> Expr<'a, T> {
    let Term::Node(node) = &expr.term else { panic!("{expr:?}") };
    Expr::new(Term::node(ExprOp::algorithm(algorithm), node.dtype, &node.shape, node.operands.to_vec()))
}

fn for_gpu<'a, T>(expr: &Expr<'a, T>) -> Expr<'a, T> {
    with(expr, ForGpu(expr.term()))
}

#[test]
fn scans_climb_the_tree_of_tiles() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for [rows, length] in [[1, 300_001], [3, 140_001], [7, 50_003]] {
        let x: Vec<i64> = (0..rows * length).map(|_| random.i64(-999..999)).collect();
        let sums =
            |row: &[i64]| -> Vec<i64> { row.iter().scan(0, |sum, x| Some(std::mem::replace(sum, *sum + x))).collect() };
        let expected: Vec<i64> = x.chunks(length).flat_map(sums).collect();
        let x = GpuArray::from_shape_slice([rows, length], &x)?;
        assert!(for_gpu(&x.cumsum_with(1, Running::Exclusive)).to_vec()? == expected, "{rows} x {length}");
    }
    Ok(())
}

#[test]
fn float_sums_stay_in_step_up_the_tree_of_tiles() -> Result<()> {
    for shape in [[600_001, 1], [70_001, 3]] {
        let x: Vec<f32> = (0..shape[0] * shape[1]).map(|at| if at / shape[1] % 3 == 1 { 0.1 } else { 0.0 }).collect();
        let sums = for_gpu(&GpuArray::from_shape_slice(shape, &x)?.cumsum_axis(0)).to_vec()?;
        for (at, (last, next)) in (shape[1]..).zip(sums.iter().zip(&sums[shape[1]..])) {
            assert!(if x[at] == 0.0 { next == last } else { next > last }, "{shape:?} at {at}: {last}, {next}");
        }
        assert!((sums[sums.len() - 1] / (shape[0] / 3) as f32 - 0.1).abs() < 1e-5);
    }
    Ok(())
}

#[test]
fn voting_and_wide_counts_sort_stably() -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    for (length, wide) in [(700, false), (17_001, false), (17_001, true), (40_001, true)] {
        let x: Vec<i16> = (0..2 * length).map(|_| random.i16(..) >> random.u32(..16)).collect();
        let (mut values, mut indices) = (Vec::new(), Vec::new());
        for row in x.chunks(length) {
            let mut pairs: Vec<(i16, i64)> = row.iter().copied().zip(0..).collect();
            pairs.sort_unstable();
            values.extend(pairs.iter().map(|pair| pair.0));
            indices.extend(pairs.iter().map(|pair| pair.1));
        }
        let x = GpuArray::from_shape_slice([2, length], &x)?;
        let (sorted, order) = match wide {
            true => (with(&x.sort(), Wide(VALUES)), with(&x.argsort(), Wide(INDICES))),
            false => (for_gpu(&x.sort()), for_gpu(&x.argsort())),
        };
        assert!(sorted.to_vec()? == values && order.to_vec()? == indices, "{length}, {wide}");
    }
    Ok(())
}
