//! Stable sorts of each row. Rows that fit in a block take one launch, and longer ones a launch for each byte.

mod in_block;
mod serial;
mod sweeps;

use super::kernel::threads_work_alone;
use crate::Result;
use crate::dispatch::{Arguments, DeviceFacts, Pointer};
use crate::dtype::DType;
use crate::expr::{Algorithm, Backward, Call, Op, Recorder, Tensor, Term};
use crate::layout::{Reindex, count, resolve_axis};
use crate::{Expr, Ordered};

const PARTITION: &str = include_str!("partition.cuh");
const ROUTE: &str = include_str!("route.cuh");
/// The values of a digit, which is a byte.
const DIGITS: usize = 256;
/// The longest row that is counted in 32 bits. A sweep spends two of them on marks, and counts a tile's padding too.
const MAX_NARROW_LENGTH: usize = (1 << 30) - (1 << 16);

/// The bits of a digit that the warp compares with one `match` instruction. It votes on the others one by one.
/// On an H200, matching all 8 makes a sort of 2^27 f32 take 3,975 µs in place of 2,353.
fn matched_bits(facts: DeviceFacts) -> usize {
    if facts.serial { 8 } else { 0 }
}

/// What a sort gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Sort {
    Values,
    Indices,
}

/// One sort of the rows of a dense array.
struct Job {
    sort: Sort,
    dtype: DType,
    rows: usize,
    length: usize,
    from: Pointer,
    to: Pointer,
}

impl Job {
    fn new(sort: Sort, values: &Tensor, result: &Tensor) -> Self {
        let length = values.shape[values.shape.len() - 1];
        let rows = count(&values.shape) / length;
        Self { sort, dtype: values.dtype, rows, length, from: values.pointer, to: result.pointer }
    }

    /// The result, if it is of this kind.
    fn result(&self, kind: Sort) -> Option<Pointer> {
        (self.sort == kind).then_some(self.to)
    }

    /// For each byte of the elements, the arguments that `route.cuh` reads. An origin takes `count_bytes`.
    fn passes(&self, plan: &mut dyn Recorder, count_bytes: usize) -> Vec<Arguments> {
        let (passes, origins) = (self.dtype.size(), self.result(Sort::Indices));
        let mut spare = |is_used: bool, bytes: usize| {
            is_used.then(|| Pointer::from(plan.allocate((self.rows * self.length).saturating_mul(bytes))))
        };
        let mut arguments = Arguments::default();
        arguments.read("const void* operand", Some(self.from));
        // The result serves as one of the buffers.
        arguments.write("void* values0", self.result(Sort::Values).or_else(|| spare(passes > 2, self.dtype.size())));
        arguments.write("void* values1", spare(passes > 1, self.dtype.size()));
        arguments.write("void* origins0", origins);
        arguments.write("void* origins1", spare(passes > 1 && origins.is_some(), count_bytes));
        arguments.number("i64 length", self.length as i64);
        let numbered = |pass: usize| {
            let mut arguments = arguments.clone();
            arguments.number("i32 pass", pass as i32);
            arguments
        };
        (0..passes).map(numbered).collect()
    }

    fn record(&self, plan: &mut dyn Recorder, count_bytes: usize) {
        if self.length > in_block::short_capacity(self.dtype)
            && threads_work_alone(plan.facts(), self.rows * self.length)
        {
            serial::record(plan, self, count_bytes);
        } else if self.length <= in_block::capacity(self.dtype) {
            in_block::record(plan, self);
        } else {
            sweeps::record(plan, self, count_bytes);
        }
    }
}

impl Algorithm for Sort {
    fn name(&self) -> &str {
        if *self == Self::Values { "sort" } else { "argsort" }
    }

    fn independent_axis(&self, axis: usize, rank: usize) -> Option<&'static [usize]> {
        (axis + 1 < rank).then_some(&[0])
    }

    fn gradient(&self, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        let (values, shape) = (&step.operands[0], step.operands[0].shape()?);
        let origins = Self::Indices.along("sort", values.clone(), -1);
        Ok(vec![Some(step.cotangent(0).sent_along(shape.len() - 1, origins, shape))])
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let (operands, result) = (&call.operands, &call.results[0]);
        let job = Job::new(*self, &operands[0], result);
        job.record(plan, if job.length <= MAX_NARROW_LENGTH { size_of::<u32>() } else { size_of::<u64>() });
        Ok(())
    }
}

impl Sort {
    /// Records what a row of 2^30 elements gets, whatever the length.
    #[cfg(test)]
    pub(super) fn record_wide(self, plan: &mut dyn Recorder, values: &Tensor, result: &Tensor) {
        Job::new(self, values, result).record(plan, size_of::<u64>());
    }

    #[track_caller]
    fn along(self, operation: &'static str, values: Term, axis: isize) -> Term {
        let dtype = if self == Self::Values { values.dtype() } else { DType::I64 };
        Term::shaped(dtype, [values], move |[values]| {
            let rank = values.shape()?.len();
            let axis = resolve_axis(operation, axis, rank)?;
            // Both ways, since a swap undoes itself.
            let swapped = |term: Term| match rank - 1 {
                last if last == axis => term,
                last => term.view(|shape| {
                    let mut axes: Vec<usize> = (0..rank).collect();
                    axes.swap(axis, last);
                    Ok(Reindex::keeping(shape, axes))
                }),
            };
            let rows = swapped(values);
            Ok(swapped(Term::node(Op::algorithm(self), dtype, rows.shape()?, [rows.clone()])))
        })
    }
}

array_methods! {
    impl[T: Ordered] for T {
        /// The values in rising order along the last axis.
        ///
        /// The sort is stable. NaN goes last, `-0.0` equals `0.0`, and every element keeps its bits.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_shape_slice([2, 3], &[3, 1, 2, 9, 9, 7])?;
        /// assert_eq!(x.sort().to_vec()?, [1, 2, 3, 7, 9, 9]);
        /// assert_eq!(x.argsort().to_vec()?, [1, 2, 0, 2, 0, 1]);
        /// assert_eq!(x.sort().flip(-1).to_vec()?, [3, 2, 1, 9, 9, 7]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "sorted", alias = "radix_sort")]
        pub fn sort(&self) -> Expr<'r, T> {
            Expr::new(Sort::Values.along("sort", self.term(), -1))
        }

        /// [`sort`](Self::sort) along `axis`.
        pub fn sort_axis(&self, axis: isize) -> Expr<'r, T> {
            Expr::new(Sort::Values.along("sort_axis", self.term(), axis))
        }

        /// For each element of [`sort`](Self::sort), the index along the last axis that it came from.
        pub fn argsort(&self) -> Expr<'r, i64> {
            Expr::new(Sort::Indices.along("argsort", self.term(), -1))
        }

        /// [`argsort`](Self::argsort) along `axis`.
        pub fn argsort_axis(&self, axis: isize) -> Expr<'r, i64> {
            Expr::new(Sort::Indices.along("argsort_axis", self.term(), axis))
        }
    }
}
