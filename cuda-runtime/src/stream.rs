//! Streams, host functions and stream capture.

use crate::error::Check;
use crate::reset::Kind;
use crate::runtime::{Runtime, address, functions, required};
use crate::*;
use cuda_sys::CUresult;
use std::ffi::c_void;

/// What [`cudaStreamAddCallback`] calls, with the stream, the outcome of its earlier work, and the user's pointer.
pub type cudaStreamCallback_t = Option<unsafe extern "C" fn(cudaStream_t, cudaError_t, *mut c_void)>;

impl Runtime {
    /// # Safety
    ///
    /// `stream` is null or writable.
    unsafe fn create_stream(&self, stream: *mut cudaStream_t, flags: u32, priority: i32) -> error::Outcome {
        required(stream)?;
        // SAFETY: the caller's promise.
        unsafe {
            self.cuStreamCreateWithPriority(stream, flags, priority)
                .check()
                .map(|()| self.note(Kind::Stream, address(*stream)))
        }
    }
}

functions! {
    api = bound;

    /// A new stream that synchronises with the null stream.
    fn cudaStreamCreate(pStream: *mut cudaStream_t) { api.create_stream(pStream, cudaStreamDefault, 0) }

    /// A new stream. With [`cudaStreamNonBlocking`] it does not synchronise with the null stream.
    fn cudaStreamCreateWithFlags(pStream: *mut cudaStream_t, flags: u32) { api.create_stream(pStream, flags, 0) }

    /// A new stream whose kernels start before those of streams with a higher number.
    fn cudaStreamCreateWithPriority(pStream: *mut cudaStream_t, flags: u32, priority: i32) {
        api.create_stream(pStream, flags, priority)
    }

    /// Destroys a stream once its work is done, without waiting.
    fn cudaStreamDestroy(stream: cudaStream_t) { api.destroy(Kind::Stream, address(stream)).check() }

    /// Waits for a stream's work.
    fn cudaStreamSynchronize(stream: cudaStream_t) { api.cuStreamSynchronize(stream).check() }

    /// Fails with [`cudaErrorNotReady`] while a stream has work left.
    fn cudaStreamQuery(stream: cudaStream_t) { api.cuStreamQuery(stream).check() }

    /// Makes a stream's later work wait for an event.
    fn cudaStreamWaitEvent(stream: cudaStream_t, event: cudaEvent_t, flags: u32) {
        api.cuStreamWaitEvent(stream, event, flags).check()
    }

    /// The flags that a stream was made with.
    fn cudaStreamGetFlags(hStream: cudaStream_t, flags: *mut u32) { api.cuStreamGetFlags(hStream, flags).check() }

    /// A stream's priority.
    fn cudaStreamGetPriority(hStream: cudaStream_t, priority: *mut i32) {
        api.cuStreamGetPriority(hStream, priority).check()
    }

    /// A number that no other stream of the process has.
    fn cudaStreamGetId(hStream: cudaStream_t, streamId: *mut u64) { api.cuStreamGetId(hStream, streamId).check() }

    /// A stream's device. Needs a driver for CUDA 12.8.
    fn cudaStreamGetDevice(hStream: cudaStream_t, device: *mut i32) { api.cuStreamGetDevice(hStream, device).check() }

    /// Sets a property of a stream's later work, such as its L2 access window.
    fn cudaStreamSetAttribute(hStream: cudaStream_t, attr: cudaStreamAttrID, value: *const cudaStreamAttrValue) {
        api.cuStreamSetAttribute(hStream, attr, value).check()
    }

    /// A property of a stream.
    fn cudaStreamGetAttribute(hStream: cudaStream_t, attr: cudaStreamAttrID, value_out: *mut cudaStreamAttrValue) {
        api.cuStreamGetAttribute(hStream, attr, value_out).check()
    }

    /// Gives one stream the properties of another.
    fn cudaStreamCopyAttributes(dst: cudaStream_t, src: cudaStream_t) { api.cuStreamCopyAttributes(dst, src).check() }

    /// Calls a function on a driver thread after a stream's earlier work. It must make no CUDA call.
    fn cudaLaunchHostFunc<T>(stream: cudaStream_t, fn_: cudaHostFn_t, userData: *mut T) {
        api.cuLaunchHostFunc(stream, fn_, userData.cast()).check()
    }

    /// Like [`cudaLaunchHostFunc`], but the function is also called after a fault, and cannot be captured.
    fn cudaStreamAddCallback<T>(stream: cudaStream_t, callback: cudaStreamCallback_t, userData: *mut T, flags: u32) {
        // Both codes are transparent wrappers of the same number.
        type Driver = Option<unsafe extern "C" fn(cudaStream_t, CUresult, *mut c_void)>;
        let callback = std::mem::transmute::<cudaStreamCallback_t, Driver>(callback);
        api.cuStreamAddCallback(stream, callback, userData.cast(), flags).check()
    }

    /// From now on, a stream's work is recorded in a graph and not run.
    fn cudaStreamBeginCapture(stream: cudaStream_t, mode: cudaStreamCaptureMode) {
        api.cuStreamBeginCapture(stream, mode).check()
    }

    /// [`cudaStreamBeginCapture`] into a graph that exists, after some of its nodes. Needs a driver for CUDA 12.3.
    fn cudaStreamBeginCaptureToGraph(
        stream: cudaStream_t,
        graph: cudaGraph_t,
        dependencies: *const cudaGraphNode_t,
        dependencyData: *const cudaGraphEdgeData,
        numDependencies: usize,
        mode: cudaStreamCaptureMode,
    ) {
        api.cuStreamBeginCaptureToGraph(stream, graph, dependencies, dependencyData, numDependencies, mode).check()
    }

    /// Ends a capture and gives its graph.
    fn cudaStreamEndCapture(stream: cudaStream_t, pGraph: *mut cudaGraph_t) {
        api.cuStreamEndCapture(stream, pGraph).check()
    }

    /// Whether a stream is being captured.
    fn cudaStreamIsCapturing(stream: cudaStream_t, pCaptureStatus: *mut cudaStreamCaptureStatus) {
        api.cuStreamIsCapturing(stream, pCaptureStatus).check()
    }

    /// A capture's graph, and the nodes that the stream's next work will follow. All but the status may be null.
    fn cudaStreamGetCaptureInfo(
        stream: cudaStream_t,
        captureStatus_out: *mut cudaStreamCaptureStatus,
        id_out: *mut u64,
        graph_out: *mut cudaGraph_t,
        dependencies_out: *mut *const cudaGraphNode_t,
        edgeData_out: *mut *const cudaGraphEdgeData,
        numDependencies_out: *mut usize,
    ) {
        let (status, nodes, count) = (captureStatus_out, dependencies_out, numDependencies_out);
        match edgeData_out.is_null() {
            true => api.cuStreamGetCaptureInfo_v2(stream, status, id_out, graph_out, nodes, count).check(),
            false => api.cuStreamGetCaptureInfo(stream, status, id_out, graph_out, nodes, edgeData_out, count).check(),
        }
    }

    /// Adds to or replaces the nodes that a capturing stream's next work will follow.
    fn cudaStreamUpdateCaptureDependencies(
        stream: cudaStream_t,
        dependencies: *const cudaGraphNode_t,
        dependencyData: *const cudaGraphEdgeData,
        numDependencies: usize,
        flags: u32,
    ) {
        let (nodes, count) = (dependencies.cast_mut(), numDependencies);
        match dependencyData.is_null() {
            true => api.cuStreamUpdateCaptureDependencies_v1(stream, nodes, count, flags).check(),
            false => api.cuStreamUpdateCaptureDependencies(stream, nodes, dependencyData, count, flags).check(),
        }
    }

    /// Swaps this thread's capture mode with `mode`.
    fn cudaThreadExchangeStreamCaptureMode(mode: *mut cudaStreamCaptureMode) {
        api.cuThreadExchangeStreamCaptureMode(mode).check()
    }
}
