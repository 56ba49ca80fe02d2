use super::*;
use std::ptr::null;

fn numbered<const N: usize>() -> [u16; N] {
    std::array::from_fn(|index| index as u16)
}

#[test]
fn boxes_count_bytes_in_linear_memory_and_elements_in_arrays() -> Result<()> {
    alone(|| unsafe {
        let (values, mut pitched, mut array) = (numbered::<60>(), cudaPitchedPtr::default(), null_mut());
        cudaMalloc3D(&mut pitched, make_cudaExtent(10, 4, 3))?;
        cudaMalloc3DArray(&mut array, &cudaChannelFormatDesc::of::<u16>(), make_cudaExtent(5, 4, 3), 0)?;
        let mut up = cudaMemcpy3DParms { dstPtr: pitched, kind: cudaMemcpyHostToDevice, ..Default::default() };
        (up.srcPtr, up.extent) = (make_cudaPitchedPtr(values.as_ptr(), 10, 5, 4), make_cudaExtent(10, 4, 3));
        cudaMemcpy3D(&up)?;
        cudaMemset3D(pitched, 0x101, make_cudaExtent(4, 2, 2))?;
        let mut across =
            cudaMemcpy3DParms { srcPtr: pitched, dstArray: array, kind: cudaMemcpyDefault, ..Default::default() };
        across.extent = make_cudaExtent(5, 4, 3);
        cudaMemcpy3DAsync(&across, null_mut())?;
        let mut corner = [0u16; 8];
        let mut down = cudaMemcpy3DParms { srcArray: array, kind: cudaMemcpyDeviceToHost, ..Default::default() };
        (down.srcPos, down.extent) = (make_cudaPos(1, 1, 1), make_cudaExtent(2, 2, 2));
        down.dstPtr = make_cudaPitchedPtr(corner.as_mut_ptr(), 4, 2, 2);
        cudaMemcpy3D(&down)?;
        assert_eq!(corner, [0x101, 27, 31, 32, 46, 47, 51, 52]);

        let (mut format, mut extent) = (cudaChannelFormatDesc::default(), cudaExtent::default());
        cudaArrayGetInfo(&mut format, &mut extent, null_mut(), array)?;
        assert_eq!((format.x, format.y, format.f, extent.depth), (16, 0, cudaChannelFormatKindUnsigned, 3));
        cudaFreeArray(array).and(cudaFree(pitched.ptr))
    })
}

#[test]
fn a_line_of_bytes_runs_across_an_array_s_rows() -> Result<()> {
    alone(|| unsafe {
        let (values, mut array, mut all, mut some) = (numbered::<20>(), null_mut(), [9u16; 20], [0u16; 3]);
        cudaMallocArray(&mut array, &cudaChannelFormatDesc::of::<u16>(), 4, 5, 0)?;
        cudaMemcpyToArray(array, 0, 0, [0u16; 20].as_ptr(), 40, cudaMemcpyHostToDevice)?;
        cudaMemcpyToArray(array, 2, 1, values[1..].as_ptr(), 26, cudaMemcpyHostToDevice)?;
        cudaMemcpy2DFromArray(all.as_mut_ptr(), 8, array, 0, 0, 8, 5, cudaMemcpyDeviceToHost)?;
        assert_eq!(all, [0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 0, 0]);
        cudaMemcpyFromArray(some.as_mut_ptr(), array, 6, 2, 6, cudaMemcpyDeviceToHost)?;
        assert_eq!(some, [7, 8, 9]);
        let past = cudaMemcpyToArray(array, 2, 4, values.as_ptr(), 8, cudaMemcpyHostToDevice);
        assert_fails(past, cudaErrorInvalidValue, "leave an array of 5 rows");
        Ok(())
    })
}

#[test]
fn variables_are_reached_whole_and_in_part() -> Result<()> {
    alone(|| unsafe {
        let (module, mut size, mut address) = (module()?, 0, null_mut::<i16>());
        let squares = symbol!(module, tables::squares);
        cudaMemcpyToSymbol(squares, [0i16, 1, 0, 0].as_ptr(), 8)?;
        cudaMemcpyToSymbol(squares.offset(4), upload(&[4i16])?, 2)?;
        cudaMemcpyToSymbolAsync(squares, &9i16, 2, 6, cudaMemcpyHostToDevice, null_mut())?;
        cudaGetSymbolSize(&mut size, squares)?;
        cudaGetSymbolAddress(&mut address, squares)?;
        assert_eq!((size, download(address)?), (8, [0, 1, 4, 9]));
        assert_fails(
            cudaGetSymbolSize(&mut size, symbol!(module, cubes)),
            cudaErrorInvalidSymbol,
            "no variable `cubes`",
        );
        assert_fails(cudaMemcpyToSymbol(squares.offset(usize::MAX), &0u8, 1), cudaErrorInvalidValue, "outside");
        Ok(())
    })
}

#[test]
fn a_texture_normalises_linear_bytes() -> Result<()> {
    alone(|| unsafe {
        let (module, out, mut texture) = (module()?, upload(&[9f32; 3])?, 0);
        let mut resource = cudaResourceDesc { resType: cudaResourceTypeLinear, ..Default::default() };
        let desc = cudaChannelFormatDesc::of::<u8>();
        resource.res.linear = cudaResourceLinear { devPtr: upload(&[0u8, 255, 255])?.cast(), desc, sizeInBytes: 2 };
        let sampling = cudaTextureDesc { readMode: cudaReadModeNormalizedFloat, ..Default::default() };
        cudaCreateTextureObject(&mut texture, &resource, &sampling, null())?;
        launch!(module, fetch<<<1, 2>>>(out, texture))?;
        assert_eq!(download(out)?, [0.0, 1.0, 9.0]);
        cudaDestroyTextureObject(texture)
    })
}

#[test]
fn pointers_know_their_kind() -> Result<()> {
    alone(|| unsafe {
        let (mut plain, [mut pinned, mut managed, mut mapped]) = (vec![0u8; 4096], [null_mut::<u8>(); 3]);
        let kind = |pointer: *const u8| {
            let mut attributes = cudaPointerAttributes::default();
            cudaPointerGetAttributes(&mut attributes, pointer).map(|()| attributes.type_)
        };
        cudaHostAlloc(&mut pinned, 16, cudaHostAllocMapped)?;
        cudaMallocManaged(&mut managed, 16, cudaMemAttachGlobal)?;
        let kinds = [kind(plain.as_ptr())?, kind(pinned)?, kind(upload(&[0])?)?, kind(managed)?];
        assert_eq!(
            kinds,
            [cudaMemoryTypeUnregistered, cudaMemoryTypeHost, cudaMemoryTypeDevice, cudaMemoryTypeManaged]
        );
        cudaHostRegister(plain.as_mut_ptr(), 4096, cudaHostRegisterMapped)?;
        cudaHostGetDevicePointer(&mut mapped, plain.as_mut_ptr(), 0)?;
        cudaMemsetAsync(mapped, 7, 4096, null_mut())?;
        cudaStreamSynchronize(null_mut())?;
        cudaHostUnregister(plain.as_mut_ptr())?;
        assert_eq!(plain, [7; 4096]);
        Ok(())
    })
}

#[test]
fn a_pool_s_memory_lasts_until_its_stream_frees_it() -> Result<()> {
    alone(|| unsafe {
        let (module, stream, out) = (module()?, new_stream()?, upload(&[0i32; 4])?);
        let (mut pool, mut scratch, mut device, mut used) = (null_mut(), null_mut::<i32>(), 0, 0u64);
        cudaGetDevice(&mut device)?;
        let properties =
            cudaMemPoolProps { allocType: cudaMemAllocationTypePinned, location: device.into(), ..Default::default() };
        cudaMemPoolCreate(&mut pool, &properties)?;
        cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &u64::MAX)?;
        cudaMallocFromPoolAsync(&mut scratch, 1024, pool, stream)?;
        cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &mut used)?;
        assert_eq!(used, 1024);
        cudaMemsetAsync(scratch, 0, 1024, stream)?;
        launch!(module, bump<<<1, 4, 0, stream>>>(scratch, 6))?;
        cudaMemcpyAsync(out, scratch, 16, cudaMemcpyDeviceToDevice, stream)?;
        cudaFreeAsync(scratch, stream)?;
        assert_eq!(download(out)?, [6; 4]);
        cudaStreamSynchronize(stream)?;
        cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &mut used)?;
        assert_eq!(used, 0);
        cudaMemPoolDestroy(pool)
    })
}

#[test]
fn an_allocation_takes_what_cuda_safe_has_cached() -> Result<()> {
    let context = Device::cpu()?.create_context()?;
    context.with(|| unsafe {
        drop(cuda_safe::DeviceBuffer::<u8>::uninit(4096)?);
        assert!(context.pool_stats().cached > 0);
        cuda_emu::testing::fail_next("cuMemAlloc", cuda_sys::CUDA_ERROR_OUT_OF_MEMORY);
        assert_eq!((download(upload(&[5])?)?, context.pool_stats().cached), ([5], 0));
        Ok(())
    })
}
