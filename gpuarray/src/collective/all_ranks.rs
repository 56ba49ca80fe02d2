//! The operations that every rank takes part in.

use super::Communicator;
use super::agreement::Intent;
use super::communicator::address;
use super::nccl::BYTES;
use crate::array::Strided;
use crate::dtype::{DType, class};
use crate::eval::bad_index;
use crate::expr::Term;
use crate::layout::Order;
use crate::{Element, Error, Expr, GpuArray, Number, Result};
use std::ffi::c_int;
use std::sync::Arc;

/// How the ranks' elements are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[doc(alias = "ReduceOp", alias = "ncclRedOp_t")]
pub enum Reduce {
    /// Integers wrap.
    Sum,
    /// Not for complex numbers. Integers wrap.
    #[doc(alias = "Product")]
    Prod,
    /// Not for complex numbers. A NaN may be ignored.
    Max,
    /// Not for complex numbers. A NaN may be ignored.
    Min,
    /// The sum divided by the number of ranks. Not for integers.
    #[doc(alias = "Avg")]
    Mean,
}

/// A reduction in NCCL's terms.
#[derive(Clone, Copy)]
struct Reduction {
    /// What the elements are cast to first, since NCCL has no 16-bit integers.
    travels_as: DType,
    data_type: c_int,
    op: c_int,
}

impl Reduction {
    fn new(operation: &str, dtype: DType, reduce: Reduce) -> Result<Self> {
        let (op, classes) = match reduce {
            Reduce::Sum => (0, class::INTEGER | class::INEXACT),
            Reduce::Prod => (1, class::ORDERED),
            Reduce::Max => (2, class::ORDERED),
            Reduce::Min => (3, class::ORDERED),
            Reduce::Mean => (4, class::INEXACT),
        };
        let travels_as = if matches!(dtype, DType::I16 | DType::U16) { DType::I32 } else { dtype };
        // In the order of `ncclDataType_t`.
        let known = {
            use DType::*;
            [I8, U8, I32, U32, I64, U64, F16, F32, F64, BF16]
        };
        match known.iter().position(|&known| known == travels_as.real()) {
            Some(data_type) if dtype.is(classes) => Ok(Self { travels_as, data_type: data_type as c_int, op }),
            _ => Err(Error::argument(format!("{operation}: {reduce:?} is not defined for {dtype}"))),
        }
    }

    /// A complex number counts as two.
    fn count(self, array: &Strided) -> usize {
        array.bytes() / self.travels_as.real().size()
    }
}

#[derive(Clone, Copy)]
enum Pattern {
    AllReduce(Reduction),
    ReduceScatter(Reduction),
    AllGather,
    Broadcast { root: usize },
}

/// A collective that is ready to run. Both arrays are row-major, and may be the same.
struct Collective {
    /// Equal intents imply equal patterns and sizes.
    intent: Intent,
    pattern: Pattern,
    from: Arc<Strided>,
    to: Arc<Strided>,
}

/// # Among all ranks
impl Communicator {
    /// Combines the ranks' `values`, element by element, and gives each rank the result.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if `reduce` is not defined for `T`, and those that [any call](Self) can give.
    #[doc(alias = "ncclAllReduce", alias = "psum")]
    pub fn all_reduce<'a, T: Number>(&mut self, values: impl Into<Expr<'a, T>>, reduce: Reduce) -> Result<GpuArray<T>> {
        self.reduce_all(values.into().term, reduce, false).and_then(narrowed)
    }

    /// [`all_reduce`](Self::all_reduce) with no second array. If the transfer fails, the elements are unspecified.
    ///
    /// # Errors
    ///
    /// Those of [`all_reduce`](Self::all_reduce).
    pub fn all_reduce_in_place<T: Number>(&mut self, array: &mut GpuArray<T>, reduce: Reduce) -> Result<()> {
        let result = self.reduce_all(array.term(), reduce, true)?;
        write_back(array, result)
    }

    fn reduce_all(&mut self, values: Term, reduce: Reduce, in_place: bool) -> Result<Arc<Strided>> {
        self.collective("all_reduce", |this, operation| {
            let (intent, reduction, from) = this.reducing(operation, values, reduce)?;
            let to = if in_place { from.clone() } else { this.allocate(operation, &from.layout.shape, from.dtype)? };
            Ok(Collective { intent, pattern: Pattern::AllReduce(reduction), from, to })
        })
    }

    /// Combines the ranks' `values`, whose first axis has an entry for each rank, and gives each rank its own entry.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] if the first axis has another length, and those of [`all_reduce`](Self::all_reduce).
    #[doc(alias = "ncclReduceScatter", alias = "psum_scatter")]
    pub fn reduce_scatter<'a, T: Number>(
        &mut self,
        values: impl Into<Expr<'a, T>>,
        reduce: Reduce,
    ) -> Result<GpuArray<T>> {
        let result = self.collective("reduce_scatter", |this, operation| {
            let (intent, reduction, from) = this.reducing(operation, values.into().term, reduce)?;
            let (shape, size) = (&from.layout.shape, this.size);
            if shape.first() != Some(&size) {
                let cause = format!("the first axis of shape {shape:?} must have length {size}, the number of ranks");
                return Err(Error::shape(format!("{operation}: {cause}")));
            }
            let to = this.allocate(operation, &shape[1..], from.dtype)?;
            Ok(Collective { intent, pattern: Pattern::ReduceScatter(reduction), from, to })
        })?;
        narrowed(result)
    }

    /// The `values` of all ranks, in order along a new first axis.
    #[doc(alias = "ncclAllGather")]
    pub fn all_gather<'a, T: Element>(&mut self, values: impl Into<Expr<'a, T>>) -> Result<GpuArray<T>> {
        let result = self.collective("all_gather", |this, operation| {
            let from = this.outgoing(operation, values.into().term)?;
            let intent = Intent::of_array("all_gather of ", from.dtype, &from.layout.shape);
            let to = this.allocate(operation, &[&[this.size], &from.layout.shape[..]].concat(), from.dtype)?;
            Ok(Collective { intent, pattern: Pattern::AllGather, from, to })
        });
        result.map(GpuArray::new)
    }

    /// Overwrites each rank's `array` with that of rank `root`. If the transfer fails, the elements are unspecified.
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if there is no rank `root`, and those that [any call](Self) can give.
    #[doc(alias = "ncclBroadcast", alias = "bcast")]
    pub fn broadcast<T: Element>(&mut self, array: &mut GpuArray<T>, root: usize) -> Result<()> {
        let result = self.collective("broadcast", |this, operation| {
            this.check_peer(operation, root)?;
            this.check_context(operation, &array.strided)?;
            let to = match array.order() {
                _ if this.rank == root => this.outgoing(operation, array.term())?,
                Order::RowMajor => array.strided.clone(),
                Order::ColumnMajor => this.allocate(operation, array.shape(), array.strided.dtype)?,
            };
            let intent = Intent::of_array(&format!("broadcast from rank {root} of "), to.dtype, array.shape());
            Ok(Collective { intent, pattern: Pattern::Broadcast { root }, from: to.clone(), to })
        })?;
        write_back(array, result)
    }

    /// Returns once every rank has called it, and has finished the work on its current stream.
    pub fn barrier(&mut self) -> Result<()> {
        self.usable("barrier")?;
        self.agree_with_all("barrier", Intent::new("barrier"))?;
        self.context.current_stream()?.synchronize()
    }

    fn reducing(&self, operation: &str, values: Term, reduce: Reduce) -> Result<(Intent, Reduction, Arc<Strided>)> {
        values.shape()?;
        let (dtype, reduction) = (values.dtype(), Reduction::new(operation, values.dtype(), reduce)?);
        let from = self.outgoing(operation, values.cast(reduction.travels_as))?;
        Ok((Intent::of_array(&format!("{operation} ({reduce:?}) of "), dtype, &from.layout.shape), reduction, from))
    }

    pub(super) fn allocate(&self, operation: &str, shape: &[usize], dtype: DType) -> Result<Arc<Strided>> {
        Strided::allocate(operation, &self.context, shape, Order::RowMajor, dtype)
    }

    /// A rank that fails to `prepare` still tells the others, so that they do not wait for it.
    fn collective(
        &mut self,
        operation: &str,
        prepare: impl FnOnce(&Self, &str) -> Result<Collective>,
    ) -> Result<Arc<Strided>> {
        self.usable(operation)?;
        let prepared = prepare(self, operation);
        let agreed =
            self.agree_with_all(operation, prepared.as_ref().map_or_else(Intent::failed, |ready| ready.intent));
        let Collective { pattern, from, to, .. } = prepared?;
        agreed?;
        let Some(link) = self.link.as_mut().filter(|_| to.bytes() > 0) else {
            return copy_alone(&from, &to).map(|()| to);
        };
        let (source, target) = (address(&from), address(&to));
        // SAFETY: all ranks have this intent, and the counts are those of the arrays. `to` is new or uniquely borrowed.
        unsafe {
            link.run(operation, self.timeout, &[from.memory()], &[to.memory()], |nccl, comm, stream| match pattern {
                Pattern::AllReduce(how) => {
                    (nccl.all_reduce)(source, target, how.count(&to), how.data_type, how.op, comm, stream)
                }
                Pattern::ReduceScatter(how) => {
                    (nccl.reduce_scatter)(source, target, how.count(&to), how.data_type, how.op, comm, stream)
                }
                Pattern::AllGather => (nccl.all_gather)(source, target, from.bytes(), BYTES, comm, stream),
                Pattern::Broadcast { root } => {
                    (nccl.broadcast)(source, target, to.bytes(), BYTES, root as c_int, comm, stream)
                }
            })?;
        }
        Ok(to)
    }
}

/// A transfer in which no other rank has a part. `to` is `from`, or a new array of the same size.
pub(super) fn copy_alone(from: &Arc<Strided>, to: &Arc<Strided>) -> Result<()> {
    if Arc::ptr_eq(from, to) || to.bytes() == 0 {
        return Ok(());
    }
    // SAFETY: nothing else has `to`, and `from` is borrowed.
    unsafe { to.memory().copy_from(0, from.memory(), from.byte_offset(), to.bytes()) }
}

/// `result` is the array itself, or a row-major or wider stand-in for it.
fn write_back<T: Element>(array: &mut GpuArray<T>, result: Arc<Strided>) -> Result<()> {
    match Arc::ptr_eq(&result, &array.strided) {
        true => bad_index::overwriting(&result, || Ok(())),
        false => array.assign(Expr::new(Term::Array(result).cast(DType::of::<T>()))),
    }
}

fn narrowed<T: Number>(result: Arc<Strided>) -> Result<GpuArray<T>> {
    match DType::of::<T>() {
        dtype if dtype == result.dtype => Ok(GpuArray::new(result)),
        dtype => Expr::new(Term::Array(result).cast(dtype)).eval(),
    }
}
