//! Stand-ins for the headers that C code includes out of habit. NVRTC lacks them, or cannot compile the toolkit's, but
//! has most of what a kernel uses of them built in.

const STDDEF: &str = include_str!("stddef.h");
const STDINT: &str = include_str!("stdint.h");
const LIMITS: &str = include_str!("limits.h");
const FLOAT: &str = include_str!("float.h");
const MATH: &str = include_str!("math.h");

const HEADERS: &[(&str, &[&str])] = &[
    ("assert.h", &[]),
    ("cassert", &[]),
    ("float.h", &[FLOAT]),
    ("cfloat", &[FLOAT]),
    ("limits.h", &[LIMITS]),
    ("climits", &[LIMITS]),
    ("math.h", &[MATH]),
    ("cmath", &[MATH, include_str!("cmath.h")]),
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
];

/// The names and texts of the stand-ins that are `wanted`.
pub(super) fn headers(wanted: impl Fn(&str) -> bool) -> Vec<(String, String)> {
    HEADERS.iter().filter(|(name, _)| wanted(name)).map(|(name, parts)| (name.to_string(), parts.concat())).collect()
}

/// Adds advice to a log that complains of a missing header, in NVRTC's, GCC's or Clang's words.
pub(super) fn advise(mut log: String) -> String {
    if ["open source file", "No such file", "file not found"].iter().any(|words| log.contains(words)) {
        let names: Vec<&str> = HEADERS.iter().map(|header| header.0).filter(|name| name.ends_with(".h")).collect();
        log += &format!(
            "\nnote: device code has no host library. It can include {} and their <c...> forms, the toolkit's headers \
             where they are installed, and what SourceBuilder::include_dir or SourceBuilder::header supplies",
            names.join(", ")
        );
        log += "\nnote: with no CUDA toolkit, its headers come from `pip install nvidia-cuda-runtime nvidia-cuda-cccl \
                nvidia-cuda-crt`, or for NVRTC 12 from `pip install nvidia-cuda-runtime-cu12 nvidia-cuda-cccl-cu12 \
                nvidia-cuda-nvcc-cu12`";
    }
    log
}
