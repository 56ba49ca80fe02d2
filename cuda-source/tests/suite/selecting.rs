use crate::{kept, skip, try_skip};

/// What stays of `declarations` when a kernel names `x`.
fn with_x_used(declarations: &str) -> String {
    let kernel = "__global__ void k ( ) { x ; }";
    kept(&skip(&format!("{declarations}\n{kernel}"))).replace(kernel, "").trim().into()
}

#[test]
fn what_a_kernel_names_stays() {
    for source in [
        "typedef struct { int a ; } x , * y ;",
        "struct y ; typedef y * ( * x ) ( int ) ;",
        "enum { w = 1 << 2 , x } ;",
        "template < int N = ( 1 > 2 ) , class = void > using x = int [ N ] ;",
        "namespace a :: b { } namespace x = a :: b ;",
        "namespace a { __device__ int x ( ) ; } using a :: x ; using namespace a ;",
        "__device__ int ( * x ( int ) ) ( int ) { return 0 ; }",
        "[ [ nodiscard ] ] __device__ auto x ( ) noexcept ( true ) -> int { return 0 ; }",
        "struct alignas ( 8 ) x final { __device__ x ( ) ; } ; __device__ x :: x ( ) : a { 1 } , b ( 2 ) { }",
        "template < class > struct x ; template < > struct x < int > { } ; template struct x < char > ;",
        "struct x { x ( ) { } int a : 3 , : 0 ; using y :: y ; __device__ operator int ( ) const ; } ;",
        "struct x { } ; __device__ bool operator < ( x , x ) { return 1 ; }",
        "extern \"C\" { extern __shared__ float y [ ] ; }",
        "template < class T > __global__ void y ( T ) { } template __global__ void y < int > ( int ) ;",
    ] {
        assert_eq!(with_x_used(source), source);
    }
    assert_eq!(with_x_used("static enum { x } __attribute__(()) mode = x, *p;"), "enum { x } __attribute__ ( ( ) ) ;");
    assert_eq!(
        with_x_used("static const int y = 1, x[2] = {y, y};"),
        "static constexpr int y = 1 , x [ 2 ] = { y , y } ;"
    );
}

#[test]
fn host_code_goes_even_if_a_kernel_has_a_name_in_common_with_it() {
    for source in [
        "int x = 1; float *x; dim3 x(1, 2); std::vector<int> x{1}; const char *x = \"\";",
        "const std::string x = \"\"; const int x = rand(); constexpr std::string_view x = \"\";",
        "int x(int); extern \"C\" void x() {} template <class T> T x(T t) { return t; } template int x<int>(int);",
        "struct Timer { timeval start; } x;",
        "using std::x; using namespace std::chrono; using namespace cv; static_assert(x);",
        "auto x = [] __device__(int) { return 1; }; MODULE(x, y) { x; }\nREGISTER(x)\n",
        "__device__ void unused() {} struct Unused { __device__ void x(); }; __device__ void Unused::x() {}",
    ] {
        assert_eq!(with_x_used(source), "", "{source}");
    }
}

#[test]
fn linked_code_keeps_the_functions_that_others_can_call() {
    let source = "__device__ void a ( ) { } static __device__ void b ( ) { } inline __device__ void c ( ) { }";
    assert_eq!(kept(&try_skip(source, &[], &["-rdc=true"]).unwrap()), "__device__ void a ( ) { }");
}

#[test]
fn a_library_is_included_only_for_device_code_that_uses_it() {
    let includes =
        "#include <cublas_v2.h>\n#include <cub/cub.cuh>\n#include <curand_kernel.h>\n#include <thrust/sort.h>";
    let included = |body: &str| {
        let code = skip(&format!(
            "{includes}\nvoid host() {{ cub::DeviceScan; curandState s; }} __global__ void k() {{ {body} }}"
        ));
        code.source.lines().filter_map(|line| line.strip_prefix("#include ")).collect::<String>()
    };
    assert_eq!(included(""), "");
    assert_eq!(included("cuCaddf(a, b); curand(s);"), "<cuComplex.h><curand_kernel.h>");
    assert!(included("cub::BlockRadixSort<int> s;").starts_with("<cub/block/block_radix_sort.cuh><cub/thread/"));
}

#[test]
fn only_concrete_arguments_make_an_instance() {
    let instances = |host: &str| {
        let device =
            "const int N = 1; namespace a { struct S {}; template <class T, int M = 0> __global__ void k(T *) {} }";
        skip(&format!("{device} using namespace a; {host}")).kernels.join("; ")
    };
    assert_eq!(
        instances("void f() { k<S, N + 1><<<1, 1>>>(p); g(k<uint2>); k<uint2><<<1, 1>>>(p); }"),
        "a::k<a::S, N + 1>; a::k<uint2>"
    );
    assert_eq!(instances("void f() { { const int N = 2; k<int, N>; } k<int, N>; }"), "a::k<int, 2>; a::k<int, N>");
    assert_eq!(
        instances("void f() { typedef unsigned char T; constexpr int A = 1 + N; k<T, A * 2>; }"),
        "a::k<unsigned char, (1 + N) * 2>"
    );
    for host in [
        "void f() { k<<<1, 1>>>(p); }",
        "template <class S, int N> void f() { k<S><<<1, 1>>>(p); k<int, N><<<1, 1>>>(p); }",
        "void f() { struct S {}; k<S>; k<std::string>; k<decltype(p)>; }",
        "void f(int k) { if (k < N) g(); for (; k < N; k++) {} return k < N || N > 2; }",
    ] {
        assert_eq!(instances(host), "", "{host}");
    }
}

#[test]
fn launches_and_runtime_calls_in_kernels_need_the_device_runtime() {
    let needs = |body: &str| {
        skip(&format!("__global__ void k() {{ {body} }} void f() {{ k<<<1, 1>>>(); }}")).needs_device_runtime
    };
    assert_eq!(
        ["", "k<<<1, 1>>>();", "cudaMalloc(&p, 4);", "cudaGraphSetConditional(h, 0);"].map(needs),
        [false, true, true, false]
    );
}
