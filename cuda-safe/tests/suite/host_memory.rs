//! Pinned, registered, mapped and managed memory.

use crate::support::*;
use cuda_safe::*;

#[test]
fn writing_after_an_async_upload_does_not_change_it() -> Result<()> {
    let stream = Stream::new()?;
    for mut host in [PinnedBuffer::from_slice(&[1u32; 5000])?, PinnedBuffer::register(vec![1; 5000])?] {
        let mut device = DeviceBuffer::zeros(5000)?;
        stall(&stream)?;
        stream.with(|| device.copy_from(&host))?;
        host.write()?[4999] = 2;
        assert_eq!(device.to_vec()?, [1; 5000]);
    }
    Ok(())
}

#[test]
fn reading_waits_for_an_async_download() -> Result<()> {
    let (stream, device, mut host) = (Stream::new()?, DeviceBuffer::full(100, 3u32)?, PinnedBuffer::zeros(100)?);
    stall(&stream)?;
    stream.with(|| host.as_mut_slice().slice_mut(50..)?.copy_from(device.slice(..50)?))?;
    drop((stream, device));
    assert_eq!(host.to_vec()?, [[0; 50], [3; 50]].concat());
    Ok(())
}

#[test]
fn host_memory_dropped_under_a_copy_stays_until_it_is_done() -> Result<()> {
    let (_context, _pushed) = own_context()?;
    let makers: [fn(u32) -> _; 2] =
        [|value| PinnedBuffer::from_slice(&[value; 5000]), |value| PinnedBuffer::register(vec![value; 5000])];
    for make in makers {
        stall(&Stream::current()?)?;
        let upload = |value| make(value)?.as_slice().to_context(&Context::current()?);
        for (value, copy) in (0..10).map(upload).collect::<Result<Vec<_>>>()?.iter().enumerate() {
            assert_eq!(copy.to_vec()?, [value as u32; 5000]);
        }
    }
    Ok(())
}

#[test]
fn kernels_work_on_host_memory_in_place() -> Result<()> {
    let kernels = Kernels::new()?;
    for mut mapped in [PinnedBuffer::from_slice(&[1, 2])?, PinnedBuffer::register(vec![1, 2])?] {
        kernels.bump(&mut mapped, 10)?;
        assert_eq!(*mapped.read()?, [11, 12]);
    }
    assert!(PinnedBuffer::<u8>::register(Vec::new())?.read()?.is_empty());
    Ok(())
}

#[test]
fn managed_memory_moves_both_ways() -> Result<()> {
    let (kernels, mut managed) = (Kernels::new()?, ManagedBuffer::zeros(10_000)?);
    managed.write()?[9_999] = 5;
    managed.advise(Advice::PreferredLocation(Some(Location::Device)))?;
    managed.advise(Advice::AccessedBy(Location::Host))?;
    managed.prefetch(Location::Device)?;
    stall(&Stream::current()?)?;
    kernels.bump(&mut managed, 1)?;
    managed.prefetch(Location::Host)?;
    assert_eq!(managed.read()?[9_998..], [1, 6]);
    assert_eq!(kernels.plus(&ManagedBuffer::from_slice(&[1, 2])?, 1)?.to_vec()?, [2, 3]);
    Ok(())
}

#[test]
fn work_that_conflicts_with_a_guard_is_refused() -> Result<()> {
    let (kernels, mut host) = (Kernels::new()?, PinnedBuffer::from_slice(&[1])?);
    let (writer, reader) = (Graph::capture(|| kernels.bump(&mut host, 1))?, Graph::capture(|| kernels.plus(&host, 1))?);
    let reading = host.read()?;
    assert_fails!(writer.launch(), Argument, "guard");
    assert_eq!(reader.launch()?.to_vec()?, [2]);
    drop(reading);
    let writing = host.write()?;
    assert_fails!(reader.launch(), Argument, "guard");
    drop(writing);
    writer.launch()?;
    assert_eq!(*host.read()?, [2]);
    Ok(())
}

#[test]
fn a_forgotten_guard_does_not_spoil_the_pool() -> Result<()> {
    let (context, _pushed) = own_context()?;
    let mut host = PinnedBuffer::<u32>::zeros(8)?;
    std::mem::forget(host.write()?);
    drop(host);
    let mut again = PinnedBuffer::zeros(8)?;
    again.copy_from(&DeviceBuffer::full(8, 1u32)?)?;
    assert_eq!((again.to_vec()?, context.pinned_pool_stats().driver_allocations), (vec![1; 8], 1));
    Ok(())
}

#[test]
fn guards_check_the_bits() -> Result<()> {
    let mut flags = PinnedBuffer::<bool>::zeros(4)?;
    flags.as_mut_slice().reinterpret::<u8>()?.fill(2)?;
    assert_fails!(flags.read(), Data, "bool");
    assert_fails!(flags.write(), Data, "bool");
    flags.as_mut_slice().fill(true)?;
    assert_eq!(flags.to_vec()?, [true; 4]);
    assert_fails!(PinnedBuffer::<std::num::NonZeroU8>::zeros(1)?.read(), Data);
    Ok(())
}

#[test]
fn host_memory_copies_to_and_from_another_context() -> Result<()> {
    let (other, mut pinned) = (Device::auto()?.create_context()?, PinnedBuffer::from_slice(&[1u32, 2])?);
    let mut managed = ManagedBuffer::from_slice(&[3u32, 4])?;
    let abroad = [pinned.as_slice().to_context(&other)?, managed.as_slice().to_context(&other)?];
    pinned.copy_from(&abroad[1])?;
    managed.copy_from(&abroad[0])?;
    assert_eq!((pinned.to_vec()?, managed.to_vec()?), (vec![3, 4], vec![1, 2]));
    Ok(())
}

#[test]
fn a_callback_may_drop_a_guard() -> Result<()> {
    let (kernels, host) = (Kernels::new()?, Box::leak(Box::new(PinnedBuffer::from_slice(&[1])?)));
    let (stream, writer) = (Stream::new()?, Graph::capture(|| kernels.bump(&mut *host, 1))?);
    let (first, second) = (host.read()?, host.read()?);
    stream.add_callback(move || drop(first))?;
    stream.synchronize()?;
    assert_fails!(writer.launch(), Argument, "guard");
    stream.add_callback(move || drop(second))?;
    stream.synchronize()?;
    writer.launch()?;
    assert_eq!(*host.read()?, [2]);
    Ok(())
}
