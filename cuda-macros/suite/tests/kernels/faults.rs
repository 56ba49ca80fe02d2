//! What would panic is an error that names its line. It touches no memory, and the context lives on.
//!
//! On a GPU, these also run under `compute-sanitizer`.

use cuda_safe::{DeviceBuffer, Error, Graph, In, InOut, Launch, NdSlice, Out, PinnedBuffer, Result, Shaped};
use cuda_safe::{PitchedBuffer, device, half::f16, kernel, thread};

const FIRST_LINE: u32 = line!();

#[device]
fn divided(a: i32, b: i32) -> i32 {
    a / b
}

#[kernel]
pub(crate) fn stray(out: &mut [u32], x: &[u32], grid: NdSlice<u32, 2>, case: u32, far: usize) {
    let mut tile = thread::shared::<u32, 8>();
    let mut local = [0u32; 8];
    (tile[0], local[far % 8]) = (0, 1);
    match case {
        0 => out[far] = 1,
        1 => out[0] = x[far],
        2 => tile[far] = 1,
        3 => out[0] = tile[far],
        4 => local[far] = 1,
        5 => out[0] = local[far],
        6 => out[0] = grid[[0, far]],
        7 => _ = thread::atomic_add(&mut out[far], 1),
        8 => out[0] = x[..far][0],
        9 => out[0] = x[far..][0],
        10 => out[0] = divided(1, 0) as u32,
        11 => out[0] = divided(i32::MIN, -1) as u32,
        12 => assert!(far < 8),
        13 => panic!("a \"quoted\" message"),
        _ => out[1] = 5,
    }
    out[2] = local[1] + tile[0] + 7;
}

#[test]
fn each_fault_names_its_kernel_and_line_and_stops_the_writes() -> Result<()> {
    let run = |case: u32, far: usize, out: &mut [u32]| {
        stray.launch(&Launch::new(2, 64), (Out(out), In(&[0; 8]), Shaped(In(&[0; 16]), [2, 8]), case, far))
    };
    for far in [9, 1 << 20, 1 << 32, 1 << 62, usize::MAX] {
        for case in 0..14 {
            let mut out = [0; 8];
            let error = run(case, far, &mut out).unwrap_err();
            let (place, line) = if matches!(case, 10 | 11) { (", in `divided`", 4) } else { ("", 13 + case) };
            let cause = match case {
                0..8 => format!("index {far} is out of range for length 8"),
                8 => format!("a range that ends at {far} is out of range for length 8"),
                9 => format!("a range starts at {far} but ends at 8"),
                10 => "attempt to divide by zero".into(),
                11 => "attempt to divide with overflow".into(),
                12 => "assertion failed: far < 8".into(),
                _ => "a \"quoted\" message".into(),
            };
            assert_eq!(
                error.to_string(),
                format!("kernel `stray`{place} at {}:{}: {cause}", file!(), FIRST_LINE + line)
            );
            assert!(if case < 10 {
                matches!(error, Error::Index { .. })
            } else {
                matches!(error, Error::Panic { .. })
            });
            assert_eq!(out, [0; 8]);
        }
    }
    let mut out = [0; 3];
    run(99, 0, &mut out)?;
    assert_eq!(out, [0, 5, 7]);
    Ok(())
}

#[kernel]
pub(crate) fn meeting(out: &mut [u32], x: &[u32]) {
    let mut tile = thread::shared::<u32, 128>();
    let t = thread::index_in_block();
    tile[t] = 0;
    for round in 0..3 {
        thread::sync_block();
        tile[t] += x[t * 37 % 128 + round];
        tile[t] += thread::shuffle_xor(0, 1) & thread::ballot(false);
        thread::sync_block();
    }
    out[t] = tile[t];
}

#[test]
fn the_other_threads_still_meet_at_barriers() {
    let mut out = [0; 128];
    let outcome = meeting.launch(&Launch::new(8, 128), (Out(&mut out), In(&[0; 70])));
    assert!(matches!(outcome, Err(Error::Index { .. })));
    let mut out = [0; 128];
    assert!(meeting.launch(&Launch::new(1, 128), (Out(&mut out), In(&[1; 70]))).is_err());
    assert_eq!(out, std::array::from_fn(|t| if t * 37 % 128 + 2 < 70 { 3 } else { 0 }));
}

/// Half of the threads keep moving the indices in and out of range while the others use them.
#[kernel]
pub(crate) fn racing(out: &mut [u32], indices: &mut [usize], floats: &mut [f32]) {
    let mut shared = thread::shared::<usize, 1>();
    let t = thread::index();
    for round in 0..200 {
        if t / 32 % 2 == 1 {
            let index = if (round + t).is_multiple_of(2) { 3 } else { 1 << 40 };
            (indices[0], shared[0], floats[0]) = (index, index, index as f32);
        } else if indices[0] < 4 && shared[0] < 4 && floats[0] < 4.0 {
            out[indices[0]] += 1;
            out[shared[0]] += 1;
            out[floats[0] as usize] += 1;
        }
    }
}

#[test]
fn a_race_on_an_index_stays_in_bounds() -> Result<()> {
    let outcome = racing.launch(&Launch::new(64, 256), (Out(&mut [0; 4]), InOut(&mut [0]), InOut(&mut [0.0])));
    assert!(matches!(outcome, Ok(()) | Err(Error::Index { .. })), "{outcome:?}");
    let source = racing.source()?;
    assert!(source.contains("= once(indices_.data[0ull]);") && !source.contains("#define RUST_FLOATS_ARE_ONLY_DATA"));
    Ok(())
}

#[kernel]
fn steered_by_a_half(x: &mut [f32]) {
    x[if f16::from_f32(x[0]) < f16::ONE { 1 } else { 1 << 40 }] = 0.0;
}

#[test]
fn a_float_that_steers_as_a_half_is_read_once() -> Result<()> {
    assert!(!steered_by_a_half.source()?.contains("#define RUST_FLOATS_ARE_ONLY_DATA"));
    Ok(())
}

#[kernel]
fn copy(to: &mut [u32], from: &[u32]) {
    to[thread::index()] = from[thread::index()];
}

fn is_fault<T>(outcome: Result<T>) -> bool {
    matches!(outcome, Err(Error::Index { message, .. }) if message.contains("kernel `copy`"))
}

#[test]
fn a_fault_travels_with_the_values() -> Result<()> {
    let (good, bad) = (Launch::new(1, 4), Launch::new(1, 5));
    let (clean, mut failed) = (DeviceBuffer::full(4, 7)?, DeviceBuffer::zeros(4)?);
    copy.launch(&bad, (&mut failed, &clean))?;
    failed.context().synchronize()?;
    assert!(is_fault(failed.to_vec()) && is_fault(failed.copy_to_slice(&mut [0; 4])));
    assert!(is_fault(failed.to_vec_async()?.wait()) && is_fault(failed.try_clone()?.to_vec()));
    assert_eq!(clean.to_vec()?, [7; 4]);

    let (mut next, mut pinned, mut larger) =
        (DeviceBuffer::zeros(4)?, PinnedBuffer::zeros(4)?, DeviceBuffer::zeros(9)?);
    copy.launch(&good, (&mut next, &failed))?;
    pinned.copy_from(&next)?;
    larger.slice_mut(..4)?.copy_from(&next)?;
    larger.slice_mut(5..)?.copy_from(&clean)?;
    assert!(is_fault(next.to_vec()) && is_fault(pinned.read()) && is_fault(larger.to_vec()));
    assert!(is_fault(copy.launch(&good, (Out(&mut [0; 4]), &next))));

    let mut pitched = PitchedBuffer::zeros([4, 1, 1])?;
    copy.launch(&good, (&mut pitched, &next))?;
    assert!(is_fault(pitched.to_vec()) && is_fault(pinned.write()));

    failed.fill(1)?;
    next.copy_from(&clean)?;
    assert_eq!((failed.to_vec()?, next.to_vec()?), (vec![1; 4], vec![7; 4]));
    Ok(())
}

#[test]
fn a_replayed_kernel_reports_too() -> Result<()> {
    let (from, mut to) = (DeviceBuffer::full(4, 7)?, DeviceBuffer::zeros(4)?);
    let graph = Graph::capture(|| copy.launch(&Launch::new(1, 5), (&mut to, &from)))?;
    assert_eq!(to.to_vec()?, [0; 4]);
    graph.launch()?;
    assert!(is_fault(to.to_vec()));
    Ok(())
}

#[test]
fn so_does_one_in_a_batch() -> Result<()> {
    let (mut even, mut odd) = (DeviceBuffer::full(4, 7)?, DeviceBuffer::zeros(4)?);
    for threads in [4, 5] {
        cuda_safe::batch(|| {
            (0..20).try_for_each(|round| {
                copy.launch(&Launch::new(1, if round == 9 { threads } else { 4 }), (&mut odd, &even))?;
                copy.launch(&Launch::new(1, 4), (&mut even, &odd))
            })
        })?;
        assert!(if threads == 4 { even.to_vec()? == [7; 4] } else { is_fault(even.to_vec()) });
    }
    Ok(())
}

#[kernel]
fn require_sorted(x: &[u32]) {
    assert!(x[thread::index()] <= x[thread::index() + 1], "out of order");
}

#[test]
fn a_kernel_that_writes_nothing_reports_at_once() -> Result<()> {
    let x = DeviceBuffer::from_slice(&[1, 2, 0])?;
    require_sorted.launch(&Launch::new(1, 1), (&x,))?;
    assert!(require_sorted.launch(&Launch::new(1, 2), (&x,)).unwrap_err().to_string().ends_with(": out of order"));
    Ok(())
}
