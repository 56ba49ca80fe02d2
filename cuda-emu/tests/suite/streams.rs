//! Streams and events: work runs late, and in no order that nobody asked for.

use crate::support::*;
use cuda_sys::*;
use std::ptr::null_mut;
use std::sync::mpsc::channel;

#[test]
fn a_missing_wait_gives_a_wrong_result() {
    let _context = Context::new();
    for (waits, expected) in [(false, 0), (true, 5)] {
        let (producer, consumer, event) = (stream(), stream(), get!(cuEventCreate(0)));
        let (first, second) = (Buffer::<u32>::zeros(1), Buffer::<u32>::fresh(1));
        ok!(cuMemsetD32Async(first.address, 5, 1, producer));
        ok!(cuEventRecord(event, producer));
        if waits {
            ok!(cuStreamWaitEvent(consumer, event, 0));
        }
        ok!(cuMemcpyDtoDAsync(second.address, first.address, 4, consumer));
        ok!(cuCtxSynchronize());
        assert_eq!(second.read(), [expected]);
    }
}

#[test]
fn waiting_for_an_event_runs_nothing_after_it() {
    let _context = Context::new();
    let (stream, event, buffer) = (stream(), get!(cuEventCreate(0)), Buffer::<u32>::zeros(1));
    ok!(cuMemsetD32Async(buffer.address, 1, 1, stream));
    ok!(cuEventRecord(event, stream));
    ok!(cuMemsetD32Async(buffer.address, 2, 1, stream));
    assert_eq!(buffer.read(), [0]);
    ok!(cuEventSynchronize(event));
    assert_eq!(buffer.read(), [1]);
}

#[test]
fn the_null_stream_orders_itself_with_blocking_streams() {
    let _context = Context::new();
    let (first, second) = (Buffer::<u32>::zeros(1), Buffer::<u32>::zeros(1));
    for (blocking, value) in [(get!(cuStreamCreate(0)), 3), (CU_STREAM_PER_THREAD, 4)] {
        ok!(cuMemsetD32(first.address, value, 1));
        ok!(cuMemcpyDtoDAsync(second.address, first.address, 4, blocking));
        assert_eq!(second.read(), [value]);
    }
}

#[test]
fn a_pinned_source_is_read_late_and_a_pageable_one_at_once() {
    let _context = Context::new();
    let (stream, buffer, pinned, mut pageable) = (stream(), Buffer::<u32>::fresh(2), pinned(1), [1u32]);
    unsafe { *pinned = 1 };
    ok!(cuMemcpyHtoDAsync(buffer.address, pinned.cast(), 4, stream));
    ok!(cuMemcpyHtoDAsync(buffer.address + 4, pageable.as_ptr().cast(), 4, stream));
    unsafe { *pinned = 2 };
    *std::hint::black_box(&mut pageable) = [2];
    ok!(cuStreamSynchronize(stream));
    assert_eq!(buffer.read(), [2, 1]);
}

#[test]
fn a_plain_upload_may_still_be_under_way() {
    let _context = Context::new();
    let (stream, buffer, seen) = (stream(), Buffer::<u32>::zeros(1), pinned(1));
    ok!(cuMemcpyHtoD(buffer.address, [9u32].as_ptr().cast(), 4));
    ok!(cuMemcpyDtoHAsync(seen.cast(), buffer.address, 4, stream));
    ok!(cuStreamSynchronize(stream));
    assert_eq!((unsafe { *seen }, buffer.read()), (0, vec![9]));
}

#[test]
fn polling_ends_and_never_blocks() {
    let _context = Context::new();
    let (held_up, other, event, buffer) = (stream(), stream(), get!(cuEventCreate(0)), Buffer::<u32>::zeros(2));
    let held = hold(held_up);
    ok!(cuMemsetD32Async(buffer.address, 1, 1, held_up));
    ok!(cuEventRecord(event, held_up));
    ok!(cuMemsetD32Async(buffer.address + 4, 2, 1, other));
    while cu!(cuStreamQuery(other)) == CUDA_ERROR_NOT_READY {}
    assert_eq!((cu!(cuEventQuery(event)), buffer.read()), (CUDA_ERROR_NOT_READY, vec![0, 2]));
    drop(held);
    while cu!(cuEventQuery(event)) == CUDA_ERROR_NOT_READY {}
    assert_eq!(buffer.read(), [1, 2]);
}

#[test]
fn a_host_function_runs_unasked_and_may_not_call_the_driver() {
    let _context = Context::new();
    let (stream, word, (sender, receiver)) = (stream(), pinned(1) as usize, channel());
    ok!(cuMemsetD32Async(word as u64, 8, 1, stream));
    on_host(stream, move || sender.send((unsafe { *(word as *const u32) }, cu!(cuCtxSynchronize()))).unwrap());
    ok!(cuStreamDestroy(stream));
    assert_eq!(receiver.recv(), Ok((8, CUDA_ERROR_NOT_PERMITTED)));
}

#[test]
fn events_time_the_work_between_them() {
    let _context = Context::new();
    let (stream, [start, end, untimed]) = (stream(), [0, 0, CU_EVENT_DISABLE_TIMING].map(|f| get!(cuEventCreate(f))));
    assert_eq!(cu!(cuEventElapsedTime(&mut 0.0, start, end)), CUDA_ERROR_INVALID_HANDLE);
    ok!(cuEventRecord(start, stream));
    on_host(stream, || std::thread::sleep(std::time::Duration::from_millis(3)));
    ok!(cuEventRecord(untimed, stream));
    ok!(cuEventRecord(end, stream));
    assert_eq!(cu!(cuEventElapsedTime(&mut 0.0, start, end)), CUDA_ERROR_NOT_READY);
    ok!(cuEventSynchronize(end));
    assert!(get!(cuEventElapsedTime(start, end)) >= 3.0);
    assert_eq!(cu!(cuEventElapsedTime(&mut 0.0, start, untimed)), CUDA_ERROR_INVALID_HANDLE);
}

#[test]
fn priorities_are_clamped() {
    let _context = Context::new();
    let (mut priority, mut greatest) = (0, 0);
    ok!(cuCtxGetStreamPriorityRange(null_mut(), &mut greatest));
    ok!(cuStreamGetPriority(get!(cuStreamCreateWithPriority(0, -100)), &mut priority));
    assert!(priority == greatest && greatest < 0);
}

#[test]
fn many_threads_share_streams_and_kernels() {
    let context = Context::new();
    let source = r#"extern "C" __global__ void count(int *total) {
        int threads = __syncthreads_count(1);
        if (threadIdx.x == 0) atomicAdd(total, threads);
    }"#;
    let (compiled, total) = (compile(source), Buffer::<u32>::zeros(1));
    let (context, streams) = (context.0 as usize, [stream() as usize, stream() as usize, 0]);
    let work = |thread: usize| {
        ok!(cuCtxSetCurrent(context as CUcontext));
        let (kernel, event) = (compiled.load().kernel("count").shape(3, 5), get!(cuEventCreate(0)));
        for round in thread..thread + 500 {
            let [this, next] = [round, round + 1].map(|index| streams[index % 3] as CUstream);
            kernel.on(this).launch(args![total]);
            ok!(cuEventRecord(event, this));
            match round % 7 {
                0 => ok!(cuEventSynchronize(event)),
                1 => assert!(matches!(cu!(cuStreamQuery(next)), CUDA_SUCCESS | CUDA_ERROR_NOT_READY)),
                2 => ok!(cuMemFree(get!(cuMemAlloc(64)))),
                3 => on_host(next, || {}),
                _ => ok!(cuStreamWaitEvent(next, event, 0)),
            }
        }
    };
    std::thread::scope(|scope| (0..12).for_each(|thread| drop(scope.spawn(move || work(thread)))));
    ok!(cuCtxSynchronize());
    assert_eq!(total.read(), [12 * 500 * 15]);
}
