//! Stable sorts of each row. Rows that fit in a block take one launch, and longer ones a launch for each byte.

mod in_block;
mod serial;
mod sweeps;

use super::kernel::threads_work_alone;
use super::order::{Keys, on_rows};
use crate::dispatch::{Arguments, DeviceFacts, Pointer};
use crate::dtype::DType;
use crate::expr::{Algorithm, Backward, Call, ExprOp, Recorder, Term};
use crate::layout::{Shape, count};
use crate::{Error, Expr, Ordered, Result};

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

/// The results of a sort.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum SortOutput {
    Values,
    Indices,
    /// As two outputs, for an operand of this dtype and shape.
    Both(DType, Shape),
}

/// Along the last axis.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Sort {
    pub(super) output: SortOutput,
    pub(super) is_descending: bool,
}

/// One sort of the rows of a dense array.
struct Job {
    dtype: DType,
    is_descending: bool,
    rows: usize,
    length: usize,
    from: Pointer,
    values: Option<Pointer>,
    indices: Option<Pointer>,
}

impl Job {
    fn new(sort: &Sort, call: &Call) -> Self {
        let (from, results) = (&call.operands[0], &call.results);
        let length = from.shape[from.shape.len() - 1];
        Self {
            dtype: from.dtype,
            is_descending: sort.is_descending,
            rows: count(&from.shape) / length,
            length,
            from: from.pointer,
            values: (sort.output != SortOutput::Indices).then(|| results[0].pointer),
            indices: (sort.output != SortOutput::Values).then(|| results[results.len() - 1].pointer),
        }
    }

    fn keys(&self) -> Keys {
        Keys { dtype: self.dtype, is_descending: self.is_descending }
    }

    /// For each byte of the elements, the arguments that `route.cuh` reads. An origin takes `count_bytes`.
    fn passes(&self, plan: &mut dyn Recorder, count_bytes: usize) -> Vec<Arguments> {
        let (passes, origins) = (self.dtype.size(), self.indices);
        let mut spare = |is_used: bool, bytes: usize| {
            is_used.then(|| Pointer::from(plan.allocate((self.rows * self.length).saturating_mul(bytes))))
        };
        let mut arguments = Arguments::default();
        arguments.read("const void* operand", Some(self.from));
        // The result serves as one of the buffers.
        arguments.write("void* values0", self.values.or_else(|| spare(passes > 2, self.dtype.size())));
        arguments.write("void* values1", spare(passes > 1, self.dtype.size()));
        arguments.write("void* origins0", origins);
        arguments.write("void* origins1", spare(passes > 1 && origins.is_some(), count_bytes));
        arguments.number("i64 length", self.length as i64);
        arguments.number("u32 gives_values", u32::from(self.values.is_some()));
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
        if self.output == SortOutput::Indices { "argsort" } else { "sort" }
    }

    fn outputs(&self) -> Vec<(DType, Shape)> {
        match &self.output {
            SortOutput::Both(dtype, shape) => vec![(*dtype, shape.clone()), (DType::I64, shape.clone())],
            _ => Vec::new(),
        }
    }

    fn independent_axis(&self, axis: usize, rank: usize) -> Option<&'static [usize]> {
        (axis + 1 < rank && !matches!(self.output, SortOutput::Both(..))).then_some(&[0])
    }

    fn gradient(&self, step: &Backward<'_>) -> Result<Vec<Option<Term>>> {
        let (values, shape) = (&step.operands[0], step.operands[0].shape()?);
        let origins = match self.output {
            SortOutput::Both(..) => step.results[1].clone(),
            _ => Self { output: SortOutput::Indices, ..*self }.of(values.clone())?,
        };
        Ok(vec![Some(step.cotangent(0).sent_along(shape.len() - 1, origins, shape))])
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let job = Job::new(self, call);
        job.record(plan, if job.length <= MAX_NARROW_LENGTH { size_of::<u32>() } else { size_of::<u64>() });
        Ok(())
    }
}

impl Sort {
    /// Records what a row of 2^30 elements gets, whatever the length.
    #[cfg(test)]
    pub(super) fn record_wide(&self, plan: &mut dyn Recorder, call: &Call) {
        Job::new(self, call).record(plan, size_of::<u64>());
    }

    pub(super) fn of(self, rows: Term) -> Result<Term> {
        let dtype = if self.output == SortOutput::Indices { DType::I64 } else { rows.dtype() };
        Ok(Term::node(ExprOp::algorithm(self), dtype, rows.shape()?, [rows.clone()]))
    }
}

/// Which results of a sort a method wants.
#[derive(Clone, Copy)]
enum Wanted {
    Values,
    Indices,
    /// This output of a sort that gives both.
    Output(usize),
}

#[track_caller]
fn sorted<'r, R: Ordered>(
    name: &'static str,
    x: Term,
    axis: isize,
    is_descending: bool,
    wanted: Wanted,
) -> Expr<'r, R> {
    Expr::new(on_rows(name, DType::of::<R>(), x, axis, move |rows| {
        let output = match wanted {
            Wanted::Values => SortOutput::Values,
            Wanted::Indices => SortOutput::Indices,
            Wanted::Output(_) => SortOutput::Both(rows.dtype(), rows.shape()?.into()),
        };
        let node = Sort { output, is_descending }.of(rows)?;
        Ok(if let Wanted::Output(number) = wanted { node.output(number) } else { node })
    }))
}

array_methods! {
    /// # Sorting and searching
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
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if there are no axes.
        #[doc(alias = "sorted", alias = "radix_sort")]
        pub fn sort(&self) -> Expr<'r, T> {
            sorted("sort", self.term(), -1, false, Wanted::Values)
        }

        /// [`sort`](Self::sort) along `axis`.
        pub fn sort_axis(&self, axis: isize) -> Expr<'r, T> {
            sorted("sort_axis", self.term(), axis, false, Wanted::Values)
        }

        /// For each element of [`sort`](Self::sort), the index along the last axis that it came from.
        pub fn argsort(&self) -> Expr<'r, i64> {
            sorted("argsort", self.term(), -1, false, Wanted::Indices)
        }

        /// [`argsort`](Self::argsort) along `axis`.
        pub fn argsort_axis(&self, axis: isize) -> Expr<'r, i64> {
            sorted("argsort_axis", self.term(), axis, false, Wanted::Indices)
        }

        /// The values in falling order along the last axis, with NaN first. Unlike in the reverse of
        /// [`sort`](Self::sort), equal elements keep their order.
        pub fn sort_descending(&self) -> Expr<'r, T> {
            sorted("sort_descending", self.term(), -1, true, Wanted::Values)
        }

        /// [`sort_descending`](Self::sort_descending) along `axis`.
        pub fn sort_descending_axis(&self, axis: isize) -> Expr<'r, T> {
            sorted("sort_descending_axis", self.term(), axis, true, Wanted::Values)
        }

        /// For each element of [`sort_descending`](Self::sort_descending), the index that it came from.
        pub fn argsort_descending(&self) -> Expr<'r, i64> {
            sorted("argsort_descending", self.term(), -1, true, Wanted::Indices)
        }

        /// [`argsort_descending`](Self::argsort_descending) along `axis`.
        pub fn argsort_descending_axis(&self, axis: isize) -> Expr<'r, i64> {
            sorted("argsort_descending_axis", self.term(), axis, true, Wanted::Indices)
        }

        /// [`sort`](Self::sort) and [`argsort`](Self::argsort). Evaluated together, they take one sort.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let (values, indices) = GpuArray::from_slice(&[30, 10, 20])?.sort_with_indices().eval()?;
        /// assert_eq!((values.to_vec()?, indices.to_vec()?), (vec![10, 20, 30], vec![1, 2, 0]));
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        #[doc(alias = "sort_by_key", alias = "sort_pairs")]
        pub fn sort_with_indices(&self) -> (Expr<'r, T>, Expr<'r, i64>) {
            let (name, x) = ("sort_with_indices", self.term());
            (sorted(name, x.clone(), -1, false, Wanted::Output(0)), sorted(name, x, -1, false, Wanted::Output(1)))
        }

        /// [`sort_with_indices`](Self::sort_with_indices) along `axis`.
        pub fn sort_with_indices_axis(&self, axis: isize) -> (Expr<'r, T>, Expr<'r, i64>) {
            let (name, x) = ("sort_with_indices_axis", self.term());
            (sorted(name, x.clone(), axis, false, Wanted::Output(0)), sorted(name, x, axis, false, Wanted::Output(1)))
        }

        /// The order that sorts by several keys, which are the entries along the first axis. As in NumPy the last key
        /// decides first, and the sort is stable and along the last axis. [`stack`](crate::stack) joins keys.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let (day, month) = (GpuArray::from_slice(&[9, 2, 5])?, GpuArray::from_slice(&[1, 3, 1])?);
        /// assert_eq!(gpuarray::stack(0, [&day, &month]).lexsort().to_vec()?, [2, 0, 1]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if there are fewer than two axes, or no keys.
        pub fn lexsort(&self) -> Expr<'r, i64> {
            Expr::new(Term::shaped(DType::I64, [self.term()], |[keys]| {
                let &[count @ (1..), _, ..] = keys.shape()? else {
                    return Err(Error::shape(format!(
                        "lexsort: shape {:?} must have an axis of one key or more, and then the axis to sort",
                        keys.shape()?
                    )));
                };
                let key = |number: usize| Expr::<T>::new(keys.clone()).slice_axis(0, number);
                let refined = |order: Expr<'static, i64>, number| {
                    order.take_along_axis(-1, key(number).take_along_axis(-1, &order).argsort())
                };
                Ok((1..count).fold(key(0).argsort(), refined).term)
            }))
        }
    }
}
