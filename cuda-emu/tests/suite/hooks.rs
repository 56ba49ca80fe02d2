//! Counting calls, injecting failures and finding leaks.

use crate::support::*;
use cuda_emu::testing::{self, Resources};
use cuda_sys::*;

#[test]
fn calls_are_counted_by_thread() {
    let _context = Context::new();
    testing::reset();
    ok!(cuStreamSynchronize(stream()));
    get!(cuMemAlloc(4));
    get!(cuMemAlloc(4));
    std::thread::spawn(|| cu!(cuMemAlloc(&mut 0, 4))).join().unwrap();
    let expected = [("cuMemAlloc", 2), ("cuStreamCreate", 1), ("cuStreamSynchronize", 1)];
    assert_eq!(testing::call_counts(), expected.into());
    assert_eq!((testing::calls("cuMemAlloc_v2"), testing::calls("cuMemFree"), testing::total_calls()), (2, 0, 4));
}

#[test]
fn a_failure_strikes_once_and_has_no_effect() {
    let _context = Context::new();
    testing::fail_nth_call(1, CUDA_ERROR_OUT_OF_MEMORY);
    assert_eq!(
        [1, 2, 4].map(|bytes| cu!(cuMemAlloc(&mut 0, bytes))),
        [CUDA_SUCCESS, CUDA_ERROR_OUT_OF_MEMORY, CUDA_SUCCESS]
    );
    assert_eq!((testing::live_resources().bytes, testing::failure_pending()), (5, false));
    assert_eq!(testing::refused_calls(), []);
}

#[test]
fn a_failed_release_still_releases() {
    let _context = Context::new();
    let (stream, before) = (stream(), testing::live_resources());
    testing::fail_next("cuStreamEndCapture", CUDA_ERROR_UNKNOWN);
    ok!(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
    assert_eq!(cu!(cuStreamEndCapture(stream, &mut std::ptr::null_mut())), CUDA_ERROR_UNKNOWN);
    assert_eq!(testing::live_resources(), before);

    testing::fail_next("cuStreamDestroy", CUDA_ERROR_UNKNOWN);
    assert_eq!(
        [cu!(cuStreamDestroy(stream)), cu!(cuStreamDestroy(stream))],
        [CUDA_ERROR_UNKNOWN, CUDA_ERROR_INVALID_HANDLE]
    );
    assert_eq!(testing::refused_calls(), [("cuStreamDestroy", CUDA_ERROR_INVALID_HANDLE)]);
}

#[test]
fn a_context_takes_its_resources_with_it() {
    let context = Context::new();
    let _made = (stream(), get!(cuEventCreate(0)), pinned(1), Buffer::<u8>::fresh(10), compile("").load());
    let Resources { contexts, allocations, bytes, host_allocations, streams, events, modules, .. } =
        testing::live_resources();
    assert_eq!([contexts, allocations, bytes, host_allocations, streams, events, modules], [1, 1, 10, 1, 1, 1, 1]);
    drop(context);
    assert_eq!(testing::live_resources(), Resources::default());
}

#[test]
#[should_panic(expected = "cannot be injected")]
fn a_skipped_call_cannot_report_success() {
    cuda_emu::testing::fail_next("cuStreamSynchronize", cuda_sys::CUDA_SUCCESS);
}
