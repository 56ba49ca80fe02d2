//! Positions, shared arrays, barriers, warps, atomics and printing.

use cuda_safe::num_complex::Complex;
use cuda_safe::{InOut, Launch, NdSliceMut, Out, Result, Shaped, device, kernel, thread};

#[kernel]
fn positions(mut out: NdSliceMut<[usize; 3], 4>, along_x: &mut [[usize; 7]]) {
    use thread::{block_count, block_index, block_size, count, index, index_in_block, lane};
    let [x, y, z] = thread::index_3d();
    out[[z, y, x, 0]] = thread::index_in_block_3d();
    out[[z, y, x, 1]] = thread::block_index_3d();
    out[[z, y, x, 2]] = thread::block_size_3d();
    out[[z, y, x, 3]] = thread::block_count_3d();
    out[[z, y, x, 4]] = thread::count_3d();
    if y == 1 && z == 0 {
        along_x[x] = [index(), index_in_block(), block_index(), block_size(), block_count(), count(), lane()];
    }
}

#[test]
fn threads_know_where_they_are() -> Result<()> {
    let (mut out, mut along_x) = (vec![[0; 3]; 4 * 9 * 10 * 5], [[0; 7]; 10]);
    positions.launch(&Launch::new((2, 3, 2), (5, 3, 2)), (Shaped(Out(&mut out), [4, 9, 10, 5]), Out(&mut along_x)))?;
    for (at, found) in out.chunks(5).enumerate() {
        let (x, y, z) = (at % 10, at / 10 % 9, at / 90);
        assert_eq!(found, [[x % 5, y % 3, z % 2], [x / 5, y / 3, z / 2], [5, 3, 2], [2, 3, 2], [10, 9, 4]]);
    }
    assert_eq!(along_x[7], [7, 2, 1, 5, 2, 10, 7]);
    Ok(())
}

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Entry {
    flag: bool,
    value: (f64, Complex<f32>),
}

#[device]
fn warp_sum(mut value: u64) -> u64 {
    for step in 0..5 {
        value += thread::shuffle_xor(value, 1 << step);
    }
    value
}

#[kernel]
pub(crate) fn together(out: &mut [[u64; 8]]) {
    let mut entries = thread::shared::<Entry, 64>();
    let mut tile: [[u8; 8]; 8] = thread::shared();
    let t = thread::index_in_block();
    entries[t] = Entry { flag: t.is_multiple_of(3), value: (t as f64, Complex::new(0.0, 1.0)) };
    tile[t / 8][t % 8] = t as u8;
    thread::sync_block();
    let (other, row) = (entries[63 - t], tile[t % 8]);
    let moved = thread::shuffle(other, t + 1);
    thread::sync_warp();
    thread::fence();
    out[t] = [
        moved.value.0 as u64 + moved.value.1.im as u64 + 100 * moved.flag as u64,
        row[t / 8] as u64,
        warp_sum(t as u64),
        thread::shuffle_up(t as u8, 2) as u64,
        thread::shuffle_down(t < 3, 1) as u64,
        thread::warp_any(t == 40) as u64,
        thread::warp_all(t != 40) as u64,
        thread::ballot(t.is_multiple_of(2)) as u64,
    ];
}

#[test]
fn a_block_shares_arrays_and_a_warp_shuffles() -> Result<()> {
    let mut out = [[0; 8]; 64];
    together.launch(&Launch::new(1, 64), (Out(&mut out),))?;
    for (t, found) in (0u64..).zip(out) {
        let (warp, up) = (t / 32, if t % 32 < 2 { t } else { t - 2 });
        let source = 63 - (32 * warp + (t + 1) % 32);
        let moved = source + 1 + 100 * u64::from(source % 3 == 0);
        assert_eq!(
            found,
            [moved, t % 8 * 8 + t / 8, 496 + 1024 * warp, up, (t < 2).into(), warp, 1 - warp, 0x5555_5555]
        );
    }
    Ok(())
}

#[device]
fn update<T: thread::Atomic>(cells: &mut [T], value: T) {
    thread::atomic_add(&mut cells[0], value);
    thread::atomic_sub(&mut cells[1], value);
    thread::atomic_min(&mut cells[2], value);
    thread::atomic_max(&mut cells[3], value);
    let old = thread::atomic_swap(&mut cells[4], value);
    thread::atomic_add(&mut cells[5], old);
    thread::atomic_compare_exchange(&mut cells[6], value, value);
}

#[kernel]
pub(crate) fn atomics(a: &mut [i32], b: &mut [u64], c: &mut [i64], d: &mut [f32], e: &mut [f64], bits: &mut [u32]) {
    let i = thread::index();
    update(a, i as i32 - 10);
    update(b, i as u64);
    update(c, i as i64 - 10);
    update(d, i as f32 - 10.0);
    update(e, i as f64 - 10.0);
    thread::atomic_or(&mut bits[0], 1 << (i % 7));
    thread::atomic_and(&mut bits[1], !(1 << (i % 7)));
    thread::atomic_xor(&mut bits[2], i as u32 + 1);
    let won = thread::atomic_compare_exchange(&mut bits[3], 0, 1) == 0;
    // A GPU has no atomic instruction for a thread's own variable.
    let mut own = [5; 4];
    thread::atomic_add(&mut own[i % 4], won as u32);
    thread::atomic_add(&mut bits[4], own[i % 4] - 5);
}

#[test]
fn atomics_lose_no_update() -> Result<()> {
    let (mut a, mut b, mut c, mut d, mut e, mut bits) = ([0; 7], [0; 7], [0; 7], [0.0; 7], [0.0; 7], [0, !0, 0, 0, 0]);
    let all = (InOut(&mut a), InOut(&mut b), InOut(&mut c), InOut(&mut d), InOut(&mut e), InOut(&mut bits));
    atomics.launch(&Launch::new(4, 64), all)?;
    for cells in [a.map(f64::from), c.map(|cell| cell as f64), d.map(f64::from), e] {
        assert_eq!(
            (&cells[..4], cells[4] + cells[5], cells[6]),
            (&[30080.0, -30080.0, -10.0, 245.0][..], 30080.0, 0.0)
        );
    }
    assert_eq!(b[..4], [32640, 32640u64.wrapping_neg(), 0, 255]);
    assert_eq!(bits, [127, !127, 256, 1, 1]);
    Ok(())
}

#[kernel]
pub(crate) fn greet(x: f32, z: Complex<f32>) {
    let n = -3i8;
    println!("{{{n}}} {:+.2} {0} {1:04x} {yes} {z} 100% \"%s\" \\ ??/ é", x, n, yes = x > 0.0);
}

/// The device prints past the test harness, so a child process runs the kernel.
#[test]
fn println_follows_rusts_format() -> Result<()> {
    if std::env::var_os("PRINTING_CHILD").is_some() {
        greet.launch(&Launch::new(1, 1), (1.5, Complex::new(1.0, -2.0)))?;
        return cuda_safe::Context::current()?.synchronize();
    }
    let mut child = std::process::Command::new(std::env::current_exe()?);
    let output =
        child.args(["--exact", "threads::println_follows_rusts_format"]).env("PRINTING_CHILD", "1").output()?;
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("{-3} +1.50 1.5 00fd true 1-2i 100% \"%s\" \\ ??/ é\n"), "{printed}");
    Ok(())
}
