//! Builds the C programs of examples/ports as executables in OUT_DIR.

use crate::{Headers, bindings};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const PORTS: &str = "examples/ports";

pub(crate) fn build(headers: &Headers, out: &Path) {
    println!("cargo::rerun-if-changed={PORTS}");
    let driver = link_stub("libcuda.so.1", "generated/driver.rs", out);
    let nvrtc = link_stub(&format!("libnvrtc.so.{}", headers.version / 1000), "generated/nvrtc.rs", out);
    for entry in fs::read_dir(PORTS).expect("the examples are in the package").flatten() {
        let source = entry.path().join("main.c");
        if source.is_file() {
            run(compiler()
                .args(["-std=c11", "-Wall", "-I", PORTS, "-isystem"])
                .args([&headers.folder, &source, &driver, &nvrtc])
                .arg("-o")
                .arg(out.join(entry.file_name())));
        }
    }
}

/// A library with the real one's name and exports, so that linking needs neither a driver nor a toolkit.
fn link_stub(name: &str, table: &str, out: &Path) -> PathBuf {
    let table = bindings(table);
    let exports = table.lines().filter_map(|row| row.split('"').nth(1));
    // Not in OUT_DIR itself, which cargo puts on the library path of what it runs.
    let folder = out.join("stubs");
    let (source, library) = (folder.join("stub.c"), folder.join(name));
    fs::create_dir_all(folder).expect("OUT_DIR is writable");
    let text: String = exports.map(|export| format!("void {export}(void) {{}}\n")).collect();
    fs::write(&source, text).expect("OUT_DIR is writable");
    run(compiler().args(["-shared", &format!("-Wl,-soname,{name}"), "-o"]).args([&library, &source]));
    library
}

fn compiler() -> Command {
    cc::Build::new().debug(false).opt_level(0).get_compiler().to_command()
}

fn run(command: &mut Command) {
    assert!(command.status().is_ok_and(|status| status.success()), "failed: {command:?}");
}
