use super::*;
use cuda_safe::{Context, DeviceBuffer, Stream};

unsafe fn counter(module: &SourceModule) -> Result<i32> {
    let mut value = 0;
    cudaMemcpyFromSymbol(&mut value, symbol!(module, counter), 4).map(|()| value)
}

#[test]
fn a_new_thread_works_in_the_default_device_s_primary_context() -> Result<()> {
    let device = Device::auto()?;
    let (mut ordinal, mut count, mut properties) = (-1, 0, cudaDeviceProp::default());
    unsafe {
        cudaGetDeviceCount(&mut count)?;
        cudaGetDevice(&mut ordinal)?;
        cudaGetDeviceProperties(&mut properties, ordinal)?;
        assert_eq!(current_context()?, device.primary_context()?);
        assert_fails(cudaSetDevice(count), cudaErrorInvalidDevice, "there is no device");
        std::thread::spawn(|| cudaGetLastError()).join().unwrap()?;
        assert_eq!(cudaGetLastError().cuda_error(), cudaErrorInvalidDevice);
    }
    assert_eq!((ordinal as usize, properties.name()), (device.ordinal(), device.name()));
    assert_eq!((properties.major as u32, properties.minor as u32), device.compute_capability());
    assert_eq!((properties.totalGlobalMem, properties.maxThreadsDim), (device.total_memory()?, [1024, 1024, 64]));
    assert_eq!(cudaGetErrorString(cudaErrorInvalidMemcpyDirection), "invalid memcpy direction");
    assert_eq!(cudaGetErrorName(cudaError_t(12345)), cudaGetErrorString(cudaError_t(998)));
    Ok(())
}

#[test]
fn each_context_has_its_own_copy_of_a_module() -> Result<()> {
    alone(|| unsafe {
        let module = module()?;
        launch!(module, count<<<1, 1>>>())?;
        alone(|| {
            (0..3).try_for_each(|_| launch!(module, count<<<1, 1>>>()))?;
            counter(&module).map(|value| assert_eq!(value, 8))
        })?;
        assert_eq!((counter(&module)?, module.global::<i32>("counter")?.get()?), (6, 6));
        Ok(())
    })
}

#[test]
fn a_reset_destroys_what_the_runtime_made_and_spares_cuda_safe() -> Result<()> {
    alone(|| unsafe {
        let (module, buffer) = (module()?, DeviceBuffer::from_slice(&[1, 2, 3])?);
        let (x, taken) = (upload(&[1i32])?, take_buffer(upload(&[4u8])?, 1, null_mut())?);
        launch!(module, count<<<1, 1, 0, new_stream()?>>>())?;
        let streams = cuda_emu::testing::live_resources().streams;
        cudaDeviceReset()?;
        assert_eq!(streams - cuda_emu::testing::live_resources().streams, Device::auto()?.is_cpu().into());
        let mut attributes = cudaPointerAttributes::default();
        cudaPointerGetAttributes(&mut attributes, x)?;
        assert_eq!((attributes.type_, counter(&module)?), (cudaMemoryTypeUnregistered, 5));
        assert_eq!((buffer.to_vec()?, taken.to_vec()?), (vec![1, 2, 3], vec![4]));
        Ok(())
    })
}

#[test]
fn memory_and_streams_go_to_cuda_safe_and_back_in_order() -> Result<()> {
    alone(|| unsafe {
        let (module, x, mut stream) = (module()?, upload(&[1i32; 4])?, null_mut());
        cudaDeviceSynchronize()?;
        cudaStreamCreateWithFlags(&mut stream, cudaStreamNonBlocking)?;
        launch!(module, bump<<<1, 4, 0, stream>>>(x, 2))?;
        let mut copy = borrow_buffer(x, 4, stream)?.try_clone()?;
        copy.slice_mut(..1)?.fill(10)?;
        launch!(module, twice<<<1, 4, 0, stream>>>(hand_over(&copy, stream)?))?;
        hand_over(&copy, stream)?;
        assert_eq!(copy.to_vec()?, [20, 6, 6, 6]);

        assert_fails(borrow_buffer(x.wrapping_add(1), 4, stream), cudaErrorInvalidValue, "not in one allocation");
        assert_fails(borrow_buffer([0u8; 4].as_mut_ptr(), 4, stream), cudaErrorInvalidValue, "not in one allocation");
        assert_fails(take_buffer(x.wrapping_add(1), 3, stream), cudaErrorInvalidValue, "not what cudaMalloc returned");
        let owned: Stream = take_stream(stream)?;
        assert_eq!(owned.with(|| take_buffer(x, 4, owned.as_raw())?.to_vec())?, [3; 4]);
        Context::current()?.synchronize()?;
        assert_eq!(cudaFree(x).cuda_error(), cudaErrorInvalidValue);
        Ok(())
    })
}

#[test]
fn the_driver_s_free_functions_follow_a_pushed_context() -> Result<()> {
    let (context, mut current) = (Device::cpu()?.create_context()?, null_mut());
    context.with(|| {
        assert_eq!(unsafe { cuda_sys::cuCtxGetCurrent(&mut current) }, cuda_sys::CUDA_SUCCESS);
        assert_eq!((current, unsafe { download(upload(&[7])?) }?), (context.as_raw(), [7]));
        Ok(())
    })?;
    let calls = cuda_emu::testing::total_calls();
    unsafe { cuda_sys::cuCtxGetCurrent(&mut current) };
    assert_eq!(cuda_emu::testing::total_calls(), calls);
    Ok(())
}
