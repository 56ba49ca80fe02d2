//! From trees to CUDA C. The parent module says what this must guarantee.

mod calls;
mod control;
mod declarations;
mod entry;
mod expression;
mod function;
mod methods;
mod operators;
mod pattern;
mod place;
mod print;
mod statement;

pub(super) use entry::{Kernel, Parameter, kernel};
pub use methods::is_method;

use super::fault::{self, Site};
use super::tree::{Callee, Target};
use super::types::Type;
use crate::{Error, Result};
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

/// A device function in C, for a generated kernel to call.
#[derive(Debug)]
pub struct Translation {
    /// The function's name in Rust.
    pub name: &'static str,
    /// What `code` needs before it. Each has an include guard.
    pub headers: Vec<&'static str>,
    /// The function and all that it calls.
    pub code: String,
    /// Its qualified name in C.
    pub entry: String,
    /// Whether its first parameter is a `rust::Fault&`, whose flag it sets before it returns zeros.
    pub can_fail: bool,
    /// Whether it is tied to the threads of a kernel, or prints.
    pub uses_threads: bool,
}

/// Translates a function whose references point to memory that nothing writes meanwhile.
pub fn function(callee: Callee) -> Result<Translation> {
    let Target::Function(id, define) = callee.0 else { return Err(Error::argument("that is no device function")) };
    let (mut program, definition) = (Program::default(), define());
    let signature = program.instance(id, define, vec![false; definition.parameters.len()])?;
    // Two functions in one kernel have their own namespaces, unless they are the same in every way.
    let identity = format!("{:?}{:?}", program.declarations, program.sites);
    let namespace = format!("{}{:x}", signature.name, xxhash_rust::xxh3::xxh3_64(identity.as_bytes()));
    let (entry, uses_threads) = (format!("rust::{namespace}::{}", signature.name), program.uses_threads);
    let (headers, code) = program.finish(&namespace);
    Ok(Translation { name: definition.source.name, headers, code, entry, can_fail: signature.can_fail, uses_threads })
}
