//! Copies to and from the host's pageable memory. Each is done with the host's slice on return.

use super::fill::fill;
use super::pipeline::{self, Sink};
use super::{Lease, Span};
use crate::context::{Queue, stack};
use crate::element::Bits;
use crate::error::call;
use crate::state::{Access, Part, Space, Target};
use crate::{Element, Error, Result};
use std::mem::MaybeUninit;
use std::ptr::with_exposed_provenance_mut;

impl Span<'_> {
    /// Copies from a slice of the span's size.
    pub(crate) fn upload(self, values: &[u8]) -> Result<()> {
        assert_eq!(self.bytes, values.len(), "callers check the lengths");
        let context = self.context();
        let target = stack::target(context)?;
        if values.is_empty() {
            return context.usable();
        }
        if target.capturing {
            return self.record_upload(values);
        }
        if values.len() > pipeline::WORTHWHILE {
            return pipeline::upload(self, target, values);
        }
        let Some(mut lease) = Lease::take(context, target.timeline, values.len())? else {
            return self.upload_unstaged(target, values);
        };
        // SAFETY: the lease is new.
        fill(unsafe { lease.bytes(0..values.len()) }, values, values.len());
        let mut queue = context.queue_on(target)?;
        lease.send(&mut queue, 0, self)
    }

    /// Every replay reads the values again, so the graph gets a copy of its own.
    fn record_upload(self, values: &[u8]) -> Result<()> {
        let (pinned, address) = self.context().allocate(Space::Pinned, values.len())?;
        let (guard, host) =
            (pinned.guard(Access::Write, Part::WHOLE)?, with_exposed_provenance_mut::<u8>(address as usize));
        // SAFETY: the block is new, large enough and at the same address on the host. The guard shuts out the device.
        unsafe { host.copy_from_nonoverlapping(values.as_ptr(), values.len()) };
        drop(guard);
        // SAFETY: the block is large enough.
        self.copy_from(unsafe { Span::new(&pinned, address, values.len()) })
    }

    /// Leaves the staging to the driver, which may go on reading until the stream has been waited for.
    pub(super) fn upload_unstaged(self, target: Target, values: &[u8]) -> Result<()> {
        self.through_own_memory(target, values.to_vec(), |queue, bytes| {
            self.written_by(queue)?;
            // SAFETY: the span is valid and stamped, and `bytes` outlives the copy.
            unsafe { call!(queue, cuMemcpyHtoDAsync(self.address, bytes.cast(), self.bytes, queue.stream())) }
        })
        .map(drop)
    }

    pub(super) fn download_unstaged(self, target: Target) -> Result<Vec<u8>> {
        self.through_own_memory(target, vec![0; self.bytes], |queue, bytes| {
            self.read_by(queue)?;
            // SAFETY: the span is valid and stamped, and `bytes` outlives the copy.
            unsafe { call!(queue, cuMemcpyDtoHAsync(bytes.cast(), self.address, self.bytes, queue.stream())) }
        })
    }

    /// Runs a copy and waits for it. If the wait fails the copy may still be running, so `memory` is leaked.
    fn through_own_memory(
        self,
        target: Target,
        mut memory: Vec<u8>,
        copy: impl FnOnce(&mut Queue<'_>, *mut u8) -> Result<()>,
    ) -> Result<Vec<u8>> {
        let context = self.context();
        let bound = context.bind()?;
        copy(&mut context.queue_on(target)?, memory.as_mut_ptr())?;
        match context.wait_for_timeline(&bound, target.timeline) {
            Ok(()) => Ok(memory),
            Err(error) => {
                std::mem::forget(memory);
                Err(error)
            }
        }
    }

    /// Waits, and copies to a slice of the span's size.
    pub(crate) fn download<T: Element>(self, into: &mut [T]) -> Result<()> {
        // SAFETY: `download_checked` writes only valid elements.
        unsafe { self.download_checked(into.as_mut_ptr().cast(), size_of_val(into), Bits::of::<T>()) }
    }

    /// Waits, and copies to a new vector. The span holds whole elements.
    pub(crate) fn to_vec<T: Element>(self) -> Result<Vec<T>> {
        let len = self.bytes / size_of::<T>();
        let mut values = vec_with_capacity::<T>(len)?;
        // SAFETY: the vector has room for `len` elements, and on success all are written and valid.
        unsafe {
            self.download_checked(values.as_mut_ptr().cast(), len * size_of::<T>(), Bits::of::<T>())?;
            values.set_len(len);
        }
        Ok(values)
    }

    /// Writes only whole elements that `bits` has found valid.
    ///
    /// # Safety
    ///
    /// The caller has exclusive access to `bytes` bytes at `into`.
    pub(crate) unsafe fn download_checked(self, into: *mut u8, bytes: usize, bits: Bits) -> Result<()> {
        assert_eq!(self.bytes, bytes, "callers check the lengths");
        stack::refuse_in_capture("a read to the host")?;
        let context = self.context();
        let (bound, target) = (context.bind()?, stack::target(context)?);
        if bytes == 0 {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        let into = unsafe { std::slice::from_raw_parts_mut(into.cast::<MaybeUninit<u8>>(), bytes) };
        if bytes > pipeline::WORTHWHILE {
            return pipeline::download(self, target, into, bits);
        }
        let sink = Sink { into, bits };
        let Some(mut lease) = Lease::take(context, target.timeline, bytes)? else {
            return sink.put(&self.download_unstaged(target)?);
        };
        lease.receive(&mut context.queue_on(target)?, 0, self)?;
        context.wait_for_timeline(&bound, target.timeline)?;
        // SAFETY: the copy was just waited for.
        sink.put(unsafe { lease.bytes(0..bytes) })
    }
}

/// An empty vector that is about to be filled. Page faults would take most of that time, so it asks for huge pages.
pub(crate) fn vec_with_capacity<T>(len: usize) -> Result<Vec<T>> {
    let (mut values, bytes) = (Vec::<T>::new(), len.saturating_mul(size_of::<T>()));
    values.try_reserve_exact(len).map_err(|_| Error::argument(format!("the host cannot allocate {bytes} bytes")))?;
    #[cfg(target_os = "linux")]
    {
        const HUGE_PAGE: usize = 2 << 20;
        if bytes >= 2 * HUGE_PAGE {
            let start = values.as_mut_ptr().cast::<u8>();
            let skip = start.align_offset(HUGE_PAGE);
            // SAFETY: the range is inside the vector's allocation, and the advice changes no contents.
            unsafe {
                libc::madvise(start.add(skip).cast(), (bytes - skip) / HUGE_PAGE * HUGE_PAGE, libc::MADV_HUGEPAGE)
            };
        }
    }
    Ok(values)
}
