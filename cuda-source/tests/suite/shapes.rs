//! Sources that repeat one construct, each aimed at a pass that could take quadratic time.

/// A name, what comes first, the part that repeats, and a part that then repeats as often. `@` counts the repeats.
const SHAPES: &[(&str, &str, &str, &str)] = &[
    ("programs", "", "const int c@ = 1; __global__ void k@(int *x) { *x = c@; } void f@() { k@<<<1, 1>>>(0); }\n", ""),
    ("call chain", "__global__ void k() { f0(); }", "__device__ void f@() { f@0(); f@1(); }\n", ""),
    ("overloads", "", "__global__ void k(S@) { f(); } __device__ void f(S@);\n", ""),
    ("instances", "template <int> __global__ void k() {} void f() {", "const int c@ = @; k<c@><<<1, 1>>>();\n", ""),
    ("template overloads", "", "template <int> __global__ void k() {} void f@() { k<@>; }\n", ""),
    ("open templates", "template <int> __global__ void k() {} void f() {", "k<", ""),
    ("comparisons", "", "a < b, ", ""),
    ("declarators", "__global__ void k() { a0; } const int z = 0", ", a@ = 1", ""),
    ("qualifiers", "__device__ int ", "a::b, ", ""),
    ("enum", "__global__ void k() { e0; } enum {", "e@, ", ""),
    ("members", "__device__ struct S {", "int a@; std::string *b@; virtual void f@();\n", ""),
    ("nested classes", "__device__ ", "struct S {", "};"),
    ("nested namespaces", "", "namespace n { __global__ void k() {}", "}"),
    ("open brackets", "", "({[", ""),
    ("closed brackets", "", ")}]", ""),
    ("pointers", "", "(*(*", "a)())()"),
    ("quotes", "", "\"\\\"'\\' R\"x", ""),
    ("macros", "", "#define M@(x) x M@0(x)\nM@(a;)\n", ""),
    ("macro chain", "", "#define M@ M1@\nM@ ", ""),
    ("macro arguments", "#define F(...) __VA_ARGS__\nF(", "a, (b), ", ""),
    ("nested conditions", "", "#if 1\n", "#endif\n"),
    ("one condition", "#if 1", " + (1)", ""),
    ("includes", "", "#include <absent@.h>\n#include <cuda_fp16.h>\n", ""),
];

/// Each shape's name, and about `bytes` of it.
pub(crate) fn of_size(bytes: usize) -> impl Iterator<Item = (&'static str, String)> {
    SHAPES.iter().map(move |&(name, start, first, second)| {
        let (mut source, mut count) = (String::from(start), 0);
        while source.len() + count * second.len() < bytes {
            source += &first.replace('@', &count.to_string());
            count += 1;
        }
        (name, source + &second.repeat(count))
    })
}
