//! Bringing `In`, `Out` and `InOut` to the device and back.

use super::ArgList;
use crate::context::stack;
use crate::element::{Bits, bytes_of};
use crate::error::check_mode;
use crate::memory::Memory;
use crate::process::Handle;
use crate::state::Access;
use crate::transfer::Lease;
use crate::{Context, Element, Result};
use std::marker::PhantomData;
use std::ops::Range;

/// Up to this many bytes, all slices of a launch travel together: one copy there and one back.
const TOGETHER: usize = 512 << 10;

/// A host slice that the list borrows, exclusively if it is an output.
pub(super) struct HostArgument<'a> {
    index: usize,
    start: Handle<u8>,
    bytes: usize,
    is_input: bool,
    /// For an output, how to check what comes back.
    output: Option<Bits>,
    _borrow: PhantomData<&'a [u8]>,
}

impl HostArgument<'_> {
    pub(super) fn shifted(self, arguments: usize) -> Self {
        Self { index: self.index + arguments, ..self }
    }

    fn access(&self) -> Access {
        if self.output.is_some() { Access::Write } else { Access::Read }
    }

    fn input(&self) -> Option<&[u8]> {
        // SAFETY: the slice is borrowed, and elements have no uninitialised bytes.
        self.is_input.then(|| unsafe { std::slice::from_raw_parts(self.start.get(), self.bytes) })
    }
}

impl<'a> ArgList<'a> {
    pub(super) fn push_input<T: Element>(&mut self, values: &'a [T]) {
        self.push_host(values.as_ptr().cast_mut(), values.len(), true, None);
    }

    pub(super) fn push_output<T: Element>(&mut self, values: &'a mut [T], is_input: bool) {
        self.push_host(values.as_mut_ptr(), values.len(), is_input, Some(Bits::of::<T>()));
    }

    fn push_host<T: Element>(&mut self, start: *mut T, len: usize, is_input: bool, output: Option<Bits>) {
        let bytes = bytes_of::<T>(len).map_err(|error| self.push_error(error)).unwrap_or(0);
        let (index, start) = (self.len(), Handle::new(start.cast()));
        self.hosts.push(HostArgument { index, start, bytes, is_input, output, _borrow: PhantomData });
        self.push_pointer::<T>(0);
    }

    #[inline]
    pub(crate) fn has_hosts(&self) -> bool {
        !self.hosts.is_empty()
    }

    /// Places the host arguments on the device, calls `launch`, and waits for the outputs if there are any.
    pub(crate) fn with_hosts_placed(
        &mut self,
        context: &Context,
        launch: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let mut hosts = std::mem::take(&mut self.hosts);
        if hosts.iter().any(|host| host.output.is_some()) {
            stack::refuse_in_capture("`Out` or `InOut`, which is a read to the host,")?;
        }
        hosts.sort_by_key(|host| host.output.is_some());
        let total = hosts.iter().fold(0, |total: usize, host| total.saturating_add(host.bytes.next_multiple_of(256)));
        let together = (1..=TOGETHER).contains(&total) && !check_mode() && !context.is_capturing();
        match if together { Lease::take(context, stack::target(context)?.timeline, total)? } else { None } {
            Some(lease) => self.travel_together(context, &hosts, lease, total, launch),
            None => self.travel_apart(context, &hosts, launch),
        }
    }

    /// `hosts` has the outputs last.
    fn travel_together(
        &mut self,
        context: &Context,
        hosts: &[HostArgument<'a>],
        mut lease: Lease<'_>,
        total: usize,
        launch: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let (bound, memory) = (context.bind()?, Memory::allocate(context, total)?);
        let places = hosts.iter().scan(0, |next: &mut usize, host| {
            let start = std::mem::replace(next, *next + host.bytes.next_multiple_of(256));
            Some((host, Range { start, end: start + host.bytes }))
        });
        for (host, place) in places.clone() {
            self.place(host.index, &memory, place.start, host.access());
            // SAFETY: the lease is new.
            let staged = unsafe { lease.bytes(place) };
            match host.input() {
                Some(input) => staged.copy_from_slice(input),
                None => staged.fill(0),
            }
        }
        let target = stack::target(context)?;
        lease.send(&mut context.queue_on(target)?, 0, memory.span(0, total)?)?;
        launch(self)?;

        let outputs = places.filter_map(|(host, place)| Some((host, host.output?, place)));
        let Some((_, _, Range { start, .. })) = outputs.clone().next() else { return Ok(()) };
        if start < total {
            lease.receive(&mut context.queue_on(target)?, start, memory.span(start, total - start)?)?;
        }
        context.wait_for_timeline(&bound, target.timeline)?;
        for (host, bits, place) in outputs {
            // SAFETY: both copies were just waited for.
            let staged = unsafe { lease.bytes(place) };
            bits.check(staged)?;
            // SAFETY: the slice is borrowed exclusively, has this size, and gets valid elements.
            unsafe { host.start.get().copy_from_nonoverlapping(staged.as_ptr(), host.bytes) };
        }
        Ok(())
    }

    fn travel_apart(
        &mut self,
        context: &Context,
        hosts: &[HostArgument<'a>],
        launch: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let memories = hosts.iter().map(|host| Memory::allocate(context, host.bytes)).collect::<Result<Vec<_>>>()?;
        for (host, memory) in hosts.iter().zip(&memories) {
            self.place(host.index, memory, 0, host.access());
            let span = memory.span(0, host.bytes)?;
            host.input().map_or_else(|| span.fill(&[0]), |input| span.upload(input))?;
        }
        launch(self)?;
        for (host, memory) in hosts.iter().zip(&memories) {
            if let Some(bits) = host.output {
                // SAFETY: the slice is borrowed exclusively and has this size.
                unsafe { memory.span(0, host.bytes)?.download_checked(host.start.get(), host.bytes, bits) }?;
            }
        }
        Ok(())
    }
}
