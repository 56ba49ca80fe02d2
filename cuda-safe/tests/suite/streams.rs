//! Streams order themselves. Each test stalls one stream, so that a missing wait gives a wrong value.

use crate::support::*;
use cuda_safe::*;
use std::sync::mpsc;

fn two_streams() -> Result<(Kernels, Stream, Stream)> {
    Ok((Kernels::new()?, Stream::new()?, Stream::new()?))
}

#[test]
fn a_read_waits_for_a_write_on_another_stream() -> Result<()> {
    let (kernels, first, second) = two_streams()?;
    let mut buffer = DeviceBuffer::full(1000, 1)?;
    stall(&first)?;
    first.with(|| kernels.bump(&mut buffer, 1))?;
    assert_eq!(second.with(|| kernels.plus(&buffer, 10)?.to_vec())?, [12; 1000]);
    Ok(())
}

#[test]
fn a_write_waits_for_readers_on_every_stream() -> Result<()> {
    let (kernels, mut buffer) = (Kernels::new()?, DeviceBuffer::full(1000, 1)?);
    let read = |_| {
        let stream = Stream::new()?;
        stall(&stream)?;
        stream.with(|| kernels.plus(&buffer, 1))
    };
    let copies = (0..4).map(read).collect::<Result<Vec<_>>>()?;
    buffer.fill(7)?;
    assert_eq!(buffer.to_vec()?, [7; 1000]);
    for copy in copies {
        assert_eq!(copy.to_vec()?, [2; 1000]);
    }
    Ok(())
}

#[test]
fn a_pageable_upload_is_whole_for_a_kernel_on_another_stream() -> Result<()> {
    let (kernels, first, second) = two_streams()?;
    for len in [100, 3 << 20] {
        let mut values: Vec<u32> = (0..len).collect();
        stall(&first)?;
        let buffer = first.with(|| DeviceBuffer::from_slice(&values))?;
        values.fill(0);
        assert!(second.with(|| kernels.plus(&buffer, 1)?.to_vec())?.into_iter().eq(1..=len));
    }
    Ok(())
}

#[test]
fn dropped_memory_is_not_reused_under_another_streams_work() -> Result<()> {
    let (context, _pushed) = own_context()?;
    let (kernels, first, second) = two_streams()?;
    // Room for just these two, so that the pool has to hand the busy block out again.
    context.set_pool_limit(Some(2 * 4096));
    let input = first.with(|| DeviceBuffer::full(1024, 1))?;
    let address = input.device_ptr().address();
    stall(&second)?;
    let result = second.with(|| kernels.plus(&input, 1))?;
    drop(input);
    let again = first.with(|| DeviceBuffer::full(1024, 9u32))?;
    assert_eq!(again.device_ptr().address(), address);
    assert_eq!(first.with(|| again.to_vec())?, [9; 1024]);
    assert_eq!(result.to_vec()?, [2; 1024]);
    Ok(())
}

#[test]
fn independent_streams_do_not_wait_for_each_other() {
    isolated("streams::independent_streams_do_not_wait_for_each_other", &[], || {
        let (kernels, blocked, free) = two_streams()?;
        let shared = DeviceBuffer::full(1000, 1)?;
        // Warms the pools, since the driver's own allocations may wait for the whole device.
        drop((kernels.plus(&shared, 0)?.to_vec()?, [kernels.plus(&shared, 0)?, kernels.plus(&shared, 0)?]));
        shared.context().synchronize()?;
        let release = hold(&blocked)?;
        drop(blocked.with(|| kernels.plus(&shared, 1))?);
        assert_eq!(free.with(|| kernels.plus(&shared, 2)?.to_vec())?, [3; 1000]);
        assert!(!blocked.is_done()?);
        drop(release);
        blocked.synchronize()?;
        assert!(blocked.is_done()?);
        Ok(())
    });
}

#[test]
fn work_outlives_its_stream_and_its_kernel() -> Result<()> {
    let mut buffer = DeviceBuffer::full(1000, 0)?;
    for _ in 0..5 {
        let stream = Stream::new()?;
        stall(&stream)?;
        stream.with(|| Kernels::new()?.bump(&mut buffer, 1))?;
    }
    assert_eq!(buffer.to_vec()?, [5; 1000]);
    Ok(())
}

#[test]
fn a_copy_between_contexts_is_ordered_on_both_sides() -> Result<()> {
    let (kernels, here, _) = two_streams()?;
    let other = Device::auto()?.create_context()?;
    let (mut source, mut copy) = (DeviceBuffer::full(1000, 1)?, other.with(|| DeviceBuffer::<u32>::zeros(1000))?);
    stall(&here)?;
    here.with(|| kernels.bump(&mut source, 1))?;
    copy.copy_from(&source)?;
    assert_eq!(copy.to_vec()?, [2; 1000]);

    stall(&other.default_stream()?)?;
    copy.copy_from(&source)?;
    here.with(|| source.fill(9))?;
    here.synchronize()?;
    assert_eq!(copy.to_vec()?, [2; 1000]);
    Ok(())
}

#[test]
fn work_goes_to_the_topmost_stream_of_its_own_context() -> Result<()> {
    let (stream, context) = (Stream::new()?, Context::current()?);
    assert_eq!(Stream::current()?, context.default_stream()?);
    let _pushed = stream.push()?;
    let (other, _above) = own_context()?;
    assert_eq!((Stream::current()?, context.current_stream()?), (other.default_stream()?, stream));
    Ok(())
}

#[test]
fn priorities_are_clamped_to_the_range() -> Result<()> {
    let range = Context::current()?.stream_priorities()?;
    assert_eq!(Stream::with_priority(-1000)?.priority()?, *range.start());
    assert_eq!(Stream::new()?.priority()?, *range.end());
    Ok(())
}

#[test]
fn events_and_stream_waits_order_callbacks() -> Result<()> {
    let ([first, second, third], (log, logged)) = ([Stream::new()?, Stream::new()?, Stream::new()?], mpsc::channel());
    let note = |stream: &Stream, number| {
        let log = log.clone();
        stream.add_callback(move || log.send(number).unwrap())
    };
    let start = first.record()?;
    stall(&first)?;
    note(&first, 1)?;
    let middle = first.record()?;
    second.wait_for_event(&middle)?;
    stall(&second)?;
    note(&second, 2)?;
    third.wait_for(&second)?;
    note(&third, 3)?;
    third.synchronize()?;
    assert_eq!(logged.try_iter().collect::<Vec<_>>(), [1, 2, 3]);
    assert!(middle.is_done()? && !middle.elapsed_since(&start)?.is_zero() && start.elapsed_since(&middle)?.is_zero());
    Ok(())
}

#[test]
fn a_callback_that_panics_is_reported_once() -> Result<()> {
    let stream = Stream::new()?;
    stream.add_callback(|| panic!("on purpose"))?;
    assert_fails!(stream.synchronize(), Callback, "on purpose");
    stream.synchronize()
}

#[test]
fn a_callback_may_drop_anything_but_not_use_the_device() -> Result<()> {
    let (stream, (send, receive)) = (Stream::new()?, mpsc::channel());
    let things = Device::auto()?.create_context()?.with(|| Ok((Kernels::new()?, Stream::new()?, Event::record()?)))?;
    let buffer = DeviceBuffer::full(4, 1u8)?;
    stream.add_callback(move || {
        let attempt = buffer.to_vec();
        drop((buffer, things));
        send.send(attempt).unwrap();
    })?;
    stream.synchronize()?;
    assert_fails!(receive.recv().unwrap(), Callback, "cannot use the device");
    Ok(())
}
