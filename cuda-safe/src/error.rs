//! The one error type, and the one check that every driver call passes.

use cuda_sys::*;
use std::sync::LazyLock;
use std::{fmt, io};

/// `Result` with [`Error`] as its default error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Everything that can go wrong, here and in libraries built on this one.
///
/// `Debug` prints the same sentence as `Display`, so `fn main() -> Result<()>` reads well.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The driver refused a call, or reported a fault of earlier work.
    #[error("{call} failed with {}{}", Code(*code), Remedy(call, *code))]
    #[non_exhaustive]
    Driver {
        /// The driver function.
        call: &'static str,
        /// What it returned.
        code: CUresult,
    },
    /// An allocation failed even after the pool gave back its cache. The context still works.
    #[error(
        "out of memory: {requested} bytes asked for, with {in_use} in use and {cached} cached by this context's pool; \
         drop buffers, or raise the pool's limit if one is set"
    )]
    #[non_exhaustive]
    OutOfMemory {
        /// Bytes asked for.
        requested: usize,
        /// Bytes of the pool that are in use.
        in_use: usize,
        /// Bytes that the pool still keeps for reuse.
        cached: usize,
    },
    /// A value passed to a function or a kernel is not acceptable. Nothing was run.
    #[error("{message}")]
    #[non_exhaustive]
    Argument {
        /// Which value, and why.
        message: String,
        /// Not a stable API: whether `gpuarray` has added the caller's line.
        #[doc(hidden)]
        is_final: bool,
    },
    /// The compiler or linker refused the code.
    #[error("compilation failed:\n{log}")]
    #[non_exhaustive]
    Compile {
        /// The compiler's messages.
        log: String,
    },
    /// Shapes or lengths do not fit together.
    #[error("{message}")]
    #[non_exhaustive]
    Shape {
        /// Which shapes.
        message: String,
        /// Not a stable API: whether `gpuarray` has added the caller's line.
        #[doc(hidden)]
        is_final: bool,
    },
    /// An index or range is out of bounds.
    #[error("{message}")]
    #[non_exhaustive]
    Index {
        /// Which index, and the bounds.
        message: String,
        /// Not a stable API: whether `gpuarray` has added the caller's line.
        #[doc(hidden)]
        is_final: bool,
    },
    /// A matrix is singular or not positive definite, or an iteration on it did not converge.
    #[error("{message}")]
    #[non_exhaustive]
    LinearAlgebra {
        /// The operation and the cause.
        message: Box<str>,
        /// The matrix's place in its batch, counted in row-major order.
        matrix: usize,
    },
    /// A loop on the device had not ended after the most steps that it was allowed.
    #[error("{message}")]
    #[non_exhaustive]
    Limit {
        /// The loop and its limit.
        message: String,
    },
    /// Bytes are not valid for the type or format that they are read as.
    #[error("{message}")]
    #[non_exhaustive]
    Data {
        /// What was wrong with them.
        message: String,
    },
    /// A file could not be read or written.
    #[error("{message}")]
    #[non_exhaustive]
    Io {
        /// The file and the cause.
        message: String,
        /// What the system reported.
        kind: io::ErrorKind,
    },
    /// The driver, NVRTC or another library is missing or failed.
    #[error("{message}")]
    #[non_exhaustive]
    Library {
        /// What was tried, and what to install.
        message: String,
    },
    /// The device, driver or build cannot do this.
    #[error("{message}")]
    #[non_exhaustive]
    Unsupported {
        /// What is needed.
        message: String,
    },
    /// Something was tried that a [`Graph`](crate::Graph) cannot record.
    #[error("{message}")]
    #[non_exhaustive]
    Capture {
        /// What was tried.
        message: String,
    },
    /// Check mode found a kernel that faulted or wrote outside an allocation.
    #[error("{message}")]
    #[non_exhaustive]
    Check {
        /// The kernel and the argument.
        message: String,
        /// What the driver reported: `CUDA_SUCCESS` unless the kernel faulted.
        code: CUresult,
    },
    /// Device code in Rust met what would panic on the host, other than a bad index. The context still works.
    #[error("{message}")]
    #[non_exhaustive]
    Panic {
        /// The kernel, the line and the cause.
        message: String,
    },
    /// A host callback panicked or used the device.
    #[error("{message}")]
    #[non_exhaustive]
    Callback {
        /// What it did.
        message: String,
    },
    /// A function of `cuda-runtime` failed.
    #[error("{message}")]
    #[non_exhaustive]
    Runtime {
        /// The function, the error's C name, and the cause.
        message: String,
        /// The `cudaError_t`.
        code: u32,
    },
    /// The process was forked after CUDA was initialised.
    #[error("CUDA cannot be used after fork: start the child with exec, or fork before the first use")]
    Forked,
}

macro_rules! constructors {
    ($($name:ident $variant:ident $({ $flag:ident })?)*) => {$(
        #[doc = concat!("Makes an [`Error::", stringify!($variant), "`].")]
        #[cold]
        pub fn $name(message: impl Into<String>) -> Self {
            Self::$variant { message: message.into() $(, $flag: false)? }
        }
    )*};
}

impl Error {
    constructors!(argument Argument { is_final } shape Shape { is_final } index Index { is_final });
    constructors!(data Data library Library unsupported Unsupported capture Capture limit Limit);

    /// Makes an [`Error::LinearAlgebra`].
    #[cold]
    pub fn linear_algebra(message: impl Into<String>, matrix: usize) -> Self {
        Self::LinearAlgebra { message: message.into().into(), matrix }
    }

    /// Makes an [`Error::Io`], whose message starts with what was being done.
    #[cold]
    pub fn io(doing: impl fmt::Display, cause: io::Error) -> Self {
        Self::Io { message: format!("{doing}: {cause}"), kind: cause.kind() }
    }

    /// The driver's code, if the error came from the driver.
    pub fn code(&self) -> Option<CUresult> {
        match self {
            Self::Driver { code, .. } | Self::Check { code, .. } if *code != CUDA_SUCCESS => Some(*code),
            // The runtime gives the driver's errors the driver's numbers.
            Self::Runtime { code, .. } => Some(cudaError_enum(*code)).filter(|code| code.name().is_some()),
            _ => None,
        }
    }

    /// Whether this is a fault after which its context can do no more work.
    pub fn is_sticky(&self) -> bool {
        self.code().is_some_and(|code| sticky_cause(code).is_some())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        Self::library(error.to_string())
    }
}

/// So that `?` works on files inside closures such as that of [`Stream::with`](crate::Stream::with).
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Io { message: error.to_string(), kind: error.kind() }
    }
}

/// Turns a driver code into a result. Calls made for a context go through [`Context::check`](crate::Context::check).
#[inline]
pub(crate) fn check(call: &'static str, code: CUresult) -> Result<()> {
    if code == CUDA_SUCCESS { Ok(()) } else { Err(Error::Driver { call, code }) }
}

/// Makes a driver call through anything that has `api()` and `check()`: a device, a bound context or a queue.
macro_rules! call {
    ($owner:expr, $function:ident($($argument:expr),* $(,)?)) => {
        $owner.check(stringify!($function), $owner.api().$function($($argument),*))
    };
}
pub(crate) use call;

/// Whether `CUDA_SAFE_CHECK` is set to anything but `0`.
#[inline]
pub(crate) fn check_mode() -> bool {
    static ON: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("CUDA_SAFE_CHECK").is_some_and(|value| !value.is_empty() && value != "0"));
    *ON
}

pub(crate) fn sticky_cause(code: CUresult) -> Option<&'static str> {
    Some(match code {
        CUDA_ERROR_ILLEGAL_ADDRESS => "a kernel touched memory that it does not own",
        CUDA_ERROR_MISALIGNED_ADDRESS => "a kernel used a misaligned address",
        CUDA_ERROR_ASSERT => "an assert failed in a kernel",
        CUDA_ERROR_LAUNCH_FAILED => "a kernel trapped or faulted",
        CUDA_ERROR_ILLEGAL_INSTRUCTION => "a kernel trapped or ran an illegal instruction",
        CUDA_ERROR_LAUNCH_TIMEOUT => "a kernel ran longer than the watchdog allows",
        CUDA_ERROR_HARDWARE_STACK_ERROR => "a kernel overflowed its stack",
        CUDA_ERROR_INVALID_ADDRESS_SPACE | CUDA_ERROR_INVALID_PC | CUDA_ERROR_TENSOR_MEMORY_LEAK => "a kernel faulted",
        CUDA_ERROR_CONTAINED | CUDA_ERROR_MPS_CLIENT_TERMINATED | CUDA_ERROR_EXTERNAL_DEVICE => {
            "the device stopped this context's work"
        }
        _ => return None,
    })
}

struct Code(CUresult);

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.0.name().unwrap_or("an unknown code"), self.0.0)
    }
}

struct Remedy<'a>(&'a str, CUresult);

impl fmt::Display for Remedy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(cause) = sticky_cause(self.1) {
            let advice = if check_mode() { "" } else { "; run again with CUDA_SAFE_CHECK=1 to find the kernel" };
            return write!(f, ": {cause}. The context is lost{advice}");
        }
        f.write_str(match self.1 {
            CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER => match required_version(self.0) {
                Some(version) => return write!(f, ": it needs a driver for CUDA {} or newer", Version(version)),
                None => ": update the driver",
            },
            CUDA_ERROR_NO_DEVICE => ": the driver sees no GPU; check CUDA_VISIBLE_DEVICES, or set CUDA_SAFE_DEVICE=cpu",
            CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => ": the driver's library and kernel module differ in version; reboot",
            CUDA_ERROR_OUT_OF_MEMORY => ": drop buffers, or call Context::trim_pool",
            CUDA_ERROR_NOT_SUPPORTED => ": this device does not offer it",
            CUDA_ERROR_NO_BINARY_FOR_GPU => ": the code was compiled for another architecture",
            CUDA_ERROR_UNSUPPORTED_PTX_VERSION => ": the PTX comes from a compiler newer than the driver",
            CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => ": the block needs too many registers; use fewer threads a block",
            CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE => ": all blocks must fit on the device at once; use fewer",
            CUDA_ERROR_INVALID_CLUSTER_SIZE => ": the cluster is larger than the device allows",
            CUDA_ERROR_PEER_ACCESS_UNSUPPORTED => ": these devices cannot reach each other's memory",
            CUDA_ERROR_STREAM_CAPTURE_INVALIDATED => ": an earlier call in this capture failed",
            _ => "",
        })
    }
}

/// Prints CUDA's `1000 * major + 10 * minor` as `major.minor`.
pub(crate) struct Version(pub(crate) u32);

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0 / 1000, self.0 % 1000 / 10)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_function_names_the_version() {
        let error = check("cuFuncGetParamInfo", CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER).unwrap_err();
        assert!(format!("{error:?}").ends_with("needs a driver for CUDA 12.4 or newer"), "{error}");
    }

    #[test]
    fn errors_stay_small() {
        assert!(size_of::<Result<()>>() <= 32);
    }
}
