//! Matrix products, solvers and decompositions.
//!
//! | file | job |
//! | --- | --- |
//! | `matmul` | NumPy's shape rules, and the choice between a fused reduction and a kernel for the product |
//! | `product` | The algorithm: cuBLAS or our own kernels, and which layouts each reads in place |
//! | `problem` | A product as lengths and strides |
//! | `gemm`, `cublas` | A problem as calls of cuBLAS; the library and its handles |
//! | `built_in` | Our own kernels |
//! | `einsum`, `contractions`, `covariance` | Other sums of products, built from views, reductions and `matmul` |
//! | `solvers` | Solvers and decompositions |

mod built_in;
mod cublas;
mod gemm;
mod lt;
mod problem;
mod product;
mod product_gradient;
#[cfg(test)]
mod tests;

// In the order in which rustdoc shows their methods.
mod matmul;
mod contractions;
mod einsum;
mod solvers;
mod covariance;

pub use cublas::cublas_version;
pub use einsum::{einsum, einsum_with};
pub use matmul::Matmul;
pub use solvers::{Norm, Solver, Triangle, cusolver_version};
