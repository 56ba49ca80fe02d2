//! The arguments of one launch.

use super::host_args::HostArgument;
use super::{Args, Launch, Signature};
use crate::c_type::CType;
use crate::context::Resource;
use crate::error::check_mode;
use crate::memory::Memory;
use crate::state::{Access, Function, Parameters, Part, Slots};
use crate::{Context, DeviceSlice, Element, Error, Result};
use bytemuck::NoUninit;
use smallvec::SmallVec;
use std::any::type_name;
use std::borrow::Cow;
use std::ffi::c_void;
use std::fmt;
use std::ptr::null_mut;

/// What is passed for one parameter.
pub(super) struct Argument {
    pub(super) c_type: CType,
    /// Where its value starts in [`ArgList::values`].
    word: u32,
    rust_name: fn() -> &'static str,
}

impl fmt::Display for Argument {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}`{}`", if self.c_type.pointer { "an array of " } else { "" }, (self.rust_name)())
    }
}

struct Operand<'a> {
    memory: Cow<'a, Memory>,
    access: Access,
    part: Part,
    /// The argument that it belongs to, or follows; counted from 1.
    position: u32,
}

/// Kernel arguments collected at run time. It is itself an argument list, and what [`Args`] writes into.
///
/// ```
/// use cuda_safe::{ArgList, DeviceBuffer};
///
/// let inputs = [DeviceBuffer::<f32>::zeros(4)?, DeviceBuffer::zeros(4)?];
/// let mut list = ArgList::new();
/// inputs.iter().for_each(|input| list.push(input));
/// list.push((4, 0.5f32));
/// assert_eq!(list.len(), 4);
/// # Ok::<(), cuda_safe::Error>(())
/// ```
#[derive(Default)]
pub struct ArgList<'a> {
    arguments: SmallVec<[Argument; 12]>,
    /// Each value starts at a word, so it is aligned for any vector type.
    values: SmallVec<[u128; 12]>,
    operands: SmallVec<[Operand<'a>; 8]>,
    pub(super) hosts: Vec<HostArgument<'a>>,
    error: Option<Error>,
}

impl<'a> ArgList<'a> {
    /// An empty list.
    #[inline]
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends an argument, or a tuple of them.
    #[inline]
    pub fn push(&mut self, args: impl Args + 'a) {
        args.append(self);
    }

    /// The number of parameters that the list fills.
    pub fn len(&self) -> usize {
        self.arguments.len()
    }

    /// Whether the list fills no parameter.
    pub fn is_empty(&self) -> bool {
        self.arguments.is_empty()
    }

    /// Appends a pointer to `len` elements that start `offset` bytes into `memory`, for libraries that implement
    /// [`Args`] for their own arrays. A range outside the memory makes the launch fail.
    ///
    /// # Safety
    ///
    /// For `'a` the caller may read the range, and write it if `writable`; see [`Memory`].
    pub unsafe fn push_memory<T: Element>(&mut self, memory: &Memory, offset: usize, len: usize, writable: bool) {
        if let Err(error) = memory.span_of::<T>(offset, len) {
            self.push_error(error);
        }
        self.push_pointer::<T>(memory.address().wrapping_add(offset as u64));
        self.track(Cow::Owned(memory.clone()), if writable { Access::Write } else { Access::Read });
    }

    /// Stands for an argument that cannot be passed. The launch returns the first such error.
    pub fn push_error(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    #[inline]
    pub(crate) fn push_value<T: NoUninit>(&mut self, value: &T) {
        self.push_bytes(bytemuck::bytes_of(value), CType::of::<T>(false), type_name::<T>);
    }

    #[inline]
    pub(crate) fn push_pointer<T: 'static>(&mut self, address: u64) {
        self.push_bytes(&address.to_ne_bytes(), CType::of::<T>(true), type_name::<T>);
    }

    #[inline(always)]
    pub(super) fn push_bytes(&mut self, bytes: &[u8], c_type: CType, rust_name: fn() -> &'static str) {
        self.arguments.push(Argument { c_type, word: self.values.len() as u32, rust_name });
        for index in 0..bytes.len().div_ceil(16).max(1) {
            let (mut word, part) = ([0; 16], &bytes[16 * index..bytes.len().min(16 * index + 16)]);
            word[..part.len()].copy_from_slice(part);
            self.values.push(u128::from_ne_bytes(word));
        }
    }

    /// Orders the launch against other users of `memory`, and keeps it alive, on behalf of the last argument.
    #[inline]
    pub(crate) fn track(&mut self, memory: Cow<'a, Memory>, access: Access) {
        self.operands.push(Operand { memory, access, part: Part::WHOLE, position: self.arguments.len() as u32 });
    }

    /// [`track`](Self::track) for a kernel that stays within a slice.
    #[inline]
    pub(crate) fn track_slice<T: Element>(&mut self, slice: DeviceSlice<'a, T>, access: Access) {
        let (memory, part) = (Cow::Borrowed(slice.memory()), slice.span().extent());
        self.operands.push(Operand { memory, access, part, position: self.arguments.len() as u32 });
    }

    /// Gives a pointer argument its memory.
    pub(super) fn place(&mut self, index: usize, memory: &Memory, offset: usize, access: Access) {
        let word = bytemuck::bytes_of_mut(&mut self.values[self.arguments[index].word as usize]);
        word[..8].copy_from_slice(&(memory.address() + offset as u64).to_ne_bytes());
        self.operands.push(Operand {
            memory: Cow::Owned(memory.clone()),
            access,
            part: Part::WHOLE,
            position: index as u32 + 1,
        });
    }

    /// For a list of host arguments alone, once they are placed: the address and the memory of each.
    pub(crate) fn placed(&self) -> Result<Vec<(u64, &Memory, Access)>> {
        let mut operands: Vec<_> = self.operands.iter().collect();
        operands.sort_by_key(|operand| operand.position);
        let address = |argument: &Argument| bytemuck::cast::<u128, [u64; 2]>(self.values[argument.word as usize])[0];
        let placed = self.arguments.iter().zip(operands).map(|(at, of)| (address(at), &*of.memory, of.access));
        self.error.clone().map_or_else(|| Ok(placed.collect()), Err)
    }

    /// Appends another list. Unless `passed`, only its memory is tracked.
    pub(super) fn extend<'b: 'a>(&mut self, other: ArgList<'b>, passed: bool) {
        let (arguments, words) = (self.arguments.len() as u32, self.values.len() as u32);
        other.error.into_iter().for_each(|error| self.push_error(error));
        for Operand { memory, access, part, position } in other.operands {
            self.operands.push(Operand {
                memory,
                access,
                part,
                position: arguments + if passed { position } else { 0 },
            });
        }
        if passed {
            self.values.extend(other.values);
            self.arguments.extend(other.arguments.into_iter().map(|old| Argument { word: old.word + words, ..old }));
            for host in other.hosts {
                self.hosts.push(host.shifted(arguments as usize));
            }
        } else if !other.hosts.is_empty() {
            self.push_error(Error::argument("`Uses` takes buffers, not `In`, `Out` or `InOut`"));
        }
    }

    /// Everything that can be refused before any work is submitted.
    #[inline]
    pub(crate) fn check(&mut self, context: &Context, kernel: &str, signature: &Signature) -> Result<()> {
        if let Some(error) = &self.error {
            return Err(error.clone());
        }
        let values = self.values.as_slice();
        let address = |argument: &Argument| bytemuck::cast::<u128, [u64; 2]>(values[argument.word as usize])[0];
        signature.check(kernel, &self.arguments, address)?;
        let Some(stray) = self.operands.iter().find(|operand| operand.memory.context() != context) else {
            return Ok(());
        };
        let same = context.require_same(stray.memory.context());
        same.map_err(|error| Error::argument(format!("kernel `{kernel}`, argument {}: {error}", stray.position)))
    }

    /// Whether every pointer is null, or to memory that only this crate knows of.
    fn is_private(&self, slots: &Slots) -> bool {
        let is_tracked = |position| self.operands.iter().any(|operand| operand.position == position);
        let is_bare = |(argument, position): (&Argument, u32)| {
            argument.c_type.pointer && self.values[argument.word as usize] != 0 && !is_tracked(position)
        };
        self.operands.iter().all(|operand| !slots[operand.memory.resource().slot()].untracked)
            && !self.arguments.iter().zip(1..).any(is_bare)
    }

    /// Launches with the arguments as they stand.
    ///
    /// # Safety
    ///
    /// The list and `launch` have passed their checks, every host argument has been placed, `module` keeps `function`
    /// loaded, and the kernel is sound with these arguments.
    #[inline]
    pub(crate) unsafe fn launch(&mut self, module: &Resource, function: &Function, launch: &Launch) -> Result<()> {
        let bytes: &[u8] = bytemuck::cast_slice(&self.values);
        let (mut few, mut many) = ([null_mut::<c_void>(); 12], Vec::new());
        let pointers = few.get_mut(..self.arguments.len()).unwrap_or_else(|| {
            many.resize(self.arguments.len(), null_mut());
            &mut many
        });
        for (pointer, argument) in pointers.iter_mut().zip(&self.arguments) {
            *pointer = bytes.as_ptr().wrapping_add(size_of::<u128>() * argument.word as usize).cast_mut().cast();
        }
        let mut queue = module.context().launch_queue()?;
        queue.0.access_slot(module.slot(), Access::Read)?;
        for operand in &self.operands {
            queue.0.access_slot_part(operand.memory.resource().slot(), operand.access, operand.part)?;
        }
        if let Some(start) = function.prepare(&queue.0, launch)? {
            // SAFETY: the caller's promise, and everything was just stamped. The driver only reads the parameters.
            unsafe {
                queue.launch(&start, module.slot(), Parameters { bytes, pointers }, |slots| self.is_private(slots))
            }?;
        }
        let inspect = check_mode() && !queue.0.is_capturing();
        drop(queue);
        if inspect {
            let operands =
                self.operands.iter().map(|operand| (format!("argument {}", operand.position), &*operand.memory));
            module.context().inspect_launch(&function.name, operands)?;
        }
        Ok(())
    }
}

impl Context {
    /// Check mode: waits for a kernel, and blames it for a fault or for damage to the bands of its operands.
    #[cold]
    pub(crate) fn inspect_launch<'m>(
        &self,
        kernel: &str,
        operands: impl Iterator<Item = (String, &'m Memory)>,
    ) -> Result<()> {
        self.current_stream()?.synchronize().map_err(|error| self.blame(kernel, error))?;
        let mut findings = Vec::new();
        for (name, memory) in operands {
            let damage = memory.inspect_bands()?;
            findings.extend(damage.map(|damage| format!("{damage} of {name}, which has {} bytes", memory.bytes())));
        }
        if findings.is_empty() {
            return Ok(());
        }
        let message = format!("kernel `{kernel}` wrote {}", findings.join(", and "));
        Err(Error::Check { message, code: cuda_sys::CUDA_SUCCESS })
    }
}

impl fmt::Debug for ArgList<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.arguments.iter().map(Argument::to_string)).finish()
    }
}
