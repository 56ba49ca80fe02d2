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

#[test]
#[ignore = "needs NVRTC"]
fn scatters_compile() {
    compiles(&cases::small::scatters(), true);
}

#[test]
#[ignore = "needs NVRTC"]
fn statistics_compile() {
    [cases::statistics::ranks(), cases::statistics::filters(), cases::statistics::sparse()]
        .iter()
        .for_each(|sheet| compiles(sheet, false));
}

#[cuda_safe::device]
fn in_rust(i: i32, table: &[f32], z: gpuarray::Complex<f32>, half: gpuarray::f16) -> (f32, gpuarray::f16, bool) {
    (table[i.rem_euclid(7) as usize].sqrt() + z.exp().re, half * half, i > 0)
}

#[test]
#[ignore = "needs NVRTC"]
fn a_function_in_rust_compiles_beside_the_built_in_ones() -> gpuarray::Result<()> {
    use gpuarray::{Apply, Complex, Eval, GpuArray, f16};
    let (i, table) = (GpuArray::<i32>::ones([64])?, GpuArray::<f32>::ones([7])?);
    let (real, half, flag) = in_rust::apply((&i, &table, Complex::new(1.0, 2.0), f16::ONE));
    let plan = (real.exp(), half + 1.0, flag).explain()?;
    for (source, architecture) in plan.sources().flat_map(|source| [(source, "sm_75"), (source, "sm_90")]) {
        assert!(
            compile_for(architecture, source, &["--std=c++17", "--fmad=false", "--minimal"])?.starts_with(b"\x7fELF")
        );
    }
    assert_eq!(plan.kernels(), 1);
    Ok(())
}
