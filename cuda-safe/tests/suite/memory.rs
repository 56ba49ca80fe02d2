//! Device buffers, slices, boxes and the pool.

use crate::support::*;
use cuda_safe::raw::Memory;
use cuda_safe::*;

const MIB: usize = 1 << 20;

#[test]
fn slices_and_splits_address_their_own_elements() -> Result<()> {
    let (kernels, mut buffer) = (Kernels::new()?, DeviceBuffer::from_slice(&[0, 1, 2, 3, 4, 5])?);
    let (mut front, mut back) = buffer.split_at_mut(3)?;
    front.copy_from(&back)?;
    kernels.bump(back.slice_mut(1..=1)?, 10)?;
    front.slice_mut(..1)?.copy_from_slice(&[9])?;
    assert_eq!(buffer.to_vec()?, [9, 4, 5, 3, 14, 5]);
    assert_eq!(buffer.slice(1..)?.slice(2..4)?.to_vec()?, [3, 14]);
    assert_eq!(buffer.slice(..1)?.reinterpret::<u8>()?.to_vec()?, 9u32.to_ne_bytes());
    assert!(buffer.slice(6..)?.to_vec()?.is_empty());
    Ok(())
}

#[test]
fn bad_sizes_and_ranges_are_errors() -> Result<()> {
    let mut buffer = DeviceBuffer::<u32>::zeros(6)?;
    assert_fails!(buffer.slice(2..7), Index, "2..7", "6");
    assert_fails!(buffer.slice(..=usize::MAX), Index);
    assert_fails!(buffer.split_at_mut(7), Index);
    assert_fails!(buffer.slice(1..3)?.reinterpret::<u64>(), Argument, "aligned");
    assert_fails!(buffer.copy_from_slice(&[1]), Shape, "1", "6");
    assert_fails!(buffer.copy_to_slice(&mut [1]), Shape);
    assert_fails!(DeviceBuffer::<u64>::zeros(usize::MAX / 4), Argument, "overflows");
    assert_fails!(DeviceBuffer::<()>::zeros(1), Argument, "no size");
    assert_fails!(unsafe { buffer.memory().fill(20, 5, 0) }, Index, "24");
    assert_fails!(unsafe { buffer.memory().download::<u8>(usize::MAX, 2) }, Index);
    Ok(())
}

#[test]
fn fill_takes_any_element_at_any_offset() -> Result<()> {
    fn check<T: Element + bytemuck::Zeroable + PartialEq>(value: T) -> Result<()> {
        for len in [0, 1, 7, 20_001] {
            let mut buffer = DeviceBuffer::zeros(len + 2)?;
            buffer.slice_mut(1..=len)?.fill(value)?;
            assert!(buffer.to_vec()? == [&[T::zeroed()][..], &vec![value; len], &[T::zeroed()]].concat());
        }
        Ok(())
    }
    check(true)
        .and(check(0x1234u16))
        .and(check(1.5f32))
        .and(check(-1i64))
        .and(check(0.1f64))
        .and(check([1u8, 2, 3]))?;
    let mut bytes = DeviceBuffer::<u8>::zeros(9)?;
    bytes.slice_mut(1..)?.reinterpret()?.fill([1u8, 2, 3, 4])?;
    assert_eq!(bytes.to_vec()?, [0, 1, 2, 3, 4, 1, 2, 3, 4]);
    Ok(())
}

#[test]
fn a_raw_copy_may_overlap() -> Result<()> {
    let buffer = DeviceBuffer::from_slice(&(0..100_000).collect::<Vec<u32>>())?;
    unsafe { buffer.memory().copy_from(4, buffer.memory(), 0, 399_996) }?;
    assert!(buffer.slice(1..)?.to_vec()?.into_iter().eq(0..99_999));
    Ok(())
}

#[test]
fn pitched_buffers_pad_their_rows() -> Result<()> {
    let values: Vec<u32> = (0..5 * 3 * 2).collect();
    let mut pitched = PitchedBuffer::from_slice([5, 3, 2], &values)?;
    assert_eq!((pitched.pitch(), pitched.as_slice().to_vec()?[4 * 128 + 2]), (128, 22));
    Kernels::new()?.bump(&mut pitched, 1)?;
    assert!(pitched.to_vec()?.into_iter().eq(1..=30));
    assert_eq!(PitchedBuffer::<[u8; 12]>::zeros([1, 1, 1])?.pitch() * 12 % 512, 0);
    assert!(PitchedBuffer::<u8>::zeros([0, 4, 1])?.to_vec()?.is_empty());
    assert_fails!(PitchedBuffer::<u8>::zeros([usize::MAX, 2, 2]), Argument, "overflows");
    Ok(())
}

#[test]
fn boxes_copy_as_loops_would() -> Result<()> {
    let (mut random, values) = (fastrand::Rng::with_seed(3), (1..=6 * 5 * 4).collect::<Vec<u16>>());
    let source = PinnedBuffer::from_slice(&values)?;
    for _ in 0..50 {
        let extent = [random.usize(1..=4), random.usize(1..=4), random.usize(1..=3)];
        let mut origin = |size: [usize; 3]| [0, 1, 2].map(|axis| random.usize(..=size[axis] - extent[axis]));
        let ([fx, fy, fz], [tx, ty, tz]) = (origin([6, 5, 4]), origin([4, 7, 3]));
        let (mut destination, mut expected) = (DeviceBuffer::zeros(84)?, [0; 84]);
        let (to, from) = (Placement::planes(4, 7).at(tx, ty, tz), Placement::planes(6, 5).at(fx, fy, fz));
        destination.as_mut_slice().copy_box_from(to, &source, from, extent)?;
        for index in 0..extent.iter().product() {
            let (x, y, z) = (index % extent[0], index / extent[0] % extent[1], index / extent[0] / extent[1]);
            expected[((tz + z) * 7 + ty + y) * 4 + tx + x] = values[((fz + z) * 5 + fy + y) * 6 + fx + x];
        }
        assert_eq!(destination.to_vec()?, expected);
    }
    let (mut small, whole) = (DeviceBuffer::zeros(12)?, Placement::planes(6, 5));
    let rows = Placement::rows(4);
    for (to, extent) in
        [(rows, [5, 1, 1]), (rows, [4, 4, 1]), (rows, [1, 1, 2]), (rows.at(0, usize::MAX, 0), [1, 2, 1])]
    {
        assert_fails!(small.as_mut_slice().copy_box_from(to, &source, whole, extent), Index, "box");
    }
    Ok(())
}

#[test]
fn the_pool_counts_reuses_and_trims() -> Result<()> {
    let (context, _pushed) = own_context()?;
    let kept = Memory::allocate(&context, 1000)?;
    assert_eq!((kept.bytes(), kept.address() % 256), (1000, 0));
    for _ in 0..10 {
        Memory::allocate(&context, MIB)?;
    }
    let stats = context.pool_stats();
    assert_eq!((stats.in_use, stats.cached, stats.peak_in_use), (1024, MIB, MIB + 1024));
    assert_eq!((stats.allocations, stats.driver_allocations), (11, 2));
    context.trim_pool()?;
    context.reset_pool_peak();
    assert_eq!((context.pool_stats().cached, context.pool_stats().peak_in_use), (0, 1024));
    Ok(())
}

#[test]
fn the_cache_gives_way_under_a_limit() -> Result<()> {
    let (context, _pushed) = own_context()?;
    context.set_pool_limit(Some(1024 * MIB));
    drop(DeviceBuffer::<u8>::uninit(512 * MIB)?);
    let _large = DeviceBuffer::<u8>::uninit(768 * MIB)?;
    assert_fails!(DeviceBuffer::<u8>::uninit(512 * MIB), OutOfMemory, "536870912", "805306368 in use", "0 cached");
    Ok(())
}

#[test]
fn more_than_the_device_has_is_an_error_and_the_context_lives_on() {
    // Alone, since it trims the pools of all contexts.
    isolated("memory::more_than_the_device_has_is_an_error_and_the_context_lives_on", &[], || {
        let kept = DeviceBuffer::full(64, 1u32)?;
        for bytes in [2 * Device::auto()?.total_memory()?, isize::MAX as usize, usize::MAX] {
            assert_fails!(Memory::allocate(kept.context(), bytes), OutOfMemory, &bytes.to_string(), "256 in use");
        }
        assert_eq!(kept.try_clone()?.to_vec()?, [1; 64]);
        Ok(())
    });
}
