//! Where values belong in a sorted vector.

use super::order::launch_ordered;
use crate::Result;
use crate::dispatch::{Arguments, Geometry};
use crate::dtype::DType;
use crate::expr::{Algorithm, Call, ExprOp, Recorder, Term};
use crate::layout::count;
use crate::{Error, Expr, Ordered};

const THREADS: usize = 256;

/// The end of a run of equal elements at which a search stops.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Side {
    Left,
    Right,
}

impl Algorithm for Side {
    fn name(&self) -> &str {
        "searchsorted"
    }

    fn independent_axis(&self, _: usize, _: usize) -> Option<&'static [usize]> {
        Some(&[1])
    }

    fn record(&self, plan: &mut dyn Recorder, call: &Call) -> Result<()> {
        let (operands, result) = (&call.operands, &call.results[0]);
        let (sorted, values, count) = (&operands[0], &operands[1], count(&result.shape));
        let mut arguments = Arguments::default();
        arguments.read("const void* sorted", (sorted.shape[0] > 0).then_some(sorted.pointer));
        arguments.read("const void* values", Some(values.pointer));
        arguments.write("i64* to", Some(result.pointer));
        arguments.number("i64 length", sorted.shape[0] as i64);
        arguments.number("i64 count", count as i64);
        arguments.number("u32 right", u32::from(*self == Self::Right));
        let (code, geometry) = ([include_str!("search.cuh")], Geometry::linear(count.div_ceil(THREADS), THREADS));
        plan.dispatch(launch_ordered(
            "search_sorted",
            values.dtype,
            &[("THREADS", THREADS)],
            &code,
            geometry,
            arguments,
        ));
        Ok(())
    }
}

impl Side {
    #[track_caller]
    fn search(self, operation: &'static str, sorted: Term, values: Term) -> Term {
        Term::shaped(DType::I64, [sorted, values], move |[sorted, values]| match sorted.shape()? {
            [_] => Ok(Term::node(ExprOp::algorithm(self), DType::I64, values.shape()?, [sorted, values.clone()])),
            shape => {
                Err(Error::shape(format!("{operation}: the sorted array has shape {shape:?}, and must be a vector")))
            }
        })
    }
}

array_methods! {
    impl[T: Ordered] for T {
        /// For each of `values`, how many elements of this sorted vector are smaller: the first index at which it could
        /// be inserted. The order is that of [`sort`](Self::sort).
        ///
        /// If the vector is not sorted, each result is still between 0 and its length.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let edges = GpuArray::from_slice(&[1, 3, 3, 7])?;
        /// let values = GpuArray::from_slice(&[0, 3, 9])?;
        /// assert_eq!(edges.searchsorted(&values).to_vec()?, [0, 1, 4]);
        /// assert_eq!(edges.searchsorted_right(&values).to_vec()?, [0, 3, 4]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] unless `self` is a vector.
        #[doc(alias = "lower_bound", alias = "bucketize", alias = "binary_search")]
        pub fn searchsorted(&self, values: impl Into<Expr<'r, T>>) -> Expr<'r, i64> {
            Expr::new(Side::Left.search("searchsorted", self.term(), values.into().term))
        }

        /// Like [`searchsorted`](Self::searchsorted), but equal elements count too: the last such index.
        #[doc(alias = "upper_bound", alias = "digitize")]
        pub fn searchsorted_right(&self, values: impl Into<Expr<'r, T>>) -> Expr<'r, i64> {
            Expr::new(Side::Right.search("searchsorted_right", self.term(), values.into().term))
        }
    }
}
