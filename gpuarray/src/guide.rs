//! The manual. These modules hold only documentation.
//!
//! | to | read |
//! | --- | --- |
//! | start | [`installing`], [`tutorial`], [`mistakes`] |
//! | come from Python | [`from_numpy`], [`from_pycuda`], [`array_api`] |
//! | compute with arrays | [`arrays`], [`routines`], [`random`], [`signals`], [`fft`], [`numerics`] |
//! | do linear algebra | [`linear_algebra`], [`contractions`], [`sparse`] |
//! | loop, trace and differentiate | [`loops`], [`functions`], [`gradients`] |
//! | write kernels | [`rust_kernels`], [`own_kernels`], [`kernels`], [`porting_c`] |
//! | control the device | [`streams_and_memory`], [`textures`], [`advanced`], [`emulator`] |
//! | exchange data | [`exchange`], [`several_gpus`] |
//! | look up a figure | [`limits`], [`performance`], [`sweep`] |

#![allow(rustdoc::broken_intra_doc_links, reason = "brackets in the manual are plain text")]

/// A module for each page. `docs` is a symbolic link to the manual, which `cargo package` follows.
macro_rules! pages {
    (@among $all:expr; $($name:ident $file:literal)*) => {$(
        #[doc = include_str!(concat!("../docs/", $file))]
        #[doc = concat!("\n<script>const pages = '", $all, "';</script>\n", include_str!("../docs/rustdoc-links.html"))]
        pub mod $name {}
    )*};
    ($($name:ident $file:literal)*) => {
        pages!(@among concat!($($file, " "),*); $($name $file)*);
    };
}

pages! {
    advanced "advanced.md"
    array_api "array-api.md"
    arrays "arrays.md"
    contractions "contractions.md"
    emulator "emulator.md"
    exchange "exchange.md"
    fft "fft.md"
    from_numpy "from-numpy.md"
    from_pycuda "from-pycuda.md"
    functions "functions.md"
    gradients "gradients.md"
    installing "installing.md"
    kernels "kernels.md"
    limits "limits.md"
    linear_algebra "linear-algebra.md"
    loops "loops.md"
    mistakes "mistakes.md"
    numerics "numerics.md"
    own_kernels "own-kernels.md"
    performance "performance.md"
    porting_c "porting-c.md"
    random "random.md"
    routines "routines.md"
    rust_kernels "rust-kernels.md"
    several_gpus "several-gpus.md"
    signals "signals.md"
    sparse "sparse.md"
    streams_and_memory "streams-and-memory.md"
    sweep "sweep.md"
    textures "textures.md"
    tutorial "tutorial.md"
}
