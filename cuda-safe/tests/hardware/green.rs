use crate::{assert_refused, dawdle};
use cuda_safe::*;
use std::collections::BTreeSet;

/// The multiprocessors that many lingering blocks land on, on the current stream.
fn multiprocessors_used() -> Result<BTreeSet<u32>> {
    let source = r#"__global__ void where(unsigned *ids) {
        asm("mov.u32 %0, %%smid;" : "=r"(ids[blockIdx.x]));
        for (long long t = clock64(); clock64() - t < 20000;) {}
    }"#;
    let mut ids = DeviceBuffer::<u32>::zeros(8192)?;
    // SAFETY: one block an element.
    unsafe { SourceModule::new(source)?.kernel("where")?.launch(&Launch::new(8192, 1), (&mut ids,)) }?;
    Ok(ids.to_vec()?.into_iter().collect())
}

fn total(device: &Device) -> Result<usize> {
    Ok(device.attribute(sys::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)? as usize)
}

#[test]
#[ignore = "needs a GPU"]
fn kernels_stay_on_their_share() -> Result<()> {
    let device = Device::auto()?;
    let (part, rest) = device.split_multiprocessors(8)?;
    assert_eq!((part.multiprocessors(), rest.multiprocessors()), (8, total(&device)? - 8));
    let (few, many) = (part.with(multiprocessors_used)?, rest.with(multiprocessors_used)?);
    assert_eq!((few.len(), many.len()), (8, rest.multiprocessors()));
    assert!(few.is_disjoint(&many));
    assert_eq!(part.create_stream(-1)?.with(multiprocessors_used)?, few);

    // Each share from a thread of its own, and two threads on the first.
    let shares = device.green_contexts(2, 8)?;
    let [a, again, b] = std::thread::scope(|scope| {
        let threads =
            [&shares[0], &shares[0], &shares[1]].map(|share| scope.spawn(|| share.with(multiprocessors_used)));
        threads.map(|thread| thread.join().unwrap().unwrap())
    });
    assert!(a.len() == 8 && a == again && b.len() == 8 && a.is_disjoint(&b), "{a:?} {again:?} {b:?}");
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn shares_order_their_work_and_drop_in_any_order() -> Result<()> {
    let (part, rest) = Device::auto()?.split_multiprocessors(8)?;
    let (mut first, mut second) = (DeviceBuffer::<u32>::zeros(1 << 16)?, DeviceBuffer::zeros(1 << 16)?);
    let stream = part.create_stream(0)?;
    drop(part);
    let start = stream.record()?;
    stream.with(|| dawdle().and_then(|()| first.fill(5)))?;
    rest.with(|| second.copy_from(&first))?;
    let end = stream.record()?;
    drop((stream, rest));
    assert_eq!(second.to_vec()?, [5; 1 << 16]);
    assert!(end.is_done()? && !end.elapsed_since(&start)?.is_zero());

    // New streams take over the record of the old ones.
    Stream::new()?.with(|| dawdle().and_then(|()| first.fill(6)))?;
    assert_eq!(first.to_vec()?, [6; 1 << 16]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn a_graph_runs_when_launched_on_a_share() -> Result<()> {
    let (part, _) = Device::auto()?.split_multiprocessors(8)?;
    let graph = part.with(|| Graph::capture(|| DeviceBuffer::full(4, 3u32)))?;
    part.with(|| graph.launch().map(drop))?;
    assert_eq!(graph.output().to_vec()?, [3; 4]);
    Ok(())
}

#[test]
#[ignore = "needs a GPU"]
fn shares_that_do_not_fit_are_refused() -> Result<()> {
    let device = Device::auto()?;
    let total = total(&device)?;
    assert_refused(device.green_contexts(0, 8), "at least one");
    assert_refused(device.green_contexts(usize::MAX, 8), &format!("do not fit in the {total}"));
    assert_refused(device.green_contexts(total, 1), "after rounding up");
    assert!(matches!(device.split_multiprocessors(total), Err(Error::Argument { .. })));
    Ok(())
}
