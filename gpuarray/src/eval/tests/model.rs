//! Arrays of `i32` in plain Rust, one operation at a time. Wrapping integers give one right answer in any order.

use crate::{Expr, GpuArray};

#[derive(Clone, Debug)]
pub(super) struct Model {
    pub(super) shape: Vec<usize>,
    pub(super) values: Vec<i32>,
}

impl Model {
    pub(super) fn from_fn(shape: &[usize], mut value: impl FnMut(&[usize]) -> i32) -> Self {
        let mut index = vec![0; shape.len()];
        let mut next = || {
            let result = value(&index);
            for (i, &extent) in index.iter_mut().zip(shape).rev() {
                *i = (*i + 1) % extent;
                if *i != 0 {
                    break;
                }
            }
            result
        };
        Self { shape: shape.to_vec(), values: (0..shape.iter().product()).map(|_| next()).collect() }
    }

    pub(super) fn random(rng: &mut fastrand::Rng, shape: &[usize]) -> Self {
        Self { shape: shape.to_vec(), values: (0..shape.iter().product()).map(|_| rng.i32(-99..100)).collect() }
    }

    pub(super) fn upload(&self) -> GpuArray<i32> {
        GpuArray::from_shape_slice(&self.shape, &self.values).unwrap()
    }

    /// The element at the last `rank` entries of `index`, broadcasting.
    pub(super) fn at(&self, index: &[usize]) -> i32 {
        let own = index[index.len() - self.shape.len()..].iter().zip(&self.shape);
        self.values[own.fold(0, |flat, (&i, &extent)| flat * extent + if extent == 1 { 0 } else { i })]
    }

    pub(super) fn zip(&self, other: &Self, combine: fn(i32, i32) -> i32) -> Self {
        let rank = self.shape.len().max(other.shape.len());
        let extent = |shape: &[usize], axis: usize| (axis + shape.len()).checked_sub(rank).map_or(1, |own| shape[own]);
        let pairs = (0..rank).map(|axis| (extent(&self.shape, axis), extent(&other.shape, axis)));
        let shape: Vec<usize> = pairs.map(|(a, b)| if a == 1 { b } else { a }).collect();
        Self::from_fn(&shape, |index| combine(self.at(index), other.at(index)))
    }

    /// New index `i` along `axis` is old index `picks[i]`.
    pub(super) fn pick(&self, axis: usize, picks: &[usize]) -> Self {
        let mut shape = self.shape.clone();
        shape[axis] = picks.len();
        Self::from_fn(&shape, |index| {
            let mut old = index.to_vec();
            old[axis] = picks[index[axis]];
            self.at(&old)
        })
    }

    pub(super) fn permute(&self, axes: &[usize]) -> Self {
        Self::from_fn(&axes.iter().map(|&axis| self.shape[axis]).collect::<Vec<_>>(), |index| {
            let mut old = vec![0; axes.len()];
            axes.iter().zip(index).for_each(|(&axis, &i)| old[axis] = i);
            self.at(&old)
        })
    }

    /// `axes`, in rising order, stay with length 1.
    pub(super) fn reduce(&self, axes: &[usize], combine: fn(&[i32]) -> i32) -> Self {
        let kept = (0..self.shape.len()).filter(|axis| !axes.contains(axis));
        let by_rows = self.permute(&kept.chain(axes.iter().copied()).collect::<Vec<_>>());
        let shape = self.shape.iter().enumerate().map(|(axis, &extent)| if axes.contains(&axis) { 1 } else { extent });
        let row = axes.iter().map(|&axis| self.shape[axis]).product();
        Self { shape: shape.collect(), values: by_rows.values.chunks(row).map(combine).collect() }
    }

    #[track_caller]
    pub(super) fn assert_equals(&self, expr: &Expr<'_, i32>, what: &str) {
        let values = expr.to_vec().unwrap_or_else(|error| panic!("{what}: {error}"));
        assert_eq!(values.len(), self.values.len(), "{what}");
        if let Some(i) = (0..values.len()).find(|&i| values[i] != self.values[i]) {
            panic!("{what}: element {i} is {}, not {}\n{}", values[i], self.values[i], expr.explain().unwrap());
        }
    }
}

pub(super) fn sum(row: &[i32]) -> i32 {
    row.iter().fold(0, |sum, &value| sum.wrapping_add(value))
}

pub(super) fn max(row: &[i32]) -> i32 {
    *row.iter().max().unwrap()
}

pub(super) fn argmin(row: &[i32]) -> i32 {
    (0..row.len()).min_by_key(|&i| row[i]).unwrap() as i32
}
