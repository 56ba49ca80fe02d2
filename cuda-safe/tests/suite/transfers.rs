//! Copies to and from pageable memory, across every size at which the method changes.

use crate::support::*;
use cuda_safe::*;

fn random_bytes(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    fastrand::Rng::with_seed(len as u64).fill(&mut bytes);
    bytes
}

#[test]
fn every_size_makes_the_round_trip() -> Result<()> {
    let edges = [256, 1 << 20, 2 << 20, 4 << 20].into_iter().flat_map(|edge| [edge - 1, edge, edge + 1]);
    for len in edges.chain([0, 1, 37_000_003]) {
        let (values, mut buffer, mut back) = (random_bytes(len), DeviceBuffer::<u8>::zeros(len + 2)?, vec![0; len]);
        buffer.slice_mut(1..=len)?.copy_from_slice(&values)?;
        buffer.slice(1..=len)?.copy_to_slice(&mut back)?;
        assert!(back == values && buffer.to_vec()? == [&[0][..], &values, &[0]].concat(), "{len} bytes");
    }
    Ok(())
}

#[test]
fn pieces_hold_whole_elements() -> Result<()> {
    let values = random_bytes(3 * 1_000_001);
    let triples: &[[u8; 3]] = bytemuck::cast_slice(&values);
    assert!(DeviceBuffer::from_slice(triples)?.to_vec()? == triples);
    Ok(())
}

#[test]
fn an_invalid_element_anywhere_fails_the_download() -> Result<()> {
    for len in [3, 5 << 20] {
        let mut flags = DeviceBuffer::full(len, true)?;
        assert!(flags.to_vec()? == vec![true; len]);
        flags.slice_mut(len - 1..)?.reinterpret::<u8>()?.fill(2)?;
        assert_fails!(flags.to_vec(), Data, "bool");
        assert_fails!(flags.to_vec_async()?.wait(), Data, "bool");
    }
    assert_fails!(DeviceBuffer::full(2, 0xD800u32)?.as_slice().reinterpret::<char>()?.to_vec(), Data, "char");
    Ok(())
}

#[test]
fn staging_is_not_overwritten_while_uploads_pile_up() -> Result<()> {
    let (_context, _pushed) = own_context()?;
    stall(&Stream::current()?)?;
    let upload = |value| DeviceBuffer::from_slice(&vec![value; 400_000]);
    for (value, buffer) in (0..100u8).map(upload).collect::<Result<Vec<_>>>()?.iter().enumerate() {
        assert!(buffer.to_vec()? == vec![value as u8; 400_000], "upload {value}");
    }
    Ok(())
}

#[test]
fn threads_share_the_staging() -> Result<()> {
    let transfer = |thread: usize| -> Result<()> {
        let (_pushed, values) = (Stream::new()?.push()?, random_bytes((1 << 20) * (1 + thread % 5) + thread));
        (0..3).try_for_each(|_| DeviceBuffer::from_slice(&values)?.to_vec().map(|back| assert!(back == values)))
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..20).map(|thread| scope.spawn(move || transfer(thread))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().unwrap())
    })
}

#[test]
fn raw_memory_has_pinned_and_async_forms() -> Result<()> {
    let (memory, mut back) = (raw::Memory::allocate(&Context::current()?, 12)?, PinnedBuffer::<u32>::zeros(2)?);
    unsafe {
        memory.upload(0, &[1u32])?;
        memory.upload_pinned(4, &PinnedBuffer::from_slice(&[2u32, 3])?)?;
        memory.download_pinned(0, &mut back)?;
        assert_eq!(block_on(memory.download_async::<u32>(4, 2)?)?, [2, 3]);
    }
    assert_eq!(*back.read()?, [1, 2]);
    Ok(())
}
