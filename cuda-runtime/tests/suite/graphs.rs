use super::*;
use std::ptr::null;

unsafe fn capture(stream: cudaStream_t, work: impl FnOnce() -> Result<()>) -> Result<cudaGraph_t> {
    let mut graph = null_mut();
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed)?;
    work()?;
    cudaStreamEndCapture(stream, &mut graph).map(|()| graph)
}

unsafe fn instantiate(graph: cudaGraph_t) -> Result<cudaGraphExec_t> {
    let mut executable = null_mut();
    cudaGraphInstantiate(&mut executable, graph, 0).map(|()| executable)
}

unsafe fn run(executable: cudaGraphExec_t, x: *mut i32) -> Result<i32> {
    cudaGraphLaunch(executable, null_mut())?;
    download(x).map(|[value]| value)
}

unsafe fn edges(graph: cudaGraph_t) -> Result<usize> {
    let mut count = 0;
    cudaGraphGetEdges(graph, null_mut(), null_mut(), null_mut(), &mut count).map(|()| count)
}

#[test]
fn an_update_takes_parameters_and_refuses_another_shape() -> Result<()> {
    alone(|| unsafe {
        let (module, x, stream) = (module()?, upload(&[1i32])?, new_stream()?);
        let bumps = |times, amount| {
            capture(stream, || (0..times).try_for_each(|_| launch!(module, bump<<<1, 1, 0, stream>>>(x, amount))))
        };
        let (first, mut info) = (bumps(2, 1)?, cudaGraphExecUpdateResultInfo::default());
        let executable = instantiate(first)?;
        assert_eq!(run(executable, x)?, 3);
        cudaGraphExecUpdate(executable, bumps(2, 10)?, &mut info)?;
        assert_eq!((info.result, run(executable, x)?), (cudaGraphExecUpdateSuccess, 23));

        let longer = cudaGraphExecUpdate(executable, bumps(3, 0)?, &mut info);
        assert_eq!(
            (longer.cuda_error(), info.result),
            (cudaErrorGraphExecUpdateFailure, cudaGraphExecUpdateErrorTopologyChanged)
        );
        let fills = capture(stream, || (0..2).try_for_each(|_| cudaMemsetAsync(x, 0, 4, stream)))?;
        assert!(cudaGraphExecUpdate(executable, fills, &mut info).is_err());
        assert_eq!(info.result, cudaGraphExecUpdateErrorNodeTypeChanged);

        let (mut root, mut count) = (null_mut(), 1);
        cudaGraphGetRootNodes(first, &mut root, &mut count)?;
        cudaGraphNodeSetEnabled(executable, root, 0)?;
        assert_eq!(run(executable, x)?, 33);
        Ok(())
    })
}

#[test]
fn graphs_are_nested_cloned_and_rewired() -> Result<()> {
    alone(|| unsafe {
        let (module, mut x, stream) = (module()?, upload(&[0i32])?, new_stream()?);
        let child = capture(stream, || launch!(module, bump<<<1, 1, 0, stream>>>(x, 3)))?;
        let (mut graph, mut clone, [mut fill, mut nested, mut double, mut twin]) =
            (null_mut(), null_mut(), [null_mut(); 4]);
        cudaGraphCreate(&mut graph, 0)?;
        let mut node = cudaGraphNodeParams { type_: cudaGraphNodeTypeMemset, ..Default::default() };
        node.memset = cudaMemsetParams { dst: x.cast(), pitch: 0, value: 4, elementSize: 4, width: 1, height: 1 };
        let (added, mut driver) = (cudaGraphAddNode(&mut fill, graph, null(), null(), 0, &mut node), 0);
        cudaDriverGetVersion(&mut driver)?;
        if driver < 12_020 {
            assert_eq!(added.cuda_error(), cudaErrorCallRequiresNewerDriver);
            return Ok(());
        }
        added?;
        cudaGraphAddChildGraphNode(&mut nested, graph, &fill, 1, child)?;
        cudaGraphDestroy(child)?;
        let mut arguments = [(&raw mut x).cast()];
        node = cudaGraphNodeParams { type_: cudaGraphNodeTypeKernel, ..Default::default() };
        (node.kernel.func, node.kernel.kernelParams) = (symbol!(module, twice), arguments.as_mut_ptr());
        (node.kernel.gridDim, node.kernel.blockDim) = (1.into(), 1.into());
        cudaGraphAddNode(&mut double, graph, &nested, null(), 1, &mut node)?;
        cudaGraphClone(&mut clone, graph)?;

        cudaGraphRemoveDependencies(graph, [fill, nested].as_ptr(), [nested, double].as_ptr(), null(), 2)?;
        cudaGraphAddDependencies(graph, [fill, double].as_ptr(), [double, nested].as_ptr(), null(), 2)?;
        assert_eq!((run(instantiate(clone)?, x)?, run(instantiate(graph)?, x)?), (14, 11));
        assert!(cudaGraphAddDependencies(graph, &fill, &double, null(), 1).is_err());

        let mut found = cudaMemsetParams::default();
        cudaGraphNodeFindInClone(&mut twin, fill, clone)?;
        cudaGraphMemsetNodeGetParams(twin, &mut found)?;
        cudaGraphDestroyNode(twin)?;
        assert_eq!((found.value, edges(clone)?, run(instantiate(clone)?, x)?), (4, 1, 28));
        cudaGraphAddDependencies(graph, &nested, &fill, null(), 1)?;
        assert_eq!(instantiate(graph).cuda_error(), cudaErrorInvalidValue, "a cycle");
        Ok(())
    })
}

#[test]
fn a_capture_is_extended_by_hand_and_records_events() -> Result<()> {
    alone(|| unsafe {
        let (module, x, stream, mut event) = (module()?, upload(&[0i32])?, new_stream()?, null_mut());
        cudaEventCreate(&mut event)?;
        let graph = capture(stream, || {
            launch!(module, bump<<<1, 1, 0, stream>>>(x, 100))?;
            let (mut status, mut graph, mut last, mut count, mut fill) =
                (cudaStreamCaptureStatusNone, null_mut(), null(), 0, null_mut());
            cudaStreamGetCaptureInfo(stream, &mut status, null_mut(), &mut graph, &mut last, null_mut(), &mut count)?;
            assert_eq!((status, count), (cudaStreamCaptureStatusActive, 1));
            let five = cudaMemsetParams { dst: x.cast(), pitch: 0, value: 5, elementSize: 4, width: 1, height: 1 };
            cudaGraphAddMemsetNode(&mut fill, graph, last, count, &five)?;
            cudaStreamUpdateCaptureDependencies(stream, &fill, null(), 1, cudaStreamSetCaptureDependencies)?;
            launch!(module, twice<<<1, 1, 0, stream>>>(x))?;
            cudaEventRecordWithFlags(event, stream, cudaEventRecordExternal)
        })?;
        assert_eq!((edges(graph)?, run(instantiate(graph)?, x)?), (3, 10));
        cudaEventSynchronize(event)?;
        cudaEventElapsedTime(&mut 0.0, event, event)
    })
}

#[test]
fn a_graph_s_allocation_is_freed_inside_or_outside() -> Result<()> {
    alone(|| unsafe {
        let (module, x, stream, mut scratch) = (module()?, upload(&[0i32])?, new_stream()?, null_mut::<i32>());
        let mut record = |frees: bool| {
            let graph = capture(stream, || {
                cudaMallocAsync(&mut scratch, 4, stream)?;
                cudaMemcpyAsync(scratch, x, 4, cudaMemcpyDeviceToDevice, stream)?;
                launch!(module, bump<<<1, 1, 0, stream>>>(scratch, 1))?;
                cudaMemcpyAsync(x, scratch, 4, cudaMemcpyDeviceToDevice, stream)?;
                if frees { cudaFreeAsync(scratch, stream) } else { Ok(()) }
            })?;
            instantiate(graph)
        };
        let (tidy, leaky) = (record(true)?, record(false)?);
        assert_eq!([run(tidy, x)?, run(tidy, x)?, run(leaky, x)?], [1, 2, 3]);
        assert_eq!((download(scratch)?, run(leaky, x).cuda_error()), ([3], cudaErrorInvalidValue));
        cudaFree(scratch)?;
        assert_eq!(run(leaky, x)?, 4);
        cudaFreeAsync(scratch, null_mut())
    })
}
