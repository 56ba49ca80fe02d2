//! Which tables the free functions call.

use crate::{Api, Nvrtc};
use std::cell::Cell;

thread_local! {
    static TABLES: Cell<Option<(&'static Api, &'static Nvrtc)>> = const { Cell::new(None) };
}

/// Sends this thread's calls of the free functions to these tables, or with `None` to the installed libraries again.
///
/// `cuda-safe` does this for as long as a context of the emulator is the topmost one pushed.
pub fn redirect(tables: Option<(&'static Api, &'static Nvrtc)>) {
    TABLES.set(tables);
}

#[inline]
pub(crate) fn driver() -> Option<&'static Api> {
    TABLES.get().map(|(driver, _)| driver).or_else(|| crate::load().ok())
}

#[inline]
pub(crate) fn nvrtc() -> Option<&'static Nvrtc> {
    TABLES.get().map(|(_, nvrtc)| nvrtc).or_else(|| crate::load_nvrtc().ok())
}
