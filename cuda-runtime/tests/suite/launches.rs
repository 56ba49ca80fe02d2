use super::*;
use cuda_safe::vector::{Float4, Int2};
use cuda_safe::{Null, Stream, Value};
use std::ffi::c_void;

#[test]
fn numbers_convert_as_in_c_where_they_fit() -> Result<()> {
    alone(|| unsafe {
        let (module, out) = (module()?, upload(&[0f64; 9])?);
        launch!(module, numbers<<<1, 1>>>(out, 0.5, -128i64, 65535usize, -2.9, u64::MAX, 3, 16777217, true, 1u8))?;
        assert_eq!(download(out)?, [1.0, -128.0, 65535.0, -2.0, u64::MAX as f64, 3.0, 16777216.0, 1.0, 1.0]);
        launch!(module, numbers<<<1, 1>>>(out, 0, 0, 0, 0, 0, f64::INFINITY, 0.1, 0.1f32, 0))?;
        assert_eq!(download::<_, 9>(out)?[5..8], [f64::INFINITY, 0.1f32.into(), 0.1f32.into()]);

        let refused = |result, part| assert_fails(result, cudaErrorInvalidValue, part);
        refused(
            launch!(module, numbers<<<1, 1>>>(out, 0, 128, 0, 0, 0, 0, 0, 0, 0)),
            "argument 3: the parameter is `signed char`, but 128",
        );
        refused(launch!(module, numbers<<<1, 1>>>(out, 0, 0, -1, 0, 0, 0, 0, 0, 0)), "argument 4");
        refused(launch!(module, numbers<<<1, 1>>>(out, 0, 0, 0, f32::NAN, 0, 0, 0, 0, 0)), "NaN does not fit");
        refused(launch!(module, numbers<<<1, 1>>>(out, 0, 0, 0, 0, 2e19, 0, 0, 0, 0)), "argument 6");
        refused(launch!(module, numbers<<<1, 1>>>(out, 0, 0, 0, 0, 0, 70000, 0, 0, 0)), "argument 7");
        refused(launch!(module, numbers<<<1, 1>>>(out, 0, 0, 0, 0, 0, 0, 1e39, 0, 0)), "argument 8");
        assert_eq!(download::<_, 9>(out)?[0], 0.0);
        Ok(())
    })
}

#[test]
fn pointers_and_structs_are_held_against_the_parameters() -> Result<()> {
    #[derive(Clone, Copy)]
    #[repr(C)]
    struct Pair(*mut i32, i16);
    alone(|| unsafe {
        let (module, x, v) = (module()?, upload(&[1i32; 8])?, Int2 { x: 0, y: 30 });
        launch!(module, pair<<<1, 1>>>(Value(Pair(x, 4)), x.cast_const(), v))?;
        launch!(module, bump<<<1, 2>>>(x.cast::<c_void>(), 1))?;
        launch!(module, wide<<<1, 1>>>(Null))?;
        launch!(module, wide<<<1, 1>>>(x.cast::<Float4>()))?;
        assert_eq!(download(x)?, [35, 2, 1]);

        let refused = |result, part| assert_fails(result, cudaErrorInvalidValue, part);
        refused(launch!(module, bump<<<1, 1>>>(x.cast::<f32>(), 1)), "`int *`, but got a pointer to `f32`");
        refused(launch!(module, bump<<<1, 1>>>(x.addr(), 1)), "`int *`, but got `usize`");
        refused(launch!(module, bump<<<1, 1>>>(x, x)), "`int`, but got a pointer");
        refused(launch!(module, bump<<<1, 1>>>(x)), "takes 2 arguments but got 1");
        refused(launch!(module, wide<<<1, 1>>>(x.wrapping_add(1).cast::<Float4>())), "not aligned to 16");
        refused(launch!(module, pair<<<1, 1>>>(Value([0u8; 12]), x, v)), "struct of 16 bytes");
        refused(launch!(module, pair<<<1, 1>>>(Value(Pair(x, 4)), x, 1u64)), "`int2`, but got `u64`");
        assert_fails(launch!(module, missing<<<1, 1>>>()), cudaErrorInvalidDeviceFunction, "no kernel `missing`");
        Ok(())
    })
}

#[test]
fn the_macro_reads_c_s_syntax() -> Result<()> {
    alone(|| unsafe {
        let (module, x, stream, n) = (&module()?, upload(&[0i32])?, Stream::new()?, 8usize);
        launch!(module, outer::shape<Box<Box<int>>, 50000><<<(n >> 2, 3), dim3(4, 1, 5), size_of::<u64>() << 1>>>(x))?;
        assert_eq!(download(x)?, [55432]);
        launch!(module, ("bump")<<<1, 1, 0, 0>>>(x, 1,))?;
        cudaDeviceSynchronize()?;
        let bump = module.kernel("bump")?;
        launch!(bump<<<1u64, 1i64, 0, &stream>>>(x, 1))?;
        stream.synchronize()?;
        assert_eq!(download(x)?, [55434]);

        assert_fails(launch!(bump<<<(-1, 1), 1>>>(x, 1)), cudaErrorInvalidValue, "grid's x extent is -1");
        assert_fails(launch!(bump<<<1u64 << 32 | 1, 1>>>(x, 1)), cudaErrorInvalidValue, "4294967297");
        assert_fails(launch!(bump<<<1, 1, 1u64 << 32>>>(x, 1)), cudaErrorInvalidValue, "dynamic shared memory");
        assert_fails(launch!(bump<<<1, 1, 0, 3>>>(x, 1)), cudaErrorInvalidResourceHandle, "only 0");
        assert_fails(cudaGetLastError(), cudaErrorInvalidResourceHandle, "launch!");
        Ok(())
    })
}

#[test]
fn kernels_are_described_and_launched_through_pointers() -> Result<()> {
    alone(|| unsafe {
        let (module, mut x, mut amount) = (module()?, upload(&[0i32; 2])?, 3);
        let (bump, mut arguments) = (symbol!(module, bump), [(&raw mut x).cast(), (&raw mut amount).cast()]);
        cudaLaunchKernel(bump, 2, 1, arguments.as_mut_ptr(), 0, null_mut())?;
        cudaLaunchCooperativeKernel(bump, 1, 1, arguments.as_mut_ptr(), 0, null_mut())?;
        let mut priority = cudaLaunchAttribute { id: cudaLaunchAttributePriority, ..Default::default() };
        let (grid, block) = (dim3::from(1), dim3::from(2));
        let config = cudaLaunchConfig_t {
            gridDim: grid,
            blockDim: block,
            attrs: &mut priority,
            numAttrs: 1,
            ..Default::default()
        };
        cudaLaunchKernelExC(&config, bump, arguments.as_mut_ptr())?;
        assert_eq!(download(x)?, [9, 6]);

        let (mut attributes, mut fixed, mut variable) = (cudaFuncAttributes::default(), (0, 0), (0, 0));
        cudaFuncGetAttributes(&mut attributes, bump)?;
        assert_eq!((attributes.maxThreadsPerBlock, attributes.sharedSizeBytes), (1024, 0));
        cudaOccupancyMaxPotentialBlockSize(&mut fixed.0, &mut fixed.1, bump, 1024, 0)?;
        cudaOccupancyMaxPotentialBlockSizeVariableSMem(&mut variable.0, &mut variable.1, bump, |_| 1024, 0)?;
        assert_eq!(fixed, variable);
        Ok(())
    })
}
