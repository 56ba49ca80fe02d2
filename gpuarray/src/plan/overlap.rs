//! Whether two strided sets of elements can share a byte.

use super::affine::Affine;
use super::graph::Strides;
use smallvec::SmallVec;

/// Elements of `size` bytes at `offset + sum(index * stride)`.
pub(super) struct Region {
    offset: i64,
    /// Each extent with its stride.
    axes: SmallVec<[(usize, i64); 4]>,
    size: usize,
}

impl Region {
    pub(super) fn of_array(at: &Strides, shape: &[usize], size: usize) -> Self {
        Self { offset: at.offset, axes: shape.iter().copied().zip(at.strides.iter().copied()).collect(), size }
    }

    pub(super) fn of_access(at: &Affine, size: usize) -> Self {
        Self { offset: at.offset, axes: at.terms().iter().map(|&(var, stride)| (var.extent, stride)).collect(), size }
    }

    /// The first byte and the number of bytes that it spans, along the axes whose strides `keep` accepts.
    fn span(&self, keep: impl Fn(i64) -> bool) -> (i64, i64) {
        let reaches =
            self.axes.iter().filter(|axis| keep(axis.1)).map(|&(extent, stride)| (extent as i64 - 1) * stride);
        reaches.fold((self.offset, self.size as i64), |(first, len), reach| (first + reach.min(0), len + reach.abs()))
    }

    /// False only if they cannot.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let ((a, a_len), (b, b_len)) = (self.span(|_| true), other.span(|_| true));
        // Two columns of a matrix interleave, but lie apart modulo the length of a row.
        let are_apart_modulo = |period: i64| {
            let ((a, a_len), (b, b_len)) = (self.span(|by| by % period != 0), other.span(|by| by % period != 0));
            let gap = (b - a).rem_euclid(period);
            gap >= a_len && gap + b_len <= period
        };
        let mut periods = self.axes.iter().chain(&other.axes).map(|axis| axis.1.abs()).filter(|&period| period > 0);
        a < b + b_len && b < a + a_len && !periods.any(are_apart_modulo)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    fn bytes(region: &Region) -> HashSet<i64> {
        let first: HashSet<i64> = (region.offset..region.offset + region.size as i64).collect();
        region.axes.iter().fold(first, |bytes, &(extent, stride)| {
            (0..extent as i64).flat_map(|index| bytes.iter().map(move |byte| byte + index * stride)).collect()
        })
    }

    #[test]
    fn regions_that_share_a_byte_are_never_called_apart() {
        let (mut rng, mut interleaved) = (fastrand::Rng::with_seed(1), 0);
        let mut region = || {
            let axes =
                (0..rng.usize(..3)).map(|_| (rng.usize(1..5), [-24, -4, 2, 4, 8, 24, 48][rng.usize(..7)])).collect();
            Region { offset: rng.i64(..) % 40, axes, size: 1 << rng.usize(..3) }
        };
        for _ in 0..5000 {
            let (a, b) = (region(), region());
            assert!(a.overlaps(&b) || bytes(&a).is_disjoint(&bytes(&b)));
            let ((first, len), (other, _)) = (a.span(|_| true), b.span(|_| true));
            interleaved += usize::from(!a.overlaps(&b) && (first..first + len).contains(&other));
        }
        assert!(interleaved > 100, "{interleaved}");
    }
}
