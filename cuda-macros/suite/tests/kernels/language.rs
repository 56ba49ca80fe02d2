//! The constructs that the generated programs do not have.

use cuda_safe::num_complex::Complex;
use cuda_safe::num_traits::AsPrimitive;
use cuda_safe::{In, InOut, Launch, NdSlice, Out, Result, device, kernel, thread};
use std::ops::{Add, Mul};

mod geometry {
    use cuda_safe::device;

    #[device]
    #[derive(Clone, Copy, Debug, PartialEq)]
    #[repr(C)]
    pub(crate) struct Span<T, const N: usize> {
        pub(crate) int: [T; N],
        pub(crate) r#type: bool,
    }

    #[device]
    pub(crate) fn total<T: Copy + Default + std::ops::AddAssign, const N: usize>(span: &Span<T, N>) -> T {
        let mut sum = T::default();
        for i in 0..N {
            sum += span.int[i];
        }
        sum
    }

    /// The name of another function of this file.
    #[device]
    pub(crate) fn main(x: u64) -> u64 {
        x + 1
    }
}
use geometry::{Span, total as sum_of};

const SQUARES: [u16; 4] = [0, 1, 4, 9];
const ORIGIN: Span<f32, 2> = Span { int: [f32::INFINITY, 1e-42], r#type: true };
const EDGES: [f64; 4] = [f64::NAN, f64::NEG_INFINITY, -3e-320, -0.0];
const LIMIT: u64 = 3;
const PLACE: (usize, u64) = (15, 4);

#[device]
fn main(x: u64) -> u64 {
    2 * geometry::main(x)
}

#[device]
fn polynomial<T: Copy + Add<Output = T> + Mul<Output = T>>(x: T, c: T) -> T {
    x * x + c
}

#[device]
fn converted<A: AsPrimitive<B>, B: Copy + 'static>(x: A) -> B {
    x.as_()
}

#[device]
fn swapped((a, b): (u8, f64), [c, _]: [i32; 2]) -> (f64, (u8, i32)) {
    (b, (a, c))
}

#[device]
fn last(values: &[u16]) -> u16 {
    if values.is_empty() { 77 } else { values[values.len() - 1] }
}

#[device]
#[allow(non_snake_case, clippy::never_loop, clippy::needless_late_init, clippy::diverging_sub_expression)]
#[allow(unreachable_code, clippy::unnecessary_cast, clippy::let_and_return)]
fn constructs(n: u64) -> [u64; 20] {
    const STEP: u64 = LIMIT + 2;
    use std::f32::consts::PI;
    let mut out = [0; 20];

    // Literals take their types from afar, and from casts.
    let (mut narrow, wide) = (200, 3_000_000_000);
    narrow += n as u8;
    out[0] = u64::from(narrow) + wide + 3_000_000_000 as u64 + (-1.5 as i8) as u64;
    let third = 1.0 / 3.0;
    out[1] = (third * PI).to_bits().into();
    out[2] = sum_of(&Span { int: [n, STEP, 7], r#type: false }) + geometry::total::<f32, 2>(&ORIGIN).to_bits() as u64;
    out[3] = polynomial(n, 1) + polynomial(Complex::new(n as f32, 1.0), Complex::I).im as u64;
    out[4] = converted::<f64, u8>(n as f64 * 100.0) as u64 + ORIGIN.int[n as usize % 2].to_bits() as u64;
    let (x, (y, z)) = swapped((n as u8, 2.5), [-4, 0]);
    out[5] = (x * 2.0) as u64 + y as u64 + z.unsigned_abs() as u64;
    out[6] = match (n, n & 1 == 0) {
        (LIMIT, _) => 1,
        (..=1, true) => 2,
        (m @ 5.., false) if m != 7 => m,
        _ => 3,
    };
    out[7] = (last(&SQUARES) + last(&SQUARES[..n as usize % 5]) + last(&SQUARES[1..=2])) as u64;

    // References that outlive a branch.
    let (mut first, mut second) = ([1u64, 2], [3u64, 4]);
    let chosen = if n > 2 { &mut first } else { &mut second };
    chosen[1] += n;
    let (mut from, mut to): (&mut [u64], &mut [u64]) = (&mut first, &mut second);
    for _ in 0..n {
        to[0] += from[1];
        (from, to) = (to, from);
    }
    let extended = if n == 1 { &(n + 50) } else { &LIMIT };
    out[8] = first[0] + 10 * second[0] + *extended;

    let mut count = 0;
    out[9] = 'outer: loop {
        loop {
            count += 1;
            if count > n {
                break 'outer count * 2;
            }
            continue 'outer;
        }
    };
    let (NULL, __device__, unsigned, u32, printf, M_PI) = (n, 2, 3, 4, 5, 6);
    let M_PI = M_PI + NULL;
    out[10] = M_PI + __device__ + unsigned + u32 + printf + main(n);
    let Span { int: [a, b], r#type } = Span { r#type: n > 1, int: [n, 9] };
    out[11] = a + b + r#type as u64 + matches!(n, 1 | 4..=6) as u64;
    let late;
    if n > 3 {
        late = 5
    } else {
        late = 6
    }
    let mut grid = [[late; 3]; 2];
    grid[n as usize % 2][2] = 1;
    grid = [grid[1], grid[0]];
    out[12] = grid[0][2] * 10 + grid[1][2];
    out[13] =
        n + {
            count = 0;
            1
        } + count
            + const { LIMIT * 2 }
            + b'a' as u64;
    let (cell, step) = (&mut out[PLACE.0], &PLACE.1);
    *cell += *step;
    out[16] = if EDGES[n as usize % 4].is_nan() { 1 } else { EDGES[n as usize % 4].to_bits() };
    debug_assert_ne!(n, 1000, "never");
    if n == 5 {
        out[14] = main(return out);
    }
    out[14] = f64::max(n as f64, 2.0) as u64;
    out
}

#[kernel]
pub(crate) fn run_constructs(out: &mut [[u64; 20]]) {
    out[thread::index()] = constructs(thread::index() as u64);
}

#[test]
fn constructs_give_the_hosts_values() -> Result<()> {
    let mut out = [[0; 20]; 10];
    run_constructs.launch(&Launch::new(1, 10), (Out(&mut out),))?;
    assert_eq!(out, std::array::from_fn(|n| constructs(n as u64)));
    Ok(())
}

macro_rules! mapping_kernel {
    ($name:ident, |$x:ident| $value:expr) => {
        #[kernel]
        fn $name(data: &mut [i32]) {
            let $x = data[0];
            let x = 100;
            data[0] = x + 2 * $value;
        }
    };
}
mapping_kernel!(from_a_macro, |x| x - 1);

#[test]
fn a_macros_variables_stay_apart_from_its_callers() -> Result<()> {
    let mut data = [5];
    from_a_macro.launch(&Launch::new(1, 1), (InOut(&mut data),))?;
    assert_eq!(data, [108]);
    Ok(())
}

#[kernel]
fn powers<T: Copy + Mul<Output = T>, const N: usize>(x: &mut [T], y: &[T]) {
    for _ in 0..N {
        x[thread::index()] = x[thread::index()] * y[0];
    }
}

#[test]
fn each_instance_of_a_generic_kernel_is_its_own() -> Result<()> {
    let (mut bytes, mut floats, launch) = ([3u8, 100], [0.5f64, 3.0], Launch::new(1, 2));
    powers::<_, 2>().launch(&launch, (InOut(&mut bytes), In(&[2])))?;
    powers::<f64, 3>().launch(&launch, (InOut(&mut floats), In(&[2.0])))?;
    powers::<u8, 1>().launch(&launch, (InOut(&mut bytes), In(&[2])))?;
    assert_eq!((bytes, floats), ([24, 32], [4.0, 24.0]));
    assert!(std::ptr::eq(powers::<u8, 1>(), powers::<u8, 1>()));
    Ok(())
}

#[device]
fn trace(matrix: NdSlice<i32, 2>) -> i32 {
    let mut sum = 0;
    for i in 0..matrix.shape()[0] {
        sum += matrix[[i, i]];
    }
    sum
}

#[test]
fn a_device_function_takes_an_array_with_axes_on_the_host() -> Result<()> {
    assert_eq!(trace(NdSlice::new(&[1, 2, 3, 4], [2, 2])?), 5);
    assert!(NdSlice::new(&[1, 2, 3], [2, 2]).is_err());
    Ok(())
}

#[device]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[device]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[kernel]
fn recursive(out: &mut [bool]) {
    out[0] = is_even(4);
}

#[kernel]
fn large_local(out: &mut [u8]) {
    let mut local = [0u8; 1 << 20];
    local[thread::index()] = 1;
    out[0] = local[1];
}

#[kernel]
fn large_shared(out: &mut [f32]) {
    let tile = thread::shared::<f32, 20_000>();
    out[0] = tile[0];
}

#[kernel]
fn large_copy(rows: &mut [[f32; 1 << 20]]) {
    rows[0] = rows[1];
}

#[test]
fn what_would_overflow_a_stack_or_a_block_is_refused() {
    let problem = |source: Result<&str>| source.unwrap_err().to_string();
    assert!(problem(recursive.source()).contains("`is_even` calls itself"));
    assert!(problem(large_local.source()).contains("over the limit of 131072"));
    assert!(problem(large_copy.source()).contains("over the limit of 131072"));
    assert!(problem(large_shared.source()).contains("80000 bytes, over the limit of 49152"));
}
