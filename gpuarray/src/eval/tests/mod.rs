//! Tests that plan for a device other than the one they run on, so that every skeleton is covered everywhere.

use crate::dispatch::DeviceFacts;
use std::cell::Cell;

thread_local! {
    static PLANNED_FOR: Cell<Option<DeviceFacts>> = const { Cell::new(None) };
}

pub(super) fn planned_for() -> Option<DeviceFacts> {
    PLANNED_FOR.get()
}
