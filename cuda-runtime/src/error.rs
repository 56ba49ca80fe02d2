//! Errors: C's codes for ours, and the last error of a thread.

use crate::*;
use cuda_safe::{Error, Result, runtime_support as support};
use cuda_sys::{CUDA_SUCCESS, CUresult};
use std::cell::RefCell;
use std::sync::LazyLock;

thread_local! {
    static LAST: RefCell<Option<Error>> = const { RefCell::new(None) };
}

/// Gives the code that C would return.
///
/// ```
/// use cuda_runtime::*;
///
/// // SAFETY: takes no pointer.
/// assert_eq!(unsafe { cudaSetDevice(-1) }.cuda_error(), cudaErrorInvalidDevice);
/// ```
pub trait CudaError: sealed::Sealed {
    /// [`cudaSuccess`] for an `Ok`, else the nearest code, also for an error of `cuda-safe` itself.
    fn cuda_error(&self) -> cudaError_t;
}

mod sealed {
    pub trait Sealed {}
    impl Sealed for cuda_safe::Error {}
    impl<T> Sealed for cuda_safe::Result<T> {}
}

impl CudaError for Error {
    fn cuda_error(&self) -> cudaError_t {
        match self {
            Error::Runtime { code, .. } => cudaError_t(*code),
            Error::OutOfMemory { .. } => cudaErrorMemoryAllocation,
            Error::Argument { .. } | Error::Shape { .. } | Error::Index { .. } => cudaErrorInvalidValue,
            Error::Compile { .. } => cudaErrorInvalidSource,
            Error::Io { .. } => cudaErrorOperatingSystem,
            Error::Library { .. } => cudaErrorSharedObjectInitFailed,
            Error::Unsupported { .. } => cudaErrorNotSupported,
            Error::Capture { .. } => cudaErrorStreamCaptureUnsupported,
            Error::Callback { .. } => cudaErrorNotPermitted,
            Error::Forked => cudaErrorInitializationError,
            _ => self.code().map_or(cudaErrorUnknown, |code| cudaError_t(code.0)),
        }
    }
}

impl<T> CudaError for Result<T> {
    fn cuda_error(&self) -> cudaError_t {
        self.as_ref().err().map_or(cudaSuccess, Error::cuda_error)
    }
}

/// An error that does not know yet which function it belongs to.
pub(crate) struct Failure {
    pub(crate) code: cudaError_t,
    cause: Option<String>,
}

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

#[cold]
pub(crate) fn because(code: cudaError_t, cause: impl ToString) -> Failure {
    Failure { code, cause: Some(cause.to_string()) }
}

/// Why there is no default device.
#[cold]
pub(crate) fn no_device(error: Error) -> Failure {
    match error {
        Error::Library { .. } => because(cudaErrorInsufficientDriver, error),
        Error::Argument { .. } | Error::Unsupported { .. } => because(cudaErrorNoDevice, error),
        _ => error.into(),
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        because(error.cuda_error(), error)
    }
}

impl Failure {
    /// Names the function, and keeps the error as the thread's last.
    #[cold]
    pub(crate) fn report(self, function: &str) -> Error {
        let Self { code, cause } = self;
        let cause = cause.as_deref().or(support::fault(code.0)).map_or(String::new(), |cause| format!(": {cause}"));
        let error = support::error(code.0, format!("{function} failed with {code:?} ({}){cause}", code.0));
        if code != cudaErrorNotReady {
            // An exiting thread may have lost it already.
            _ = LAST.try_with(|last| last.replace(Some(error.clone())));
        }
        error
    }
}

pub(crate) trait Check {
    fn check(self) -> Outcome;
}

impl Check for CUresult {
    #[inline]
    fn check(self) -> Outcome {
        if self == CUDA_SUCCESS { Ok(()) } else { Err(Failure { code: cudaError_t(self.0), cause: None }) }
    }
}

/// Returns this thread's last error and forgets it.
///
/// # Safety
///
/// None is needed. It is `unsafe` like the calls that it stands among.
pub unsafe fn cudaGetLastError() -> Result<()> {
    LAST.try_with(RefCell::take).ok().flatten().map_or(Ok(()), Err)
}

/// Returns this thread's last error and keeps it.
///
/// # Safety
///
/// As for [`cudaGetLastError`].
pub unsafe fn cudaPeekAtLastError() -> Result<()> {
    LAST.try_with(|last| last.borrow().clone()).ok().flatten().map_or(Ok(()), Err)
}

const UNKNOWN: &str = "unrecognized error code";

/// The C name of a code.
pub fn cudaGetErrorName(error: cudaError_t) -> &'static str {
    error.name().unwrap_or(UNKNOWN)
}

/// A code's name in plain words. The [`Error`] that a call returns says more.
pub fn cudaGetErrorString(error: cudaError_t) -> &'static str {
    static WORDS: LazyLock<Vec<Option<String>>> =
        LazyLock::new(|| (0..=cudaErrorUnknown.0).map(|code| cudaError_t(code).name().map(words)).collect());
    match error {
        cudaSuccess => "no error",
        cudaErrorMemoryAllocation => "out of memory",
        _ => WORDS.get(error.0 as usize).and_then(Option::as_deref).unwrap_or(UNKNOWN),
    }
}

fn words(name: &str) -> String {
    let (mut text, mut in_word) = (String::new(), false);
    for letter in name.trim_start_matches("cudaError").chars() {
        text.extend((in_word && letter.is_uppercase()).then_some(' '));
        text.push(letter.to_ascii_lowercase());
        in_word = letter.is_lowercase();
    }
    text
}
