//! What nodes are made from, and the driver's forms of that.

use crate::error::{Outcome, because};
use crate::memory::{End, describe};
use crate::runtime::{Runtime, address, pointer};
use crate::types::structs;
use crate::*;
use cuda_sys::*;
use std::ffi::c_void;
use std::ptr::null_mut;

structs! {
    /// A kernel node: a launch with a pointer to each argument. The module must outlive the graph.
    cudaKernelNodeParams<'a> {
        func: cudaSymbol<'a>,
        gridDim: dim3,
        blockDim: dim3,
        sharedMemBytes: u32,
        kernelParams: *mut *mut c_void,
        extra: *mut *mut c_void,
    }
    /// A fill node: `height` rows of `width` elements of 1, 2 or 4 bytes.
    cudaMemsetParams { dst: *mut c_void, pitch: usize, value: u32, elementSize: u32, width: usize, height: usize }
    /// A copy node, for [`cudaGraphNodeParams`].
    cudaMemcpyNodeParams { flags: i32, copyParams: cudaMemcpy3DParms }
    /// An allocation node. Adding it sets `dptr`.
    cudaMemAllocNodeParams {
        poolProps: cudaMemPoolProps,
        accessDescs: *const cudaMemAccessDesc,
        accessDescCount: usize,
        bytesize: usize,
        dptr: *mut c_void,
    }
    /// A node that frees what an allocation node gave.
    cudaMemFreeNodeParams { dptr: *mut c_void }
    /// A node that runs another graph.
    cudaChildGraphNodeParams { graph: cudaGraph_t, ownership: cudaGraphChildGraphNodeOwnership }
    /// A node that records an event.
    cudaEventRecordNodeParams { event: cudaEvent_t }
    /// A node that waits for an event.
    cudaEventWaitNodeParams { event: cudaEvent_t }
    /// A node whose `size` bodies run as a kernel decides. Adding it sets `phGraph_out` to those bodies.
    cudaConditionalNodeParams {
        handle: cudaGraphConditionalHandle,
        type_: cudaGraphConditionalNodeType,
        size: u32,
        phGraph_out: *mut cudaGraph_t,
    }
    /// A node of any type. `type_` says which other field counts.
    cudaGraphNodeParams<'a> {
        type_: cudaGraphNodeType,
        kernel: cudaKernelNodeParams<'a>,
        memcpy: cudaMemcpyNodeParams,
        memset: cudaMemsetParams,
        host: cudaHostNodeParams,
        graph: cudaChildGraphNodeParams,
        eventWait: cudaEventWaitNodeParams,
        eventRecord: cudaEventRecordNodeParams,
        alloc: cudaMemAllocNodeParams,
        free: cudaMemFreeNodeParams,
        conditional: cudaConditionalNodeParams,
    }
}

impl cudaKernelNodeParams<'_> {
    pub(crate) fn raw(&self, api: &Runtime) -> Outcome<CUDA_KERNEL_NODE_PARAMS> {
        let &Self { gridDim, blockDim, sharedMemBytes, kernelParams, extra, .. } = self;
        Ok(CUDA_KERNEL_NODE_PARAMS {
            func: self.func.kernel(api)?.as_raw(),
            gridDimX: gridDim.x,
            gridDimY: gridDim.y,
            gridDimZ: gridDim.z,
            blockDimX: blockDim.x,
            blockDimY: blockDim.y,
            blockDimZ: blockDim.z,
            sharedMemBytes,
            kernelParams,
            extra,
            kern: null_mut(),
            ctx: null_mut(),
        })
    }
}

impl cudaMemsetParams {
    pub(crate) fn raw(&self) -> CUDA_MEMSET_NODE_PARAMS {
        let &Self { dst, pitch, value, elementSize, width, height } = self;
        CUDA_MEMSET_NODE_PARAMS { dst: address(dst), pitch, value, elementSize, width, height }
    }

    pub(crate) fn from_raw(raw: CUDA_MEMSET_NODE_PARAMS) -> Self {
        let CUDA_MEMSET_NODE_PARAMS { dst, pitch, value, elementSize, width, height } = raw;
        Self { dst: pointer(dst), pitch, value, elementSize, width, height }
    }
}

impl cudaMemAllocNodeParams {
    pub(crate) fn raw(&self) -> CUDA_MEM_ALLOC_NODE_PARAMS {
        let &Self { poolProps, accessDescs, accessDescCount, bytesize, .. } = self;
        let (poolProps, accessDescs) = (poolProps.raw(), accessDescs.cast());
        CUDA_MEM_ALLOC_NODE_PARAMS { poolProps, accessDescs, accessDescCount, bytesize, dptr: 0 }
    }
}

/// The driver's form of a copy of a line of bytes.
pub(crate) fn line<D, S>(to: *mut D, from: *const S, bytes: usize, kind: cudaMemcpyKind) -> Outcome<CUDA_MEMCPY3D> {
    describe(End::rows(to, bytes), End::rows(from, bytes), make_cudaExtent(bytes, 1, 1), kind)
}

impl cudaGraphNodeParams<'_> {
    /// # Safety
    ///
    /// The arrays of a copy are null or alive.
    pub(crate) unsafe fn raw(&self, api: &Runtime) -> Outcome<CUgraphNodeParams> {
        let (mut raw, ctx) = (CUgraphNodeParams { type_: self.type_, ..Default::default() }, api.context);
        let member = &mut raw.__bindgen_anon_1;
        match self.type_ {
            cudaGraphNodeTypeKernel => {
                // SAFETY: the two versions of the struct have the same fields.
                member.kernel = unsafe {
                    std::mem::transmute::<CUDA_KERNEL_NODE_PARAMS, CUDA_KERNEL_NODE_PARAMS_v3>(self.kernel.raw(api)?)
                };
            }
            cudaGraphNodeTypeMemcpy => {
                // SAFETY: the caller's promise.
                let copyParams = unsafe { api.describe_3d(&self.memcpy.copyParams) }?;
                member.memcpy =
                    CUDA_MEMCPY_NODE_PARAMS { flags: self.memcpy.flags, reserved: 0, copyCtx: ctx, copyParams };
            }
            cudaGraphNodeTypeMemset => {
                let CUDA_MEMSET_NODE_PARAMS { dst, pitch, value, elementSize, width, height } = self.memset.raw();
                member.memset = CUDA_MEMSET_NODE_PARAMS_v2 { dst, pitch, value, elementSize, width, height, ctx };
            }
            cudaGraphNodeTypeHost => (member.host.fn_, member.host.userData) = (self.host.fn_, self.host.userData),
            cudaGraphNodeTypeGraph => {
                (member.graph.graph, member.graph.ownership) = (self.graph.graph, self.graph.ownership)
            }
            cudaGraphNodeTypeEmpty => {}
            cudaGraphNodeTypeWaitEvent => member.eventWait.event = self.eventWait.event,
            cudaGraphNodeTypeEventRecord => member.eventRecord.event = self.eventRecord.event,
            cudaGraphNodeTypeMemAlloc => {
                let CUDA_MEM_ALLOC_NODE_PARAMS { poolProps, accessDescs, accessDescCount, bytesize, dptr } =
                    self.alloc.raw();
                member.alloc =
                    CUDA_MEM_ALLOC_NODE_PARAMS_v2 { poolProps, accessDescs, accessDescCount, bytesize, dptr };
            }
            cudaGraphNodeTypeMemFree => member.free.dptr = address(self.free.dptr),
            cudaGraphNodeTypeConditional => {
                let cudaConditionalNodeParams { handle, type_, size, phGraph_out } = self.conditional;
                member.conditional = CUDA_CONDITIONAL_NODE_PARAMS { handle, type_, size, phGraph_out, ctx };
            }
            other => {
                return Err(because(cudaErrorNotSupported, format!("nodes of type {} are not supported", other.0)));
            }
        }
        Ok(raw)
    }
}
