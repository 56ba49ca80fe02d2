//! Fills a kernel's struct of parameters, and holds each argument against what the C expects there.

use super::fault::{self, Flag};
use super::nd_slice::require_len;
use super::translate::{Kernel, Parameter};
use crate::memory::Memory;
use crate::module::Routine;
use crate::state::Access;
use crate::{ArgList, Args, Context, Device, DeviceSlice, Element, Error, InOut, Launch, Result};
use smallvec::{SmallVec, smallvec};
use std::borrow::Cow;
use std::fmt;

/// The struct starts with a flag for the launch itself, and with whether flags are to be passed on.
const LAUNCH_FLAG: usize = 0;
const INHERITS: usize = 1;

/// One launch in the making.
pub struct Binder<'a> {
    kernel: &'a Kernel,
    /// How many parameters are filled.
    filled: usize,
    words: SmallVec<[u64; 32]>,
    memories: SmallVec<[(Cow<'a, Memory>, Access); 8]>,
    /// The host slices, and the word that gets the address of each.
    hosts: Option<Box<(ArgList<'a>, Vec<usize>)>>,
    /// For the next argument.
    shape: Option<SmallVec<[usize; 4]>>,
    flags: usize,
    has_flagged_output: bool,
    has_host_output: bool,
}

impl<'a> Binder<'a> {
    #[inline]
    pub(super) fn new(kernel: &'a Kernel) -> Self {
        let (words, memories) = (smallvec![0; kernel.words], SmallVec::new());
        let (hosts, shape, has_flagged_output, has_host_output) = (None, None, false, false);
        Self { kernel, filled: 0, words, memories, hosts, shape, flags: 0, has_flagged_output, has_host_output }
    }

    /// An error that names the argument which is being bound.
    #[cold]
    pub fn refuse(&self, problem: impl fmt::Display) -> Error {
        Error::argument(format!("kernel `{}`, argument {}: {problem}", self.kernel.name, self.filled + 1))
    }

    #[inline]
    fn next(&self) -> Result<&'a Parameter> {
        self.kernel.parameters.get(self.filled).ok_or_else(|| self.refuse("there is no such parameter"))
    }

    #[inline]
    pub(super) fn value(&mut self, bytes: &[u8]) -> Result<()> {
        let parameter = self.next()?;
        if parameter.array.is_some() || parameter.size != bytes.len() {
            return Err(self.refuse("its layout is not that of the parameter"));
        }
        bytemuck::cast_slice_mut(&mut self.words[parameter.word..])[..bytes.len()].copy_from_slice(bytes);
        self.filled += 1;
        Ok(())
    }

    pub(super) fn shaped(&mut self, shape: &[usize]) -> &mut Self {
        self.shape = Some(shape.into());
        self
    }

    /// Fills the next parameter, and gives the word of its address. Without `strides`, the elements are contiguous.
    /// After an error it stays unfilled, so the launch cannot happen.
    #[inline]
    fn fill<T>(&mut self, address: u64, shape: &[usize], strides: Option<&[isize]>, writable: bool) -> Result<usize> {
        let parameter = self.next()?;
        let is_aligned = address.is_multiple_of(parameter.alignment as u64);
        let Some((axes, _)) = parameter.array.filter(|&(_, writes)| writes <= writable) else {
            return Err(self.refuse("it is not of the parameter's kind"));
        };
        if parameter.size != size_of::<T>() || !is_aligned {
            return Err(self.refuse("its elements do not have the layout of the parameter's"));
        }
        let words = &mut self.words[parameter.word..];
        match (axes, shape, strides) {
            (None, &[len], None) => words[..2].copy_from_slice(&[address, len as u64]),
            (Some(axes), _, _) if axes == shape.len() && strides.is_none_or(|strides| strides.len() == axes) => {
                let mut dense = 1u64;
                words[0] = address;
                for axis in (0..axes).rev() {
                    words[1 + axis] = shape[axis] as u64;
                    words[1 + axes + axis] = strides.map_or(dense, |strides| strides[axis] as u64);
                    dense = dense.wrapping_mul(shape[axis] as u64);
                }
            }
            _ => return Err(self.refuse(format_args!("shape {shape:?} does not have {} axes", axes.unwrap_or(1)))),
        }
        self.filled += 1;
        Ok(parameter.word)
    }

    /// [`fill`](Self::fill) for `len` contiguous elements, in the shape that [`shaped`](Self::shaped) gave, if any.
    #[inline]
    fn fill_contiguous<T>(&mut self, address: u64, len: usize, writable: bool) -> Result<usize> {
        let Some(shape) = self.shape.take() else { return self.fill::<T>(address, &[len], None, writable) };
        require_len(&shape, len).map_err(|error| self.refuse(error))?;
        self.fill::<T>(address, &shape, None, writable)
    }

    /// Keeps the memory and the flag of the parameter that was just filled.
    #[inline]
    fn track(&mut self, memory: Cow<'a, Memory>, flag: Option<Cow<'a, Memory>>) {
        let parameter = &self.kernel.parameters[self.filled - 1];
        let access = if matches!(parameter.array, Some((_, true))) { Access::Write } else { Access::Read };
        self.memories.push((memory, access));
        if let Some(flag) = flag {
            self.words[parameter.word - 1] = flag.address();
            self.memories.push((flag, access));
            self.flags += 1;
            self.has_flagged_output |= access == Access::Write;
        }
    }

    pub(super) fn nothing<T>(&mut self) -> Result<()> {
        self.fill_contiguous::<T>(0, 0, true).map(drop)
    }

    #[inline]
    pub(super) fn slice<T: Element>(&mut self, slice: DeviceSlice<'a, T>, writable: bool) -> Result<()> {
        let memory = slice.memory();
        // A graph holds the address of an input's flag, which a later kernel may set.
        let flag = match memory.fault_flag().get() {
            None if writable || memory.context().is_capturing() => Some(memory.fault_flag_or_new()?),
            flag => flag.map(|flag| &flag.memory),
        };
        self.fill_contiguous::<T>(slice.device_ptr().address(), slice.len(), writable)?;
        self.track(Cow::Borrowed(memory), flag.map(Cow::Borrowed));
        Ok(())
    }

    /// `host` is an `In`, an `Out` or an `InOut` of `len` elements.
    pub(super) fn host<T>(&mut self, len: usize, host: impl Args + 'a, writable: bool) -> Result<()> {
        let word = self.fill_contiguous::<T>(0, len, writable)?;
        let (list, words) = &mut **self.hosts.get_or_insert_default();
        list.push(host);
        words.push(word);
        self.has_host_output |= writable;
        Ok(())
    }

    /// Binds an array of another library, whose element at index zero is `offset` bytes into `memory`.
    ///
    /// # Safety
    ///
    /// Every index within `shape` reaches a `T` in `memory`: by `strides`, or else in row-major order. For `'a` the caller
    /// may read those elements and `flag`, which has three words, and write them if `writable`; see [`Memory`].
    pub unsafe fn array<T: Element>(
        &mut self,
        (memory, offset): (&Memory, usize),
        (shape, strides): (&[usize], Option<&[isize]>),
        flag: Option<Memory>,
        writable: bool,
    ) -> Result<()> {
        let address = memory.address().wrapping_add(offset as u64);
        match (shape, strides) {
            (&[len], None) => self.fill_contiguous::<T>(address, len, writable)?,
            _ => self.fill::<T>(address, shape, strides, writable)?,
        };
        self.track(Cow::Owned(memory.clone()), flag.map(Cow::Owned));
        Ok(())
    }

    pub(super) fn launch<'r>(
        &mut self,
        launch: &Launch,
        routine: &dyn Fn(&Device) -> Result<&'r Routine>,
    ) -> Result<()> {
        if self.filled != self.kernel.parameters.len() {
            return Err(self.refuse("it is missing"));
        }
        let context = match self.memories.first() {
            Some((memory, _)) => Cow::Borrowed(memory.context()),
            None => Cow::Owned(Context::current()?),
        };
        let routine = routine(context.device())?;
        // With no output to carry a fault, only a wait can report it.
        let waits =
            self.has_host_output || (!self.has_flagged_output && self.kernel.can_fail && !context.is_capturing());
        self.words[INHERITS] = (self.flags + usize::from(waits) > 1).into();

        let run = |words: &[u64], placed: &[(u64, &Memory, Access)]| {
            let (mut reads, mut writes) = (SmallVec::<[&Memory; 8]>::new(), SmallVec::<[&Memory; 8]>::new());
            let bound = self.memories.iter().map(|(memory, access)| (&**memory, *access));
            for (memory, access) in bound.chain(placed.iter().map(|&(_, memory, access)| (memory, access))) {
                if access == Access::Write { writes.push(memory) } else { reads.push(memory) }
            }
            // A kernel in Rust does not wait for the one before it, as a dependent launch would have it promise.
            let launch = launch.independent();
            // SAFETY: every parameter is filled, with memory that is listed and is borrowed as the kernel uses it. The
            // translator makes the kernel stay within that, whatever the launch's shape; see the module's documentation.
            unsafe { routine.launch(&context, &launch, bytemuck::cast_slice(words), &reads, &writes) }
        };
        if self.hosts.is_none() && !waits {
            return run(&self.words, &[]);
        }

        let mut flag = Flag::default();
        let (hosts, mut addresses) = self.hosts.take().map(|hosts| *hosts).unwrap_or_default();
        let mut list = ArgList::new();
        list.push(hosts);
        if waits {
            list.push(InOut(&mut flag));
            addresses.push(LAUNCH_FLAG);
        }
        list.with_hosts_placed(&context, &mut |list| {
            let placed = list.placed()?;
            addresses.iter().zip(&placed).for_each(|(&word, (address, ..))| self.words[word] = *address);
            run(&self.words, &placed)
        })?;
        drop(list);
        fault::verdict(flag)
    }
}

impl fmt::Debug for Binder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Binder({}, {} arguments)", self.kernel.name, self.filled)
    }
}
