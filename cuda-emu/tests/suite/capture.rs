//! Stream capture and graphs.

use crate::processes::in_own_process;
use crate::support::*;
use cuda_sys::*;
use std::ffi::CString;
use std::ptr::null_mut;

fn end(stream: CUstream) -> Result<CUgraph, CUresult> {
    let mut graph = null_mut();
    Some(cu!(cuStreamEndCapture(stream, &mut graph))).filter(|&code| code != CUDA_SUCCESS).map_or(Ok(graph), Err)
}

fn wait_for(waiter: CUstream, other: CUstream) {
    let event = get!(cuEventCreate(0));
    ok!(cuEventRecord(event, other));
    ok!(cuStreamWaitEvent(waiter, event, 0));
}

#[test]
fn a_graph_replays_what_was_captured() {
    let _context = Context::new();
    let module = compile(r#"extern "C" __global__ void add(int *to, int *from) { *to += *from; }"#).load();
    let (main, side, total, step) = (stream(), stream(), Buffer::<u32>::zeros(1), Buffer::<u32>::zeros(1));
    ok!(cuStreamBeginCapture(main, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
    wait_for(side, main);
    ok!(cuMemsetD32Async(step.address, 5, 1, side));
    wait_for(main, side);
    module.kernel("add").on(main).launch(args![total, step]);
    let graph = end(main).unwrap();
    ok!(cuCtxSynchronize());
    assert_eq!(step.read(), [0]);

    let (mut count, file) = (0, tempfile::NamedTempFile::new().unwrap());
    ok!(cuGraphGetNodes(graph, null_mut(), &mut count));
    ok!(cuGraphDebugDotPrint(graph, CString::new(file.path().to_str().unwrap()).unwrap().as_ptr(), 0));
    let dot = std::fs::read_to_string(file.path()).unwrap();
    assert!(
        count == 2 && dot.starts_with("digraph") && dot.contains("add") && dot.contains("node_0 -> node_1"),
        "{dot}"
    );

    let executable = get!(cuGraphInstantiate(graph, 0));
    ok!(cuGraphDestroy(graph));
    [main, main, side].into_iter().for_each(|stream| ok!(cuGraphLaunch(executable, stream)));
    ok!(cuStreamSynchronize(side));
    assert_eq!(total.read(), [15]);
    ok!(cuMemFree(step.address));
    assert_eq!(cu!(cuGraphLaunch(executable, main)), CUDA_ERROR_INVALID_VALUE);
    ok!(cuGraphExecDestroy(executable));
}

#[test]
fn a_missing_dependency_in_a_graph_gives_a_wrong_result() {
    let _context = Context::new();
    let (main, side, first, second) = (stream(), stream(), Buffer::<u32>::zeros(1), Buffer::<u32>::fresh(1));
    ok!(cuStreamBeginCapture(main, CU_STREAM_CAPTURE_MODE_RELAXED));
    wait_for(side, main);
    ok!(cuMemsetD32Async(first.address, 5, 1, side));
    ok!(cuMemcpyDtoDAsync(second.address, first.address, 4, main));
    wait_for(main, side);
    ok!(cuGraphLaunch(get!(cuGraphInstantiate(end(main).unwrap(), 0)), null_mut()));
    assert_eq!((first.read(), second.read()), (vec![5], vec![0]));
}

#[test]
fn a_forbidden_call_spoils_the_capture() {
    let _context = Context::new();
    let (stream, buffer) = (get!(cuStreamCreate(0)), Buffer::<u32>::zeros(1));
    let [outside, inside] = [0, 0].map(|flags| get!(cuEventCreate(flags)));
    ok!(cuEventRecord(outside, stream));
    let calls: [(&dyn Fn() -> CUresult, CUresult); 7] = [
        (&|| cu!(cuMemAlloc(&mut 0, 4)), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
        (&|| cu!(cuMemFree(buffer.address)), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
        (&|| cu!(cuStreamQuery(stream)), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
        (&|| cu!(cuCtxSynchronize()), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED),
        (&|| cu!(cuMemsetD32(buffer.address, 0, 1)), CUDA_ERROR_STREAM_CAPTURE_IMPLICIT),
        (&|| cu!(cuStreamWaitEvent(stream, outside, 0)), CUDA_ERROR_STREAM_CAPTURE_ISOLATION),
        (&|| cu!(cuEventSynchronize(inside)), CUDA_ERROR_CAPTURED_EVENT),
    ];
    for (call, code) in calls {
        ok!(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL));
        ok!(cuEventRecord(inside, stream));
        assert_eq!(call(), code);
        assert_eq!(cu!(cuMemsetD32Async(buffer.address, 0, 1, stream)), CUDA_ERROR_STREAM_CAPTURE_INVALIDATED);
        assert_eq!(end(stream), Err(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED));
        ok!(cuStreamSynchronize(stream));
    }
}

#[test]
fn a_capture_has_one_beginning_and_one_end() {
    let _context = Context::new();
    let (main, side, buffer) = (stream(), stream(), Buffer::<u32>::zeros(1));
    let begin = |stream| cu!(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    assert_eq!(end(main), Err(CUDA_ERROR_ILLEGAL_STATE));
    assert_eq!(begin(null_mut()), CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    assert_eq!([begin(main), begin(main)], [CUDA_SUCCESS, CUDA_ERROR_ILLEGAL_STATE]);
    wait_for(side, main);
    ok!(cuMemsetD32Async(buffer.address, 1, 1, side));
    assert_eq!(end(main), Err(CUDA_ERROR_STREAM_CAPTURE_UNJOINED));
    ok!(cuStreamSynchronize(side));
}

#[test]
fn the_mode_says_who_may_allocate() {
    in_own_process(&[], || {
        let context = Context::new();
        let (stream, context) = (stream(), context.0 as usize);
        let allocates = move |mut mode| {
            ok!(cuCtxSetCurrent(context as CUcontext));
            ok!(cuThreadExchangeStreamCaptureMode(&mut mode));
            let allowed = cu!(cuMemAlloc(&mut 0, 4)) == CUDA_SUCCESS;
            ok!(cuThreadExchangeStreamCaptureMode(&mut mode));
            allowed
        };
        let modes =
            [CU_STREAM_CAPTURE_MODE_GLOBAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_RELAXED];
        for (mode, expected) in modes.into_iter().zip([[false, false, true], [true, false, true], [true; 3]]) {
            ok!(cuStreamBeginCapture(stream, mode));
            let elsewhere = std::thread::spawn(move || allocates(modes[0])).join().unwrap();
            assert_eq!([elsewhere, allocates(modes[0]), allocates(modes[2])], expected);
            assert_eq!(end(stream).is_ok(), expected[1]);
        }
    })
    .succeeded();
}

#[test]
fn a_conditional_handle_needs_a_node_and_goes_with_its_graph() {
    let context = Context::new();
    let source = r#"extern "C" __device__ void cudaGraphSetConditional(unsigned long long, unsigned);
        extern "C" __global__ void set(unsigned long long handle) { cudaGraphSetConditional(handle, 1); }"#;
    let (set, graph) = (compile(source).load().kernel("set"), get!(cuGraphCreate(0)));
    let handle: u64 = get!(cuGraphConditionalHandleCreate(graph, context.0, 0, 0));
    assert_eq!(cu!(cuGraphInstantiate(&mut null_mut(), graph, 0)), CUDA_ERROR_INVALID_VALUE);
    ok!(cuGraphDestroy(graph));
    assert_eq!(set.outcome(args![handle]), CUDA_ERROR_ILLEGAL_ADDRESS);
}
