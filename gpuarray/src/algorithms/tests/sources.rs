//! What the algorithms record for a GPU, checked with no GPU at hand.

use super::{INDICES, VALUES};
use crate::algorithms::Running;
use crate::algorithms::cumulative::{MAX, MIN, PRODUCT, SUM};
use crate::algorithms::search::Side;
use crate::algorithms::select::compact::{Compact, Count};
use crate::dispatch::{Callout, DeviceFacts, Dispatch, Place};
use crate::dtype::DType::{self, *};
use crate::dtype::class;
use crate::expr::{Algorithm, Call, ExprOp, Recorder, Tensor, Term};
use std::collections::BTreeSet;

const SCALARS: [DType; 15] = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64, ComplexF32, ComplexF64];

/// The sources of all that was dispatched.
#[derive(Default)]
struct Sources(BTreeSet<(&'static str, String)>);

impl Recorder for Sources {
    fn facts(&self) -> DeviceFacts {
        DeviceFacts {
            multiprocessors: 132,
            serial: false,
            generation: None,
            needs_cuda_12: false,
            has_conditional_nodes: false,
        }
    }

    fn allocate(&mut self, _: usize) -> Place {
        Place::Fresh(0)
    }

    fn clear(&mut self, _: Place) {}

    fn call_out(&mut self, callout: Callout) {
        unreachable!("{} has no source", callout.name);
    }

    fn dispatch(&mut self, Dispatch { entry, source, geometry, .. }: Dispatch) {
        assert!(geometry.grid[0] < 1 << 31 && geometry.grid[1] < 1 << 16, "{entry}: {geometry:?}");
        self.0.insert((entry, source));
    }
}

impl Sources {
    /// The operands and the result all have `shape`.
    fn add(&mut self, algorithm: &dyn Algorithm, shape: &[usize], operands: &[DType], result: DType) {
        let dense = |&dtype| Tensor::dense(Place::Fresh(0).into(), dtype, shape);
        let call =
            Call { operands: operands.iter().map(dense).collect(), results: vec![dense(&result)], ..Call::default() };
        algorithm.record(self, &call).unwrap();
    }

    fn add_scan(&mut self, scan: Term) {
        let Term::Node(node) = scan else { panic!("{:?}", scan.shape()) };
        let ExprOp::Algorithm(algorithm) = &node.op else { panic!("{:?}", node.op) };
        self.add(&**algorithm, &node.shape, &[node.operands[0].dtype()], node.dtype);
    }
}

#[test]
fn new_shapes_compile_nothing_and_fit_a_grid() {
    let mut sources = Sources::default();
    let extents = [1usize, 2, 3, 33, 200, 5000, 1 << 20, (1 << 29) + 1, 1 << 35];
    for shape in extents.iter().flat_map(|&rows| extents.map(|length| [rows, length])) {
        if shape[0].saturating_mul(shape[1]) <= 1 << 37 {
            let values = Term::position(&shape).cast(F32);
            (0..2).for_each(|axis| sources.add_scan(SUM.scan("", values.clone(), Some(axis), Running::Inclusive, F32)));
            sources.add(&VALUES, &shape, &[F32], F32);
        }
    }
    // Narrow columns are staged, and long rows are sorted with counts of 32 or 64 bits.
    let entries: Vec<&str> = sources.0.iter().map(|(entry, _)| *entry).collect();
    assert_eq!(
        entries.join(" "),
        "scan_columns scan_columns scan_rows sort_histogram sort_histogram sort_resident sort_short sort_sweep sort_sweep"
    );
}

#[test]
#[ignore = "needs NVRTC"]
fn compiles_with_nvrtc() {
    let forms = [Running::Inclusive, Running::Exclusive, Running::ReverseInclusive, Running::ReverseExclusive];
    let mut sources = Sources::default();
    // Every kernel meets every dtype. The options take turns, since all their combinations would take minutes.
    for (turn, dtype) in SCALARS.into_iter().enumerate() {
        let sum = if dtype.is(class::INEXACT) { dtype } else { I64 };
        let merges = [(SUM, sum), (PRODUCT, sum), (MIN, dtype), (MAX, dtype)];
        for axis in 0..2 {
            let (merge, result) = merges[(turn + 2 * axis) % if dtype.is(class::ORDERED) { 4 } else { 2 }];
            let values = Term::position(&[9, 9 + 90 * (turn % 2)]).cast(dtype);
            sources.add_scan(merge.scan("", values, Some(axis as isize), forms[turn / 2 % 4], result));
        }
        if dtype.is(class::ORDERED) {
            let (sort, result) = if turn % 2 == 0 { (VALUES, dtype) } else { (INDICES, I64) };
            let long = if turn % 3 == 0 { 1 << 30 } else { 1 << 20 };
            [9, 999, long].iter().for_each(|&length| sources.add(&sort, &[length], &[dtype], result));
            sources.add(&Side::Left, &[9], &[dtype, dtype], I64);
        }
        sources.add(&Compact, &[9], &[Bool, I64, dtype], dtype);
    }
    sources.add(&Compact, &[9], &[Bool, I64], I64);
    sources.add(&Count, &[9], &[Bool], I64);

    std::thread::scope(|scope| {
        for (first, architecture) in ["sm_75", "sm_90"].into_iter().enumerate() {
            let share = sources.0.iter().skip(first).step_by(2);
            scope.spawn(move || {
                for (entry, source) in share {
                    let cubin = cuda_safe::raw::compile_for(architecture, source, &["--std=c++17", "--fmad=false"])
                        .unwrap_or_else(|error| panic!("{entry} for {architecture}: {error}"));
                    assert!(cubin.windows(entry.len()).any(|name| name == entry.as_bytes()));
                }
            });
        }
    });
}
