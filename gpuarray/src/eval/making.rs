//! New arrays, from the host or from an expression, and the expressions that read no array.

use crate::array::Strided;
use crate::dtype::{DType, ScalarValue, class};
use crate::expr::{Term, table};
use crate::layout::{Order, checked_shape, count, resolve_axis};
use crate::location::at_caller;
use crate::{Element, Error, Expr, GpuArray, Inexact, Number, Ordered, Result, Scalar};
use bytemuck::Zeroable;
use cuda_safe::{Context, PinnedBuffer};

/// # Constructors
///
/// They make an array in the current [`Context`]. [`Generator`](crate::Generator) draws random ones, and
/// [`load_npy`](Self::load_npy) reads a file.
impl<T: Element> GpuArray<T> {
    #[track_caller]
    fn allocate(operation: &str, context: &Context, shape: &[usize], order: Order) -> Result<Self> {
        at_caller(Strided::allocate(operation, context, shape, order, DType::of::<T>())).map(Self::new)
    }

    /// An array for `len` values from the host.
    #[track_caller]
    fn to_hold(operation: &str, context: &Context, shape: &[usize], order: Order, len: usize) -> Result<Self> {
        let needed = count(&at_caller(checked_shape(operation, shape, size_of::<T>()))?);
        if needed != len {
            return at_caller(Err(Error::shape(format!(
                "{operation}: shape {shape:?} takes {needed} values, not {len}"
            ))));
        }
        Self::allocate(operation, context, shape, order)
    }

    #[track_caller]
    pub(super) fn uploaded(
        operation: &str,
        context: &Context,
        shape: &[usize],
        order: Order,
        values: &[T],
    ) -> Result<Self> {
        let array = Self::to_hold(operation, context, shape, order, values.len())?;
        // SAFETY: nothing else has a handle to the new memory.
        unsafe { array.strided.memory().upload(0, values) }?;
        Ok(array)
    }

    /// A vector with a copy of `values`.
    #[doc(alias = "to_gpu", alias = "asarray", alias = "array")]
    pub fn from_slice(values: &[T]) -> Result<Self> {
        Self::uploaded("from_slice", &Context::current()?, &[values.len()], Order::RowMajor, values)
    }

    /// An array with a copy of `values`, which are in row-major order.
    ///
    /// ```
    /// use gpuarray::prelude::*;
    /// let m = GpuArray::from_shape_slice([2, 3], &[1, 2, 3, 4, 5, 6])?;
    /// assert_eq!(m.slice(s![1])?.to_vec()?, [4, 5, 6]);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless there is one value for each element of `shape`.
    #[track_caller]
    pub fn from_shape_slice(shape: impl AsRef<[usize]>, values: &[T]) -> Result<Self> {
        Self::from_shape_slice_in(shape, Order::RowMajor, values)
    }

    /// An array in the given order, with a copy of `values`, which are in that order.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless there is one value for each element of `shape`.
    #[track_caller]
    pub fn from_shape_slice_in(shape: impl AsRef<[usize]>, order: Order, values: &[T]) -> Result<Self> {
        Self::uploaded("from_shape_slice", &Context::current()?, shape.as_ref(), order, values)
    }

    /// [`from_shape_slice`](Self::from_shape_slice) that does not wait for the copy, in the context of `values`.
    ///
    /// # Errors
    ///
    /// [`Error::Shape`] unless there is one value for each element of `shape`.
    #[doc(alias = "to_gpu_async")]
    #[track_caller]
    pub fn from_pinned(shape: impl AsRef<[usize]>, values: &PinnedBuffer<T>) -> Result<Self> {
        let array = Self::to_hold("from_pinned", values.context(), shape.as_ref(), Order::RowMajor, values.len())?;
        // SAFETY: nothing else has a handle to the new memory.
        unsafe { array.strided.memory().upload_pinned(0, values) }?;
        Ok(array)
    }

    /// An array of unspecified values, to be overwritten. Reading them is safe, but tells nothing.
    #[doc(alias = "uninit")]
    #[track_caller]
    pub fn empty(shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::empty_in(shape, Order::RowMajor)
    }

    /// [`empty`](Self::empty) in the given order.
    #[track_caller]
    pub fn empty_in(shape: impl AsRef<[usize]>, order: Order) -> Result<Self> {
        Self::allocate("empty", &Context::current()?, shape.as_ref(), order)
    }

    /// An array with `value` everywhere.
    #[track_caller]
    pub fn full(shape: impl AsRef<[usize]>, value: T) -> Result<Self> {
        Self::full_in(shape, Order::RowMajor, value)
    }

    /// [`full`](Self::full) in the given order.
    #[track_caller]
    pub fn full_in(shape: impl AsRef<[usize]>, order: Order, value: T) -> Result<Self> {
        Self::allocate("full", &Context::current()?, shape.as_ref(), order)?.filled(value)
    }

    /// An array of zeros.
    #[track_caller]
    pub fn zeros(shape: impl AsRef<[usize]>) -> Result<Self>
    where
        T: Zeroable,
    {
        Self::allocate("zeros", &Context::current()?, shape.as_ref(), Order::RowMajor)?.filled(T::zeroed())
    }

    fn filled(mut self, value: T) -> Result<Self> {
        self.fill(value)?;
        Ok(self)
    }
}

impl<T: Scalar> GpuArray<T> {
    /// An array of ones.
    #[track_caller]
    pub fn ones(shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::allocate("ones", &Context::current()?, shape.as_ref(), Order::RowMajor)?.filled(T::ONE)
    }

    /// The `n` by `n` identity matrix.
    #[doc(alias = "identity")]
    #[track_caller]
    pub fn eye(n: usize) -> Result<Self> {
        Expr::eye(n).eval()
    }
}

/// The simplest number that rounds to a float: a short decimal such as 0.01, unless the float itself is simpler, as
/// 2^-20 is.
fn as_typed<T: Number>(value: T) -> f64 {
    let exact = value.real_as_f64();
    let round = |number: f64| match DType::of::<T>() {
        DType::F16 => half::f16::from_f64(number).to_f64(),
        DType::BF16 => half::bf16::from_f64(number).to_f64(),
        DType::F32 => f64::from(number as f32),
        _ => number,
    };
    let significand = exact.to_bits() & ((1 << 52) - 1) | 1 << 52;
    let odd_part = significand >> significand.trailing_zeros();
    let decimal = (0..9).find_map(|places| {
        let text = format!("{exact:.places$e}");
        let digits: u64 = text.split_once('e')?.0.replace(['-', '.'], "").parse().ok()?;
        text.parse().ok().filter(|&decimal| digits < odd_part && round(decimal) == exact)
    });
    decimal.unwrap_or(exact)
}

impl<T: Number + Ordered> GpuArray<T> {
    /// `start`, `start + step` and so on, up to but without `stop`.
    ///
    /// The length is NumPy's for the numbers as they were typed, so `arange(0f32, 1.0, 0.01)` has 100 values.
    ///
    /// ```
    /// use gpuarray::prelude::*;
    /// assert_eq!(GpuArray::arange(10, 0, -3)?.to_vec()?, [10, 7, 4, 1]);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::Argument`] if `step` is zero or not finite, or the length is NaN or does not fit a `usize`.
    pub fn arange(start: T, stop: T, step: T) -> Result<Self> {
        let dtype = DType::of::<T>();
        let refuse = |why: &str| Error::argument(format!("arange: from {start:?} to {stop:?} by {step:?} {why}"));
        if step == T::ZERO {
            return Err(refuse("never ends"));
        }
        let (len, working) = if dtype.is(class::INTEGER) {
            let (distance, step) = (stop.real_as_i128() - start.real_as_i128(), step.real_as_i128());
            let len = (distance + step - step.signum()) / step;
            (usize::try_from(len.max(0)).ok(), DType::I64)
        } else {
            let len = ((as_typed(stop) - as_typed(start)) / as_typed(step)).ceil();
            ((len < usize::MAX as f64 && step.real_as_f64().is_finite()).then_some(len as usize), DType::F64)
        };
        let len = len.ok_or_else(|| refuse("has no length that an array can have"))?;
        checked_shape("arange", &[len], size_of::<i64>())?;
        let steps = Term::position(&[len]).cast(working).with(&table::MULTIPLY, Term::scalar(step).cast(working));
        Expr::new(steps.with(&table::ADD, Term::scalar(start).cast(working)).cast(dtype)).eval()
    }
}

impl<T: Inexact> GpuArray<T> {
    /// `len` evenly spaced values from `start` to `stop`, both included.
    ///
    /// ```
    /// use gpuarray::prelude::*;
    /// assert_eq!(GpuArray::linspace(0.0, 1.0, 5)?.to_vec()?, [0.0, 0.25, 0.5, 0.75, 1.0]);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    pub fn linspace(start: T, stop: T, len: usize) -> Result<Self> {
        let dtype = DType::of::<T>();
        let working = if dtype.is(class::COMPLEX) { DType::ComplexF64 } else { DType::F64 };
        checked_shape("linspace", &[len], working.size())?;
        let (start, stop) = (Term::scalar(start).cast(working), Term::scalar(stop).cast(working));
        let (index, gaps) = (Expr::positions([len]), len.saturating_sub(1).max(1) as i64);
        let step =
            stop.clone().with(&table::SUBTRACT, start.clone()).with(&table::DIVIDE, Term::scalar(gaps).cast(working));
        let values = index.term().cast(working).with(&table::MULTIPLY, step).with(&table::ADD, start);
        Expr::new(index.equal(gaps).term.select(stop, values).cast(dtype)).eval()
    }
}

stored_methods! {
    /// # New arrays like this one
    impl[T: Element] for T {
        /// A row-major copy in the same context.
        #[doc(alias = "clone", alias = "try_clone", alias = "to_owned", alias = "ascontiguousarray")]
        pub fn copy(&self) -> Result<GpuArray<T>> {
            self.expr().eval()
        }

        /// [`GpuArray::empty`] with this shape and context; column-major if this is.
        pub fn empty_like(&self) -> Result<GpuArray<T>> {
            let by_columns = self.is_contiguous(Order::ColumnMajor) && !self.is_contiguous(Order::RowMajor);
            let order = if by_columns { Order::ColumnMajor } else { Order::RowMajor };
            GpuArray::allocate("empty_like", self.context(), self.shape(), order)
        }

        /// [`empty_like`](Self::empty_like) with `value` everywhere.
        pub fn full_like(&self, value: T) -> Result<GpuArray<T>> {
            self.empty_like()?.filled(value)
        }
    }
}

stored_methods! {
    impl[T: Element + Zeroable] for T {
        /// [`empty_like`](Self::empty_like) with zeros.
        pub fn zeros_like(&self) -> Result<GpuArray<T>> {
            self.full_like(T::zeroed())
        }
    }
}

stored_methods! {
    impl[T: Scalar] for T {
        /// [`empty_like`](Self::empty_like) with ones.
        pub fn ones_like(&self) -> Result<GpuArray<T>> {
            self.full_like(T::ONE)
        }
    }
}

/// # Constructors
///
/// Most expressions come from an operator or a method of an array. `Expr::from` makes one of a scalar, or one that owns
/// a [`GpuArray`]. These read no array.
impl<T: Scalar> Expr<'_, T> {
    /// `value` at every index of `shape`. Nothing is stored.
    #[track_caller]
    pub fn full(shape: impl AsRef<[usize]>, value: T) -> Self {
        Self::new(Term::scalar(value).broadcast("full", shape.as_ref()))
    }

    /// The identity matrix with `n` rows. Nothing is stored.
    #[doc(alias = "identity")]
    #[track_caller]
    pub fn eye(n: usize) -> Self {
        Self::new(Term::attempt(|| {
            checked_shape("eye", &[n, n], size_of::<T>())?;
            Ok(table::EQUAL.holds(&Term::position(&[n, 1]), Term::position(&[n])).cast(DType::of::<T>()))
        }))
    }
}

impl Expr<'_, i64> {
    /// Each element's index along `axis`. Nothing is stored.
    ///
    /// ```
    /// use gpuarray::prelude::*;
    /// let (row, column) = (Expr::indices([2, 3], 0), Expr::indices([2, 3], 1));
    /// assert_eq!((10 * row + column).to_vec()?, [0, 1, 2, 10, 11, 12]);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    #[doc(alias = "iota", alias = "fromfunction")]
    #[track_caller]
    pub fn indices(shape: impl AsRef<[usize]>, axis: isize) -> Self {
        let shape = shape.as_ref();
        Self::new(Term::attempt(|| Ok(Term::index_along(shape, resolve_axis("indices", axis, shape.len())?))))
    }

    /// Each element's position in row-major order: 0, 1, 2 and so on. Nothing is stored.
    #[track_caller]
    pub fn positions(shape: impl AsRef<[usize]>) -> Self {
        Self::new(Term::position(shape.as_ref()))
    }
}

/// # Evaluating
///
/// [`Eval`](crate::Eval) evaluates several expressions together, and [`GpuArray::assign`] evaluates one into an
/// existing array.
impl<T: Element> Expr<'_, T> {
    /// Starts the computation, and returns the new row-major array that it fills. It does not wait for the device.
    ///
    /// The first time that an expression of this structure is evaluated, its kernels are compiled. Other scalars and
    /// lengths reuse them.
    ///
    /// # Errors
    ///
    /// The error of the first operation that was refused while the expression was built. [`Error::Argument`] if it has
    /// more than [`MAX_NODES`](crate::MAX_NODES) nodes, or is symbolic: built from an input of a
    /// [`Function`](crate::Function) or the state of a loop, and used outside it.
    pub fn eval(&self) -> Result<GpuArray<T>> {
        self.term.eval().map(GpuArray::new)
    }

    /// [`eval`](Self::eval) into the given order.
    #[doc(alias = "asfortranarray")]
    pub fn eval_in(&self, order: Order) -> Result<GpuArray<T>> {
        match order {
            Order::RowMajor => self.eval(),
            Order::ColumnMajor => Ok(self.t().eval()?.into_t()),
        }
    }
}

/// Any element as a term with no axes.
pub(super) fn element<T: Element>(context: &Context, value: T) -> Result<Term> {
    match ScalarValue::new(value) {
        Some(scalar) => Ok(Term::Scalar(scalar)),
        None => Ok(GpuArray::uploaded("fill", context, &[], Order::RowMajor, &[value])?.term()),
    }
}
