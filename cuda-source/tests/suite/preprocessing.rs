use crate::{skip, try_skip};

/// The names of the kernels in `source`, in which `K(name)` makes one.
fn kernels(source: &str) -> String {
    skip(&format!("#define K(name) __global__ void name() {{}}\n{source}")).kernels.join(" ")
}

#[test]
fn macros_expand_as_in_c() {
    for (source, name) in [
        ("#define CAT(a, b) a##b\n#define N 1\nK(CAT(k, N))", "kN"),
        ("#define CAT(a, b) a##b\n#define JOIN(a, b) CAT(a, b)\n#define N 1\nK(JOIN(k, N))", "k1"),
        ("#define THREE(a, b, c) a##b##c\nK(THREE(, k, )) K(THREE(a, , c))", "k ac"),
        ("#define ping pong\n#define pong ping\nK(ping)", "ping"),
        ("#define LATER K\nLATER\n(k)", "k"),
        ("#define REST(first, ...) __VA_ARGS__\n#define ALL(all...) all\nREST((a, b), ALL(K(k)))", "k"),
        ("#define OPT(a, ...) K(a) __VA_OPT__(K(more))\nOPT(a) OPT(b, 1)", "a b more"),
        ("#define SECOND(a, b, ...) K(b)\n#define PICK(...) SECOND(a, ##__VA_ARGS__, none)\nPICK() PICK(k)", "none k"),
        ("#define TEXT(x) #x\nextern TEXT(C) { K(\n#if 1\nk\n#else\nother\n#endif\n) }", "k"),
        ("#define k gone\n#undef k\nK(k)", "k"),
    ] {
        assert_eq!(kernels(source), name, "{source}");
    }
}

#[test]
fn conditions_are_those_of_a_device_pass_of_nvcc() {
    for condition in [
        "__CUDA_ARCH__ == 800 && CUDART_VERSION >= 0x32C8 && __cplusplus > 201402L && defined __NVCC__",
        "1 + 2 * 3 == 7 && (1 << 4 | 1) % 010 == 1 && -1 < 0 && ~0 && 'A' == 65 && 1'000 / 0b10 == 500",
        "0 ? 0 : 0 ? 0 : !UNKNOWN && (1 || 1 / 0) && !__has_feature(anything)",
        "defined(M_PI) && INT_MIN < -100 && !defined(FLT_MAX) && !defined(CUDA_VERSION)",
        "__has_include(<stdint.h>) && !__has_include(\"absent.h\")",
    ] {
        let source = format!(
            "#if !({condition})\nK(a)\n#elif {condition}\nK(b)\n#if 0\n#else\nK(c)\n#endif\n#else\nK(d)\n#endif"
        );
        assert_eq!(kernels(&source), "b c", "{condition}");
    }
    assert_eq!(kernels("#include <cuda.h>\n#if CUDA_VERSION == 13000\nK(k)\n#endif"), "k");
}

#[test]
fn headers_are_read_as_often_as_they_allow() {
    let headers = [
        ("once.h", "#pragma once\n__global__ void once() {}"),
        ("guarded.h", "#ifndef GUARD\n#define GUARD\n__global__ void guarded() {}\n#endif"),
        ("again.h", "__global__ void NAME() {}\n#undef NAME"),
    ];
    let twice = "#include \"once.h\"\n#include <guarded.h>\n#include AGAIN\n#define NAME second\n".repeat(2);
    let code =
        try_skip(&twice, &headers, &["-DAGAIN=\"again.h\"", "-D", "NAME=first", "--pre-include=guarded.h"]).unwrap();
    assert_eq!(code.kernels, ["guarded", "once", "first", "second"]);
    assert!(!code.options.concat().contains("pre-include") && !code.source.contains("#include"));
}

#[test]
fn what_cannot_be_preprocessed_is_an_error_with_its_place() {
    let doubling: String = (0..64).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).collect();
    for (source, message) in [
        ("\n#endif", "test.cu(2): error: #endif has no #if"),
        ("#if 1", "has no #endif"),
        ("#define F(x)\nF((", "arguments of macro F have no end"),
        ("#include nothing", "needs a file's name"),
        ("#include \"self.h\"", "self.h(1): error: includes are nested too deeply"),
        (&format!("#define F(x) x\n{}{}", "F(".repeat(500), ")".repeat(500)), "nested too deeply"),
        (&format!("#define M0 {}\n{doubling}M64", "x".repeat(200)), "too much code"),
    ] {
        let error = try_skip(source, &[("self.h", "#include \"self.h\"")], &[]).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}
