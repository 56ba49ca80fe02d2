//! The generated kernels through the real NVRTC, which refuses some code that the emulator's compiler takes.
//! No GPU is needed.

#[allow(dead_code, reason = "the expected values are for the `numpy` tests")]
#[path = "numpy/cases/mod.rs"]
mod cases;

use cases::Sheet;
use cuda_safe::raw::compile_for;
use std::collections::BTreeSet;

/// Compiles each kernel for Hopper, and those that convert halves for Turing too, which has no `bf16` instructions.
fn compiles(sheet: &Sheet, also_for_turing: bool) {
    let mut sources = BTreeSet::new();
    for (_, batch) in sheet.batches() {
        sources.extend(batch.explain().unwrap().sources().map(String::from));
    }
    assert!(!sources.is_empty());
    let mut errors = Vec::new();
    for source in &sources {
        let turing = (also_for_turing && source.contains("namespace half")).then_some("sm_75");
        for architecture in ["sm_90"].into_iter().chain(turing) {
            match compile_for(architecture, source, &["--std=c++17", "--fmad=false"]) {
                Ok(cubin) => assert!(cubin.starts_with(b"\x7fELF")),
                Err(error) => errors.push(format!("{architecture}: {error}")),
            }
        }
    }
    assert!(errors.is_empty(), "{} failures in {} kernels:\n{}", errors.len(), sources.len(), errors.join("\n"));
}

#[test]
#[ignore = "needs NVRTC"]
fn integer_and_bool_operations_compile() {
    compiles(&cases::elementwise::integers(), false);
}

#[test]
#[ignore = "needs NVRTC"]
fn float_operations_compile() {
    compiles(&cases::elementwise::floats(), true);
}

#[test]
#[ignore = "needs NVRTC"]
fn complex_operations_compile() {
    compiles(&cases::elementwise::complexes(), false);
}

#[test]
#[ignore = "needs NVRTC"]
fn every_cast_compiles() {
    compiles(&cases::elementwise::casts(), true);
}

#[test]
#[ignore = "needs NVRTC"]
fn reductions_compile() {
    compiles(&cases::reductions::reductions(), false);
}

#[test]
#[ignore = "needs NVRTC"]
fn moving_data_compiles() {
    compiles(&cases::moving::expressions(), false);
}

#[test]
#[ignore = "needs NVRTC"]
fn scans_compile() {
    compiles(&cases::scans::scans(), false);
}

#[test]
#[ignore = "needs NVRTC"]
fn sorting_and_searching_compile() {
    compiles(&cases::order::expressions(), false);
}
