//! Stand-ins for the headers that C code includes out of habit. NVRTC lacks them, or cannot compile the toolkit's, but
//! has most of what a kernel uses of them built in.

pub(crate) mod names;

const STDDEF: &str = include_str!("stddef.h");
const STDINT: &str = include_str!("stdint.h");
const LIMITS: &str = include_str!("limits.h");
const FLOAT: &str = include_str!("float.h");
const MATH: &str = include_str!("math.h");
const INTTYPES: &str = include_str!("inttypes.h");
const COMPLEX: &str = include_str!("complex.h");
const CMATH: &str = include_str!("cmath.h");
const NUMERIC_LIMITS: &str = include_str!("numeric_limits.h");
const TYPE_TRAITS: &str = include_str!("type_traits.h");

const HEADERS: &[(&str, &[&str])] = &[
    ("assert.h", &[]),
    ("cassert", &[]),
    ("float.h", &[FLOAT]),
    ("cfloat", &[FLOAT]),
    ("inttypes.h", &[STDINT, INTTYPES]),
    ("cinttypes", &[STDINT, STDDEF, INTTYPES]),
    ("limits", &[NUMERIC_LIMITS]),
    ("type_traits", &[TYPE_TRAITS]),
    ("limits.h", &[LIMITS]),
    ("climits", &[LIMITS]),
    ("math.h", &[MATH]),
    ("cmath", &[MATH, CMATH]),
    ("stdbool.h", &[]),
    ("stddef.h", &[]),
    ("cstddef", &[STDDEF]),
    ("stdint.h", &[STDINT]),
    ("cstdint", &[STDINT, STDDEF]),
    ("stdio.h", &[]),
    ("cstdio", &[STDDEF, "namespace std { using ::printf; }\n"]),
    ("stdlib.h", &[]),
    ("cstdlib", &[STDDEF, "namespace std { using ::abs; using ::malloc; using ::free; }\n"]),
    ("string.h", &[]),
    ("cstring", &[STDDEF, "namespace std { using ::memcpy; using ::memset; }\n"]),
    ("cuda.h", &[]),
    ("cuda_runtime.h", &[]),
    ("cuda_runtime_api.h", &[]),
    ("device_launch_parameters.h", &[]),
    ("gpuarray/complex.h", &[COMPLEX]),
    ("gpuarray/thrust_complex.h", &[COMPLEX, include_str!("thrust_complex.h")]),
];

/// The names and texts of the stand-ins that are `wanted`. If a condition `tests_version`, `cuda.h` defines
/// `CUDA_VERSION`; any other use of that name makes the compilation fail, and [`amend`](crate::amend) supplies it.
pub fn headers(wanted: impl Fn(&str) -> bool, tests_version: bool) -> Vec<(String, String)> {
    let text = |name, parts: &[&str]| match name {
        "cuda.h" if tests_version => "#ifndef CUDA_VERSION\n#define CUDA_VERSION CUDART_VERSION\n#endif\n".into(),
        _ => parts.concat(),
    };
    HEADERS.iter().filter(|(name, _)| wanted(name)).map(|&(name, parts)| (name.into(), text(name, parts))).collect()
}

pub(crate) fn has_header(name: &str) -> bool {
    HEADERS.iter().any(|header| header.0 == name)
}

/// Whether `name` looks like a header of the C or C++ library, the operating system or the toolkit's host side.
pub(crate) fn is_of_the_system(name: &str) -> bool {
    const STEMS: &str = "ctype dirent dlfcn errno fcntl fenv getopt locale malloc memory omp pthread sched semaphore \
        signal stdarg strings time unistd wchar windows builtin_types channel_descriptor cufft curand";
    const STARTS: &str = "sys/ linux/ bits/ GL/ cuda_ cudaEGL cudaGL cudaProfiler device_ driver_ host_ math_ vector_ texture_ \
        surface_ sm_ nvrtc nvtx3/ nvToolsExt";
    has_header(name)
        || !name.contains('.')
        || STEMS.split_whitespace().any(|stem| name.strip_suffix(".h") == Some(stem))
        || STARTS.split_whitespace().any(|start| name.starts_with(start))
}

/// Adds advice to a log that complains of a missing header, in NVRTC's, GCC's or Clang's words.
pub fn advise(mut log: String) -> String {
    if ["open source file", "No such file", "file not found"].iter().any(|words| log.contains(words)) {
        let names: Vec<&str> =
            HEADERS.iter().map(|header| header.0).filter(|name| name.ends_with(".h") && !name.contains('/')).collect();
        log += &format!(
            "\nnote: device code has no host library. It can include {} and their <c...> forms, <limits>, \
             <type_traits>, the toolkit's headers where they are installed, and what SourceBuilder::include_dir or \
             SourceBuilder::header supplies. SourceBuilder::skip_host_code reads a file that has host code too",
            names.join(", ")
        );
        log += "\nnote: with no CUDA toolkit, its headers come from `pip install nvidia-cuda-runtime nvidia-cuda-cccl \
                nvidia-cuda-crt`, or for NVRTC 12 from `pip install nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12 \
                nvidia-cuda-nvcc-cu12`";
    }
    log
}
