//! Seeded random programs give the same bits on the host and on the device, and panic on the same inputs.

use cuda_safe::half::{bf16, f16};
use cuda_safe::num_complex::Complex;
use cuda_safe::num_traits::Float;
use cuda_safe::{In, Launch, Out, device, kernel, thread};

#[device]
#[derive(Clone, Copy)]
#[repr(C)]
struct Pair {
    small: u8,
    large: i64,
}

#[device]
fn mix(state: u64, value: u64) -> u64 {
    (state ^ value).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23)
}

#[device]
fn advance(state: &mut u64) -> u64 {
    *state = mix(*state, 1);
    *state
}

#[device]
fn scatter(cells: &mut [i32], value: i32) {
    cells[value as usize % cells.len()] ^= value;
}

/// Rust does not say which bits a NaN has.
#[device]
fn tidy<T: Float>(x: T) -> T {
    if x.is_nan() { T::one() } else { x }
}

#[device]
fn either<T: Copy>(first: bool, a: T, b: T) -> T {
    if first { a } else { b }
}

#[allow(warnings, overflowing_literals, arithmetic_overflow, unconditional_panic, clippy::all)]
mod programs {
    use super::*;
    include!(concat!(env!("OUT_DIR"), "/programs.rs"));
}
use programs::{PROGRAMS, program};

/// A thread that fails leaves its zeros.
#[kernel]
pub(crate) fn run_programs(results: &mut [[u64; 2]], inputs: &[[u64; 2]], data: &[u32]) {
    let [a, b] = inputs[thread::index_in_block()];
    results[thread::index()] = [1, program(thread::block_index(), a, b, data)];
}

#[test]
fn the_device_agrees_with_rustc() {
    const INPUTS: usize = 128;
    let mut random = fastrand::Rng::with_seed(1);
    let mut input = || match random.u32(..4) {
        0 => random.u64(..300),
        1 => (1u64 << random.u32(..64)).wrapping_sub(random.u64(..2)),
        _ => random.u64(..),
    };
    let inputs: Vec<[u64; 2]> = (0..INPUTS).map(|_| [input(), input()]).collect();
    let data: Vec<u32> = (0..11).map(|_| input() as u32).collect();
    let mut results = vec![[0; 2]; PROGRAMS * INPUTS];
    let outcome = run_programs.launch(&Launch::new(PROGRAMS, INPUTS), (Out(&mut results), In(&inputs), In(&data)));
    assert!(
        matches!(outcome, Ok(()) | Err(cuda_safe::Error::Index { .. } | cuda_safe::Error::Panic { .. })),
        "{outcome:?}"
    );

    let mut panics = 0;
    for (position, &result) in results.iter().enumerate() {
        let (number, [a, b]) = (position / INPUTS, inputs[position % INPUTS]);
        let expected = std::panic::catch_unwind(|| program(number, a, b, &data)).map_or([0, 0], |value| [1, value]);
        assert_eq!(result, expected, "program_{number}({a}, {b}) in {}/programs.rs", env!("OUT_DIR"));
        panics += usize::from(expected[0] == 0);
    }
    assert_eq!(outcome.is_err(), panics > 0);
    assert!(panics < results.len() / 2, "{panics} runs panic, so too few values are compared");
}
