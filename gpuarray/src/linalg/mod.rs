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
mod contractions;
mod covariance;
mod cublas;
mod einsum;
mod gemm;
mod lt;
mod matmul;
mod problem;
mod product;
mod product_gradient;
mod solvers;
#[cfg(test)]
mod tests;

pub use cublas::cublas_version;
pub use einsum::{einsum, einsum_with};
pub use matmul::Matmul;
pub use solvers::{Norm, Solver, Triangle, cusolver_version};
