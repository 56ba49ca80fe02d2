//! A user's kernel as a node of expressions.

use super::op_call::OpCall;
use super::op_node::{Definition, Parameter};
#[cfg(doc)]
use crate::Error;
use crate::dtype::DType;
use crate::expr::nest::{Exprs, Flat, Zip, each_tuple, typed};
use crate::expr::{Rule, Term};
use crate::gradient::traced_rule;
use crate::{Element, Expr, Result, Scalar};
use cuda_safe::{Kernel, SourceBuilder};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

mod sealed {
    pub struct Parameters(pub(super) Vec<super::Parameter>);

    pub trait Sealed {
        fn parameters() -> Parameters;
    }
}
use sealed::{Parameters, Sealed};

/// The element types of an [`Op`]'s inputs or outputs: one [`Scalar`], or a tuple of up to 12 of any [`Element`].
pub trait Elements: Sealed {
    /// The same with an [`Expr`] for each type.
    type Exprs<'a>: Exprs;
}

impl<T: Scalar> Sealed for T {
    fn parameters() -> Parameters {
        Parameters(vec![Parameter::of::<T>()])
    }
}

impl<T: Scalar> Elements for T {
    type Exprs<'a> = Expr<'a, T>;
}

macro_rules! tuple {
    ($($part:ident $unused:ident)*) => {
        impl<$($part: Element),*> Sealed for ($($part,)*) {
            fn parameters() -> Parameters {
                Parameters(vec![$(Parameter::of::<$part>()),*])
            }
        }

        impl<$($part: Element),*> Elements for ($($part,)*) {
            type Exprs<'a> = ($(Expr<'a, $part>,)*);
        }
    };
}
each_tuple!(tuple);

/// An operation of your own: a kernel, and a rule that says how to launch it on inputs of given shapes.
///
/// It is a node like any other, in plain expressions and in a [`Function`](super::Function). `I` and `O` are the element
/// types of its inputs and outputs. The kernel takes a pointer for each input, a pointer for each output, then the
/// rule's [`args`](OpCall::args). Each launch is held against its real parameter types.
///
/// An input is row-major and starts at a multiple of 16 bytes, and is copied first if it must be, unless the rule asks
/// for it [`strided`](OpCall::strided).
///
/// ```
/// use cuda_safe::{Launch, SourceModule};
/// use gpuarray::{Op, OpCall, prelude::*};
///
/// let source = "__global__ void halve(const int *x, float *y, size_t n) {
///     size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
///     if (i < n) y[i] = x[i] / 2.0f;
/// }";
/// let rule = |shapes: &[&[usize]]| {
///     let n: usize = shapes[0].iter().product();
///     Ok(OpCall::new(Launch::for_elements(n)).output(shapes[0]).args(n))
/// };
/// // SAFETY: it touches the first `n` elements of each array, which has that many.
/// let halve = unsafe { Op::<i32, f32>::new(SourceModule::new(source)?.kernel("halve")?, rule) };
/// let x = GpuArray::from_slice(&[1, 2, 3])?;
/// assert_eq!(halve.apply(&x + 1).sum().item()?, 4.5);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// Plans are cached for each `Op` and its clones, so make one once and keep it.
#[doc(alias = "GpuOp", alias = "custom_op")]
pub struct Op<I, O> {
    definition: Arc<Definition>,
    gradient: Option<Rule>,
    types: PhantomData<fn(I) -> O>,
}

impl<I: Elements, O: Elements> Op<I, O> {
    /// An operation that runs in the context of `kernel`. `rule` gets the shape of each input, and may refuse them.
    ///
    /// # Safety
    ///
    /// Whenever `rule` gives a call, the kernel, so launched, stays inside inputs of those shapes and the outputs that
    /// the call names, and writes only the outputs. That holds whatever bits the inputs have, in a `bool` too. What
    /// `rule` gives depends on the shapes alone.
    ///
    /// ```compile_fail,E0133
    /// # use {cuda_safe::{Kernel, Launch}, gpuarray::{Op, OpCall}};
    /// # fn make(kernel: Kernel) -> Op<f32, f32> {
    /// Op::new(kernel, |shapes| Ok(OpCall::new(Launch::new(1, 1)).output(shapes[0])))
    /// # }
    /// ```
    pub unsafe fn new(kernel: Kernel, rule: impl Fn(&[&[usize]]) -> Result<OpCall> + Send + Sync + 'static) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Self::define(kernel, None, rule) }
    }

    /// An operation that runs in any context, on a GPU or the CPU. `source` is built in the current one now, and in any
    /// other on its first use there. The operation keeps those contexts alive.
    ///
    /// # Errors
    ///
    /// [`Error::Compile`] if `source` does not compile, and [`Error::Argument`] if it has no kernel `name`.
    ///
    /// # Safety
    ///
    /// As for [`new`](Self::new).
    pub unsafe fn from_source(
        source: SourceBuilder,
        name: &str,
        rule: impl Fn(&[&[usize]]) -> Result<OpCall> + Send + Sync + 'static,
    ) -> Result<Self> {
        let kernel = source.clone().build()?.kernel(name)?;
        // SAFETY: the caller's promise.
        Ok(unsafe { Self::define(kernel, Some(source), rule) })
    }

    /// # Safety
    ///
    /// As for [`new`](Self::new).
    unsafe fn define(
        kernel: Kernel,
        source: Option<SourceBuilder>,
        rule: impl Fn(&[&[usize]]) -> Result<OpCall> + Send + Sync + 'static,
    ) -> Self {
        let (inputs, outputs) = (I::parameters().0, O::parameters().0);
        // SAFETY: the caller's promise.
        let definition = unsafe { Definition::new(kernel, source, Box::new(rule), inputs, outputs) };
        Self { definition: Arc::new(definition), gradient: None, types: PhantomData }
    }

    /// The same operation with a derivative. `rule` takes the inputs, the outputs and the outputs' cotangents, and gives
    /// the inputs' cotangents, as in [`custom_gradient`](crate::custom_gradient).
    #[doc(alias = "grad", alias = "L_op")]
    #[must_use = "it gives a new operation"]
    pub fn with_gradient(
        self,
        rule: impl FnOnce(I::Exprs<'static>, O::Exprs<'static>, O::Exprs<'static>) -> I::Exprs<'static>,
    ) -> Self {
        Self { gradient: Some(traced_rule(&[], &[], rule)), ..self }
    }

    /// The outputs for `inputs`, as expressions. Outputs that are evaluated together come from one launch, and there is
    /// none if all of them are empty.
    ///
    /// An error from the rule, unchanged, or a launch that does not fit the kernel, comes back from evaluation.
    #[track_caller]
    pub fn apply<'a>(&self, inputs: impl Zip<'a, Exprs = I::Exprs<'a>>) -> O::Exprs<'a> {
        let (definition, inputs) = (self.definition.clone(), Flat::of_zip(&inputs).terms.into_vec());
        let given =
            if self.gradient.is_some() { inputs.iter().map(Term::stop_gradient).collect() } else { inputs.clone() };
        let call = Term::shaped_all(DType::Bool, given, move |inputs| definition.node(inputs));
        let output = |(number, parameter): (usize, &Parameter)| {
            Term::shaped(parameter.dtype, [call.clone()], move |[call]| Ok(call.output(number)))
        };
        let mut outputs: Vec<Term> = self.definition.outputs.iter().enumerate().map(output).collect();
        if let Some(rule) = &self.gradient {
            outputs = Term::with_rule(outputs, &inputs, rule.clone());
        }
        let mut outputs = outputs.into_iter();
        typed(&[], |_| outputs.next().expect("there is one for each type"))
    }
}

impl<I, O> Clone for Op<I, O> {
    fn clone(&self) -> Self {
        Self { definition: self.definition.clone(), gradient: self.gradient.clone(), types: PhantomData }
    }
}

impl<I, O> fmt::Debug for Op<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Op({})", self.definition.name())
    }
}
