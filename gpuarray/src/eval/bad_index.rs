//! The flag that travels with a result and says whether a bad index or another [`Failure`] went into it.

use super::cache;
use crate::array::{IndexFlag, Storage, Strided};
use crate::codegen;
use crate::dispatch::Failure;
use crate::expr::Indexing;
use crate::{Error, Result};
use cuda_safe::raw::{Memory, Routine};
use cuda_safe::{Context, Launch};
use smallvec::SmallVec;
use std::sync::{Arc, LazyLock};

/// `indices::Flag` is three words: the operation, the index, and the extent.
pub(super) const WORDS: usize = 3;
const BYTES: usize = WORDS * size_of::<i64>();
/// How many flags the kernel merges at once.
const FAN_IN: usize = 8;

/// The flag for values that are computed from `storages`, if one is needed. With `own`, it is new, so it can be written.
pub(crate) fn inherited<'a>(
    context: &Context,
    storages: impl Iterator<Item = &'a Storage>,
    mut own: bool,
) -> Result<Option<Memory>> {
    let mut flags = Vec::new();
    for storage in storages.filter(|storage| storage.has_index_flag()) {
        let flag = storage.with_index_flag(|flag| pin_in_capture(context, flag).map(|()| flag.clone()))?;
        own |= matches!(flag, Some(IndexFlag::Pinned(_)));
        flags.extend(flag.map(IndexFlag::into_memory));
    }
    if flags.is_empty() && !own { Ok(None) } else { merged(context, flags.into_iter(), own) }
}

/// The flag for one of several new arrays whose values carry `flag`.
pub(super) fn for_new_array(flag: &Memory) -> Result<Memory> {
    if flag.context().is_capturing() { merge(flag.context(), std::slice::from_ref(flag)) } else { Ok(flag.clone()) }
}

/// A flag that is set if any of `flags` is, or `None` if there are none. With `own`, it is new, so it can be written.
fn merged(context: &Context, flags: impl Iterator<Item = Memory>, own: bool) -> Result<Option<Memory>> {
    let mut distinct: SmallVec<[Memory; 2]> = SmallVec::new();
    for flag in flags {
        if distinct.len() == FAN_IN {
            distinct = SmallVec::from_elem(merge(context, &distinct)?, 1);
        }
        if !distinct.iter().any(|seen| seen.is_same(&flag)) {
            distinct.push(flag);
        }
    }
    if own || distinct.len() > 1 { merge(context, &distinct).map(Some) } else { Ok(distinct.pop()) }
}

fn merge(context: &Context, flags: &[Memory]) -> Result<Memory> {
    let merged = Memory::allocate(context, BYTES)?;
    if context.is_capturing() {
        // A graph's outputs can be read before its first launch.
        // SAFETY: nothing else has a handle to the new memory.
        outside_capture(|| unsafe { merged.fill(0, BYTES, 0) })?;
    }
    merge_into(&merger(context)?, &merged, flags)?;
    Ok(merged)
}

/// The kernel that merges flags, loaded into `context`.
fn merger(context: &Context) -> Result<Routine> {
    static SOURCE: LazyLock<Arc<str>> = LazyLock::new(|| codegen::merge_flags_source(FAN_IN).into());
    let routine = cache::routine(context.device(), "merge_flags", &SOURCE)?;
    routine.load(context).map(|()| routine)
}

/// `merged` must be new or pinned.
fn merge_into(routine: &Routine, merged: &Memory, flags: &[Memory]) -> Result<()> {
    let context = merged.context();
    let mut addresses = [0; FAN_IN + 1];
    addresses.iter_mut().zip(flags).for_each(|(address, flag)| *address = flag.address());
    addresses[FAN_IN] = merged.address();
    let reads: SmallVec<[&Memory; FAN_IN]> = flags.iter().collect();
    // SAFETY: the kernel calls `begin()` first, reads one flag at each address that is not null, and writes `merged`.
    unsafe {
        routine.launch(context, &Launch::new(1, 1).dependent(), bytemuck::bytes_of(&addresses), &reads, &[merged])
    }
}

/// In a capture, replaces `flag` by a pinned one that says the same, now and not at each replay.
fn pin_in_capture(context: &Context, flag: &mut Option<IndexFlag>) -> Result<()> {
    if matches!(flag, Some(IndexFlag::Pinned(_))) || !context.is_capturing() {
        return Ok(());
    }
    let old = flag.clone().map(IndexFlag::into_memory);
    *flag = Some(IndexFlag::Pinned(outside_capture(|| merge(context, old.as_slice()))?));
    Ok(())
}

/// The flag for a kernel in Rust to read, or if `writable` to set in place.
pub(crate) fn for_kernel(storage: &Storage, writable: bool) -> Result<Option<Memory>> {
    let context = storage.memory.context();
    if !writable && !storage.has_index_flag() && !context.is_capturing() {
        return Ok(None);
    }
    storage.with_index_flag(|flag| {
        pin_in_capture(context, flag)?;
        if writable && !matches!(flag, Some(IndexFlag::Pinned(_))) {
            *flag = Some(IndexFlag::Pinned(merge(context, flag.clone().map(IndexFlag::into_memory).as_slice())?));
        }
        Ok(flag.clone().map(IndexFlag::into_memory))
    })
}

/// Does `work` now. A capture records only its own thread.
fn outside_capture<R: Send>(work: impl FnOnce() -> Result<R> + Send) -> Result<R> {
    std::thread::scope(|threads| {
        let thread = std::thread::Builder::new().spawn_scoped(threads, work);
        let thread = thread.map_err(|error| Error::io("cannot start a thread", error))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// A pending update of an array's flag, applied once the array is written. It is prepared before the write, so that
/// running out of memory leaves the array as it was.
pub(crate) struct Mark<'a> {
    target: &'a Strided,
    flag: Option<&'a Memory>,
    /// Whether the array's old flag is dropped.
    forgets: bool,
    merger: Option<Routine>,
    /// For the union of the array's flag and `flag`.
    spare: Option<Memory>,
}

impl<'a> Mark<'a> {
    /// For values that carry `flag`. `None` if there is nothing to do.
    #[inline]
    pub(crate) fn prepare(target: &'a Strided, flag: Option<&'a Memory>) -> Result<Option<Self>> {
        if flag.is_none() && !target.storage.has_index_flag() { Ok(None) } else { Self::new(target, flag).map(Some) }
    }

    fn new(target: &'a Strided, flag: Option<&'a Memory>) -> Result<Self> {
        let context = target.memory().context();
        // A graph may carry values from one replay to the next through any of its arrays, so it never clears a flag.
        let forgets = target.bytes() == target.memory().bytes() && !context.is_capturing();
        let is_pinned = target
            .storage
            .with_index_flag(|own| pin_in_capture(context, own).map(|()| matches!(own, Some(IndexFlag::Pinned(_)))))?;
        // Even if the array has no flag yet: another part of it may get one meanwhile.
        let needs_spare = flag.is_some() && !forgets && !is_pinned;
        let spare = needs_spare.then(|| Memory::allocate(context, BYTES)).transpose()?;
        let merger = (is_pinned || needs_spare).then(|| merger(context)).transpose()?;
        Ok(Self { target, flag, forgets, merger, spare })
    }

    /// A part that was not overwritten keeps the failures that it had.
    pub(crate) fn apply(self) -> Result<()> {
        let Self { target, flag, forgets, merger: loaded, spare } = self;
        // Only a capture on another thread can make this needed where it was not foreseen.
        let routine = || loaded.map_or_else(|| merger(target.memory().context()), Ok);
        target.storage.with_index_flag(|own| {
            let old = own.clone().filter(|_| !forgets).map(IndexFlag::into_memory);
            let mut flags: SmallVec<[Memory; 2]> = old.into_iter().chain(flag.cloned()).collect();
            flags.dedup_by(|a, b| a.is_same(b));
            if let Some(IndexFlag::Pinned(pinned)) = own {
                return merge_into(&routine()?, pinned, &flags);
            }
            let new = match spare.filter(|_| flags.len() > 1) {
                Some(union) => merge_into(&routine()?, &union, &flags).map(|()| Some(union))?,
                None => flags.pop(),
            };
            *own = new.map(IndexFlag::Shared);
            Ok(())
        })
    }
}

/// Overwrites `target` by `write` with values that no index went into.
pub(crate) fn overwriting(target: &Strided, write: impl FnOnce() -> Result<()>) -> Result<()> {
    let mark = Mark::prepare(target, None)?;
    write()?;
    mark.map_or(Ok(()), Mark::apply)
}

/// Waits for the array's flag, if it has one, and returns the error that it holds.
pub(crate) fn check(array: &Strided) -> Result<()> {
    let Some(flag) = array.storage.index_flag() else { return Ok(()) };
    // SAFETY: any bits are a valid flag, and the copy is ordered against its writers.
    verdict(&unsafe { flag.download(0, WORDS) }?)
}

pub(super) fn verdict(flag: &[i64]) -> Result<()> {
    if let Some(failure) = Failure::from_word(flag[0]) {
        return Err(failure.error([flag[1], flag[2]]));
    }
    match *flag {
        [site, a, b] if site > u32::MAX.into() => cuda_safe::__rust::verdict([site, a, b].map(|word| word as u64)),
        [operation, index, extent] if operation != 0 => Err(Error::index(format!(
            "{}: index {index} is out of range for an axis of length {extent}",
            Indexing::name_of(operation as u32)
        ))),
        _ => Ok(()),
    }
}
