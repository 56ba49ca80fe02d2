//! The sources of the integration tests through the real NVRTC, which needs no GPU.

use super::{Compiler, Image, Request, probe};
use crate::Result;
use std::sync::Arc;

fn request(source: &str) -> Request {
    Request { source: source.into(), name: "test.cu".into(), options: vec!["-arch=sm_90".into()], ..Request::default() }
}

fn compile(source: &str, required: &[&str], wanted: Vec<String>) -> Result<Arc<Image>> {
    let required = required.iter().map(|&name| name.into()).collect();
    Compiler::installed()?.compile(&Request { required, wanted, ..request(source) })
}

#[test]
#[ignore = "needs NVRTC"]
fn every_way_to_declare_a_kernel_compiles_with_nvrtc() -> Result<()> {
    let source = include_str!("../../tests/fixtures/declarations.cu");
    let first = compile(source, &["generic<int, 4>"], cuda_source::kernel_names(source))?;
    assert_eq!(first.symbols[0].lowered, "_Z7genericIiLi4EEvPT_");
    let symbol = |name: &str| compile(source, &[], vec![name.into()]).map(|image| image.symbols.first().cloned());
    for (name, lowered) in
        [("plain", "plain"), ("outer::inner::nested", "_ZN5outer5inner6nestedEPi"), ("made", "_Z4madePi")]
    {
        let symbol = symbol(name)?.unwrap();
        assert_eq!((&*symbol.lowered, &*probe::parse(&symbol.signature).unwrap()[0].to_string()), (lowered, "int *"));
    }
    assert!(symbol("floor")?.is_none_or(|symbol| symbol.lowered == "_Z5floorPi"));
    assert_eq!((symbol("absent")?, symbol("twin")?), (None, None));
    assert!(compile(source, &["unknown<int>"], vec![]).unwrap_err().to_string().contains("unknown"));
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn each_standard_header_compiles_with_nvrtc() -> Result<()> {
    let source = include_str!("../../tests/fixtures/standard_headers.cu");
    let image = compile(source, &[], cuda_source::kernel_names(source))?;
    assert_eq!((image.symbols.len(), &*image.log), (1, ""));
    let missing = compile("#include <vector>", &[], vec![]).unwrap_err().to_string();
    assert!(missing.contains("no host library"), "{missing}");
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn each_of_nvccs_names_compiles_with_nvrtc() -> Result<()> {
    let source = include_str!("../../tests/fixtures/nvcc_names.cu");
    let image = compile(source, &[], cuda_source::kernel_names(source))?;
    assert_eq!((image.symbols.len(), &*image.log), (1, ""));
    let image = Compiler::installed()?.compile_device_code(&mut request(source))?;
    assert_eq!((image.symbols.len(), &*image.log), (1, ""));
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn a_whole_program_compiles_with_nvrtc() -> Result<()> {
    let mut request = request(include_str!("../../tests/fixtures/program.cu"));
    request.headers.push(("program.h".into(), include_str!("../../tests/fixtures/program.h").into()));
    let image = Compiler::installed()?.compile_device_code(&mut request)?;
    assert_eq!((image.symbols.len(), &*image.log), (10, ""));
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn the_complex_type_compiles_with_nvrtc() -> Result<()> {
    assert_eq!(compile(include_str!("../../tests/fixtures/complex.cu"), &[], vec![])?.log, "");
    Ok(())
}

#[test]
#[ignore = "needs NVRTC"]
fn a_header_with_a_byte_order_mark_compiles_with_nvrtc() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("marked.h"), "\u{feff}#pragma once\nconstexpr int LINE = __LINE__;\n").unwrap();
    let mut request = request("#include <marked.h>\n#include <marked.h>\nstatic_assert(LINE + __LINE__ == 5, \"\");");
    request.options.push(format!("-I{}", folder.path().display()));
    assert_eq!(Compiler::installed()?.compile(&request)?.log, "");
    Ok(())
}

#[test]
#[ignore = "needs NVRTC, and the toolkit or each of its wheels of headers"]
fn the_toolkits_headers_compile_or_the_error_names_their_wheels() -> Result<()> {
    let source = "#include <cooperative_groups.h>\n#include <mma.h>\n#include <cuda_bf16.h>
        __global__ void both() { cooperative_groups::this_thread_block().sync(); (void)nvcuda::wmma::mem_row_major; }";
    assert_eq!(compile(source, &[], vec!["both".into()])?.symbols.len(), 1);
    let missing = compile("#include <nv/absent>", &[], vec![]).unwrap_err().to_string();
    for wheel in ["runtime", "cccl", "crt", "runtime-cu12", "cccl-cu12", "nvcc-cu12"] {
        assert!(missing.contains(&format!("nvidia-cuda-{wheel}")), "{missing}");
    }
    Ok(())
}
