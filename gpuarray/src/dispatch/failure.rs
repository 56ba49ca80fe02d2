//! Failures that only the data reveals. A kernel leaves one in the flag that travels with its results.

use super::{Arguments, Place, matrix_failure};
use crate::Error;

/// A kind of failure. Its number is the flag's first word, and two more words say the rest. Smaller numbers belong to
/// bad indices, and those past `u32` to kernels in Rust.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Failure {
    /// These three have one word, with the matrix and the operation.
    Singular = 0x100,
    Indefinite,
    NoConvergence,
    /// The limit.
    LoopLimit = 0x200,
    /// Of conjugate gradients, with the iterations that ran.
    Unconverged = 0x300,
    /// Of a random choice.
    Weights = 0x400,
}

impl Failure {
    const ALL: &[Self] =
        &[Self::LoopLimit, Self::Singular, Self::Indefinite, Self::NoConvergence, Self::Unconverged, Self::Weights];

    pub(crate) fn from_word(word: i64) -> Option<Self> {
        Self::ALL.iter().copied().find(|&kind| kind as i64 == word)
    }

    /// The error for a flag of this kind with these two words.
    pub(crate) fn error(self, [a, _b]: [i64; 2]) -> Error {
        match self {
            Self::LoopLimit => Error::limit(format!(
                "while_loop: the condition still held after {a} steps; `while_loop_with_limit` allows more"
            )),
            Self::Unconverged => Error::linear_algebra(
                format!(
                    "conjugate gradient: the tolerance was not reached in {a} iterations; the matrix must be symmetric \
                     and positive definite, and every value finite"
                ),
                0,
            ),
            Self::Weights => {
                Error::argument("choice: the weights must be 0 or more, with a finite sum, and enough of them above 0")
            }
            Self::Singular => matrix_failure::error("is singular", a),
            Self::Indefinite => matrix_failure::error("is not positive definite", a),
            Self::NoConvergence => matrix_failure::error("did not converge", a),
        }
    }
}

impl Arguments {
    /// The fields for `indices::report(p.flag, p.failure, a, b)`. The first report stands.
    pub(crate) fn may_fail(&mut self, failure: Failure) {
        self.write("indices::Flag* flag", Some(Place::IndexFlag.into()));
        self.number("u32 failure", failure as u32);
    }
}
