//! The rows on cudarc, with its one default stream, where it is fastest.

use super::{Batch, Data, LEN, Result, Row};
use cudarc::driver::{CudaContext, CudaSlice, LaunchConfig, PushKernelArg};
use cudarc::nvrtc::Ptx;

/// `None` for the graph row: cudarc cannot capture its default stream.
pub(super) fn batch<'a>(row: Row, ordinal: usize, image: &[u8], data: &'a Data) -> Result<Option<Batch<'a>>> {
    let context = CudaContext::new(ordinal)?;
    let function = context.load_module(Ptx::from_binary(image.to_vec()))?.load_function("product")?;
    let (stream, launching) = (context.default_stream(), context.default_stream());
    let launch = move |out: &mut CudaSlice<f32>, left: &CudaSlice<f32>, right: &CudaSlice<f32>| -> Result<()> {
        let config =
            LaunchConfig { grid_dim: (LEN.div_ceil(256) as u32, 1, 1), block_dim: (256, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: all three have LEN elements, and only `out` is written.
        unsafe { launching.launch_builder(&function).arg(out).arg(left).arg(right).arg(&(LEN as i32)).launch(config) }?;
        Ok(())
    };
    let (left, right) = (stream.clone_htod(&data.left)?, stream.clone_htod(&data.right)?);
    let mut out = stream.alloc_zeros::<f32>(LEN)?;
    Ok(Some(match row {
        Row::Launch => Box::new(move |calls| {
            (0..calls.max(1)).try_for_each(|_| launch(&mut out, &left, &right))?;
            data.check_product(&stream.clone_dtoh(&out)?)
        }),
        Row::AllocateLaunchFree => Box::new(move |calls| {
            for _ in 0..calls.max(1) {
                // SAFETY: the kernel writes all of it.
                out = unsafe { stream.alloc(LEN) }?;
                launch(&mut out, &left, &right)?;
            }
            data.check_product(&stream.clone_dtoh(&out)?)
        }),
        Row::GraphKernel | Row::FourStreams => return Ok(None),
        Row::InOut => Box::new(move |calls| {
            let mut values = Vec::new();
            for _ in 0..calls.max(1) {
                let mut out = stream.alloc_zeros(LEN)?;
                launch(&mut out, &stream.clone_htod(&data.left)?, &stream.clone_htod(&data.right)?)?;
                values = stream.clone_dtoh(&out)?;
            }
            data.check_product(&values)
        }),
        Row::FromSlice(bytes) => {
            let mut buffer = stream.alloc_zeros::<u32>(bytes / 4)?;
            Box::new(move |calls| {
                (0..calls.max(1)).try_for_each(|_| stream.memcpy_htod(&data.bulk[..bytes / 4], &mut buffer))?;
                if calls == 0 { data.check_bulk(&stream.clone_dtoh(&buffer)?, 0) } else { Ok(stream.synchronize()?) }
            })
        }
        Row::ToVec(bytes) => {
            let buffer = stream.clone_htod(&data.bulk[..bytes / 4])?;
            Box::new(move |calls| {
                (0..calls.max(1)).try_for_each(|_| data.check_bulk(&stream.clone_dtoh(&buffer)?, calls))
            })
        }
    }))
}
