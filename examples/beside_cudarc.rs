//! Shares a context, a stream and buffers with cudarc, with no copy. It needs a GPU and the `cudarc` feature.

use cuda_safe::{Device, Stream};
use cudarc::driver::{CudaContext, DevicePtrMut};
use gpuarray::prelude::*;
use gpuarray::{Order, RawParts};
use std::mem::ManuallyDrop;
use std::sync::Arc;
use std::time::Duration;

/// Holds up a stream, so that a missing wait shows.
fn stall(stream: &Stream) -> gpuarray::Result<()> {
    stream.add_callback(|| std::thread::sleep(Duration::from_millis(100)))
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let their_context = CudaContext::new(0)?;
    let context = Device::gpu(0)?.primary_context()?;
    let _pushed = context.push()?;
    assert_eq!(context.as_raw().addr(), their_context.cu_ctx().addr());
    println!("both use the primary context, {context:?}");

    let their_stream = their_context.new_stream()?;
    // SAFETY: the stream belongs to this context, and is dropped after `shared`.
    let shared = unsafe { Stream::borrow_raw(&context, their_stream.cu_stream().cast()) }?;

    // Our kernel writes their buffer, on their stream.
    let mut buffer = their_stream.clone_htod(&[1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0])?;
    let parts = {
        let (address, _records_our_write) = buffer.device_ptr_mut(&their_stream);
        let (_pushed, parts) = (shared.push()?, RawParts::dense(address, [2, 3], Order::ColumnMajor)?);
        // SAFETY: the buffer has 6 elements and outlives our work. Both libraries use it on this stream alone.
        let mut matrix = unsafe { ViewMut::<f32>::from_raw_parts(&parts) }?;
        stall(&shared)?;
        matrix.slice_mut(s![0])?.update(|row| row * 10.0)?;
        parts
    };
    let seen = their_stream.clone_dtoh(&buffer)?;
    their_stream.synchronize()?;
    assert_eq!(seen, [10.0, 2.0, 30.0, 4.0, 50.0, 6.0]);
    println!("cudarc sees our write to its buffer at {:#x}", parts.address());

    // Their buffer becomes ours, and is freed by their own `Drop`.
    let alive = Arc::new(());
    // SAFETY: the owner keeps the 6 elements, and their work on them is complete.
    let adopted = unsafe { GpuArray::<f32>::from_raw_parts(&parts, (buffer, alive.clone())) }?;
    assert_eq!(adopted.sum_axis(1).to_vec()?, [90.0, 12.0]);
    assert_eq!(Arc::strong_count(&alive), 2);
    drop(adopted);
    context.synchronize()?;
    assert_eq!(Arc::strong_count(&alive), 1);
    println!("their buffer is freed with the array that adopted it");

    // They read and write our array on their stream, while we work on our own.
    let mut ours = GpuArray::from_slice(&[1, 2, 3, 4])?;
    ours += 10;
    stall(&Stream::current()?)?;
    ours += 10;
    let address = ours.hand_to(&shared)?.address();
    // SAFETY: the array has 4 elements and outlives the slice, which never frees them.
    let mut lent = ManuallyDrop::new(unsafe { their_stream.upgrade_device_ptr::<i32>(address, 4) });
    let seen = their_stream.clone_dtoh(&*lent)?;
    their_stream.synchronize()?;
    assert_eq!(seen, [21, 22, 23, 24]);
    stall(&shared)?;
    their_stream.memset_zeros(&mut lent.slice_mut(1..3))?;
    ManuallyDrop::into_inner(lent).leak();
    ours.hand_to(&shared)?;
    assert_eq!(ours.to_vec()?, [21, 0, 0, 24]);
    println!("each sees the other's writes to our array at {address:#x}");

    Ok(their_context.check_err()?)
}
