//! Discrete Fourier transforms.
//!
//! | file | job |
//! | --- | --- |
//! | `methods`, `options` | NumPy's functions, and their rules for axes, lengths and scaling |
//! | `frequencies` | The frequency of each bin, and the shift that centres them |
//! | `transform` | The node of a whole transform: cuFFT or our own kernels, and its gradient |
//! | `compose` | Any length from lines that fit a block: in passes, by convolution, and real lines at half the length |
//! | `in_block`, `lengths` | The device code for those lines, and the choice of its radices |
//! | `cufft` | The library, and its plans |

mod compose;
mod cufft;
mod in_block;
mod lengths;
mod options;
#[cfg(test)]
mod tests;
mod transform;

// In the order in which rustdoc shows their methods.
mod methods;
mod frequencies;

pub use cufft::cufft_version;
pub use frequencies::{fftfreq, rfftfreq};
pub use lengths::next_fast_len;
pub use options::{Fft, FftNorm};

use crate::dtype::DType;

/// A transform with no scaling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Kind {
    Forward,
    Inverse,
    /// Forward, and only the frequencies that are not negative.
    FromReal,
    /// Inverse, from those.
    ToReal,
}

impl Kind {
    fn name(self) -> &'static str {
        ["fft", "ifft", "rfft", "irfft"][self as usize]
    }

    fn is_inverse(self) -> bool {
        matches!(self, Self::Inverse | Self::ToReal)
    }

    /// The complex transform in the same direction.
    fn complex(self) -> Self {
        if self.is_inverse() { Self::Inverse } else { Self::Forward }
    }

    fn is_real(self) -> bool {
        matches!(self, Self::FromReal | Self::ToReal)
    }

    /// The lengths of the operand and of the result, for a signal of `len`.
    fn operand_len(self, len: usize) -> usize {
        if self == Self::ToReal { len / 2 + 1 } else { len }
    }

    fn result_len(self, len: usize) -> usize {
        if self == Self::FromReal { len / 2 + 1 } else { len }
    }

    fn result_dtype(self, operand: DType) -> DType {
        if self == Self::ToReal { operand.real() } else { operand.real().complex() }
    }
}
