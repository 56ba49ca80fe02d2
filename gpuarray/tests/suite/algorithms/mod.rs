//! Scans, sorting, searching and selection, against plain Rust.

mod scans;
mod selection;
mod sorting;

use std::fmt::Debug;

/// `len` seeded values.
fn draw<T>(len: usize, mut one: impl FnMut(&mut fastrand::Rng) -> T) -> Vec<T> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| one(&mut random)).collect()
}

/// Like `assert_eq`, but it prints the first difference alone.
#[track_caller]
fn assert_same<T: PartialEq + Debug>(found: &[T], expected: &[T], case: impl Debug) {
    assert_eq!(found.len(), expected.len(), "{case:?}");
    if let Some(at) = found.iter().zip(expected).position(|(a, b)| a != b) {
        panic!("{case:?}: element {at} is {:?}, not {:?}", found[at], expected[at]);
    }
}

/// The row-major positions of each line along `axis`.
fn lines(shape: &[usize], axis: usize) -> impl Iterator<Item = Vec<usize>> {
    let (length, inner) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
    let lines = shape[..axis].iter().product::<usize>() * inner;
    (0..lines).map(move |line| (0..length).map(|k| (line / inner * length + k) * inner + line % inner).collect())
}
