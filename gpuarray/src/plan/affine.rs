//! Addresses and positions as linear functions of loop variables.

use crate::dispatch::Place;
use crate::expr::EdgeRule;
use smallvec::SmallVec;

/// An index that runs over `0..extent`. Axes of length 1 have none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Var {
    /// 0 for an axis of the kernel; otherwise how deep the serial loop that binds it is nested.
    pub(crate) level: u8,
    pub(crate) axis: u8,
    pub(crate) extent: usize,
}

pub(crate) type Vars = SmallVec<[Var; 4]>;

/// The level of a loop's step is a multiple of this. The levels between are for the folds inside the loop.
const STEP_LEVELS: u8 = 16;

impl Var {
    /// The step of a loop inside `depth` others. Even a single one has a variable, so that it needs no other kernel.
    pub(crate) fn step(depth: u8, steps: usize) -> Self {
        Self { level: (depth + 1) * STEP_LEVELS, axis: 0, extent: steps.max(2) }
    }

    pub(crate) fn is_step(&self) -> bool {
        self.level > 0 && self.level.is_multiple_of(STEP_LEVELS)
    }

    /// For a loop's step, a mask with the bit of that loop's depth.
    pub(super) fn loop_bit(self) -> u8 {
        1 << (self.level / STEP_LEVELS - 1)
    }

    /// The variable of axis `axis` of a kernel over `shape`.
    pub(crate) fn of(shape: &[usize], axis: usize) -> Self {
        Self { level: 0, axis: axis as u8, extent: shape[axis] }
    }

    /// The variables of `shape`, first axis first.
    pub(crate) fn all(shape: &[usize]) -> Vars {
        (0..shape.len()).filter(|&axis| shape[axis] > 1).map(|axis| Self::of(shape, axis)).collect()
    }
}

/// How many combinations of values the variables have. Nested loops can exceed any integer type.
pub(crate) fn volume<'v>(vars: impl IntoIterator<Item = &'v Var>) -> f64 {
    vars.into_iter().map(|var| var.extent as f64).product()
}

/// [`volume`] of axes that belong to one array, so that it fits.
pub(crate) fn count(vars: &[Var]) -> usize {
    vars.iter().map(|var| var.extent).product()
}

/// `offset + sum(var * stride)`, with the terms sorted and no stride zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Affine {
    pub(crate) offset: i64,
    terms: SmallVec<[(Var, i64); 2]>,
}

/// Variables, each with the function that replaces it.
pub(crate) type Substitution = [(Var, Affine)];

impl Affine {
    pub(crate) fn new(offset: i64, terms: impl IntoIterator<Item = (Var, i64)>) -> Self {
        let mut sum = Self { offset, terms: SmallVec::new() };
        for (var, stride) in terms.into_iter().filter(|(var, _)| var.extent > 1) {
            match sum.terms.binary_search_by_key(&var, |term| term.0) {
                Ok(found) => sum.terms[found].1 += stride,
                Err(place) => sum.terms.insert(place, (var, stride)),
            }
        }
        sum.terms.retain(|term| term.1 != 0);
        sum
    }

    pub(crate) fn var(var: Var) -> Self {
        Self::new(0, [(var, 1)])
    }

    /// Counts through `vars` with the last one fastest, in steps of `unit`.
    pub(crate) fn row_major(vars: &[Var], unit: usize) -> Self {
        let terms = vars.iter().rev().scan(unit as i64, |step, &var| {
            Some((var, std::mem::replace(step, step.saturating_mul(var.extent as i64))))
        });
        Self::new(0, terms)
    }

    /// `self + other * factor`.
    pub(crate) fn plus(&self, other: &Self, factor: i64) -> Self {
        let scaled = other.terms.iter().map(|&(var, stride)| (var, stride * factor));
        Self::new(self.offset + other.offset * factor, self.terms.iter().copied().chain(scaled))
    }

    pub(crate) fn terms(&self) -> &[(Var, i64)] {
        &self.terms
    }

    pub(crate) fn vars(&self) -> impl Iterator<Item = &Var> {
        self.terms.iter().map(|(var, _)| var)
    }

    pub(crate) fn stride(&self, var: Var) -> i64 {
        self.terms.iter().find(|term| term.0 == var).map_or(0, |term| term.1)
    }

    /// The smallest stride, in magnitude, of those of `vars` that it depends on.
    pub(crate) fn finest_stride(&self, vars: &[Var]) -> u64 {
        let strides = self.terms.iter().filter(|term| vars.contains(&term.0));
        strides.map(|term| term.1.unsigned_abs()).min().unwrap_or(u64::MAX)
    }

    /// The least and the greatest value.
    pub(crate) fn range(&self) -> (i64, i64) {
        self.terms.iter().fold((self.offset, self.offset), |(low, high), &(var, stride)| {
            let reach = (var.extent as i64 - 1) * stride;
            (low + reach.min(0), high + reach.max(0))
        })
    }

    pub(crate) fn substituted(&self, substitution: &Substitution) -> Self {
        let mut offset = self.offset;
        let mut terms: SmallVec<[(Var, i64); 4]> = SmallVec::new();
        for &(var, stride) in &self.terms {
            match substitution.iter().find(|(old, _)| *old == var) {
                Some((_, new)) => {
                    offset += new.offset * stride;
                    terms.extend(new.terms.iter().map(|&(var, step)| (var, step * stride)));
                }
                None => terms.push((var, stride)),
            }
        }
        Self::new(offset, terms)
    }
}

/// Replaces each of `old` by the variable at the same position of `new`.
pub(crate) fn renaming(old: &[Var], new: &[Var]) -> Vec<(Var, Affine)> {
    old.iter().zip(new).map(|(&old, &new)| (old, Affine::var(new))).collect()
}

/// Elements in device memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Access {
    pub(crate) place: Place,
    /// In bytes from the start of the place, wherever no edge rule comes into play.
    pub(crate) at: Affine,
    pub(crate) edges: Vec<Edge>,
}

/// An index of an access that can leave its axis, and the rule that brings it back. Only a clamp can bring it back from
/// more than the axis's length away.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Edge {
    pub(crate) rule: EdgeRule,
    pub(crate) index: Affine,
    pub(crate) extent: usize,
    /// Of the axis, in bytes.
    pub(crate) stride: i64,
}

impl Access {
    pub(crate) fn new(place: Place, at: Affine) -> Self {
        Self { place, at, edges: Vec::new() }
    }

    /// The address, less what the indices with an edge rule add to it.
    pub(crate) fn without_edges(&self) -> Self {
        Self::new(self.place, self.edges.iter().fold(self.at.clone(), |at, edge| at.plus(&edge.index, -edge.stride)))
    }

    /// The edges whose index moves with `var`.
    pub(crate) fn edges_along(&self, var: Var) -> impl Iterator<Item = &Edge> {
        self.edges.iter().filter(move |edge| edge.index.stride(var) != 0)
    }

    pub(crate) fn affines(&self) -> impl Iterator<Item = &Affine> {
        [&self.at].into_iter().chain(self.edges.iter().map(|edge| &edge.index))
    }

    pub(crate) fn moves_along(&self, var: Var) -> bool {
        self.affines().any(|affine| affine.stride(var) != 0)
    }

    pub(super) fn substitute(&mut self, substitution: &Substitution) {
        self.at = self.at.substituted(substitution);
        self.edges.iter_mut().for_each(|edge| edge.index = edge.index.substituted(substitution));
    }
}
