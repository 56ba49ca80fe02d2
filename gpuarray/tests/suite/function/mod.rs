//! Traced functions, shared variables, custom operations and `map`.

mod calls;
mod draws;
mod map;
mod mistakes;
mod operations;
mod ops;
mod shared;

type Int = gpuarray::Expr<'static, i32>;
type Real = gpuarray::Expr<'static, f32>;
