//! A definition with its kernels: compiled once for each device and kind of layout, and launched.

use super::arguments::Argument;
use super::binding::{CheckedCall, Interface, Operand};
use super::signature::Role;
use super::source::{DESCRIBE, Definition, ELEMENTS, PARTIALS, Purpose, Tuning};
use super::types::CType;
use super::walk::{Variant, Walk};
use crate::array::{Storage, Strided};
use crate::dispatch::DeviceFacts;
use crate::eval::harvest;
use crate::layout::{Layout, Order, checked_shape, count};
use crate::{Error, Result};
use cuda_safe::raw::{Memory, Routine};
use cuda_safe::{Context, Device, Launch};
use smallvec::SmallVec;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};

pub(super) const OPTIONS: &[&str] = &["--std=c++17"];

/// Threads that a multiprocessor holds. Below a full device of them, a thread takes only one element.
const RESIDENT_THREADS: usize = 2048;
/// Enough blocks of a reduction that the last to finish leave little of the device idle.
const BLOCKS_PER_MULTIPROCESSOR: usize = 32;
/// A serial device has few multiprocessors, but short spans keep float sums accurate.
const MIN_BLOCKS: usize = 1024;
/// Elements that are worth a block of a reduction.
const MIN_SPAN: usize = 4096;

type Bytes = SmallVec<[u8; 256]>;

pub(super) struct Program {
    pub(super) definition: Definition,
    /// One for each parameter, then one for the result of a reduction or a scan.
    types: Vec<CType>,
    compiled: RwLock<Vec<Arc<Compiled>>>,
}

struct Compiled {
    device: Device,
    variant: Variant,
    facts: DeviceFacts,
    tuning: Tuning,
    elements: Routine,
    partials: Option<Routine>,
}

impl Program {
    /// Compiles for contiguous arrays, and asks the device what the parameters' types are.
    ///
    /// # Safety
    ///
    /// The definition keeps the promise of [`ElementwiseKernel::new`](super::ElementwiseKernel::new).
    pub(super) unsafe fn new(definition: Definition, result_type: &str) -> Result<Self> {
        let context = Context::current()?;
        let mut program = Self { definition, types: Vec::new(), compiled: RwLock::default() };
        let definition = &program.definition;
        let parameters = &definition.signature.parameters;
        let dense = program.compiled(context.device(), Variant::dense(parameters.len()))?;
        let describe =
            Routine::compile(context.device(), &definition.source(&dense.variant, dense.tuning), DESCRIBE, OPTIONS)?;
        let len = parameters.len() + usize::from(definition.monoid().is_some());
        let memory = Memory::allocate(&context, len * size_of::<CType>())?;
        // SAFETY: the kernel takes one pointer and writes `len` descriptions there. Nothing else has the memory.
        let types: Vec<CType> = unsafe {
            describe.launch(&context, &Launch::new(1, 1), &memory.address().to_le_bytes(), &[], &[&memory])?;
            memory.download(0, len)?
        };

        let refuse = |problem: String| Err(Error::argument(format!("{}: {problem}", definition.kernel)));
        if let Some(k) = types[..parameters.len()].iter().position(|c_type| c_type.is_pointer()) {
            return refuse(format!(
                "parameter {}, `{}`, hides a pointer in its type",
                k + 1,
                parameters[k].declaration
            ));
        }
        if let Some(monoid) = definition.monoid().filter(|monoid| monoid.dtype.size() != types[len - 1].size()) {
            let (neutral, c_size, size) = (&monoid.neutral.text, types[len - 1].size(), monoid.dtype.size());
            return refuse(format!("the type of `{neutral}` has {c_size} bytes, but `{result_type}` has {size}"));
        }
        program.types = types;
        Ok(program)
    }

    pub(super) fn interface(&self) -> Interface<'_> {
        Interface { kernel: self.definition.kernel, signature: &self.definition.signature, types: &self.types }
    }

    /// Checks and launches. Returns the array that a reduction or a scan fills.
    pub(super) fn call(&self, arguments: Vec<Argument>) -> Result<Option<Arc<Strided>>> {
        let Definition { kernel, signature, purpose, .. } = &self.definition;
        let call = self.interface().bind(arguments)?;
        let walk = call.walk(signature, signature.ignores_order && !matches!(purpose, Purpose::Store(_)));
        let compiled = self.compiled(call.context.device(), walk.variant())?;
        let flag = call.index_flag()?;

        let result = self.definition.monoid().map(|monoid| -> Result<_> {
            let shape = if matches!(purpose, Purpose::Store(_)) { &call.shape[..] } else { &[] };
            let layout = Layout::dense(&checked_shape(kernel, shape, monoid.dtype.size())?, Order::RowMajor);
            let storage =
                Storage::new(Memory::allocate(&call.context, layout.len() * monoid.dtype.size())?, flag.clone());
            Ok(Arc::new(Strided { storage, layout, dtype: monoid.dtype }))
        });
        let result = result.transpose()?;
        call.write(flag.as_ref(), || self.launch(&compiled, &call, &walk, result.as_deref()))?;
        Ok(result)
    }

    fn compiled(&self, device: &Device, variant: Variant) -> Result<Arc<Compiled>> {
        let fits = |known: &&Arc<Compiled>| known.variant == variant && known.device == *device;
        if let Some(known) = self.compiled.read().unwrap_or_else(PoisonError::into_inner).iter().find(fits) {
            return Ok(known.clone());
        }
        let facts = DeviceFacts::of(device)?;
        #[cfg(test)]
        let facts = super::tests::as_tested(facts);
        let tuning = self.definition.tuning(facts.serial);
        let source = self.definition.source(&variant, tuning);
        let compile =
            |entry| Routine::compile(device, &source, entry, OPTIONS).map_err(|e| self.definition.quoted_in(e));
        let elements = compile(ELEMENTS)?;
        let partials = matches!(self.definition.purpose, Purpose::Reduce(_)).then(|| compile(PARTIALS)).transpose()?;
        for facts in harvest::devices(facts) {
            let tuning = self.definition.tuning(facts.serial);
            harvest::keep(facts, ELEMENTS, tuning.threads, OPTIONS, &self.definition.source(&variant, tuning));
        }
        let compiled = Arc::new(Compiled { device: device.clone(), variant, facts, tuning, elements, partials });
        self.compiled.write().unwrap_or_else(PoisonError::into_inner).push(compiled.clone());
        Ok(compiled)
    }

    fn launch(&self, compiled: &Compiled, call: &CheckedCall, walk: &Walk, result: Option<&Strided>) -> Result<()> {
        let (n, context) = (count(&call.shape), &call.context);
        if n == 0 && compiled.partials.is_none() {
            return Ok(());
        }
        let span = compiled.span(n);
        let blocks = n.div_ceil(span).max(1);
        let second = compiled.partials.as_ref().zip(result).filter(|_| blocks > 1);
        let partials =
            second.map(|(_, result)| Memory::allocate(context, blocks * result.dtype.widened().size())).transpose()?;
        second.map_or(Ok(()), |(routine, _)| routine.load(context))?;
        let own = [result.map(Strided::memory), partials.as_ref()];

        let operands = self.operand_bytes(call, walk, compiled.variant.wide);
        let parameters = |n: usize, span: usize| {
            let [result, partials] = own.map(|memory| memory.map_or(0, Memory::address));
            let mut bytes = operands.clone();
            bytes[..HEAD_BYTES].copy_from_slice(bytemuck::bytes_of(&[n as u64, span as u64, result, partials]));
            bytes
        };
        let reads: SmallVec<[&Memory; 8]> = call.arrays(false).map(Strided::memory).collect();
        let own: SmallVec<[&Memory; 2]> = own.into_iter().flatten().collect();
        let writes: SmallVec<[&Memory; 8]> =
            call.arrays(true).map(Strided::memory).chain(own.iter().copied()).collect();
        let threads = compiled.tuning.threads;
        // SAFETY: the bytes follow `__Parameters`. The walk maps `0..n` into each array of the checked call, and the
        // promise made to `new` keeps the user's code to that. The result and the partials are new, and large enough.
        unsafe {
            compiled.elements.launch(context, &Launch::new(blocks, threads), &parameters(n, span), &reads, &writes)
        }?;
        let Some((routine, _)) = second else { return Ok(()) };
        // SAFETY: it reads the partial of each block, and writes the result.
        unsafe { routine.launch(context, &Launch::new(1, threads), &parameters(blocks, blocks), &[], &own) }
    }

    /// A `__Parameters`, with zeros for the head of its `Space`.
    fn operand_bytes(&self, call: &CheckedCall, walk: &Walk, wide: bool) -> Bytes {
        let mut bytes = Bytes::from_elem(0, HEAD_BYTES);
        bytes.extend(walk.axes(wide));
        let mut push = |alignment: usize, field: &[u8]| {
            bytes.resize(bytes.len().next_multiple_of(alignment), 0);
            bytes.extend_from_slice(field);
        };
        push(8, &[]);
        for (k, operand) in call.operands.iter().enumerate() {
            match operand {
                Operand::Value(value) => push(self.types[k].alignment(), value),
                Operand::Array { array, .. } => {
                    push(8, &(array.memory().address() + array.byte_offset() as u64).to_le_bytes());
                    if self.definition.signature.parameters[k].role == Role::Raw {
                        push(8, &(array.layout.len() as u64).to_le_bytes());
                    }
                    walk.strides[k].iter().flatten().for_each(|&stride| push(8, &(stride as i64).to_le_bytes()));
                }
            }
        }
        push(self.types.iter().map(|c_type| c_type.alignment()).fold(8, usize::max), &[]);
        bytes
    }
}

/// `n`, `span`, `result` and `partials`.
const HEAD_BYTES: usize = 32;

impl Compiled {
    /// The elements that one block takes.
    fn span(&self, n: usize) -> usize {
        let (Tuning { threads, unroll }, multiprocessors) = (self.tuning, self.facts.multiprocessors);
        if self.partials.is_some() {
            let blocks = (multiprocessors * BLOCKS_PER_MULTIPROCESSOR).max(MIN_BLOCKS);
            n.div_ceil(blocks).max(MIN_SPAN).next_multiple_of(threads * unroll)
        } else if n >= unroll * multiprocessors * RESIDENT_THREADS {
            threads * unroll
        } else {
            threads
        }
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters = self.definition.signature.parameters.iter().map(|parameter| &*parameter.declaration);
        write!(f, "{:?}, {:?}", parameters.collect::<Vec<_>>().join(", "), self.definition.code.text)
    }
}
