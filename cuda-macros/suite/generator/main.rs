//! Writes random programs in the subset, which `tests/kernels/generated.rs` runs on the host and on the device.
//!
//! `KERNEL_SEED` and `KERNEL_PROGRAMS` choose others, or more.

mod expressions;
mod statements;

use std::fmt::Write;
use std::{env, fs, path::Path};

const INTEGERS: &[&str] = &["i8", "i16", "i32", "i64", "isize", "u8", "u16", "u32", "u64", "usize"];
const FLOATS: &[&str] = &["f32", "f64"];
const OTHERS: &[&str] = &["bool", "f16", "bf16", "Complex<f32>", "Complex<f64>"];
/// Legal in Rust, and something else in C or in the generated code.
const NAMES: &[&str] = &["x", "y", "x_", "x2", "int", "float", "threadIdx", "fault", "t1", "k1", "once", "r#for", "é"];

type Type = &'static str;

struct Variable {
    name: &'static str,
    ty: Type,
    is_mutable: bool,
}

/// One function in the making. Every one has `state: u64`, `cells: [i32; 5]`, `pair: Pair` and `data: &[u32]`.
struct Generator {
    random: fastrand::Rng,
    scope: Vec<Variable>,
    /// The labels of the enclosing loops.
    loops: Vec<String>,
    labels: usize,
}

impl Generator {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn word(&mut self, choices: &'static str) -> &'static str {
        self.pick(&choices.split_whitespace().collect::<Vec<_>>())
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.random.u32(..odds) == 0
    }

    fn any_type(&mut self) -> Type {
        let kind = self.pick(&[INTEGERS, INTEGERS, INTEGERS, FLOATS, OTHERS]);
        self.pick(kind)
    }
}

fn setting(name: &str, default: u64) -> u64 {
    println!("cargo::rerun-if-env-changed={name}");
    env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn main() {
    println!("cargo::rerun-if-changed=generator");
    let (seed, count) = (setting("KERNEL_SEED", 0), setting("KERNEL_PROGRAMS", 12));
    let (mut text, mut arms) = (format!("pub(super) const PROGRAMS: usize = {count};\n"), String::new());
    for number in 0..count {
        let random = fastrand::Rng::with_seed(seed << 32 | number);
        let body = Generator { random, scope: Vec::new(), loops: Vec::new(), labels: 0 }.function();
        _ = writeln!(text, "#[device]\nfn program_{number}(a: u64, b: u64, data: &[u32]) -> u64 {{\n{body}}}\n");
        _ = writeln!(arms, "{number} => program_{number}(a, b, data),");
    }
    _ = writeln!(text, "#[device]\npub(super) fn program(number: usize, a: u64, b: u64, data: &[u32]) -> u64 {{");
    _ = writeln!(text, "match number {{\n{arms}_ => unreachable!(),\n}}\n}}");
    let folder = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&folder).join("programs.rs"), text).expect("the build's folder is writable");
}
