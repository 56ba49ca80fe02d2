//! Five driver-API programs, each in C, on cuda-sys line for line, and on cuda-safe.
//!
//! `ports NAME LAYER` runs one, as in `ports vector_add sys`. With no argument it runs every version that this machine
//! can, and checks that their outputs agree. The C needs CUDA's headers at build time, and a GPU.

// The twins keep the C's loops and lines, so rustfmt skips them.
#![allow(clippy::needless_range_loop)]

#[rustfmt::skip]
mod common;
mod device_query;
mod matrix_multiply;
mod overlap;
mod texture_lookup;
mod vector_add;

use std::error::Error;
use std::process::Command;

struct Port {
    name: &'static str,
    /// The executable that build.rs made.
    #[cfg(c_ports)]
    c: &'static [u8],
    sys: fn(),
    safe: fn() -> cuda_safe::Result<()>,
}

macro_rules! ports {
    ($($name:ident),*) => {
        [$(Port {
            name: stringify!($name),
            #[cfg(c_ports)]
            c: include_bytes!(concat!(env!("OUT_DIR"), "/", stringify!($name))),
            sys: $name::sys::main,
            safe: $name::safe::main,
        }),*]
    };
}

const PORTS: [Port; 5] = ports![device_query, vector_add, matrix_multiply, overlap, texture_lookup];

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let port = PORTS.iter().find(|port| arguments.first().is_some_and(|name| name == port.name));
    match (port, &arguments.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
        (_, []) => compare_all()?,
        (Some(port), [_, "c"]) => run_c(port)?,
        (Some(port), [_, "sys"]) => {
            // The free functions reach the emulator while one of its contexts is pushed.
            let device = cuda_safe::Device::auto()?;
            let _pushed = device.is_cpu().then(|| device.primary_context()?.push()).transpose()?;
            (port.sys)();
        }
        (Some(port), [_, "safe"]) => (port.safe)()?,
        _ => return Err(format!("usage: ports [{} c|sys|safe]", PORTS.map(|port| port.name).join("|")).into()),
    }
    Ok(())
}

fn compare_all() -> Result<(), Box<dyn Error>> {
    let on_gpu = !cuda_safe::Device::auto()?.is_cpu();
    let layers = [("c", on_gpu && cfg!(c_ports)), ("sys", true), ("safe", true)];
    let layers: Vec<_> = layers.into_iter().filter_map(|(layer, can_run)| can_run.then_some(layer)).collect();
    for Port { name, .. } in PORTS {
        let outputs = layers.iter().map(|layer| output_of(name, layer, on_gpu)).collect::<Result<Vec<_>, _>>()?;
        if outputs.iter().any(|output| *output != outputs[0]) {
            return Err(format!("{name}: the outputs of {layers:?} differ: {outputs:?}").into());
        }
        println!("{name} ({}):", layers.join(" = "));
        outputs[0].lines().for_each(|line| println!("    {line}"));
    }
    Ok(())
}

fn output_of(name: &str, layer: &str, on_gpu: bool) -> Result<String, Box<dyn Error>> {
    // The C and its twin always take GPU 0.
    let device = if on_gpu { "gpu:0" } else { "cpu" };
    let output = Command::new(std::env::current_exe()?).args([name, layer]).env("CUDA_SAFE_DEVICE", device).output()?;
    if !output.status.success() {
        return Err(format!("{name} {layer} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

#[cfg(c_ports)]
fn run_c(port: &Port) -> Result<(), Box<dyn Error>> {
    use std::os::unix::fs::PermissionsExt;
    let folder = tempfile::tempdir()?;
    let program = folder.path().join(port.name);
    std::fs::write(&program, port.c)?;
    std::fs::set_permissions(&program, PermissionsExt::from_mode(0o700))?;
    // The C is linked against the libraries, so the system's loader has to be told where cuda-sys found them.
    let found = [cuda_sys::nvrtc_report(), cuda_sys::driver_report()].map(|report| report.path()?.parent());
    let status =
        Command::new(program).env("LD_LIBRARY_PATH", std::env::join_paths(found.iter().flatten())?).status()?;
    if status.success() { Ok(()) } else { Err(format!("the C program ended with {status}").into()) }
}

#[cfg(not(c_ports))]
fn run_c(_: &Port) -> Result<(), Box<dyn Error>> {
    Err("the C programs were not built: on Linux, set CUDA_HOME or CUDA_INCLUDE_DIR and build again".into())
}
