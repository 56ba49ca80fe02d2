//! Sources that were written for nvcc: whole `.cu` files, and the names that they take for granted.

use crate::compiling::value_of;
use crate::support::*;
use cuda_safe::*;

const PROGRAM: &str = include_str!("../fixtures/program.cu");

fn program() -> SourceBuilder {
    SourceModule::builder(PROGRAM).header("program.h", include_str!("../fixtures/program.h")).skip_host_code()
}

#[test]
fn a_whole_program_loads_as_it_is() -> Result<()> {
    let module = program().instantiate("deduced<int>").build()?;
    let line = 16_001 + PROGRAM.lines().position(|line| line.contains("__LINE__")).unwrap() as i32;
    for (name, value) in [
        ("constants", 173),
        ("classes", 22),
        ("complex_number", 50),
        ("line", line),
        ("made_kernel", 5),
        ("deduced<int>", 1),
    ] {
        assert_eq!(value_of(&module, name)?, value, "{name}");
    }
    #[cfg(unix)]
    assert_eq!(value_of(&module, "host_types")?, 111);
    assert_eq!(module.global::<i32>("bias")?.to_vec()?, [100, 200]);
    assert_fails!(unsafe { module.kernel("line")?.launch(&Launch::new(1, 1), Out(&mut [0f32])) }, Argument, "`int *`");

    for (arguments, value) in [("16", 16), ("TILE", 16), ("4", 4), ("99", 99), ("34, Mode::SUBTRACT", -34)] {
        assert_eq!(value_of(&module, &format!("physics::fill<int, {arguments}>"))?, value);
    }
    assert_fails!(module.kernel("physics::fill<int, 3>"), Argument, "instantiate", "`physics::fill<int, 16>`");
    Ok(())
}

#[test]
fn an_instance_that_cannot_be_built_costs_no_other() -> Result<()> {
    let source = "template <int N> __global__ void f(int *out) { static_assert(N != 2, \"two\"); *out = N; }
        void never(int *out) { f<1><<<1, 1>>>(out); f<2><<<1, 1>>>(out); f<3><<<1, 1>>>(out); }";
    let builder = SourceModule::builder(source).skip_host_code();
    let module = builder.clone().build()?;
    assert_eq!((value_of(&module, "f<1>")?, value_of(&module, "f<3>")?), (1, 3));
    assert_fails!(module.kernel("f<2>"), Argument, "instantiate");
    assert_fails!(builder.instantiate("f<2>").build(), Compile, "two");
    Ok(())
}

#[test]
fn one_include_gives_complex_numbers() -> Result<()> {
    use num_complex::Complex64;
    let (a, b) = (Complex64::new(-0.75, 0.5), Complex64::new(0.25, -2.0));
    let mut out = [Complex64::default(); 13];
    let kernel = SourceModule::new(include_str!("../fixtures/complex.cu"))?.kernel("each")?;
    unsafe { kernel.launch(&Launch::new(1, 1), (Out(&mut out), a, b)) }?;
    let sums = [2.0 * a * b - b.conj(), a / b + b / a, Complex64::new(a.norm(), a.arg()), a.powc(b)];
    let functions = [a.sqrt(), a.exp(), a.ln(), a.sin(), a.cos(), a.tan(), a.sinh(), a.cosh(), a.tanh()];
    for (got, wanted) in out.iter().zip(sums.iter().chain(&functions)) {
        assert!((got - wanted).norm() < 1e-14 * wanted.norm(), "{got} for {wanted}");
    }
    Ok(())
}

/// The emulator has its own versions of these headers and intrinsics, so a GPU checks the same assertions.
#[test]
fn the_toolkits_headers_agree_on_every_device() -> Result<()> {
    let (module, mut wrong_line) = (SourceModule::new(include_str!("../fixtures/toolkit.cu"))?, [0]);
    unsafe { module.kernel("check")?.launch(&Launch::new(2, 128), Out(&mut wrong_line)) }?;
    assert_eq!(wrong_line, [0]);
    Ok(())
}

#[test]
fn errors_name_the_line_and_what_was_left_out() {
    let build = |source| SourceModule::builder(source).name("mine.cu").skip_host_code().build();
    let source = "#include <absent/lib.h>\nint helper() {\n return 1;\n}\n__global__ void f(int *x) { *x = helper(); }";
    assert_fails!(build(source), Compile, "mine.cu(5)", "*x = helper();", "host functions", "absent/lib.h");
    assert_fails!(build("\n#else"), Compile, "mine.cu(2)", "no #if");
    assert!(build("#include \"config.h\"\n__global__ void f() {}").unwrap().warnings().contains("config.h"));
}

#[test]
fn nvccs_names_need_no_definition_and_give_way_to_the_sources_own() -> Result<()> {
    let builder = SourceModule::builder(include_str!("../fixtures/nvcc_names.cu"));
    for builder in [builder.clone(), builder.skip_host_code()] {
        assert_eq!(value_of(&builder.build()?, "count_true")?, 9);
    }
    let wrong = "__global__ void f(uint *out) {\n    *out = INT_MAX + misspelt;\n}";
    let log = SourceModule::new(wrong).unwrap_err().to_string();
    assert!(log.contains("source.cu(2)") && log.contains("+ misspelt") && !log.contains("source.cu(1)"), "{log}");
    Ok(())
}

#[test]
fn a_source_that_compiles_without_those_names_does_not_get_them() -> Result<()> {
    let source =
        "#ifdef M_PI\n#error defined\n#endif\n__global__ void f(int *out) { int NAN(3), uint = 4; *out = NAN + uint; }";
    assert_eq!(value_of(&SourceModule::new(source)?, "f")?, 7);
    Ok(())
}

#[test]
fn a_byte_order_mark_is_no_part_of_a_source_or_a_header() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let source =
        "\u{feff}#include \"disk.h\"\n#include \"memory.h\"\n__global__ void f(int *out) { *out = A + B + C; }";
    std::fs::create_dir(folder.path().join("deep")).unwrap();
    for (name, text) in [
        ("main.cu", source),
        ("disk.h", "\u{feff}#include \"deep/inner.h\"\n#define A 1\n"),
        ("deep/inner.h", "\u{feff}#pragma once\n#include \"beside.h\"\n"),
        ("deep/beside.h", "#define B 20\n"),
    ] {
        std::fs::write(folder.path().join(name), text).unwrap();
    }
    let from_file = SourceBuilder::from_file(folder.path().join("main.cu"))?;
    for builder in
        [SourceModule::builder(source).include_dir(folder.path()), from_file.clone(), from_file.skip_host_code()]
    {
        assert_eq!(value_of(&builder.header("memory.h", "\u{feff}#define C 300").build()?, "f")?, 321);
    }
    Ok(())
}
