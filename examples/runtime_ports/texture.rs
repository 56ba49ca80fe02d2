//! `texture.cu`, line for line.
use cuda_runtime::*;
use cuda_safe::{Result, SourceModule};
use std::ptr::{null, null_mut};

pub(crate) unsafe fn main(module: &SourceModule) -> Result<()> {
    let (width, height) = (70, 45);
    let row = width * size_of::<f32>();
    let (mut image, mut out) = (vec![0f32; width * height], vec![0f32; width * height]);
    for i in 0..width * height { image[i] = (i * 37 % 251) as f32; }
    let binomial = [0.0625f32, 0.125, 0.0625, 0.125, 0.25, 0.125, 0.0625, 0.125, 0.0625];
    cudaMemcpyToSymbol(symbol!(module, weights), binomial.as_ptr(), size_of_val(&binomial))?;
    let format = cudaChannelFormatDesc::of::<f32>();
    let mut array = null_mut();
    cudaMallocArray(&mut array, &format, width, height, cudaArrayDefault)?;
    cudaMemcpy2DToArray(array, 0, 0, image.as_ptr(), row, row, height, cudaMemcpyHostToDevice)?;
    let mut resource = cudaResourceDesc::default();
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    let mut sampling = cudaTextureDesc::default();
    sampling.addressMode[0] = cudaAddressModeClamp;
    sampling.addressMode[1] = cudaAddressModeBorder;
    sampling.filterMode = cudaFilterModeLinear;
    let mut texture = 0;
    cudaCreateTextureObject(&mut texture, &resource, &sampling, null())?;
    let (mut d_out, mut pitch) = (null_mut::<f32>(), 0);
    cudaMallocPitch(&mut d_out, &mut pitch, row, height)?;
    let (block, grid) = (dim3(16, 16, 1), dim3(width.div_ceil(16) as u32, height.div_ceil(16) as u32, 1));
    launch!(module, blur<<<grid, block>>>(d_out, pitch, texture, width, height))?;
    cudaMemcpy2D(out.as_mut_ptr(), row, d_out, pitch, row, height, cudaMemcpyDeviceToHost)?;
    let mut most = 0u32;
    cudaMemcpyFromSymbol(&mut most, symbol!(module, brightest), size_of_val(&most))?;
    let mut total = 0.0;
    for i in 0..width * height { total += f64::from(out[i]); }
    println!("corners {:.5} {:.5}, total {total:.5}, brightest {most}", out[0], out[width * height - 1]);
    cudaDestroyTextureObject(texture)?;
    cudaFreeArray(array)?;
    cudaFree(d_out)
}
