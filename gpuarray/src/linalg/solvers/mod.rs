//! Solvers and decompositions.
//!
//! | file | job |
//! | --- | --- |
//! | `methods` | The public methods |
//! | `terms`, `derived`, `norms` | Their shape rules, and the operations that are composed of others |
//! | `job`, `gradients` | The algorithm, which chooses among the ways below; its derivatives |
//! | `registers` | Kernels for one small size, with a thread or a few lanes for each matrix |
//! | `teams` | Kernels for matrices that fit shared memory, with up to a block for each |
//! | `blocked`, `columns` | Larger ones: eliminations by recursion on teams and products; decompositions by a block a column |
//! | `library`, `calls`, `cusolver` | Jobs as steps around cuSOLVER; those steps; the library and its handles |
//! | `matrices`, `builder` | Batches in a plan's memory, and the passes over them that all the ways use |

mod blocked;
mod builder;
mod calls;
mod columns;
mod cusolver;
mod gradients;
mod job;
mod library;
mod matrices;
mod registers;
mod teams;
mod terms;

// In the order in which rustdoc shows their methods.
mod methods;
mod derived;
mod norms;

pub use cusolver::cusolver_version;
pub use job::Triangle;
pub use methods::Solver;
pub use norms::Norm;
