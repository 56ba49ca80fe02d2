//! The types shared with compiled kernels. They mirror device/builtin/core.h.

use std::ffi::{c_char, c_void};

/// Why a thread stops.
#[repr(u32)]
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[allow(dead_code, reason = "kernels make the values")]
pub(super) enum Wait {
    #[default]
    Yield,
    Barrier,
    Shuffle,
    Ballot,
    Match,
    /// Finds the lanes that reach the same line together.
    Converge,
    /// A barrier and a shuffle among a tile of several warps, whose size is the mask.
    Tile,
}

#[repr(C)]
pub(super) struct Block {
    /// The running block. A kernel that does not wait goes on to `end` by itself.
    pub(super) index: u64,
    pub(super) end: u64,
    pub(super) grid: [u32; 3],
    pub(super) shape: [u32; 3],
    pub(super) arguments: *const u8,
    pub(super) dynamic_shared: *mut u8,
    /// Null unless the launch is cooperative.
    pub(super) grid_barrier: *mut u32,
    pub(super) dynamic_shared_bytes: u32,
    pub(super) wait: unsafe extern "C" fn(*mut Block, u32, Wait, u32, u64, u32) -> u64,
    pub(super) fail: unsafe extern "C" fn(*mut Block, u32, *const c_char, *const c_char, u32),
    pub(super) warn: unsafe extern "C" fn(*const c_char, *const c_char, u32),
    pub(super) print: unsafe extern "C" fn(*const u8, usize),
    /// Fills in a texture's texel, or returns the address in a surface.
    pub(super) texture: unsafe extern "C" fn(*mut Block, *mut Access) -> *mut u8,
    /// False if there is no such handle.
    pub(super) set_condition: extern "C" fn(u64, u32) -> bool,
}

pub(super) type Run = unsafe extern "C" fn(block: *mut Block, first_thread: u32);

/// Describes a kernel, or the subject of a name expression.
#[repr(C)]
pub(super) struct Record {
    pub(super) address: *const c_void,
    pub(super) name: *const c_char,
    pub(super) run: Option<Run>,
    pub(super) sizes_and_alignments: *const u32,
    pub(super) parameters: u32,
    pub(super) max_threads: u32,
}

/// Which of the texture and surface functions is called.
#[repr(u32)]
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(dead_code, reason = "kernels make the values")]
pub(super) enum Geometry {
    Fetch,
    Line,
    Plane,
    Volume,
    LayeredLine,
    LayeredPlane,
    Cube,
    LayeredCube,
}

/// One use of a texture or a surface. It mirrors device/builtin/textures.h.
#[repr(C)]
pub(super) struct Access {
    pub(super) object: u64,
    pub(super) geometry: Geometry,
    pub(super) at: [f32; 3],
    /// A surface's byte, row and slice. For a texture, the first is a fetch's index and the last is the layer.
    pub(super) index: [i32; 3],
    pub(super) level: f32,
    pub(super) gradients: [[f32; 3]; 2],
    /// The channel to take from four texels, or -1.
    pub(super) gather: i32,
    /// For a surface, the size of the value and the `cudaSurfaceBoundaryMode`. For a texture, 0.
    pub(super) bytes: u32,
    pub(super) boundary: u32,
    /// A texture's result.
    pub(super) texel: [u32; 4],
}
