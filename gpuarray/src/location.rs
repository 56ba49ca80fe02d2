//! Tells an error where in the user's code the call was that caused it.
//!
//! An expression's error surfaces at evaluation, far from the operation at fault. So every function between a public
//! method and [`located`] is `#[track_caller]`, which costs one argument while nothing fails.

use crate::{Error, Result};
use std::panic::Location;
use std::path::Path;

pub(crate) type Caller = &'static Location<'static>;

/// The message of an error that is about the arguments of a call, and whether it must stay as it is.
fn text(error: &mut Error) -> Option<(&mut String, &mut bool)> {
    match error {
        Error::Shape { message, is_final, .. }
        | Error::Index { message, is_final, .. }
        | Error::Argument { message, is_final, .. } => Some((message, is_final)),
        _ => None,
    }
}

/// `error` with `caller` after its message, if it is about the arguments of a call and names no caller yet.
#[cold]
pub(crate) fn located(mut error: Error, caller: Caller) -> Error {
    // An operation that is part of another leaves it to the outer one.
    let is_ours = Path::new(file!()).parent().is_some_and(|sources| Path::new(caller.file()).starts_with(sources));
    if let Some((message, is_final @ false)) = text(&mut error)
        && !is_ours
        // As for `Iterator::sum`, which hides its own caller.
        && !caller.file().starts_with("/rustc/")
    {
        *message = format!("{message} (called at {caller})");
        *is_final = true;
    }
    error
}

/// An error that the user's own code made, which comes back as it was written.
#[cold]
pub(crate) fn verbatim(mut error: Error) -> Error {
    if let Some((_, is_final)) = text(&mut error) {
        *is_final = true;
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
