//! Parts of buffers, variables and pinned memory, and how work on them is ordered.

use crate::support::*;
use cuda_safe::*;

/// Makes random fills, kernels and copies on parts of `buffer`, each on a random stream, and returns the same steps for
/// the host. Short parts pile up in the record of work, and long ones cut across them.
pub(crate) fn random_work(
    seed: u64,
    kernels: &Kernels,
    streams: &[Stream],
    buffer: &mut DeviceBuffer<u32>,
) -> Result<impl Fn(&mut [u32]) + use<>> {
    let (mut random, len, mut steps) = (fastrand::Rng::with_seed(seed), buffer.len(), Vec::new());
    for _ in 0..300 {
        let count = if random.u8(..40) == 0 { random.usize(..=len / 2) } else { random.usize(..4) };
        let (low, high) = (random.usize(..=len / 2 - count), len / 2 + random.usize(..=len / 2 - count));
        let ((to, from), kind) = (if random.bool() { (low, high) } else { (high, low) }, random.u32(..100));
        let _pushed = streams[random.usize(..streams.len())].push()?;
        let all = buffer.aliased();
        match kind {
            0 => kernels.bump(&mut *buffer, 1)?,
            1..20 => buffer.slice_mut(to..to + count)?.fill(kind)?,
            20..50 => kernels.bump(buffer.slice_mut(to..to + count)?, kind)?,
            50..60 => {
                let arguments = (all.slice(to..to + count)?, all.slice(from..from + count)?, 0u32, count);
                unsafe { kernels.add.launch(&Launch::for_elements(count), arguments) }?
            }
            _ => {
                let (mut first, mut second) = buffer.split_at_mut(len / 2)?;
                let (mut low, mut high) =
                    (first.slice_mut(low..low + count)?, second.slice_mut(high - len / 2..high - len / 2 + count)?);
                if to < from { low.copy_from(&high)? } else { high.copy_from(&low)? }
            }
        }
        steps.push((kind, to, from, count));
    }
    Ok(move |values: &mut [u32]| {
        for &(kind, to, from, count) in &steps {
            match kind {
                0 => values.iter_mut().for_each(|value| *value += 1),
                1..20 => values[to..to + count].fill(kind),
                20..50 => values[to..to + count].iter_mut().for_each(|value| *value += kind),
                _ => values.copy_within(from..from + count, to),
            }
        }
    })
}

#[test]
fn work_on_parts_gives_the_result_of_program_order() -> Result<()> {
    let (kernels, streams) = (Kernels::new()?, [Stream::new()?, Stream::new()?, Stream::new()?, Stream::current()?]);
    for seed in 0..12 {
        let mut expected: Vec<u32> = (0..if seed % 2 == 0 { 24 } else { 600 }).collect();
        let mut buffer = DeviceBuffer::from_slice(&expected)?;
        random_work(seed, &kernels, &streams, &mut buffer)?(&mut expected);
        assert_eq!(buffer.slice(..5)?.to_vec()?, expected[..5], "seed {seed}");
        assert_eq!(buffer.to_vec()?, expected, "seed {seed}");
    }
    Ok(())
}

#[test]
fn a_stalled_stream_holds_up_only_its_own_part() {
    isolated("slices::a_stalled_stream_holds_up_only_its_own_part", &[], || {
        let (kernels, stalled, free) = (Kernels::new()?, Stream::new()?, Stream::new()?);
        let (mut device, mut host) = (DeviceBuffer::<u32>::zeros(8)?, PinnedBuffer::from_slice(&[1; 8])?);
        // A kernel's first launch may wait for the whole device.
        kernels.bump(&mut device, 0)?;
        Context::current()?.synchronize()?;
        let gate = hold(&stalled)?;
        for (stream, part) in [(&stalled, 0..4), (&free, 4..8)] {
            let _pushed = stream.push()?;
            device.slice_mut(part.clone())?.copy_from(host.slice(part.clone())?)?;
            kernels.bump(device.slice_mut(part.clone())?, part.end as u32)?;
            host.slice_mut(part.clone())?.copy_from(device.slice(part)?)?;
        }
        assert_eq!(*host.read_slice(4..)?, [9; 4]);
        host.write_slice(7..)?[0] = 0;
        assert!(!stalled.is_done()?);
        drop(gate);
        assert_eq!(host.to_vec()?, [5, 5, 5, 5, 9, 9, 9, 0]);
        assert_fails!(host.read_slice(..9), Index, "not within 8");
        Ok(())
    });
}

#[test]
fn a_block_is_not_reused_under_work_on_a_part_of_it() -> Result<()> {
    let (_context, _pushed) = own_context()?;
    let (side, mut copy) = (Stream::new()?, DeviceBuffer::<u32>::zeros(2)?);
    let source = DeviceBuffer::full(1000, 7u32)?;
    stall(&side)?;
    side.with(|| copy.copy_from(source.slice(10..12)?))?;
    drop(source);
    let _later = (0..8).map(|_| DeviceBuffer::full(1000, 9u32)).collect::<Result<Vec<_>>>()?;
    Stream::current()?.synchronize()?;
    assert_eq!(copy.to_vec()?, [7, 7]);
    Ok(())
}

#[test]
fn a_part_of_a_variable_is_set_alone() -> Result<()> {
    let table = SourceModule::new("__constant__ short table[5] = {1, 2, 3, 4, 5};")?.global::<i16>("table")?;
    table.slice(1..3)?.copy_from_slice(&[20, 30])?;
    table.slice(2..)?.slice(2..)?.set(50)?;
    assert_eq!((table.to_vec()?, table.slice(3..4)?.get()?), (vec![1, 20, 30, 4, 50], 4));
    assert_fails!(table.slice(4..6), Index, "not within 5");
    Ok(())
}

#[test]
fn a_pointer_moves_by_elements_or_bytes() -> Result<()> {
    let mut buffer = DeviceBuffer::from_slice(&[1u32, 2, 3, 4])?;
    let start = buffer.device_ptr();
    assert_eq!((start + 3).offset(-1), start.cast::<u8>().byte_offset(8).cast());
    assert!(!start.is_null() && DevicePtr::<u8>::NULL.is_null());
    unsafe { Kernels::new()?.add.launch(&Launch::new(1, 2), (start + 2, start, 10u32, 2usize, Uses(&mut buffer))) }?;
    assert_eq!(buffer.to_vec()?, [1, 2, 11, 12]);
    Ok(())
}
