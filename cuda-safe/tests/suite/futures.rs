//! Futures, on an executor that knows nothing of CUDA.

use crate::support::*;
use cuda_safe::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

#[test]
fn completion_comes_after_the_work() -> Result<()> {
    let (stream, done) = (Stream::new()?, Arc::new(AtomicBool::new(false)));
    stall(&stream)?;
    let flag = done.clone();
    stream.add_callback(move || flag.store(true, SeqCst))?;
    block_on(stream.completion()?)?;
    assert!(done.load(SeqCst));
    block_on(stream.record()?)
}

#[test]
fn a_download_has_the_values_of_when_it_began() -> Result<()> {
    let (stream, mut buffer) = (Stream::new()?, DeviceBuffer::full(1000, 1u32)?);
    stall(&stream)?;
    let [awaited, waited, pinned] = [(); 3].map(|()| stream.with(|| buffer.to_vec_async()));
    buffer.fill(2)?;
    drop(buffer);
    assert_eq!(block_on(awaited?)?, [1; 1000]);
    assert_eq!(waited?.wait()?, [1; 1000]);
    assert_eq!(*pinned?.into_pinned().read()?, [1; 1000]);
    assert!(block_on(DeviceBuffer::<u8>::zeros(0)?.to_vec_async()?)?.is_empty());
    Ok(())
}

#[test]
fn a_dropped_or_forgotten_download_harms_nothing() -> Result<()> {
    let (stream, buffer) = (Stream::new()?, DeviceBuffer::full(1000, 1u32)?);
    stall(&stream)?;
    std::mem::forget(stream.with(|| buffer.to_vec_async())?);
    drop((stream.with(|| buffer.to_vec_async())?, buffer));
    let others = (0..8).map(|_| PinnedBuffer::from_slice(&[7u32; 1000])).collect::<Result<Vec<_>>>()?;
    stream.synchronize()?;
    others.iter().try_for_each(|other| other.read().map(|values| assert_eq!(*values, [7; 1000])))
}

#[test]
fn a_future_runs_on_its_stream_only_while_polled() -> Result<()> {
    let stream = Stream::new()?;
    let future = stream.run(async {
        let before = Stream::current()?;
        stall(&before)?;
        let values = DeviceBuffer::full(3, 4u8)?.to_vec_async()?.await?;
        Ok((before, Stream::current()?, values))
    });
    let outcome = std::thread::spawn(|| (block_on(future), Stream::current())).join().unwrap();
    assert_eq!(outcome.0?, (stream.clone(), stream.clone(), vec![4; 3]));
    assert_ne!(outcome.1?, stream);
    Ok(())
}
