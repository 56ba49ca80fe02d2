//! Seven runtime-API programs, each as a `.cu` file and as a Rust twin that loads that same file.
//!
//! `runtime_ports NAME...` runs those twins. With no argument it runs them all and compares what they print with `NAME.txt`,
//! which the originals printed on a GPU. On a GPU it also builds the originals with nvcc, if that is installed, and
//! compares with what they print there.

// The twins keep the C's loops and lines, so rustfmt skips them. Like a C `main`, each is unsafe from start to end.
#![allow(unsafe_op_in_unsafe_fn, clippy::needless_range_loop, clippy::field_reassign_with_default)]

#[rustfmt::skip] mod errors;
#[rustfmt::skip] mod graph;
#[rustfmt::skip] mod managed;
#[rustfmt::skip] mod reduction;
#[rustfmt::skip] mod streams;
#[rustfmt::skip] mod texture;
#[rustfmt::skip] mod vector_sum;

use cuda_safe::{Device, SourceModule};
use std::path::PathBuf;
use std::process::Command;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

struct Port {
    name: &'static str,
    source: &'static str,
    expected: &'static str,
    twin: unsafe fn(&SourceModule) -> cuda_safe::Result<()>,
}

macro_rules! ports {
    ($($name:ident),*) => {
        [$(Port {
            name: stringify!($name),
            source: include_str!(concat!(stringify!($name), ".cu")),
            expected: include_str!(concat!(stringify!($name), ".txt")),
            twin: $name::main,
        }),*]
    };
}

const PORTS: [Port; 7] = ports![vector_sum, reduction, streams, texture, graph, managed, errors];

fn main() -> Result<()> {
    if std::env::args().len() == 1 {
        return compare_all();
    }
    for name in std::env::args().skip(1) {
        let usage = || format!("usage: runtime_ports [{}]...", PORTS.map(|port| port.name).join("|"));
        let port = PORTS.iter().find(|port| port.name == name).ok_or_else(usage)?;
        let module = SourceModule::builder(port.source).name(&format!("{name}.cu")).skip_host_code().build()?;
        // SAFETY: it does what the C program does.
        unsafe { (port.twin)(&module) }?;
    }
    Ok(())
}

fn compare_all() -> Result<()> {
    let device = Device::auto()?;
    let toolkit = PathBuf::from(std::env::var_os("CUDA_HOME").unwrap_or("/usr/local/cuda".into()));
    let works = |nvcc: &PathBuf| Command::new(nvcc).arg("--version").output().is_ok();
    let nvcc = ["nvcc".into(), toolkit.join("bin/nvcc")].into_iter().find(|nvcc| !device.is_cpu() && works(nvcc));
    println!(
        "each twin against {}",
        if nvcc.is_some() { "its original, built by nvcc" } else { "the recorded output" }
    );
    let (device, nvcc) = (&device, nvcc.as_ref());
    let verdicts = std::thread::scope(|scope| {
        let threads: Vec<_> = PORTS.iter().map(|port| scope.spawn(move || compare(port, device, nvcc))).collect();
        threads.into_iter().map(|thread| thread.join().expect("it does not panic")).collect::<Vec<_>>()
    });
    let failures: Vec<String> = verdicts.into_iter().filter_map(|verdict| Some(verdict.err()?.to_string())).collect();
    failures.iter().for_each(|failure| eprintln!("{failure}"));
    if failures.is_empty() { Ok(()) } else { Err(format!("{} of the twins failed", failures.len()).into()) }
}

fn compare(port: &Port, device: &Device, nvcc: Option<&PathBuf>) -> Result<()> {
    // The originals always take GPU 0.
    let choice = if device.is_cpu() { "cpu" } else { "gpu:0" };
    let twin = output_of(Command::new(std::env::current_exe()?).arg(port.name).env("CUDA_SAFE_DEVICE", choice))?;
    let expected = match nvcc {
        Some(nvcc) => {
            let folder = tempfile::tempdir()?;
            let (source, program) = (folder.path().join(format!("{}.cu", port.name)), folder.path().join(port.name));
            std::fs::write(&source, port.source)?;
            output_of(Command::new(nvcc).arg("-arch=native").arg(&source).arg("-o").arg(&program))?;
            output_of(&mut Command::new(program))?
        }
        None => port.expected.into(),
    };
    if !twin.lines().eq(expected.lines()) {
        let differing = twin.lines().zip(expected.lines().chain(std::iter::repeat(""))).filter(|(a, b)| a != b);
        let lines: String =
            differing.map(|(twin, original)| format!("\n    Rust: {twin}\n    C:    {original}")).collect();
        return Err(format!("{}: the outputs differ{lines}", port.name).into());
    }
    println!(
        "{}: {} lines agree, ending with `{}`",
        port.name,
        twin.lines().count(),
        twin.lines().last().unwrap_or("")
    );
    Ok(())
}

fn output_of(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    if !output.status.success() {
        return Err(
            format!("{command:?} ended with {}: {}", output.status, String::from_utf8_lossy(&output.stderr)).into()
        );
    }
    Ok(String::from_utf8(output.stdout)?)
}
