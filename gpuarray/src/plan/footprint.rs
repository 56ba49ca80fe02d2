//! How a node's elements depend on memory, if nothing below it is stored that need not be.

use super::graph::{Graph, NodeId, PlanOp, Strides};
use crate::dtype::DType;
use crate::layout::count;
use smallvec::SmallVec;
use std::rc::Rc;

/// Past this many patterns only the largest are kept.
const MAX_READS: usize = 8;
/// The stride that stands for "anywhere", along the axes of a gather's indices.
const SCATTERED: i64 = 1 << 40;

/// The reads that walk memory with the same strides.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Read {
    /// In elements, for each axis of the node.
    pub(super) strides: SmallVec<[i64; 4]>,
    /// The size of the largest array that is read with these strides. A position reads none.
    pub(super) elements: f64,
    size: usize,
}

impl Read {
    fn bytes(&self) -> f64 {
        self.elements * self.size as f64
    }

    /// The smallest stride, in magnitude, along those of `axes` on which it depends.
    pub(super) fn finest_stride(&self, axes: impl Iterator<Item = usize>) -> u64 {
        axes.map(|axis| self.strides[axis].unsigned_abs()).filter(|&stride| stride != 0).min().unwrap_or(u64::MAX)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Footprint {
    /// A bit for each axis on which the value depends.
    varying: u64,
    pub(super) reads: SmallVec<[Read; 2]>,
    /// `reads` is not all of them.
    pub(super) is_partial: bool,
}

impl Footprint {
    pub(super) fn varies(&self, axis: usize) -> bool {
        self.varying >> axis & 1 == 1
    }

    /// The read that touches the most bytes; at a tie, one that depends on an axis for which `prefer` holds.
    pub(super) fn dominant(&self, prefer: impl Fn(usize) -> bool) -> Option<&Read> {
        let is_preferred = |read: &Read| read.strides.iter().enumerate().any(|(axis, &by)| by != 0 && prefer(axis));
        let real = self.reads.iter().rev().filter(|read| read.elements > 0.0);
        real.max_by_key(|read| (read.bytes() as u128, is_preferred(read)))
    }

    /// The elements of the largest array that is read.
    pub(super) fn largest_input(&self) -> f64 {
        self.reads.iter().map(|read| read.elements).fold(1.0, f64::max)
    }

    /// Whether `axes` of `shape` run through windows of an array that overlap from one index of another axis to the next.
    pub(super) fn has_windows(&self, shape: &[usize], axes: &[usize]) -> bool {
        self.reads.iter().filter(|read| read.elements > 0.0).any(|read| {
            let stride = |axis: usize| read.strides[axis].unsigned_abs();
            let window = |axis: usize| stride(axis)..stride(axis).saturating_mul(shape[axis] as u64);
            let mut others = (0..shape.len()).filter(|axis| !axes.contains(axis));
            others.any(|other| axes.iter().any(|&axis| window(axis).contains(&stride(other))))
        })
    }

    /// Whether strides express every read after a reshape.
    pub(super) fn reshapes(&self, from: &[usize], to: &[usize]) -> bool {
        let reshapes = |read: &Read| Strides { offset: 0, strides: read.strides.clone() }.reshaped(from, to).is_some();
        !self.is_partial && self.reads.iter().all(reshapes)
    }

    fn add(&mut self, read: Read) {
        for (axis, &stride) in read.strides.iter().enumerate() {
            self.varying |= u64::from(stride != 0) << axis;
        }
        match self.reads.iter_mut().find(|other| other.strides == read.strides) {
            Some(other) if other.bytes() < read.bytes() => *other = read,
            Some(_) => {}
            None => self.reads.push(read),
        }
        if self.reads.len() > MAX_READS {
            self.reads.sort_by(|a, b| b.bytes().total_cmp(&a.bytes()));
            self.reads.pop();
            self.is_partial = true;
        }
    }

    /// Adds the reads of `other`, whose axis `k` becomes axis `moved(k)` of `rank`, with that step, or is dropped.
    fn absorb(&mut self, other: &Self, rank: usize, moved: impl Fn(usize) -> Option<(usize, i64)>) {
        self.is_partial |= other.is_partial;
        for (new, _) in (0..u64::BITS as usize).filter(|&axis| other.varies(axis)).filter_map(&moved) {
            self.varying |= 1 << new;
        }
        for read in &other.reads {
            let mut strides = SmallVec::<[i64; 4]>::from_elem(0, rank);
            for (axis, &stride) in read.strides.iter().enumerate().filter(|(_, stride)| **stride != 0) {
                if let Some((new, step)) = moved(axis) {
                    strides[new] = strides[new].saturating_add(stride.saturating_mul(step));
                }
            }
            self.add(Read { strides, ..*read });
        }
    }

    /// Models a gather: each read that moves along `axis` of `source` becomes scattered along `axes`.
    fn gather(&mut self, source: &Self, axis: usize, shape: &[usize], axes: &[usize], moved: impl Fn(usize) -> usize) {
        let mut jumps = SmallVec::<[i64; 4]>::from_elem(0, shape.len());
        axes.iter().rev().fold(SCATTERED, |stride, &axis| {
            jumps[axis] = stride;
            stride.saturating_mul(shape[axis] as i64)
        });
        self.absorb(&Self { reads: SmallVec::new(), ..*source }, shape.len(), |k| (k != axis).then(|| (moved(k), 1)));
        for read in &source.reads {
            let mut strides = if read.strides[axis] == 0 { SmallVec::from_elem(0, shape.len()) } else { jumps.clone() };
            for (k, &stride) in read.strides.iter().enumerate().filter(|&(k, _)| k != axis) {
                strides[moved(k)] = strides[moved(k)].saturating_add(stride);
            }
            let touched = strides.iter().zip(shape).filter(|(stride, _)| **stride != 0).map(|(_, &n)| n as f64);
            let elements = if read.elements > 0.0 { touched.product() } else { 0.0 };
            self.add(Read { strides, elements, ..*read });
        }
    }

    fn strided(at: &Strides, shape: &[usize], size: usize) -> Self {
        let mut footprint = Self::default();
        let strides: SmallVec<[i64; 4]> = at.strides.iter().map(|stride| stride / size.max(1) as i64).collect();
        let distinct = strides.iter().zip(shape).filter(|(stride, _)| **stride != 0).map(|(_, &n)| n as f64);
        footprint.add(Read { elements: if size > 0 { distinct.product() } else { 0.0 }, strides, size });
        footprint
    }

    pub(super) fn of(
        graph: &Graph<'_>,
        op: &PlanOp<'_>,
        dtype: DType,
        shape: &[usize],
        operands: &[NodeId],
    ) -> Rc<Self> {
        let (rank, operand) = (shape.len(), |number: usize| &graph[operands[number]]);
        let mut own = Self::default();
        match *op {
            _ if count(shape) == 0 => {}
            PlanOp::Scalar { .. } | PlanOp::Constant(_) | PlanOp::Address | PlanOp::Step(..) | PlanOp::Tuple => {}
            PlanOp::Carried(..) => own = Self::strided(&Strides::row_major(shape, 1), shape, 0),
            PlanOp::Array(_, ref at) => own = Self::strided(at, shape, dtype.size()),
            PlanOp::Position(ref at) => own = Self::strided(at, shape, 0),
            PlanOp::Apply(_) | PlanOp::Cast => {
                for operand in operands.iter().map(|&id| &graph[id]) {
                    own.absorb(&operand.footprint, rank, |axis| Some((axis + rank - operand.shape.len(), 1)));
                }
            }
            PlanOp::View(ref map) => {
                own.absorb(&operand(0).footprint, rank, |axis| {
                    map.sources[axis].follows.map(|(to, by)| (to, by as i64))
                });
            }
            PlanOp::Reshape => {
                let from = operand(0);
                for read in &from.footprint.reads {
                    let at = Strides { offset: 0, strides: read.strides.clone() }.reshaped(&from.shape, shape);
                    own.add(Read { strides: at.unwrap_or_else(|| Strides::row_major(shape, 1)).strides, ..*read });
                }
                // Strides that cancel hide a dependence.
                let walked = from.footprint.reads.iter().fold(0, |bits, read| bits | Self::alone(read).varying);
                if walked != from.footprint.varying || !from.footprint.reshapes(&from.shape, shape) {
                    own.varying = Self::strided(&Strides::row_major(shape, 1), shape, 0).varying;
                }
            }
            PlanOp::Shift { axis, .. } => {
                own.absorb(&operand(0).footprint, rank, |k| (shape[k] > 1).then_some((k, 1)));
                if own.varies(axis) {
                    // The axis can no longer be merged with its neighbours.
                    own.add(Read { strides: (0..rank).map(|k| (k == axis).into()).collect(), elements: 0.0, size: 0 });
                }
            }
            PlanOp::Windows(axis) => {
                let from = &operand(0).footprint;
                let long = (0..rank).fold(0, |bits, k| bits | u64::from(shape[k] > 1) << k);
                own.varying = (from.varying | u64::from(from.varies(axis)) << (rank - 1)) & long;
                own.is_partial = from.is_partial;
                for read in &from.reads {
                    let at = Strides { offset: 0, strides: read.strides.clone() }.windows(axis, shape);
                    own.add(Read { strides: at.strides, ..*read });
                }
            }
            PlanOp::Reduce(_, ref axes) => {
                let kept = |axis: usize| axis - axes.iter().filter(|&&reduced| reduced < axis).count();
                own.absorb(&operand(0).footprint, rank, |axis| (!axes.contains(&axis)).then(|| (kept(axis), 1)));
            }
            PlanOp::Take(axis, _) => {
                let (indices, added) = (&operand(1).footprint, operand(1).shape.len());
                let axes: Vec<usize> = (0..added).filter(|&k| indices.varies(k)).map(|k| axis + k).collect();
                own.gather(&operand(0).footprint, axis, shape, &axes, |k| if k < axis { k } else { k + added - 1 });
                own.absorb(indices, rank, |k| Some((axis + k, 1)));
            }
            PlanOp::TakeAlong(axis) => {
                let axes: Vec<usize> = (0..rank).filter(|&k| operand(1).footprint.varies(k)).collect();
                own.gather(&operand(0).footprint, axis, shape, &axes, |k| k);
                own.absorb(&operand(1).footprint, rank, |k| Some((k, 1)));
            }
            PlanOp::Copy
            | PlanOp::Concatenate(_)
            | PlanOp::Scatter(..)
            | PlanOp::Overwrite(_)
            | PlanOp::Call(..)
            | PlanOp::Output(_)
            | PlanOp::Loop(_)
            | PlanOp::Final(_)
            | PlanOp::Stacked(..) => {
                own = Self::strided(&Strides::row_major(shape, dtype.size()), shape, dtype.size());
            }
        }
        // Equal footprints are shared, so a long chain stores one.
        let shared = operands.iter().map(|&id| &graph[id].footprint).find(|other| ***other == own);
        shared.cloned().unwrap_or_else(|| Rc::new(own))
    }

    fn alone(read: &Read) -> Self {
        let mut footprint = Self::default();
        footprint.add(read.clone());
        footprint
    }
}
