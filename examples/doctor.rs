//! Says what is installed, what is missing and how to install it, and runs a short self-test.
//!
//! It exits with 1 only if the self-test fails: the optional libraries are not needed for that.

use cuda_safe::{Context, Device, Graph, InOut, Launch, SourceModule, sys};
use gpuarray::prelude::*;
use gpuarray::{Error, Result, cublas_version, cufft_version, cusolver_version, f16, nccl_version};
use std::fmt::Display;
use std::process::ExitCode;

/// Prints one line, or with `--verbose` all of an error, which lists each place that was searched.
fn report(what: &str, outcome: Result<impl Display>, if_absent: &str) -> bool {
    match &outcome {
        Ok(found) => println!("  ok       {what}: {found}"),
        Err(error) => {
            let (text, is_verbose) = (error.to_string(), std::env::args().any(|argument| argument == "--verbose"));
            let is_telling = |line: &&str| !line.ends_with(": no such file") && !line.ends_with("loader's path");
            let lines: Vec<&str> = text.lines().filter(|line| is_verbose || is_telling(line)).collect();
            let text = lines.join("\n           ");
            println!("  {if_absent:8} {what}: {}", text.strip_suffix(" Tried:").unwrap_or(&text));
        }
    }
    outcome.is_ok()
}

fn describe(device: Device) -> Result<String> {
    let ((major, minor), mib) = (device.compute_capability(), device.total_memory()? >> 20);
    Ok(format!("{device}, compute capability {major}.{minor}, {mib} MiB"))
}

fn libraries(device: Option<&Device>) {
    let dotted = |(major, minor, patch)| format!("{major}.{minor}.{patch}");
    let toolkit = sys::Toolkit::for_capability(device.map_or((9, 0), Device::compute_capability));
    report("driver", sys::load().map(|_| sys::driver_report()).map_err(Error::from), "missing");
    report("compiler", toolkit.nvrtc().map(|_| toolkit.report()).map_err(Error::from), "missing");

    let is_12 = toolkit.report().version().or(sys::driver_report().version()).is_some_and(|version| version < 13_000);
    let (suffix, crt) = if is_12 { ("-cu12", "nvcc") } else { ("", "crt") };
    for (header, wheel) in [("cuda_fp16.h", "runtime"), ("nv/target", "cccl"), ("crt/mma.h", crt)] {
        let path = toolkit.include_dirs().iter().map(|folder| folder.join(header)).find(|path| path.is_file());
        let advice = format!("only your own kernels can need it. Run `pip install nvidia-cuda-{wheel}{suffix}`.");
        report(header, path.map(|path| path.display().to_string()).ok_or(Error::library(advice)), "optional");
    }
    report("cuBLAS, for the fastest matrix products", cublas_version().map(dotted), "optional");
    report("cuFFT, for the fastest long Fourier transforms", cufft_version().map(dotted), "optional");
    report("cuSOLVER, for large solvers and decompositions", cusolver_version().map(dotted), "optional");
    report("NCCL, for several GPUs", nccl_version().map(dotted), "optional");
    report("NVTX, for profilers", cuda_safe::profiling::check_nvtx().map(|()| "found"), "optional");
}

fn expect<T: PartialEq + std::fmt::Debug>(got: T, expected: T) -> Result<&'static str> {
    if got == expected { Ok("right") } else { Err(Error::data(format!("got {got:?}, not {expected:?}"))) }
}

fn own_kernel() -> Result<&'static str> {
    let (module, mut values) = (SourceModule::new("__global__ void twice(int *x) { x[threadIdx.x] *= 2; }")?, [1, 2]);
    // SAFETY: two threads, two elements.
    unsafe { module.kernel("twice")?.launch(&Launch::new(1, 2), InOut(&mut values)) }?;
    expect(values, [2, 4])
}

fn self_test() -> bool {
    const LEN: i32 = 10_000;
    let counting = || GpuArray::arange(0, LEN, 1);
    let tests: [(&str, &dyn Fn() -> Result<&'static str>); 7] = [
        ("a copy", &|| expect(GpuArray::from_slice(&[1, 2, 3])?.to_vec()?, vec![1, 2, 3])),
        ("a kernel of your own", &own_kernel),
        ("a fused sum", &|| expect((2 * &counting()? + 1).sum().item()?, i64::from(LEN * LEN))),
        ("a scan", &|| expect(counting()?.cumsum().to_vec()?.pop(), Some(i64::from(LEN * (LEN - 1) / 2)))),
        ("a sort", &|| expect(counting()?.flip(0)?.sort().to_vec()? == Vec::from_iter(0..LEN), true)),
        ("a product of halves", &|| {
            let ones = GpuArray::<f16>::ones([64, 64])?;
            expect(ones.matmul(&ones).to_vec()? == [f16::from_f32(64.0); 64 * 64], true)
        }),
        ("a graph", &|| {
            let x = GpuArray::from_slice(&[1, 2])?;
            expect(Graph::capture(|| (&x + 1).eval())?.launch()?.to_vec()?, vec![2, 3])
        }),
    ];
    tests.map(|(what, test)| report(what, test(), "FAILED")).iter().all(|&passed| passed)
}

fn main() -> ExitCode {
    println!("Devices");
    if report("GPUs", Device::count(), "FAILED") {
        for ordinal in 0..Device::count().unwrap_or(0) {
            report("GPU", Device::gpu(ordinal).and_then(describe), "FAILED");
        }
    }
    let context = Context::current();
    let has_device = report("in use", context.clone().and_then(|context| describe(context.device().clone())), "FAILED");
    println!("Libraries");
    libraries(context.as_ref().ok().map(Context::device));
    if !has_device {
        return ExitCode::FAILURE;
    }
    println!("Self-test");
    if self_test() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
