//! NVRTC's side: names, options, headers and the log.

use crate::support::*;
use cuda_sys::*;
use std::ffi::CStr;
use std::ptr::null_mut;

const KERNELS: &str = r#"
    #define MAKE(name, value) extern "C" __global__ void name(int *out) { *out = value; }
    MAKE(made, 1)
    __global__ auto plain(int &out) -> void { out = 2; }
    __global__ void plain(float *out) { *out = 0; }
    namespace a::b { void __launch_bounds__(64, 2) __global__ nested(int *out, int = 0) { *out = 3; } }
    extern "C" { __global__ void grouped(int *out); __global__ void grouped(int *out) { *out = 4; } }
    template <class T, int N> __global__ void generic(T *out) { *out = N; }
    template __global__ void generic<int, 5>(int *);
    template <> __global__ void generic<int, 6>(int *out) { *out = 6; }
    namespace a { __device__ int counter; }
    template <class F> __device__ char signature;
"#;
const NAMES: [(&CStr, &str); 5] = [
    (c"generic<int, 7>", "_Z7genericIiLi7EEvPT_"),
    (c"&made", "made"),
    (c"&a::b::nested", "_ZN1a1b6nestedEPii"),
    (c"&a::counter", "_ZN1a7counterE"),
    (c"&signature<decltype(&made)>", "_Z9signatureIPFvPiEE"),
];

#[test]
fn kernels_are_found_under_nvrtcs_names() {
    let _context = Context::new();
    let compiled = Program { source: KERNELS, names: &NAMES.map(|name| name.0), ..Program::default() }.compile();
    let module = compiled.load();
    assert_eq!(compiled.lowered, NAMES.map(|name| name.1));
    let generic = |n| format!("_Z7genericIiLi{n}EEvPT_");
    let names = ["made", "_Z5plainRi", NAMES[2].1, "grouped", &generic(5), &generic(6), &generic(7)];
    let out = Buffer::<i32>::fresh(1);
    for (name, expected) in names.into_iter().zip(1..) {
        module.kernel(name).launch(args![out, 0]);
        assert_eq!(out.read(), [expected], "{name}");
    }
    assert_eq!(get!(cuModuleGetFunctionCount(module.0)), 8);
    assert_eq!(cu!(cuModuleGetFunction(&mut null_mut(), module.0, c"plain".as_ptr())), CUDA_ERROR_NOT_FOUND);
}

#[test]
#[ignore = "needs NVIDIA's NVRTC"]
fn the_real_nvrtc_gives_the_same_names() {
    let program = Program { source: KERNELS, names: &NAMES.map(|name| name.0), ..Program::default() };
    let compiled = program.compile_with(load_nvrtc().unwrap());
    assert_eq!(compiled.lowered, NAMES.map(|name| name.1), "{}", compiled.log);
}

#[test]
fn the_log_quotes_the_users_line() {
    let source = "#define N 3\n__global__ void f(int *out) {\n    __shared__ int s[N];\n    *out = s[0] + missing;\n}";
    let failed = compile(source);
    assert_eq!(failed.status, NVRTC_ERROR_COMPILATION);
    assert!(failed.log.starts_with("test.cu(4): error: "), "{}", failed.log);
    assert!(failed.log.contains("*out = s[0] + missing;") && !failed.log.contains("__emu"), "{}", failed.log);

    let warned = compile("__global__ void f() {\n    int spare;\n}");
    assert_eq!(warned.status, NVRTC_SUCCESS);
    assert!(warned.log.starts_with("test.cu(2): warning: ") && warned.log.contains("int spare;"), "{}", warned.log);
    assert_eq!(compile(KERNELS).log, "");
}

#[test]
fn broken_sources_are_errors() {
    let unclosed = [
        "__global__ void f( {",
        "__global__",
        "}} __shared__",
        "void __launch_bounds__(",
        "int a = asm(",
        "\"é",
        "'\\",
    ];
    for source in unclosed.into_iter().chain([
        "#include <stdio.h>",
        "__global__ void f(long long *p) { atomicAdd(p, 1); }",
        "__device__ int g(); __global__ void f() { g(); }",
    ]) {
        let failed = compile(source);
        assert!(failed.status == NVRTC_ERROR_COMPILATION && failed.log.contains("error"), "{source}: {}", failed.log);
    }
    let unknown = Program { source: KERNELS, names: &[c"&absent"], ..Program::default() }.compile();
    assert!(unknown.status == NVRTC_ERROR_COMPILATION && unknown.log.contains("&absent"), "{}", unknown.log);
    let large = compile("__global__ void f(int *p) { __shared__ int s[20000]; s[p[0]] = 1; p[1] = s[p[2]]; }");
    assert!(large.log.contains("too much shared data (80000 bytes"), "{}", large.log);
}

#[test]
fn nothing_runs_when_a_module_loads() {
    for rest in ["", "__device__ volatile int v; __global__ void f() { v = 1; }"] {
        let log = compile(&format!("__device__ int *p; __device__ int x = *p; {rest}")).log;
        assert!(log.contains("dynamic initialization"), "{log}");
    }
    let empty = compile("struct S { int a; __device__ S() {} }; __device__ S s; __device__ int *p = &s.a;");
    assert_eq!(empty.status, NVRTC_SUCCESS, "{}", empty.log);
}

#[test]
fn what_is_not_modelled_says_so() {
    for body in [r#"asm("bar.sync 1, 64;");"#, "nvcuda::wmma::fill_fragment();", "f<<<1, 1>>>();"] {
        let failed = compile(&format!("__global__ void f() {{ {body} }}"));
        assert!(failed.status == NVRTC_ERROR_COMPILATION && failed.log.contains("not supported"), "{}", failed.log);
    }
    let _context = Context::new();
    let load = |image: &CStr| cu!(cuModuleLoadData(&mut null_mut(), image.as_ptr().cast()));
    assert_eq!(load(c"// PTX\n.version 8.0\n.target sm_75"), CUDA_ERROR_NOT_SUPPORTED);
    assert_eq!(load(c"CUDA-EMU"), CUDA_ERROR_INVALID_IMAGE);
    assert_eq!(cu!(cuIpcGetMemHandle(null_mut(), 0)), CUDA_ERROR_NOT_SUPPORTED);
}

#[test]
fn options_and_headers() {
    let _context = Context::new();
    let program = Program {
        source: r#"#include "lib/scale.h"
            extern "C" __global__ void f(int *out) { *out = scale(FIRST) + SECOND + EARLY + __CUDA_ARCH__; }"#,
        options: &[
            c"-DFIRST=2",
            c"--define-macro=SECOND=10000",
            c"--pre-include=early.h",
            c"-arch=sm_75",
            c"--minimal",
        ],
        headers: &[
            (c"lib/scale.h", c"__device__ int scale(int x) { return x * 1000; }"),
            (c"early.h", c"#define EARLY 1"),
        ],
        ..Program::default()
    };
    let out = Buffer::<i32>::fresh(1);
    program.compile().load().kernel("f").launch(args![out]);
    assert_eq!(out.read(), [12751]);

    let broken = Program { headers: &[(c"lib/scale.h", c"\nno such thing;"), program.headers[1]], ..program }.compile();
    assert!(broken.log.contains("lib/scale.h(2): error") && broken.log.contains("no such thing;"), "{}", broken.log);
    for option in [c"--no-such-option", c"-arch=sm_90", c"--ftz=true", c"-D"] {
        assert_eq!(Program { options: &[option], ..program }.compile().status, NVRTC_ERROR_INVALID_OPTION);
    }
}

#[test]
fn without_fmad_each_operation_rounds() {
    let _context = Context::new();
    let source = r#"extern "C" __global__ void f(float *out, float x, float y) { *out = x * y - 1; }"#;
    let module = Program { source, options: &[c"--fmad=false", c"--std=c++17"], ..Program::default() }.compile().load();
    let out = Buffer::<f32>::fresh(1);
    module.kernel("f").launch(args![out, 1.0f32 + 1.0 / 8192.0, 1.0f32 - 1.0 / 8192.0]);
    assert_eq!(out.read(), [0.0]);
}

#[test]
fn without_fmad_complex_products_round_each_term() {
    let _context = Context::new();
    let source = r#"extern "C" __global__ void f(double *__restrict__ out, const double *__restrict__ z) {
        for (int i = 0; i < 16; i += 2) {
            out[i] = z[i] * z[i + 16] - z[i + 1] * z[i + 17];
            out[i + 1] = z[i] * z[i + 17] + z[i + 1] * z[i + 16];
        }
    }"#;
    let module = Program { source, options: &[c"--fmad=false"], ..Program::default() }.compile().load();
    let (z, out): (Vec<f64>, _) = ((2..34).map(|i| f64::from(i).ln()).collect(), Buffer::<f64>::fresh(16));
    module.kernel("f").launch(args![out, Buffer::from(&z)]);
    let product = |i: usize| [z[i] * z[i + 16] - z[i + 1] * z[i + 17], z[i] * z[i + 17] + z[i + 1] * z[i + 16]];
    assert_eq!(out.read(), (0..16).step_by(2).flat_map(product).collect::<Vec<_>>());
}

#[test]
fn many_modules_come_and_go() {
    let _context = Context::new();
    let source = |n| {
        format!(r#"extern "C" __global__ void f(int *out) {{ __shared__ int s; s = {n}; __syncthreads(); *out = s; }}"#)
    };
    let (compiled, out) = ([0, 1].map(|n| compile(&source(n))), Buffer::<i32>::fresh(1));
    for round in 0..300 {
        let module = compiled[round % 2].load();
        module.kernel("f").launch(args![out]);
        assert_eq!(out.read(), [round as i32 % 2]);
        if round % 3 > 0 {
            ok!(cuModuleUnload(module.0));
        }
    }
}
