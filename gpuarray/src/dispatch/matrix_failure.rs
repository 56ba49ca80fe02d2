//! How a solver's kernel names a matrix that failed: `report` in `linalg/solvers/device/common.cuh` packs the word.

use crate::Error;

/// The methods that can fail on a matrix, or whose gradient can.
#[rustfmt::skip]
const OPERATIONS: &[&str] = &[
    "linear algebra", "solve", "solve_triangular", "cholesky_solve", "inv", "det", "slogdet", "lu", "cholesky",
    "cholesky_upper", "qr", "qr_full", "qr_r", "eigh", "eigvalsh", "svd", "svd_full", "svdvals", "lstsq", "pinv",
    "matrix_rank", "matrix_norm", "matrix_power", "cond", "eig", "eigvals",
];

/// The number that stands for a method in a kernel.
pub(crate) fn matrix_operation(name: &str) -> u32 {
    OPERATIONS.iter().position(|&known| known == name).unwrap_or(0) as u32
}

pub(super) fn error(cause: &str, word: i64) -> Error {
    let word = !word as u64;
    let (matrix, name) = ((word >> 8) as usize, OPERATIONS.get((word >> 1 & 127) as usize).unwrap_or(&OPERATIONS[0]));
    let cause = if word & 1 == 1 { "holds a NaN or an infinity" } else { cause };
    let message = format!("{name}: matrix {matrix} of its batch {cause}; `solver().or_nan()` gives NaN in its place");
    Error::linear_algebra(message, matrix)
}
