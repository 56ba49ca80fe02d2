//! Working beside another library, which raw driver calls stand in for.

use crate::support::*;
use cuda_safe::raw::Memory;
use cuda_safe::sys::*;
use cuda_safe::*;
use std::ptr::null_mut;
use std::sync::Arc;

#[track_caller]
fn ok(code: CUresult) {
    assert_eq!(code, CUDA_SUCCESS);
}

#[test]
fn a_borrowed_context_survives_us() -> Result<()> {
    let (device, mut raw) = (Device::auto()?, null_mut());
    ok(unsafe { device.api().cuCtxCreate_v2(&mut raw, 0, device.as_raw()) });
    let context = unsafe { Context::borrow_raw(&device, raw) }?;
    assert_eq!(context, unsafe { Context::borrow_raw(&device, raw) }?);
    assert_eq!(context.with(|| Kernels::new()?.plus(&DeviceBuffer::full(2, 1)?, 1)?.to_vec())?, [2, 2]);
    drop(context);
    ok(unsafe { device.api().cuCtxSynchronize() });
    ok(unsafe { device.api().cuCtxPopCurrent(&mut null_mut()) });
    let adopted = unsafe { Context::from_raw(&device, raw) }?;
    assert_eq!(adopted.with(|| DeviceBuffer::full(1, 7u8))?.to_vec()?, [7]);
    assert_fails!(unsafe { Context::borrow_raw(&device, null_mut()) }, Argument, "null");
    Ok(())
}

#[test]
fn memory_is_handed_to_a_foreign_stream_and_back() -> Result<()> {
    let (context, _pushed) = own_context()?;
    let (api, kernels, mut theirs) = (context.device().api(), Kernels::new()?, null_mut());
    ok(unsafe { api.cuStreamCreate(&mut theirs, CU_STREAM_NON_BLOCKING) });
    for foreign in
        [unsafe { Stream::from_raw(&context, theirs) }?, unsafe { Stream::borrow_raw(&context, null_mut()) }?]
    {
        let mut buffer = DeviceBuffer::full(4, 1)?;
        stall(&Stream::current()?)?;
        kernels.bump(&mut buffer, 1)?;
        let address = buffer.hand_to(&foreign)?.address();
        stall(&foreign)?;
        ok(unsafe { api.cuMemsetD32Async(address, 9, 2, foreign.as_raw()) });
        buffer.hand_to(&foreign)?;
        drop(foreign);
        assert_eq!(buffer.to_vec()?, [9, 9, 2, 2]);
    }
    assert_fails!(unsafe { Stream::borrow_raw(&context, CU_STREAM_PER_THREAD) }, Argument, "per-thread");
    Ok(())
}

#[test]
fn untracked_memory_is_reused_only_after_the_context_was_waited_for() -> Result<()> {
    let (context, _pushed) = own_context()?;
    let address = Memory::allocate(&context, 100)?.untrack()?;
    let meanwhile = Memory::allocate(&context, 100)?;
    assert_ne!(meanwhile.address(), address);
    context.synchronize()?;
    assert_eq!(Memory::allocate(&context, 100)?.address(), address);
    for _ in 0..2000 {
        Memory::allocate(&context, 100)?.untrack()?;
    }
    assert!(context.pool_stats().driver_allocations < 300);
    Ok(())
}

#[test]
fn a_foreign_pointers_owner_is_kept_until_our_work_is_done() {
    isolated("guests::a_foreign_pointers_owner_is_kept_until_our_work_is_done", &[], || {
        let (context, _pushed) = own_context()?;
        let (kernels, owner, mut address) = (Kernels::new()?, Arc::new(()), 0);
        ok(unsafe { context.device().api().cuMemAlloc(&mut address, 16) });
        let mut buffer = unsafe { DeviceBuffer::from_memory(Memory::from_raw(&context, address, 16, owner.clone())?) }?;
        buffer.fill(1)?;
        let mut result = kernels.plus(&buffer, 0)?;
        let release = hold(&Stream::current()?)?;
        result.copy_from(&buffer)?;
        drop(buffer);
        assert_eq!(Arc::strong_count(&owner), 2);
        drop(release);
        assert_eq!((result.to_vec()?, Arc::strong_count(&owner)), (vec![1; 4], 1));
        assert_fails!(
            unsafe { DeviceBuffer::<u32>::from_memory(Memory::from_raw(&context, address + 1, 8, ())?) },
            Argument
        );
        ok(unsafe { context.device().api().cuMemFree(address) });
        Ok(())
    });
}

#[test]
fn a_submitted_call_is_ordered_and_captured_like_a_kernel() -> Result<()> {
    let (stream, mut buffer) = (Stream::new()?, DeviceBuffer::full(2, 1u32)?);
    let set_first = |buffer: &mut DeviceBuffer<u32>, value| unsafe {
        let (memory, api) = (buffer.memory(), buffer.context().device().api());
        let code = raw::submit(memory.context(), &[], &[memory], |raw| {
            Ok(api.cuMemsetD32Async(memory.address(), value, 1, raw))
        });
        code.map(ok)
    };
    stall(&stream)?;
    stream.with(|| set_first(&mut buffer, 5))?;
    let graph = Graph::capture(|| set_first(&mut buffer, 6))?;
    assert_eq!(buffer.to_vec()?, [5, 1]);
    graph.launch()?;
    assert_eq!(buffer.to_vec()?, [6, 1]);
    Ok(())
}

#[test]
fn owners_of_memory_that_was_handed_on_do_not_pile_up() -> Result<()> {
    let ((context, _pushed), owner) = (own_context()?, Arc::new(()));
    let lent = Memory::allocate(&context, 16)?;
    for _ in 0..100 {
        unsafe { Memory::from_raw(&context, lent.address(), 16, owner.clone()) }?.untrack()?;
        assert!(Arc::strong_count(&owner) < 12);
    }
    Ok(())
}
