//! The manual's pages on kernels, streams and memory. These modules hold only documentation.
//!
//! | to | read |
//! | --- | --- |
//! | start | [`installing`], [`from_pycuda`] |
//! | write kernels | [`rust_kernels`], [`kernels`], [`porting_c`] |
//! | control the device | [`streams_and_memory`], [`textures`], [`advanced`] |
//! | work without a GPU | [`emulator`] |
//! | look up a limit | [`limits`] |
//!
//! `gpuarray::guide` also has the pages on arrays.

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
    emulator "emulator.md"
    from_pycuda "from-pycuda.md"
    installing "installing.md"
    kernels "kernels.md"
    limits "limits.md"
    porting_c "porting-c.md"
    rust_kernels "rust-kernels.md"
    streams_and_memory "streams-and-memory.md"
    textures "textures.md"
}
