//! The compile builder, finding kernels, modules and their variables.

use crate::support::*;
use cuda_safe::*;

/// What a kernel `void (int *)` writes.
pub(crate) fn value_of(module: &SourceModule, name: &str) -> Result<i32> {
    let mut out = [0];
    unsafe { module.kernel(name)?.launch(&Launch::new(1, 1), Out(&mut out)) }?;
    Ok(out[0])
}

#[test]
fn an_error_quotes_the_users_own_line() {
    let source = "__global__ void f(int *out) {\n    *out = misspelt;\n}";
    assert_fails!(SourceModule::builder(source).name("mine.cu").build(), Compile, "mine.cu(2)", "*out = misspelt;");
    let unfinished = SourceModule::new("__global__ void f(int *out) {").unwrap_err().to_string();
    assert!(!unfinished.contains("__cs_"), "{unfinished}");
    assert_fails!(SourceModule::builder("").option("--no-such-option").build(), Compile, "no-such-option");
    assert_fails!(SourceModule::new("\0"), Argument, "NUL");
    assert_fails!(SourceModule::from_file("/no/such.cu"), Io, "/no/such.cu");
}

#[test]
fn warnings_are_kept_also_from_the_cache() -> Result<()> {
    for _ in 0..2 {
        assert!(
            SourceModule::new("#warning mind the gap\n__global__ void f() {}")?.warnings().contains("mind the gap")
        );
    }
    assert_eq!(SourceModule::new(KERNELS)?.warnings(), "");
    Ok(())
}

#[test]
fn kernels_are_found_and_checked_however_they_are_declared() -> Result<()> {
    let source = include_str!("../fixtures/declarations.cu");
    let module = SourceModule::builder(source).instantiate("generic<int, 4>").build()?;
    for (name, value) in [("plain", 1), ("outer::inner::nested", 2), ("made", 3), ("generic<int,4>", 4)] {
        assert_eq!(value_of(&module, name)?, value);
        assert_fails!(
            unsafe { module.kernel(name)?.launch(&Launch::new(1, 1), Out(&mut [0f32])) },
            Argument,
            "`int *`"
        );
    }
    assert_fails!(SourceModule::builder(source).instantiate("unknown<int>").build(), Compile, "unknown");
    if Device::auto()?.driver_version() < (12, 4) {
        assert_fails!(module.kernel("twin"), Argument, "no kernel", "CUDA 12.4");
        assert_fails!(module.module().kernel("outer::inner::nested"), Argument, "CUDA 12.4");
        return Ok(());
    }
    assert_eq!(value_of(&module, "floor")?, 5);
    assert_eq!(module.module().kernel("outer::inner::nested")?.name(), "outer::inner::nested");
    for name in ["absent", "twin", "generic<int, 5>", "", "a\0b", "f); int g("] {
        assert_fails!(module.kernel(name), Argument, "no kernel", "`outer::inner::nested`", "`_Z4twinPf`");
    }
    Ok(())
}

#[test]
fn defines_headers_and_folders_reach_the_compiler() -> Result<()> {
    let (beside, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let source = "#include \"beside.h\"\n#include <far.h>\n#include \"memory.h\"
        __global__ void sum(int *out) { *out = BESIDE + FAR + MEMORY + DEFINED; }";
    std::fs::write(beside.path().join("main.cu"), source).unwrap();
    std::fs::write(beside.path().join("beside.h"), "#define BESIDE 1\n").unwrap();
    std::fs::write(elsewhere.path().join("far.h"), "#define FAR 20\n").unwrap();
    let builder = SourceBuilder::from_file(beside.path().join("main.cu"))?.include_dir(elsewhere.path());
    let module = builder.header("memory.h", "#define MEMORY 300\n").define("DEFINED", 4000).build()?;
    assert_eq!(value_of(&module, "sum")?, 4321);
    Ok(())
}

#[test]
fn the_usual_c_headers_can_be_included() -> Result<()> {
    assert_eq!(value_of(&SourceModule::new(include_str!("../fixtures/standard_headers.cu"))?, "count_true")?, 8);
    assert_fails!(SourceModule::new("#include <vector>"), Compile, "vector", "no host library", "stdint.h");
    Ok(())
}

#[test]
fn a_users_header_goes_before_a_standard_one_of_its_name() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("math.h"), "#include <limits.h>\n#define MINE CHAR_BIT\n").unwrap();
    let source = "#include <math.h>\n#include <float.h>\n__global__ void f(int *out) { *out = MINE + FLT_MAX; }";
    let builder = SourceModule::builder(source).include_dir(folder.path()).header("float.h", "#define FLT_MAX 10");
    assert_eq!(value_of(&builder.build()?, "f")?, 18);
    Ok(())
}

#[test]
fn variables_are_typed_and_ordered_against_launches() -> Result<()> {
    let source = "__constant__ int weights[2]; namespace state { __device__ int total; }
        __global__ void step() { state::total += weights[0] * weights[1]; }";
    let (module, stream) = (SourceModule::new(source)?, Stream::new()?);
    let (step, mut weights, mut total) =
        (module.kernel("step")?, module.global("weights")?, module.global("state::total")?);
    assert_fails!(module.global::<f32>("weights"), Argument, "`int`", "`f32`");
    assert_fails!(module.global::<i32>("absent"), Argument, "`absent`", "`state::total`, `weights`");
    assert_fails!(weights.set(1), Shape);
    drop(module);
    total.set(100)?;
    for pair in [[2, 3], [4, 5]] {
        weights.copy_from_slice(&pair)?;
        stall(&stream)?;
        stream.with(|| unsafe { step.launch(&Launch::new(1, 1), ()) })?;
    }
    assert_eq!(total.get()?, 126);
    weights.copy_from(&DeviceBuffer::from_slice(&[7, 8])?)?;
    assert_eq!(weights.to_vec()?, [7, 8]);
    Ok(())
}

const EXPORTED: &str = r#"extern "C" __global__ void set(int *out, int value) { *out = value; }"#;

fn check_exported(module: &Module) -> Result<()> {
    let (set, launch, mut out) = (module.kernel("set")?, Launch::new(1, 1), [0]);
    unsafe { set.launch(&launch, (Out(&mut out), 7)) }?;
    assert_eq!(out, [7]);
    if module.context().device().driver_version() < (12, 4) {
        // Such a driver does not tell a kernel's parameters either.
        assert_fails!(module.kernel_symbols(), Driver, "CUDA 12.4");
        return Ok(());
    }
    assert_fails!(unsafe { set.launch(&launch, (Out(&mut out), 7i64)) }, Argument, "argument 2", "4 bytes", "`i64`");
    assert_fails!(unsafe { set.launch(&launch, Out(&mut out)) }, Argument, "takes 2");
    assert_eq!(module.kernel_symbols()?, ["set"]);
    assert_fails!(module.kernel("other"), Argument, "`other`", "it has `set`");
    Ok(())
}

#[test]
fn an_image_loads_and_is_checked_by_size() -> Result<()> {
    let (image, file) =
        (SourceModule::builder(EXPORTED).to_image(&Device::auto()?)?, tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, &image).unwrap();
    check_exported(&unsafe { Module::from_file(&file) }?)?;
    assert_fails!(unsafe { Module::from_image(&[]) }, Data, "cut short");
    assert_fails!(unsafe { Module::from_image(b"\x7fELF\x02") }, Data, "cut short");
    assert_fails!(Module::from_ptx("\x7fELF and so on"), Argument, "not PTX");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn ptx_loads_and_bad_images_are_refused() -> Result<()> {
    let (device, builder) = (Device::auto()?, SourceModule::builder(EXPORTED));
    let ptx = builder.clone().architecture("compute_75").to_image(&device)?;
    let ptx = String::from_utf8(ptx).unwrap();
    check_exported(&Module::from_ptx(&ptx)?)?;
    let marked = format!("\u{feff}{ptx}");
    check_exported(&Module::from_ptx(&marked)?)?;
    check_exported(&unsafe { Module::from_image(marked.as_bytes()) }?)?;
    check_exported(Linker::new().ptx("marked.ptx", &marked).link()?.module())?;
    assert_fails!(Module::from_ptx(".version 8.0\n.target sm_75\n.address_size 64\nnonsense"), Compile, "nonsense");
    let cubin = builder.clone().architecture("sm_80").to_image(&device)?;
    assert_fails!(unsafe { Module::from_image(&cubin[..cubin.len() / 2]) }, Data, "cut short");
    // No card loads both.
    let both = ["sm_75", "sm_90"].iter().try_for_each(|name| builder.clone().architecture(name).build().map(drop));
    assert_fails!(both, Unsupported, "NVRTC is version", "driver supports");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_fatbin_loads_unless_it_is_cut_short() -> Result<()> {
    let fatbin = include_bytes!("../fixtures/set.fatbin");
    assert_fails!(unsafe { Module::from_image(&fatbin[..fatbin.len() - 1]) }, Data, "cut short");
    check_exported(&unsafe { Module::from_image(fatbin) }?)
}
