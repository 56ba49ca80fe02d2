//! What the emulator refuses of arrays, textures and surfaces. `cuda-safe`'s tests compare the values with a GPU's.

use crate::support::*;
use cuda_emu::testing::live_resources;
use cuda_sys::*;
use std::ptr::null;

fn floats(width: usize, height: usize, depth: usize, flags: u32) -> CUDA_ARRAY3D_DESCRIPTOR {
    let format = CU_AD_FORMAT_FLOAT;
    CUDA_ARRAY3D_DESCRIPTOR { Width: width, Height: height, Depth: depth, Format: format, NumChannels: 1, Flags: flags }
}

fn over(array: CUarray) -> CUDA_RESOURCE_DESC {
    let mut resource = CUDA_RESOURCE_DESC { resType: CU_RESOURCE_TYPE_ARRAY, ..Default::default() };
    resource.res.array.hArray = array;
    resource
}

#[test]
fn arrays_keep_their_bounds_and_count_as_resources() {
    let _context = Context::new();
    let (cube, layered) = (CUDA_ARRAY3D_CUBEMAP, CUDA_ARRAY3D_LAYERED);
    for wrong in [floats(0, 1, 0, 0), floats(4, 0, 2, 0), floats(4, 4, 0, layered), floats(4, 2, 6, cube)] {
        assert_eq!(cu!(cuArray3DCreate(&mut std::ptr::null_mut(), &wrong)), CUDA_ERROR_INVALID_VALUE);
    }
    let (array, mut values) = (get!(cuArray3DCreate(&floats(4, 0, 0, 0))), [1.0f32, 2.0, 0.0, 0.0]);
    ok!(cuMemcpyHtoA(array, 0, values.as_ptr().cast(), 8));
    ok!(cuMemcpyAtoA(array, 8, array, 0, 8));
    ok!(cuMemcpyAtoH(values.as_mut_ptr().cast(), array, 4, 12));
    assert_eq!(values, [2.0, 1.0, 2.0, 0.0]);
    for (offset, bytes) in [(8, 12), (2, 4), (usize::MAX - 3, 4)] {
        assert_eq!(cu!(cuMemcpyHtoA(array, offset, values.as_ptr().cast(), bytes)), CUDA_ERROR_INVALID_VALUE);
    }

    let surface = get!(cuSurfObjectCreate(&over(array)));
    assert_eq!((live_resources().textures, live_resources().bytes), (1, 16));
    assert_eq!(cu!(cuTexObjectDestroy(surface)), CUDA_ERROR_INVALID_VALUE);
    ok!(cuSurfObjectDestroy(surface));
    ok!(cuArrayDestroy(array));
    assert_eq!(cu!(cuArrayDestroy(array)), CUDA_ERROR_INVALID_HANDLE);
    assert_eq!((live_resources().textures, live_resources().bytes), (0, 0));
}

#[test]
fn a_wrong_use_of_an_object_faults() {
    let compiled = compile(
        "extern \"C\" __global__ void use(cudaTextureObject_t texture, cudaSurfaceObject_t surface, int x) {
            surf1Dwrite(tex1D<float>(texture, 0), surface, x);
        }",
    );
    let (illegal, misaligned) = (CUDA_ERROR_ILLEGAL_ADDRESS, CUDA_ERROR_MISALIGNED_ADDRESS);
    let cases = [("", 12, CUDA_SUCCESS), ("", 16, illegal), ("", 1, misaligned)];
    for (mistake, x, code) in cases.into_iter().chain(["swapped", "freed", "destroyed"].map(|name| (name, 0, illegal)))
    {
        let _context = Context::new();
        let array = get!(cuArray3DCreate(&floats(4, 0, 0, CUDA_ARRAY3D_SURFACE_LDST)));
        let mut texture = get!(cuTexObjectCreate(&over(array), &CUDA_TEXTURE_DESC::default(), null()));
        let surface = get!(cuSurfObjectCreate(&over(array)));
        match mistake {
            "swapped" => texture = surface,
            "freed" => ok!(cuArrayDestroy(array)),
            "destroyed" => ok!(cuTexObjectDestroy(texture)),
            _ => {}
        }
        assert_eq!(compiled.load().kernel("use").outcome(args![texture, surface, x]), code, "{mistake} {x}");
    }
}
