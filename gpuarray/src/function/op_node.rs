//! The untyped inside of an [`Op`](super::Op): its node in an expression, and its launch in a plan.

use super::op_call::OpCall;
use crate::dispatch::{Callee, Callout, DeviceFacts, Located};
use crate::dtype::{DType, ScalarValue};
use crate::expr::{Algorithm, Call, ExprOp, Recorder, Role, Tensor, Term};
use crate::layout::{Shape, checked_shape, count};
use crate::location::verbatim;
use crate::{Element, Error, Result};
use cuda_safe::{ArgList, Context, Kernel, SourceBuilder};
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, PoisonError, RwLock, Weak};

type Rule = Box<dyn Fn(&[&[usize]]) -> Result<OpCall> + Send + Sync>;

/// An array that the kernel takes.
pub(super) struct Parameter {
    pub(super) dtype: DType,
    /// Passes a pointer under its Rust type, for the launch to check. See [`push`].
    push: unsafe fn(&mut ArgList<'_>, &Located<'_>, bool),
}

impl Parameter {
    pub(super) fn of<T: Element>() -> Self {
        Self { dtype: DType::of::<T>(), push: push::<T> }
    }
}

/// # Safety
///
/// While the list lives, the caller may read the array at `to`, and write it if `writable`.
unsafe fn push<T: Element>(list: &mut ArgList<'_>, to: &Located<'_>, writable: bool) {
    // SAFETY: the caller's promise. The whole memory is ordered, and the plan has kept the array inside it.
    unsafe { list.push_memory::<T>(to.memory, (to.address - to.memory.address()) as usize, 0, writable) }
}

pub(super) struct Definition {
    /// Tells its plans from those of every other definition that there ever is.
    id: u64,
    kernel: Kernel,
    /// What `kernel` was built from, if it may be built again.
    source: Option<SourceBuilder>,
    /// In other contexts.
    rebuilt: RwLock<Vec<Kernel>>,
    rule: Rule,
    inputs: Vec<Parameter>,
    pub(super) outputs: Vec<Parameter>,
}

impl Definition {
    /// # Safety
    ///
    /// `kernel`, `source` and `rule` keep the promise of [`Op::new`](super::Op::new).
    pub(super) unsafe fn new(
        kernel: Kernel,
        source: Option<SourceBuilder>,
        rule: Rule,
        inputs: Vec<Parameter>,
        outputs: Vec<Parameter>,
    ) -> Self {
        static DEFINITIONS: AtomicU64 = AtomicU64::new(0);
        let id = DEFINITIONS.fetch_add(1, Ordering::Relaxed);
        Self { id, kernel, source, rebuilt: RwLock::default(), rule, inputs, outputs }
    }

    pub(super) fn name(&self) -> &str {
        self.kernel.name()
    }

    /// The launch on `inputs`, which have the dtypes of the parameters.
    pub(super) fn node(self: &Arc<Self>, inputs: Vec<Term>) -> Result<Term> {
        let name = self.name();
        let call = (self.rule)(&inputs.iter().map(Term::shape).collect::<Result<Vec<_>>>()?).map_err(verbatim)?;
        if call.outputs.len() != self.outputs.len() {
            let (given, wanted) = (call.outputs.len(), self.outputs.len());
            return Err(Error::argument(format!(
                "Op `{name}`: the number of outputs is {wanted}, but its rule gave {given}"
            )));
        }
        if let Some(input) = call.strided.iter().find(|&&input| input >= inputs.len()) {
            let len = inputs.len();
            return Err(Error::argument(format!(
                "Op `{name}`: it has {len} inputs, so input {input} cannot be strided"
            )));
        }
        for (output, Parameter { dtype, .. }) in call.outputs.iter().zip(&self.outputs) {
            if dtype.size() == 0 {
                return Err(Error::argument(format!(
                    "Op `{name}`: device memory cannot hold elements that have no size"
                )));
            }
            checked_shape(name, &output.shape, dtype.size())?;
        }
        let applied = Applied { definition: self.clone(), call: Arc::new(call) };
        Ok(Term::node(ExprOp::algorithm(applied), DType::Bool, &[], inputs))
    }

    fn kernel_in(&self, context: &Context) -> Result<Kernel> {
        let (name, own) = (self.name(), self.kernel.context());
        if own == context {
            return Ok(self.kernel.clone());
        }
        let Some(source) = &self.source else {
            return Err(Error::argument(format!(
                "Op `{name}`: its kernel lives in {own:?}, but the expression runs in {context:?}; one from \
                 `Op::from_source` runs in any context"
            )));
        };
        let find = |kernels: &[Kernel]| kernels.iter().find(|kernel| kernel.context() == context).cloned();
        if let Some(kernel) = find(&self.rebuilt.read().unwrap_or_else(PoisonError::into_inner)) {
            return Ok(kernel);
        }
        let kernel = context.with(|| source.clone().build()?.kernel(name))?;
        let mut rebuilt = self.rebuilt.write().unwrap_or_else(PoisonError::into_inner);
        // Another thread may have built it meanwhile.
        Ok(find(&rebuilt).unwrap_or_else(|| {
            rebuilt.push(kernel.clone());
            kernel
        }))
    }
}

/// A definition on inputs of certain shapes.
struct Applied {
    definition: Arc<Definition>,
    call: Arc<OpCall>,
}

impl Algorithm for Applied {
    fn name(&self) -> &str {
        self.definition.name()
    }

    fn outputs(&self) -> Vec<(DType, Shape)> {
        let outputs = self.definition.outputs.iter().zip(&self.call.outputs);
        outputs.map(|(parameter, output)| (parameter.dtype, Shape::from_slice(&output.shape))).collect()
    }

    fn accepts(&self, _: DeviceFacts, role: Role<'_>, _: &Tensor) -> bool {
        matches!(role, Role::Operand(number, _) if self.call.strided.contains(&number))
    }

    /// A user's kernel may count its calls, or read a clock.
    fn is_pure(&self) -> bool {
        false
    }

    fn record(&self, plan: &mut dyn Recorder, Call { operands, results, .. }: &Call) -> Result<()> {
        for (output, result) in self.call.outputs.iter().zip(results) {
            if output.zeroed && count(&output.shape) > 0 {
                plan.clear(result.pointer.place);
            }
        }
        let strides = |(number, operand): (usize, &Tensor)| match self.call.strided.contains(&number) {
            true => operand.strides.to_vec(),
            false => Vec::new(),
        };
        plan.call_out(Callout {
            name: "Op".into(),
            reads: operands.iter().map(|operand| operand.pointer).collect(),
            writes: results.iter().map(|result| result.pointer).collect(),
            callee: Arc::new(Planned {
                definition: Arc::downgrade(&self.definition),
                call: self.call.clone(),
                strides: operands.iter().enumerate().map(strides).collect(),
            }),
        });
        Ok(())
    }
}

/// The rest of the call follows from the operands' shapes, which the key has already.
impl Hash for Applied {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.definition.id, &self.call.outputs).hash(state);
    }
}

impl fmt::Debug for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {:?}", self.definition.name(), self.call)
    }
}

/// A launch in a cached plan.
#[derive(Debug)]
struct Planned {
    /// Weak, or the cache would keep the kernel's context alive.
    definition: Weak<Definition>,
    call: Arc<OpCall>,
    /// What follows the pointer of each input.
    strides: Vec<Vec<i64>>,
}

impl Callee for Planned {
    unsafe fn call(
        &self,
        context: &Context,
        reads: &[Located<'_>],
        writes: &[Located<'_>],
        _: &[&ScalarValue],
    ) -> Result<()> {
        let definition = self.definition.upgrade().expect("whatever runs a plan holds its operations");
        let mut list = ArgList::new();
        for ((input, array), strides) in definition.inputs.iter().zip(reads).zip(&self.strides) {
            // SAFETY: the evaluation has borrowed its inputs.
            unsafe { (input.push)(&mut list, array, false) };
            strides.iter().for_each(|&stride| list.push(stride));
        }
        for (output, array) in definition.outputs.iter().zip(writes) {
            // SAFETY: nothing else has a handle to fresh memory.
            unsafe { (output.push)(&mut list, array, true) };
        }
        self.call.values.iter().for_each(|push| push(&mut list));
        // SAFETY: the arrays have the shapes for which the rule gave this call, so the promise made to `Op::new` holds.
        unsafe { definition.kernel_in(context)?.launch(&self.call.launch, list) }
    }
}
