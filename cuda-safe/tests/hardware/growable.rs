use crate::{assert_refused, dawdle};
use cuda_safe::*;

const MIB: usize = 1 << 20;

#[test]
#[ignore = "needs a GPU"]
fn it_grows_in_place_as_a_vec_does() -> Result<()> {
    // Twelve bytes do not divide a page.
    let (mut buffer, mut model) = (GrowableBuffer::<[u32; 3]>::new()?, Vec::new());
    assert!(buffer.to_vec()?.is_empty() && buffer.capacity() == 0);
    let (address, mut random) = (buffer.as_slice().device_ptr().address(), fastrand::Rng::with_seed(1));
    for step in 0..40 {
        let values: Vec<_> = (0..random.u32(..200_000)).map(|i| [step, i, 7]).collect();
        match step % 4 {
            0 => buffer.extend_from_slice(&values)?,
            1 => buffer.extend_from(&DeviceBuffer::from_slice(&values)?)?,
            2 => buffer.shrink_to_fit()?,
            _ => {
                let len = random.usize(..model.len() + 200_000);
                buffer.resize(len, [step, 1, 2])?;
                model.resize(len, [step, 1, 2]);
            }
        }
        model.extend(values.iter().filter(|_| step % 4 < 2));
        assert!(buffer.to_vec()? == model && buffer.capacity() >= model.len(), "step {step}");
    }
    assert_eq!(buffer.as_slice().device_ptr().address(), address);
    let elsewhere = Device::auto()?.create_context()?;
    assert!(buffer.as_slice().to_context(&elsewhere)?.to_vec()? == model);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn graphs_and_work_in_flight_survive_growing_and_shrinking() -> Result<()> {
    let source = "__global__ void count(int *x) { x[blockIdx.x * blockDim.x + threadIdx.x] += 1; }";
    let (count, launch) = (SourceModule::new(source)?.kernel("count")?, Launch::new(MIB / 256, 256));
    let mut buffer = GrowableBuffer::new()?;
    buffer.resize(MIB, 0)?;
    // SAFETY: one thread an element.
    let graph = Graph::capture(|| unsafe { count.launch(&launch, (&mut buffer,)) })?;
    graph.launch()?;
    buffer.resize(2 * MIB, 9)?;
    graph.launch()?;
    assert_eq!(buffer.as_slice().slice(MIB - 1..MIB + 1)?.to_vec()?, [2, 9]);

    buffer.truncate(0);
    buffer.shrink_to_fit()?;
    assert_eq!(buffer.capacity(), 2 * MIB, "the graph still uses it");
    dawdle()?;
    graph.launch()?;
    drop(graph);
    buffer.shrink_to_fit()?;
    assert_eq!(buffer.capacity(), 0);
    buffer.context().synchronize()
}

#[test]
#[ignore = "needs a GPU"]
fn limits_are_errors_that_leave_it_usable() -> Result<()> {
    let mut small = GrowableBuffer::with_max_len(3)?;
    small.extend_from_slice(&[1u8, 2])?;
    assert_refused(small.extend_from_slice(&[3, 4]), "past the buffer's max_len, 3");
    assert_refused(small.reserve(usize::MAX), "max_len");
    assert_refused(GrowableBuffer::<u8>::with_max_len(1 << 62), "no addresses");
    assert_eq!((small.to_vec()?, small.capacity()), (vec![1, 2], 3));

    let too_much = 2 * Device::auto()?.total_memory()?;
    let mut large = GrowableBuffer::with_max_len(too_much)?;
    assert!(matches!(large.resize(too_much, 0u8), Err(Error::OutOfMemory { .. })));
    large.resize(2, 5)?;
    assert_eq!(large.to_vec()?, [5, 5]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn dropping_gives_the_memory_back() -> Result<()> {
    // In all, more than the device has. Such memory outlives its context unless it is unmapped.
    let (device, context) = (Device::auto()?, Context::current()?);
    let part = device.total_memory()? / 32;
    for _ in 0..40 {
        let mut buffer = GrowableBuffer::<u8>::new()?;
        buffer.reserve(part)?;
        buffer.resize(MIB, 1)?;
        drop(buffer);
        context.default_stream()?.synchronize()?;
    }
    Ok(())
}
