//! The rows on plain driver calls. What it allocates is left to the end of the process.
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each is a driver call on live handles and buffers of the size passed"
)]

use super::{Batch, Data, GRAPH_KERNELS, LEN, Result, Row};
use cuda_safe::Context;
use cuda_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;

fn check(code: CUresult) -> Result<()> {
    if code == CUDA_SUCCESS { Ok(()) } else { Err(code.name().unwrap_or("an unknown driver error").into()) }
}

pub(super) struct Plain<'a> {
    api: &'static Api,
    context: &'a Context,
    data: &'a Data,
    function: CUfunction,
    stream: CUstream,
    /// The output and the two inputs.
    arrays: [CUdeviceptr; 3],
}

impl<'a> Plain<'a> {
    pub(super) fn new(context: &'a Context, image: &[u8], data: &'a Data) -> Result<Self> {
        let (api, _pushed) = (context.device().api(), context.push()?);
        let mut plain = Self { api, context, data, function: null_mut(), stream: null_mut(), arrays: [0; 3] };
        let mut module = null_mut();
        check(unsafe { api.cuModuleLoadData(&mut module, image.as_ptr().cast()) })?;
        check(unsafe { api.cuModuleGetFunction(&mut plain.function, module, c"product".as_ptr()) })?;
        check(unsafe { api.cuStreamCreate(&mut plain.stream, CU_STREAM_NON_BLOCKING) })?;
        Ok(plain)
    }

    /// Every row needs them but `InOut`.
    pub(super) fn with_arrays(mut self) -> Result<Self> {
        let _pushed = self.context.push()?;
        self.arrays = [self.allocate(4 * LEN)?, self.upload(&self.data.left)?, self.upload(&self.data.right)?];
        check(unsafe { self.api.cuCtxSynchronize() }).map(|()| self)
    }

    fn allocate(&self, bytes: usize) -> Result<CUdeviceptr> {
        let mut address = 0;
        check(unsafe { self.api.cuMemAlloc(&mut address, bytes) }).map(|()| address)
    }

    fn upload<T>(&self, values: &[T]) -> Result<CUdeviceptr> {
        let address = self.allocate(size_of_val(values))?;
        check(unsafe { self.api.cuMemcpyHtoD(address, values.as_ptr().cast(), size_of_val(values)) }).map(|()| address)
    }

    fn download<T: bytemuck::Pod>(&self, address: CUdeviceptr, len: usize) -> Result<Vec<T>> {
        let mut values = Vec::<T>::with_capacity(len);
        check(unsafe { self.api.cuMemcpyDtoH(values.as_mut_ptr().cast(), address, len * size_of::<T>()) })?;
        unsafe { values.set_len(len) };
        Ok(values)
    }

    fn launch(&self, stream: CUstream, mut arrays: [CUdeviceptr; 3]) -> Result<()> {
        let ([out, left, right], mut len) = (arrays.each_mut().map(std::ptr::from_mut), LEN as i32);
        let mut pointers: [*mut c_void; 4] = [out.cast(), left.cast(), right.cast(), (&raw mut len).cast()];
        let (blocks, pointers) = (LEN.div_ceil(256) as u32, pointers.as_mut_ptr());
        check(unsafe {
            self.api.cuLaunchKernel(self.function, blocks, 1, 1, 256, 1, 1, 0, stream, pointers, null_mut())
        })
    }

    fn finish(&self, out: CUdeviceptr) -> Result<()> {
        check(unsafe { self.api.cuStreamSynchronize(self.stream) })?;
        self.data.check_product(&self.download(out, LEN)?)
    }

    /// `None` where the device lacks what the row needs.
    pub(super) fn batch(&self, row: Row) -> Result<Option<Batch<'_>>> {
        let (&Self { api, data, stream, arrays: [out, left, right], .. }, _pushed) = (self, self.context.push()?);
        let mut batch: Batch<'_> = match row {
            Row::Launch => Box::new(move |calls| {
                (0..calls.max(1)).try_for_each(|_| self.launch(stream, self.arrays))?;
                self.finish(out)
            }),
            Row::AllocateLaunchFree => {
                if self.context.device().attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED).unwrap_or(0) == 0 {
                    return Ok(None);
                }
                // One allocation is always live, so the driver keeps its pool between batches.
                let mut out = 0;
                check(unsafe { api.cuMemAllocAsync(&mut out, 4 * LEN, stream) })?;
                Box::new(move |calls| {
                    for _ in 0..calls.max(1) {
                        check(unsafe { api.cuMemFreeAsync(out, stream) })?;
                        check(unsafe { api.cuMemAllocAsync(&mut out, 4 * LEN, stream) })?;
                        self.launch(stream, [out, left, right])?;
                    }
                    self.finish(out)
                })
            }
            Row::GraphKernel => {
                let (mut graph, mut executable) = (null_mut(), null_mut());
                check(unsafe { api.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED) })?;
                (0..GRAPH_KERNELS).try_for_each(|_| self.launch(stream, self.arrays))?;
                check(unsafe { api.cuStreamEndCapture(stream, &mut graph) })?;
                check(unsafe { api.cuGraphInstantiate(&mut executable, graph, 0) })?;
                Box::new(move |calls| {
                    (0..calls.max(1)).try_for_each(|_| check(unsafe { api.cuGraphLaunch(executable, stream) }))?;
                    self.finish(out)
                })
            }
            // The calls that PyCUDA makes for `Out`, `In`, `In`.
            Row::InOut => Box::new(move |calls| {
                let mut values = Vec::new();
                for _ in 0..calls.max(1) {
                    let arrays = [self.allocate(4 * LEN)?, self.upload(&data.left)?, self.upload(&data.right)?];
                    self.launch(null_mut(), arrays)?;
                    check(unsafe { api.cuCtxSynchronize() })?;
                    values = self.download(arrays[0], LEN)?;
                    arrays.into_iter().try_for_each(|array| check(unsafe { api.cuMemFree(array) }))?;
                }
                data.check_product(&values)
            }),
            Row::FourStreams => return Ok(None),
            Row::FromSlice(bytes) => {
                let address = self.allocate(bytes)?;
                Box::new(move |calls| {
                    let upload = |_| check(unsafe { api.cuMemcpyHtoD(address, data.bulk.as_ptr().cast(), bytes) });
                    (0..calls.max(1)).try_for_each(upload)?;
                    check(unsafe { api.cuCtxSynchronize() })?;
                    if calls == 0 { data.check_bulk(&self.download(address, bytes / 4)?, 0) } else { Ok(()) }
                })
            }
            Row::ToVec(bytes) => {
                let address = self.upload(&data.bulk[..bytes / 4])?;
                let download = move |calls| data.check_bulk(&self.download(address, bytes / 4)?, calls);
                Box::new(move |calls| (0..calls.max(1)).try_for_each(|_| download(calls)))
            }
        };
        Ok(Some(Box::new(move |calls| {
            let _pushed = self.context.push()?;
            batch(calls)
        })))
    }
}
