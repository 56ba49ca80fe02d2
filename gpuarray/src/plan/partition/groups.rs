//! Groups while they grow: which one a write joins, and how much more each can take.

use super::{Group, Need, Partitioner, Scope, Use, Write};
use crate::layout::{Shape, count};
use crate::plan::cost::{MAX_OUTPUT_WORDS, MAX_OUTPUTS, MAX_WEIGHT};
use crate::plan::graph::{Graph, NodeId, Strides};
use crate::plan::index::Linear;
use foldhash::HashMap;

/// How many of the latest groups of its shape a write considers.
const CANDIDATES: usize = 8;

pub(super) struct GroupBuilder {
    pub(super) group: Group,
    /// Groups run by falling stage. Each loads only what groups of higher stages store.
    pub(super) stage: usize,
    pub(super) weight: usize,
    /// The scope of the kernel's outer loops.
    pub(super) scope: usize,
    /// The values that it needs, each with its position among its node's uses.
    pub(super) needs: HashMap<Need, usize>,
    /// The first node that it may compute, once that is settled.
    pub(super) cut: Option<NodeId>,
    /// How often it computed each node when `cut` was chosen.
    pub(super) repeats: usize,
    /// Where its first write goes.
    pub(super) destination: Option<Strides>,
    /// The materialized nodes that its reductions read.
    pub(super) held: Vec<NodeId>,
    /// It runs a loop, so its threads cannot share a reduction.
    pub(super) has_loop: bool,
}

impl GroupBuilder {
    pub(super) fn new(group: Group, stage: usize) -> Self {
        let (needs, held) = Default::default();
        Self {
            group,
            stage,
            weight: 0,
            scope: 0,
            needs,
            cut: None,
            repeats: 0,
            destination: None,
            held,
            has_loop: false,
        }
    }

    /// Whether it already reads nearly the same elements, as a stencil does.
    pub(super) fn reads_near(&self, input: usize, at: &Linear) -> bool {
        let (low, high) = at.affine.range();
        let is_near = |other: &Linear| {
            other.indirect.is_empty()
                && other.affine.terms() == at.affine.terms()
                && other.affine.offset.abs_diff(at.affine.offset) < low.abs_diff(high) / 8
        };
        at.indirect.is_empty()
            && self
                .needs
                .keys()
                .any(|need| matches!(need, Need::Address(own, other) if *own == input && is_near(other)))
    }

    pub(super) fn finish(self, graph: &Graph<'_>) -> Group {
        let mut group = self.group;
        group.loads.sort_unstable();
        group.loads.dedup();
        // In the order of the results, and then of the graph.
        let place = |write: &Write| graph.roots.iter().take(MAX_OUTPUTS).position(|root| root.value == write.owner());
        group.writes.sort_by_key(|write| (place(write).unwrap_or(usize::MAX), write.owner()));
        group
    }
}

/// The weight that a write would add to a group.
type Weigh<'w, P> = &'w mut dyn FnMut(&mut P, usize) -> usize;

impl Partitioner<'_, '_> {
    /// Whether the group can trade `removed` weight for `added`. If not, it takes nothing more that is not trivial.
    pub(super) fn has_room(&mut self, group: usize, added: usize, removed: usize, is_trivial: bool) -> bool {
        let builder = &mut self.builders[group];
        if builder.cut.is_some_and(|cut| self.position < cut) {
            return is_trivial && added <= removed;
        }
        let fits = added <= removed || builder.weight.saturating_add(added - removed) <= MAX_WEIGHT;
        if !fits {
            builder.cut = Some(NodeId(self.position.0 + 1));
        }
        fits
    }

    /// Whether the group can make `write`, whose elements are those of `values`.
    pub(super) fn admits(&mut self, group: usize, write: &Write, values: NodeId, weigh: Weigh<'_, Self>) -> bool {
        let GroupBuilder { group: Group { writes, shape, .. }, cut, .. } = &self.builders[group];
        let is_scatter = |write: &Write| matches!(write, Write::Scatter(_));
        if is_scatter(write) || writes.iter().any(is_scatter) || cut.is_some_and(|cut| self.position < cut) {
            return false;
        }
        let words = 1 + shape.iter().filter(|&&extent| extent > 1).count();
        if writes.len() >= MAX_OUTPUTS.min(MAX_OUTPUT_WORDS / words) {
            return self.has_room(group, usize::MAX, 0, false);
        }
        // A reduction that cannot share this kernel's loops would need a kernel of its own after all.
        let added = weigh(self, group);
        added != usize::MAX && self.own_placement(group, values).is_some() && self.has_room(group, added, 0, false)
    }

    /// A group of `stage` or an earlier one that can make `write`, or else a new one.
    pub(super) fn group_for(
        &mut self,
        write: &Write,
        shape: &[usize],
        stage: usize,
        values: NodeId,
        weigh: Weigh<'_, Self>,
    ) -> usize {
        let latest = self.by_shape.get(shape).into_iter().flatten().rev().take(CANDIDATES);
        // A target that is written early could no longer be read.
        let is_root = self.is_root[write.owner().index()];
        let is_in_time =
            |&group: &usize| self.builders[group].stage == stage || self.builders[group].stage > stage && !is_root;
        let mut candidates: Vec<usize> = latest.copied().filter(is_in_time).collect();
        candidates.sort_by_key(|&group| self.builders[group].stage != stage);
        if let Some(group) = candidates.into_iter().find(|&group| self.admits(group, write, values, weigh)) {
            return group;
        }
        self.new_group(shape, stage)
    }

    pub(super) fn new_group(&mut self, shape: &[usize], stage: usize) -> usize {
        let (shape, group, scope) = (Shape::from_slice(shape), self.builders.len(), self.scopes.len());
        self.scopes.push(Scope { parent: scope, level: 0, iterations: count(&shape) as f64, in_fold: false });
        self.by_shape.entry(shape.clone()).or_default().push(group);
        self.builders.push(GroupBuilder { scope, ..GroupBuilder::new(Group { shape, ..Group::default() }, stage) });
        group
    }

    pub(super) fn add_write(&mut self, group: usize, write: Write, values: NodeId) {
        if self.builders[group].group.writes.is_empty() && !matches!(write, Write::Scatter(_)) {
            self.builders[group].destination = Some(self.destination(&write, &self.builders[group].group.shape));
        }
        if let Some(rows) = self.own_placement(group, values) {
            self.builders[group].group.rows = rows;
        }
        self.builders[group].group.writes.push(write);
    }

    /// The group's rows once it also writes `values`, unless their reduction has no place in it.
    fn own_placement(&mut self, group: usize, values: NodeId) -> Option<Option<super::RowTotals>> {
        let GroupBuilder { group: Group { shape, rows, .. }, scope, .. } = &self.builders[group];
        let (rows, map) = (rows.clone(), self.maps.along(self.graph, values, shape, 0..shape.len()));
        let Some(fold) =
            self.leading_reductions[values.index()].filter(|_| self.graph[values].volume() == count(shape) as f64)
        else {
            return Some(rows);
        };
        Some(match self.place(fold, &Use { group, map, scope: *scope, in_total: false }, rows.as_ref())? {
            super::Placement::Total(claimed) => Some(claimed),
            super::Placement::Serial => rows,
        })
    }
}
