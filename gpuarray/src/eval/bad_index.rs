//! The flag that travels with a result and says whether a bad index went into it.
//!
//! A flag is written only by the evaluation that made it, so arrays can share one.

use super::cache;
use crate::array::Strided;
use crate::codegen::{self, IndexedOperation};
use crate::{Error, Result};
use cuda_safe::raw::Memory;
use cuda_safe::{Context, Launch};
use smallvec::SmallVec;
use std::sync::LazyLock;

/// `indices::Flag` is three words: the operation, the index, and the extent.
pub(super) const WORDS: usize = 3;
const BYTES: usize = WORDS * size_of::<i64>();
/// How many flags the kernel merges at once.
const FAN_IN: usize = 8;

/// A flag that is set if any of `flags` is, or `None` if there are none. With `own`, it is new, so it can be written.
pub(crate) fn merged(context: &Context, flags: impl Iterator<Item = Memory>, own: bool) -> Result<Option<Memory>> {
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
    merge_into(&merged, flags)?;
    Ok(merged)
}

/// `merged` must be a flag that no array has yet.
fn merge_into(merged: &Memory, flags: &[Memory]) -> Result<()> {
    static SOURCE: LazyLock<String> = LazyLock::new(|| codegen::merge_flags_source(FAN_IN));
    let context = merged.context();
    let routine = cache::routine(context.device(), "merge_flags", SOURCE.clone())?;
    let mut addresses = [0; FAN_IN + 1];
    addresses.iter_mut().zip(flags).for_each(|(address, flag)| *address = flag.address());
    addresses[FAN_IN] = merged.address();
    let reads: SmallVec<[&Memory; FAN_IN]> = flags.iter().collect();
    // SAFETY: the kernel calls `begin()` first, reads one flag at each address that is not null, and writes the new one.
    unsafe {
        routine.launch(context, &Launch::new(1, 1).dependent(), bytemuck::bytes_of(&addresses), &reads, &[merged])
    }
}

/// A flag that stays set once any replay of the graph under capture sets `flag`, since the array that a graph updates
/// carries its values from one replay to the next.
fn lasting(flag: Memory) -> Result<Memory> {
    let context = flag.context();
    let cleared = || {
        let lasting = Memory::allocate(context, BYTES)?;
        // SAFETY: nothing else has a handle to the new memory.
        unsafe { lasting.fill(0, BYTES, 0) }.map(|()| lasting)
    };
    // A capture records only its own thread, so another thread clears the flag once and for all.
    let lasting = std::thread::scope(|threads| {
        let thread = std::thread::Builder::new().spawn_scoped(threads, cleared);
        let thread = thread.map_err(|error| Error::io(format!("cannot start a thread: {error}")))?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })?;
    merge_into(&lasting, &[lasting.clone(), flag])?;
    Ok(lasting)
}

/// Marks an array that was written with values that carry `flag`. What it did not overwrite keeps its own history.
pub(crate) fn pass_on(target: &Strided, flag: Option<&Memory>) -> Result<()> {
    if flag.is_none() && target.storage.index_flag().is_none() {
        return Ok(());
    }
    let is_whole = target.bytes() == target.memory().bytes();
    target.storage.replace_index_flag(|old| {
        let context = target.memory().context();
        let new = merged(context, old.filter(|_| !is_whole).into_iter().chain(flag.cloned()), false)?;
        if context.is_capturing() { new.map(lasting).transpose() } else { Ok(new) }
    })
}

/// Waits for the array's flag, if it has one, and returns the error that it holds.
pub(super) fn check(array: &Strided) -> Result<()> {
    let Some(flag) = array.storage.index_flag() else { return Ok(()) };
    // SAFETY: a flag is not written once its evaluation has been submitted.
    verdict(&unsafe { flag.download(0, WORDS) }?)
}

pub(super) fn verdict(flag: &[i64]) -> Result<()> {
    match *flag {
        [operation, index, extent] if operation != 0 => Err(Error::index(format!(
            "{}: index {index} is out of range for an axis of length {extent}",
            IndexedOperation::name(operation as u32)
        ))),
        _ => Ok(()),
    }
}
