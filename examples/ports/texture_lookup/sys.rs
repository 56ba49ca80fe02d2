//! Has the texture unit average each 2 x 2 square of an image.
use crate::common::*;
const SOURCE: &str = include_str!("kernel.cu");
const W: usize = 8; const H: usize = 4; const OUT: usize = (W - 1) * (H - 1);

pub(crate) fn main() {
  // SAFETY: the sizes passed are the arrays', and the arguments are the kernel's.
  unsafe {
    let (mut image, mut out) = ([0f32; W * H], [0f32; OUT]);
    for (i, texel) in image.iter_mut().enumerate() { *texel = (i * i % 17) as f32; }
    let (mut blend, mut array, mut texture, mut d_out) = (null_mut(), null_mut(), 0, 0);
    let device = open_device();
    let module = compile(device, SOURCE);
    check!(cuModuleGetFunction(&mut blend, module, c"blend".as_ptr()));
    let shape = CUDA_ARRAY_DESCRIPTOR { Width: W, Height: H, Format: CU_AD_FORMAT_FLOAT, NumChannels: 1 };
    check!(cuArrayCreate(&mut array, &shape));
    let mut copy = CUDA_MEMCPY2D { WidthInBytes: W * 4, Height: H, ..Default::default() };
    copy.srcMemoryType = CU_MEMORYTYPE_HOST; copy.srcHost = image.as_ptr().cast(); copy.srcPitch = W * 4;
    copy.dstMemoryType = CU_MEMORYTYPE_ARRAY; copy.dstArray = array;
    check!(cuMemcpy2D(&copy));
    let mut resource = CUDA_RESOURCE_DESC { resType: CU_RESOURCE_TYPE_ARRAY, ..Default::default() };
    resource.res.array.hArray = array;
    let sampling = CUDA_TEXTURE_DESC { filterMode: CU_TR_FILTER_MODE_LINEAR, ..Default::default() };
    check!(cuTexObjectCreate(&mut texture, &resource, &sampling, null()));
    check!(cuMemAlloc(&mut d_out, size_of_val(&out)));
    let mut args = [void(&mut d_out), void(&mut texture)];
    check!(cuLaunchKernel(blend, 1, 1, 1, W as u32 - 1, H as u32 - 1, 1, 0, null_mut(), args.as_mut_ptr(), null_mut()));
    check!(cuMemcpyDtoH(void(&mut out), d_out, size_of_val(&out)));
    check!(cuMemFree(d_out));
    check!(cuTexObjectDestroy(texture));
    check!(cuArrayDestroy(array));
    check!(cuModuleUnload(module));
    check!(cuDevicePrimaryCtxRelease(device));
    for i in 0..OUT {
        let corner = &image[i + i / (W - 1)..];
        assert!(out[i] == (corner[0] + corner[1] + corner[W] + corner[W + 1]) / 4.0);
    }
    println!("{:.2} {:.2} ... {:.2}", out[0], out[1], out[OUT - 1]);
  }
}
