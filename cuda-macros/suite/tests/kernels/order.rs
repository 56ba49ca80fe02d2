//! Operands are evaluated in Rust's order, which for `+=` depends on their types.

use cuda_safe::{Launch, Out, Result, device, half::f16, kernel, num_complex::Complex};
use std::ops::AddAssign;

#[device]
fn next(counter: &mut usize) -> usize {
    *counter += 1;
    *counter - 1
}

#[device]
fn generic<T: Copy + AddAssign>(mut cells: [T; 2]) -> T {
    let (from, mut counter) = (cells, 0);
    cells[next(&mut counter)] += from[next(&mut counter)];
    cells[0]
}

#[device]
fn orders() -> [usize; 7] {
    let (mut plain, mut borrowed, mut counters) = ([5, 5], [5, 5], [0; 5]);
    let (mut complex, mut halves) = ([Complex::new(5.0, 0.0); 2], [f16::ONE; 2]);
    plain[next(&mut counters[0])] += next(&mut counters[0]) + 1;
    borrowed[next(&mut counters[1])] += &(next(&mut counters[1]) + 1);
    complex[next(&mut counters[2])] += next(&mut counters[2]) as f32 + 1.0;
    halves[next(&mut counters[3])] += f16::from_f32(next(&mut counters[3]) as f32 + 1.0);
    let counter = &mut counters[4];
    let sum = counter.wrapping_add(next(counter));
    [plain[0], plain[1], borrowed[0], complex[0].re as usize, halves[0].to_f32() as usize, generic([5, 2]), sum]
}

#[kernel]
fn run_orders(out: &mut [[usize; 7]]) {
    out[0] = orders();
}

#[test]
fn each_side_comes_in_its_turn() -> Result<()> {
    let mut out = [[0; 7]];
    run_orders.launch(&Launch::new(1, 1), (Out(&mut out),))?;
    assert_eq!(orders(), [5, 6, 7, 7, 3, 7, 0]);
    assert_eq!(out, [orders()]);
    Ok(())
}
