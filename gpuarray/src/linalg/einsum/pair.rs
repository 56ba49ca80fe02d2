//! The product of two factors: by `matmul` on views of them where it has work for tiles, and else as a fused sum.

use super::{Contraction, Label, Set, set};
use crate::Result;
use crate::expr::Term;
use crate::layout::{Reindex, Shape, Source, count};
use crate::linalg::contractions::times;
use crate::linalg::gemm::BYTES_PER_CALL;
use crate::linalg::matmul::TINY;

/// Matrices with this many rows are worth a batch of their own, where joining them would take a copy.
const MIN_ROWS: usize = 64;

/// An array whose axes have distinct labels.
pub(super) struct Factor {
    pub(super) term: Term,
    pub(super) labels: Vec<Label>,
}

impl Factor {
    /// Axes that share a label give their diagonal. Those of length 1 go, and so broadcast.
    pub(super) fn new(term: &Term, labels: &[Label]) -> Result<Self> {
        let (shape, mut distinct) = (term.shape()?, Vec::new());
        let mut map = Reindex::keeping(shape, []);
        for (axis, &label) in labels.iter().enumerate().filter(|&(axis, _)| shape[axis] != 1) {
            let at = distinct.iter().position(|&own| own == label).unwrap_or_else(|| {
                distinct.push(label);
                map.shape.push(shape[axis]);
                distinct.len() - 1
            });
            map.sources[axis] = Source::along(at);
        }
        Ok(Self { term: term.view(|_| Ok(map)), labels: distinct })
    }

    pub(super) fn set(&self) -> Set {
        set(&self.labels)
    }

    /// With an axis for each of `order`, which has all its labels. The others have length 1.
    pub(super) fn arranged(&self, order: &[Label]) -> Term {
        self.term.view(|shape| {
            let own = |label: &Label| self.labels.iter().position(|own| own == label);
            let new = |label: &Label| order.iter().position(|own| own == label).expect("`order` has every label");
            Ok(Reindex {
                shape: order.iter().map(|label| own(label).map_or(1, |axis| shape[axis])).collect(),
                sources: self.labels.iter().map(|label| Source::along(new(label))).collect(),
            })
        })
    }

    /// Summed over the labels that are not `kept`.
    pub(super) fn summed(self, name: &'static str, kept: Set) -> Self {
        let is_kept = |label: &Label| kept >> label & 1 != 0;
        let axes: Shape = (0..self.labels.len()).filter(|&axis| !is_kept(&self.labels[axis])).collect();
        Self { term: self.term.total(name, &axes), labels: self.labels.into_iter().filter(is_kept).collect() }
    }

    pub(super) fn len(&self) -> usize {
        self.term.shape().map_or(0, count)
    }

    /// In elements. What is not stored yet will be row-major.
    fn stride(&self, label: Label) -> isize {
        let axis = self.labels.iter().position(|&own| own == label).expect("it has the label");
        match &self.term {
            Term::Array(array) => array.layout.strides[axis],
            term => term.shape().map_or(0, |shape| count(&shape[axis + 1..]) as isize),
        }
    }

    /// Its labels among `wanted` as they lie in memory, outermost first.
    pub(super) fn by_stride(&self, wanted: Set) -> Vec<Label> {
        let mut labels: Vec<Label> = self.labels.iter().copied().filter(|label| wanted >> label & 1 != 0).collect();
        labels.sort_by_key(|&label| std::cmp::Reverse(self.stride(label).unsigned_abs()));
        labels
    }
}

impl Contraction {
    fn size(&self, labels: &[Label]) -> usize {
        labels.iter().fold(1, |size, &label| size.saturating_mul(self.extents[usize::from(label)]))
    }

    /// Where `labels` break into runs that each have a single stride in `factor`.
    fn breaks(&self, factor: &Factor, labels: &[Label]) -> Vec<usize> {
        let follows = |at: usize| {
            factor.stride(labels[at - 1])
                == factor.stride(labels[at]).saturating_mul(self.size(&labels[at..=at]) as isize)
        };
        (1..labels.len()).filter(|&at| !follows(at)).collect()
    }

    /// Whether copying the factors, so that their `batch` is one axis, is quicker than a call of cuBLAS for each part of it.
    /// On an H100, `bqhd,bkhd->bhqk` of [16, 256, 12, 64] takes 119 µs in 12 calls, and 94 in JAX.
    fn joins(&self, factors: [&Factor; 2], batch: &[Label]) -> bool {
        if !factors.iter().all(|factor| set(batch) & !factor.set() == 0) {
            return false;
        }
        let mut cuts = [vec![0, batch.len()], self.breaks(factors[0], batch), self.breaks(factors[1], batch)].concat();
        cuts.sort_unstable();
        let longest = cuts.windows(2).map(|run| self.size(&batch[run[0]..run[1]])).fold(1, usize::max);
        let bytes = (factors[0].len() + factors[1].len()).saturating_mul(factors[0].term.dtype().size());
        let calls = self.size(batch) / longest;
        calls > 1 && bytes / BYTES_PER_CALL < calls
    }

    /// The product, summed over the labels that are not `kept`. Each of those is in both factors. `wanted` is the order of
    /// labels that suits what comes next.
    pub(super) fn pair(&self, a: Factor, b: Factor, kept: Set, wanted: &[Label]) -> Factor {
        // The last axis of a matrix product comes from its right factor.
        let swaps = wanted.last().is_some_and(|last| a.labels.contains(last) && !b.labels.contains(last));
        let (left, right) = if swaps { (b, a) } else { (a, b) };
        let (larger, shared) = (if left.len() >= right.len() { &left } else { &right }, left.set() & right.set());
        let (mut rows, mut columns) = (left.by_stride(!shared), right.by_stride(!shared));
        let (mut batch, depth) = (larger.by_stride(shared & kept), larger.by_stride(!kept));
        let by_wanted = |label: &Label| wanted.iter().position(|own| own == label);

        let is_tiny = self.size(&rows).saturating_mul(self.size(&columns)) <= TINY;
        if is_tiny || rows.is_empty() || columns.is_empty() || depth.is_empty() {
            let mut labels = [batch, rows, columns].concat();
            labels.sort_by_key(by_wanted);
            labels.extend(depth);
            let dtype = left.term.dtype();
            let [left, right] = [left, right].map(|factor| factor.arranged(&labels).cast(dtype.widened()));
            let Factor { term, labels } = Factor { term: times(left, right), labels }.summed(self.name, kept);
            return Factor { term: term.cast(dtype), labels };
        }

        // A side that lies in two runs is a batch of matrices that share the other factor, as in `bchw,oc->bohw`.
        for (factor, side) in [(&left, &mut rows), (&right, &mut columns)] {
            if let [at] = self.breaks(factor, side)[..]
                && batch.is_empty()
                && self.size(&side[at..]) >= MIN_ROWS
                && self.breaks(factor, &depth).is_empty()
            {
                batch.extend(side.drain(..at));
            }
        }
        batch.sort_by_key(by_wanted);
        let joins = self.joins([&left, &right], &batch);
        let matrices = |factor: &Factor, down: &[Label], across: &[Label]| {
            let extent = |label: &Label| if factor.labels.contains(label) { self.size(&[*label]) } else { 1 };
            let mut shape: Shape =
                if joins { Shape::from_slice(&[self.size(&batch)]) } else { batch.iter().map(extent).collect() };
            shape.extend([self.size(down), self.size(across)]);
            // A copy keeps the factor's innermost axis last, and `matmul` reads that transposed.
            let is_turned = factor.by_stride(set(down) | set(across)).last().is_some_and(|last| down.contains(last));
            if !is_turned {
                return factor.arranged(&[&batch, down, across].concat()).reshape(&shape);
            }
            let rank = shape.len();
            shape.swap(rank - 2, rank - 1);
            let turned = factor.arranged(&[&batch, across, down].concat()).reshape(&shape);
            turned.view(|shape| Reindex::swap_axes(shape, -2, -1))
        };
        let product = (self.matmul)(matrices(&left, &rows, &depth), matrices(&right, &depth, &columns), self.method);
        let labels = [batch, rows, columns].concat();
        Factor { term: product.reshape(&self.shape(&labels)), labels }
    }
}
