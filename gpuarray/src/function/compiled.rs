//! A traced function, and its programs for the kinds of arguments that it has met.

use super::arguments::{Arguments, Bind};
use super::shared::Updates;
use super::trace::{Bound, Trace};
#[cfg(doc)]
use crate::Error;
use crate::array::Strided;
use crate::dtype::ScalarValue;
use crate::eval::{Bounded, Given, Prepared, signature, stand_ins};
use crate::expr::Term;
use crate::expr::nest::{Exprs, check_lengths, typed_arrays};
use crate::{Plan, Result};
use cuda_safe::Context;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

/// The host memory that one function's programs may hold: about two thousand small ones.
const CACHE_BYTES: usize = 4 << 20;

/// A computation that is traced once, and then called on arguments of any shape and layout, on any device.
///
/// ```
/// use gpuarray::{Function, prelude::*};
///
/// let centre = Function::new(|x: Expr<'static, f32>| (&x - x.mean(), x.max()))?;
/// let (centred, largest) = centre.call(&GpuArray::from_slice(&[1.0, 2.0, 6.0])?)?;
/// assert_eq!((centred.to_vec()?, largest.item()?), (vec![-2.0, -1.0, 3.0], 6.0));
/// assert_eq!(centre.call(&[4.0, 8.0])?.0.to_vec()?, [-2.0, 2.0]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// `I` and `O` are what the closure takes and returns. Threads may call one function at once, and clones are cheap.
///
/// An array that the closure borrows stays borrowed for as long as the function is used:
///
/// ```compile_fail,E0502
/// # use gpuarray::{Function, prelude::*};
/// let mut bias = GpuArray::<f32>::ones([4])?;
/// let shifted = Function::new(|x: Expr<'static, f32>| x + &bias)?;
/// bias.assign(0.0)?;
/// shifted.call(1.0)?;
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[doc(alias = "jit", alias = "compile", alias = "theano.function")]
pub struct Function<I, O> {
    inner: Arc<Inner>,
    types: PhantomData<fn(I) -> O>,
}

struct Inner {
    trace: Trace,
    /// By the signature of the arguments.
    programs: Bounded<Vec<u64>, Arc<Specialized>>,
}

struct Specialized {
    prepared: Prepared,
    draw_lens: Vec<u64>,
}

impl<I: Exprs, O: Exprs> Function<I, O> {
    /// Runs `closure` once, on symbolic inputs: expressions that have an element type, but no shape or values yet.
    ///
    /// A random draw that it makes on this thread takes new values from its generator at each call.
    ///
    /// # Errors
    ///
    /// Any error in the outputs that does not depend on the inputs' shapes. [`Error::Argument`] for a use of another
    /// function's input, or if the closure takes a `Vec`, which needs [`with_lengths`](Self::with_lengths).
    pub fn new(closure: impl FnOnce(I) -> O) -> Result<Self> {
        Self::with_updates(|inputs, _| closure(inputs))
    }

    /// [`new`](Self::new) for a function that also changes variables. [`Shared`](super::Shared) has an example.
    ///
    /// # Errors
    ///
    /// Those of [`new`](Self::new), and [`Error::Argument`] if a variable is set twice.
    pub fn with_updates(closure: impl FnOnce(I, &mut Updates) -> O) -> Result<Self> {
        Self::with_lengths([], closure)
    }

    /// [`with_updates`](Self::with_updates) for a closure that takes `Vec`s. `lengths` has the length of each, from left
    /// to right and an outer one before those in it. A call's lists must have the same.
    ///
    /// ```
    /// use gpuarray::{Function, prelude::*};
    /// let total = Function::with_lengths([2], |parts: Vec<Expr<'static, i32>>, _| parts.iter().sum::<Expr<_>>())?;
    /// let parts = vec![GpuArray::from_slice(&[1, 2])?, GpuArray::from_slice(&[10, 20])?];
    /// assert_eq!(total.call(&parts)?.to_vec()?, [11, 22]);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// Those of [`with_updates`](Self::with_updates), and [`Error::Argument`] unless there is a length for each `Vec`.
    pub fn with_lengths(lengths: impl AsRef<[usize]>, closure: impl FnOnce(I, &mut Updates) -> O) -> Result<Self> {
        let inner = Inner { trace: Trace::record(lengths.as_ref(), closure)?, programs: Bounded::new(CACHE_BYTES) };
        Ok(Self { inner: Arc::new(inner), types: PhantomData })
    }

    /// Starts the computation, and returns a new row-major array for each output. It does not wait for the device.
    ///
    /// It runs where its arrays live, or in the current context if it has none. The first call with new shapes or
    /// layouts plans for them, and compiles if no earlier kernel fits.
    ///
    /// # Errors
    ///
    /// What [`Expr::eval`](crate::Expr::eval) would return, and [`Error::Shape`] for a list of another length than was
    /// traced. After an error about shapes, no variable has changed and nothing was drawn. Memory for results and
    /// temporaries is taken before any variable changes.
    #[inline]
    pub fn call(&self, arguments: impl Bind<I>) -> Result<O::Arrays> {
        let (mut list, mut results) = (Arguments::default(), SmallVec::new());
        arguments.append(&mut list);
        self.inner.call(&mut list, &mut |array| results.push(array))?;
        typed_arrays::<O>(&self.inner.trace.output_lengths, results)
    }

    /// What [`call`](Self::call) would run. Nothing is compiled, drawn or updated.
    ///
    /// # Errors
    ///
    /// Those of [`call`](Self::call).
    pub fn explain(&self, arguments: impl Bind<I>) -> Result<Plan> {
        let mut list = Arguments::default();
        arguments.append(&mut list);
        let context = self.inner.context(&list)?;
        with_uploads(&list, &context, |given| {
            context.with(|| Plan::new(&self.inner.bind(given, &list.exprs)?.0.jobs()))
        })
    }
}

type Slots<'a> = SmallVec<[Given<'a>; 8]>;

/// Runs `work` on the arguments, with those from the host on the device.
fn with_uploads<R>(
    arguments: &Arguments<'_>,
    context: &Context,
    work: impl FnOnce(&mut Slots<'_>) -> Result<R>,
) -> Result<R> {
    let uploads = arguments.upload(context)?;
    let mut given = Slots::from_slice(&arguments.given);
    uploads.iter().for_each(|(number, array)| given[*number] = Given::Array(array));
    work(&mut given)
}

fn counter(first: u64) -> Given<'static> {
    Given::Scalar(ScalarValue::new(first).expect("every number fits"))
}

impl Inner {
    /// Where a call runs, if `arguments` has one for each input.
    #[inline]
    fn context<'c, 'a: 'c>(&'c self, arguments: &Arguments<'a>) -> Result<Cow<'c, Context>> {
        check_lengths("Function::call", &self.trace.input_lengths, &arguments.lengths)?;
        let known = arguments.context().or_else(|| self.trace.home.as_ref().map(Cow::Borrowed));
        known.map_or_else(|| Context::current().map(Cow::Owned), Ok)
    }

    fn call(&self, arguments: &mut Arguments<'_>, new_array: &mut dyn FnMut(Arc<Strided>)) -> Result<()> {
        let context = self.context(arguments)?;
        if arguments.hosts.is_empty() {
            return self.run(&context, &mut arguments.given, &arguments.exprs, new_array);
        }
        with_uploads(arguments, &context, |given| self.run(&context, given, &arguments.exprs, new_array))
    }

    /// `given` has the inputs. Each of `exprs` takes the place of one.
    fn run(
        &self,
        context: &Context,
        given: &mut Slots<'_>,
        exprs: &[(usize, &Term)],
        new_array: &mut dyn FnMut(Arc<Strided>),
    ) -> Result<()> {
        let specialized = if exprs.is_empty() {
            let key = signature(context.device(), given);
            // An array that `with_shape` made is of one context and any size, and a capture has not even filled it.
            let cost = |new: &Arc<Specialized>| {
                (!new.prepared.owns_an_array()).then(|| size_of_val(key.words()) + new.prepared.bytes())
            };
            self.programs.get_or_make(key.words(), || self.specialize(context, given, &[]), cost)?
        } else {
            self.specialize(context, given, exprs)?
        };
        for (draw, &len) in self.trace.draws.iter().zip(&specialized.draw_lens) {
            given.push(counter(draw.advance(len)?));
        }
        // SAFETY: it was prepared for inputs of this signature on this device, and a counter for each draw.
        unsafe { specialized.prepared.run(context, given, new_array) }
    }

    #[cold]
    fn specialize(&self, context: &Context, given: &[Given<'_>], exprs: &[(usize, &Term)]) -> Result<Arc<Specialized>> {
        let (bound, stand_ins) = context.with(|| self.bind(given, exprs))?;
        let prepared = Prepared::new(context, &bound.jobs(), &stand_ins)?;
        Ok(Arc::new(Specialized { prepared, draw_lens: bound.draw_lens }))
    }

    /// The trace on stand-ins for `given` and for the counters of its draws, and those stand-ins.
    fn bind(&self, given: &[Given<'_>], exprs: &[(usize, &Term)]) -> Result<(Bound<'_>, Vec<Term>)> {
        let stand_ins = stand_ins(&[given, &vec![counter(0); self.trace.draws.len()]].concat());
        let mut slots = stand_ins.clone();
        // To a gradient each input is a variable of its own, also where the arguments have something in common.
        let mut uses = foldhash::HashMap::<_, usize>::default();
        let storage =
            |term: &Term| if let Term::Array(array) = term { Some(Arc::as_ptr(&array.storage)) } else { None };
        stand_ins.iter().filter_map(storage).for_each(|storage| *uses.entry(storage).or_default() += 1);
        for slot in slots.iter_mut().filter(|slot| storage(slot).is_some_and(|storage| uses[&storage] > 1)) {
            *slot = slot.distinct();
        }
        exprs.iter().for_each(|&(number, term)| slots[number] = term.distinct());
        Ok((self.trace.bind(&slots)?, stand_ins))
    }
}

impl<I, O> Clone for Function<I, O> {
    fn clone(&self) -> Self {
        Self { inner: self.inner.clone(), types: PhantomData }
    }
}

impl<I, O> fmt::Debug for Function<I, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let trace = &self.inner.trace;
        let (outputs, updates) = trace.counts();
        let mut fields = f.debug_struct("Function");
        fields.field("inputs", &trace.inputs).field("outputs", &outputs).field("updates", &updates).finish()
    }
}
