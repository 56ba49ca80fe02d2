//! The sources of the integration tests through the real NVRTC, which needs no GPU.

use super::{Compiler, Image, Request, probe, scan};
use crate::Result;
use std::sync::Arc;

fn compile(source: &str, required: &[&str], wanted: Vec<String>) -> Result<Arc<Image>> {
    let (required, options) = (required.iter().map(|&name| name.into()).collect(), vec!["-arch=sm_90".into()]);
    let request = Request { source: source.into(), name: "test.cu".into(), options, required, wanted, headers: vec![] };
    Compiler::installed()?.compile(&request)
}

#[test]
#[ignore = "needs NVRTC"]
fn every_way_to_declare_a_kernel_compiles_with_nvrtc() -> Result<()> {
    let source = include_str!("../../tests/fixtures/declarations.cu");
    let first = compile(source, &["generic<int, 4>"], scan::kernel_names(source))?;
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
    let image = compile(source, &[], scan::kernel_names(source))?;
    assert_eq!((image.symbols.len(), &*image.log), (1, ""));
    let missing = compile("#include <vector>", &[], vec![]).unwrap_err().to_string();
    assert!(missing.contains("no host library"), "{missing}");
    Ok(())
}
