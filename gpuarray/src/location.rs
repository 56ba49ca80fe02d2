//! Tells an error where in the user's code the call was that caused it.
//!
//! An expression's error surfaces at evaluation, far from the operation at fault. So every function between a public
//! method and [`located`] is `#[track_caller]`, which costs one argument while nothing fails.

use crate::{Error, Result};
use std::panic::Location;
use std::path::Path;

pub(crate) type Caller = &'static Location<'static>;

const LEAD_IN: &str = " (called at ";

/// `error` with `caller` after its message, if it is about the arguments of a call and names no caller yet.
#[cold]
pub(crate) fn located(mut error: Error, caller: Caller) -> Error {
    // An operation that is part of another leaves it to the outer one.
    let is_ours = Path::new(file!()).parent().is_some_and(|sources| Path::new(caller.file()).starts_with(sources));
    if let Error::Shape { message, .. } | Error::Index { message, .. } | Error::Argument { message, .. } = &mut error
        && !is_ours
        // As for `Iterator::sum`, which hides its own caller.
        && !caller.file().starts_with("/rustc/")
        && !message.contains(LEAD_IN)
    {
        *message = format!("{message}{LEAD_IN}{caller})");
    }
    error
}

/// `result`, with any error [`located`] at the caller.
#[inline]
#[track_caller]
pub(crate) fn at_caller<T>(result: Result<T>) -> Result<T> {
    let caller = Location::caller();
    result.map_err(|error| located(error, caller))
}
