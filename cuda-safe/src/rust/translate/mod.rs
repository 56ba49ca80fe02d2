//! From trees to CUDA C. The parent module says what this must guarantee.

mod calls;
mod control;
mod declarations;
mod elementwise;
mod entry;
mod expression;
mod function;
mod methods;
mod operators;
mod pattern;
mod place;
mod print;
mod statement;

pub use elementwise::{Input, Translation, function};
pub(super) use entry::{Kernel, Parameter, kernel};
pub use methods::is_method;

use super::fault::{self, Site};
use super::types::Type;
use function::Signature;
use rustc_hash::{FxHashMap, FxHashSet};
use std::any::TypeId;

/// Each header, after the words in generated code that call for it.
const HEADERS: &[(&[&str], &str)] = &[
    (&[""], include_str!("../device/core.cuh")),
    (&[""], include_str!("../device/once.cuh")),
    (&["integer::"], include_str!("../device/integer.cuh")),
    (&["real::", "Complex<"], include_str!("../device/real.cuh")),
    (&["f16"], include_str!("../device/half.cuh")),
    (&["Complex<"], include_str!("../device/complex.cuh")),
    (&["thread::"], include_str!("../device/thread.cuh")),
    (&["Fault"], include_str!("../device/fault.cuh")),
];

/// A kernel or a device function, with all that it calls.
#[derive(Default)]
struct Program {
    /// For messages: "kernel `name`", or nothing.
    kernel: Option<String>,
    /// Types, tables and functions in C, each after those that it uses.
    declarations: Vec<String>,
    /// The names at file scope, and those of variables, which must not hide one.
    globals: FxHashSet<String>,
    locals: FxHashSet<String>,
    types: FxHashMap<Type, String>,
    /// The aggregates that have an overload of `once`.
    readable_once: FxHashSet<Type>,
    tables: FxHashMap<(Type, Vec<u64>), String>,
    /// Each function with which of its parameters may race; `None` while it is being translated.
    functions: FxHashMap<(TypeId, Vec<bool>), Option<Signature>>,
    /// How deep the calls being translated are.
    depth: usize,
    sites: Vec<Site>,
    shared_bytes: usize,
    /// Whether a branch or an address can depend on a float.
    floats_steer: bool,
    uses_threads: bool,
}

impl Program {
    /// The headers that the code needs, and the code, in a namespace of its own inside `rust`.
    fn finish(self, namespace: &str) -> (Vec<&'static str>, String) {
        let mut code = format!("namespace rust {{\nnamespace {namespace} {{\n\n");
        if !self.sites.is_empty() {
            code += &format!("constexpr u64 SITE = {:#x}ull;\n\n", fault::register(self.sites));
        }
        code += &self.declarations.join("\n");
        code += &format!("\n}}  // namespace {namespace}\n}}  // namespace rust\n");
        let is_needed = |words: &[&str]| words.iter().any(|word| code.contains(word));
        (HEADERS.iter().filter(|(words, _)| is_needed(words)).map(|(_, header)| *header).collect(), code)
    }
}
