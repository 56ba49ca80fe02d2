//! The index at which a kernel wants a node, and from that the indices at which it wants the node's operands.
//!
//! This is how views, shifts and gathers move to the leaves. The partitioner and the lowering walk the same maps.

use super::affine::{Affine, Var, Vars};
use super::graph::{Graph, NodeId, PlanOp, Strides};
use crate::expr::{Bounds, EdgeRule};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::rc::Rc;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct IndirectId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct MapId(u32);

/// An index in `0..extent` that is not linear in the loop variables.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Indirect {
    pub(super) source: IndirectSource,
    pub(super) extent: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum IndirectSource {
    Edge(EdgeRule, Linear),
    /// A flat position over a divisor, modulo the extent.
    Digit(Linear, i64),
    /// An element of an array of indices.
    Data(NodeId, MapId, Bounds),
}

/// An affine function plus multiples of indirect indices, which are sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Linear {
    pub(super) affine: Affine,
    pub(super) indirect: SmallVec<[(IndirectId, i64); 1]>,
}

impl From<Affine> for Linear {
    fn from(affine: Affine) -> Self {
        Self { affine, indirect: SmallVec::new() }
    }
}

impl Linear {
    fn sum<'l>(offset: i64, terms: impl IntoIterator<Item = (&'l Self, i64)>) -> Self {
        let mut sum = Self::from(Affine::new(offset, []));
        for (term, factor) in terms {
            sum.affine = sum.affine.plus(&term.affine, factor);
            for &(id, stride) in &term.indirect {
                match sum.indirect.binary_search_by_key(&id, |term| term.0) {
                    Ok(found) => sum.indirect[found].1 += stride * factor,
                    Err(place) => sum.indirect.insert(place, (id, stride * factor)),
                }
            }
        }
        sum.indirect.retain(|term| term.1 != 0);
        sum
    }
}

/// What an index depends on.
#[derive(Clone, Debug, Default)]
pub(super) struct Dependence {
    /// Sorted.
    pub(super) vars: Vars,
    pub(super) on_data: bool,
    /// One edge rule lies inside another, so loads cannot come in packs.
    pub(super) is_nested: bool,
    /// The edge rules, each of which a load has to apply.
    pub(super) edges: usize,
}

impl Dependence {
    /// That of the innermost loop on which it depends.
    pub(super) fn level(&self) -> u8 {
        self.vars.last().map_or(0, |var| var.level)
    }
}

/// Maps, each a [`Linear`] for every axis of a node, and their indirect indices. Equal ones have one number.
#[derive(Default)]
pub(super) struct Maps {
    maps: Vec<(Rc<[Linear]>, Dependence)>,
    map_ids: HashMap<Rc<[Linear]>, MapId>,
    indirects: Vec<(Indirect, Dependence)>,
    indirect_ids: HashMap<Indirect, IndirectId>,
}

impl Maps {
    pub(super) fn dependence(&self, map: MapId) -> &Dependence {
        &self.maps[map.0 as usize].1
    }

    pub(super) fn indirect(&self, id: IndirectId) -> &Indirect {
        &self.indirects[id.0 as usize].0
    }

    fn axes(&self, map: MapId) -> Rc<[Linear]> {
        self.maps[map.0 as usize].0.clone()
    }

    fn dependence_of(&self, linears: &[Linear]) -> Dependence {
        let mut all = Dependence::default();
        for linear in linears {
            all.vars.extend(linear.affine.vars().copied());
            for (_, inner) in linear.indirect.iter().map(|term| &self.indirects[term.0.0 as usize]) {
                all.vars.extend_from_slice(&inner.vars);
                all.on_data |= inner.on_data;
                all.is_nested |= inner.is_nested;
                all.edges += inner.edges;
            }
        }
        all.vars.sort_unstable();
        all.vars.dedup();
        all
    }

    /// Leaves out the axes on which the node does not depend, so that more maps are equal.
    fn intern(&mut self, graph: &Graph<'_>, node: NodeId, axes: impl IntoIterator<Item = Linear>) -> MapId {
        let footprint = &graph[node].footprint;
        let own = |(axis, linear)| if footprint.varies(axis) { linear } else { Linear::default() };
        let axes: SmallVec<[Linear; 2]> = axes.into_iter().enumerate().map(own).collect();
        if let Some(&id) = self.map_ids.get(&axes[..]) {
            return id;
        }
        let (id, axes) = (MapId(self.maps.len() as u32), Rc::<[Linear]>::from(&axes[..]));
        self.maps.push((axes.clone(), self.dependence_of(&axes)));
        self.map_ids.insert(axes, id);
        id
    }

    fn add(&mut self, source: IndirectSource, extent: usize) -> Linear {
        if extent <= 1 {
            return Linear::default();
        }
        let dependence = match &source {
            IndirectSource::Data(_, map, _) => {
                Dependence { vars: self.dependence(*map).vars.clone(), on_data: true, ..Dependence::default() }
            }
            IndirectSource::Digit(of, _) => self.dependence_of(std::slice::from_ref(of)),
            IndirectSource::Edge(_, of) => {
                let inner = self.dependence_of(std::slice::from_ref(of));
                Dependence { is_nested: inner.edges > 0, edges: 1, ..inner }
            }
        };
        let id = *self.indirect_ids.entry(Indirect { source, extent }).or_insert_with_key(|indirect| {
            self.indirects.push((indirect.clone(), dependence));
            IndirectId(self.indirects.len() as u32 - 1)
        });
        Linear { affine: Affine::default(), indirect: SmallVec::from_elem((id, 1), 1) }
    }

    /// The least and the greatest value.
    fn range(&self, linear: &Linear) -> (i64, i64) {
        linear.indirect.iter().fold(linear.affine.range(), |(low, high), &(id, stride)| {
            let reach = (self.indirect(id).extent as i64 - 1) * stride;
            (low + reach.min(0), high + reach.max(0))
        })
    }

    fn edge(&mut self, rule: EdgeRule, mut index: Linear, extent: usize) -> Linear {
        let n = extent as i64;
        if rule == EdgeRule::Wrap {
            // A roll of a roll is one roll.
            if let [(inner, step @ (1 | -1))] = index.indirect[..]
                && let Indirect { source: IndirectSource::Edge(EdgeRule::Wrap, of), extent: period } =
                    self.indirect(inner)
                && *period == extent
            {
                index = Linear::sum(0, [(&index.affine.clone().into(), 1), (of, step)]);
            }
            let (low, high) = self.range(&index);
            index.affine.offset -= low.midpoint(high).div_euclid(n) * n;
        }
        let (low, high) = self.range(&index);
        if low >= 0 && high < n { index } else { self.add(IndirectSource::Edge(rule, index), extent) }
    }

    fn digit(&mut self, of: Linear, divisor: i64, extent: usize) -> Linear {
        if divisor == 1 && self.range(&of).1 < extent as i64 {
            of
        } else {
            self.add(IndirectSource::Digit(of, divisor), extent)
        }
    }

    /// Recombines digits into their flat position, where `linear` gives them the same weights that the position does.
    fn joined(&mut self, mut linear: Linear) -> Linear {
        let digit = |maps: &Self, id: IndirectId| match maps.indirect(id) {
            Indirect { source: IndirectSource::Digit(of, divisor), extent } => Some((of.clone(), *divisor, *extent)),
            _ => None,
        };
        'search: loop {
            for &(low, stride) in &linear.indirect {
                let Some((of, divisor, extent)) = digit(self, low) else { continue };
                for &(high, _) in linear.indirect.iter().filter(|term| term.1 == stride * extent as i64) {
                    let Some((_, _, more)) = digit(self, high).filter(|d| d.0 == of && d.1 == divisor * extent as i64)
                    else {
                        continue;
                    };
                    let (both, mut rest) = (self.digit(of, divisor, extent * more), linear.clone());
                    rest.indirect.retain(|term| term.0 != low && term.0 != high);
                    linear = Linear::sum(0, [(&rest, 1), (&both, stride)]);
                    continue 'search;
                }
            }
            return linear;
        }
    }

    /// The address or position of the element that `map` picks.
    pub(super) fn locate(&mut self, at: &Strides, map: MapId) -> Linear {
        let sum = Linear::sum(at.offset, self.axes(map).iter().zip(at.strides.iter().copied()));
        self.joined(sum)
    }

    /// The map of a node whose axes are `axes` of a kernel over `domain`.
    pub(super) fn along(
        &mut self,
        graph: &Graph<'_>,
        node: NodeId,
        domain: &[usize],
        axes: std::ops::Range<usize>,
    ) -> MapId {
        self.intern(graph, node, axes.map(|axis| Affine::var(Var::of(domain, axis)).into()))
    }

    /// The node under a view, and the map of that. Any other node is itself.
    pub(super) fn through_view(&mut self, graph: &Graph<'_>, node: NodeId, map: MapId) -> (NodeId, MapId) {
        match graph[node].op {
            ref op if op.is_view() => {
                let map = self.operand(graph, node, 0, map, &[]);
                self.through_view(graph, graph[node].operands[0], map)
            }
            _ => (node, map),
        }
    }

    /// Where element `map` of `id` reads its operand `number`. A reduction's axes longer than 1 run over `bound`.
    pub(super) fn operand(&mut self, graph: &Graph<'_>, id: NodeId, number: usize, map: MapId, bound: &[Var]) -> MapId {
        let (node, own) = (&graph[id], self.axes(map));
        let (operand, old) = (node.operands[number], &graph[node.operands[number]].shape);
        let mut axes: SmallVec<[Linear; 4]> = SmallVec::new();
        match node.op {
            PlanOp::View(ref view) => {
                for source in &view.sources {
                    axes.push(Linear::sum(
                        source.start as i64,
                        source.follows.map(|(axis, by)| (&own[axis], by as i64)),
                    ));
                }
            }
            PlanOp::Reshape => axes = self.reshaped(&own, &node.shape, old),
            PlanOp::Shift { axis, by, rule } => {
                axes.extend(own.iter().cloned());
                axes[axis] = self.edge(rule, Linear::sum(-by, [(&own[axis], 1)]), old[axis]);
            }
            PlanOp::Windows(axis) => {
                axes.extend(own[..old.len()].iter().cloned());
                axes[axis] = Linear::sum(0, [(&own[axis], 1), (&own[old.len()], 1)]);
            }
            PlanOp::Reduce(_, ref reduced) => {
                let (mut kept, mut bound) = (own.iter().cloned(), bound.iter().map(|&var| Affine::var(var).into()));
                axes.extend((0..old.len()).map(|axis| match reduced.contains(&axis) {
                    true if old[axis] == 1 => Linear::default(),
                    true => bound.next().expect("each reduced axis has a variable"),
                    false => kept.next().expect("each kept axis is one of the node"),
                }));
            }
            PlanOp::Take(axis, _) if number == 1 => axes.extend(own[axis..axis + old.len()].iter().cloned()),
            PlanOp::Take(axis, _) | PlanOp::TakeAlong(axis) if number == 0 => {
                let bounds = if let PlanOp::Take(_, bounds) = node.op { bounds } else { Bounds::Checked };
                let data = IndirectSource::Data(node.operands[1], self.operand(graph, id, 1, map, &[]), bounds);
                let index = match graph[node.operands[1]].op {
                    PlanOp::Step(step, _) if bounds == Bounds::Known => Affine::var(step).into(),
                    _ => self.add(data, old[axis]),
                };
                axes.extend(own[..axis].iter().cloned().chain([index]));
                axes.extend(own[own.len() + axis + 1 - old.len()..].iter().cloned());
            }
            _ => axes.extend(own[own.len() - old.len()..].iter().cloned()),
        }
        self.intern(graph, operand, axes)
    }

    /// The index in shape `old` of the element that has index `own` in shape `new`.
    fn reshaped(&mut self, own: &[Linear], new: &[usize], old: &[usize]) -> SmallVec<[Linear; 4]> {
        let (mut axes, mut first_new) = (SmallVec::<[Linear; 4]>::new(), 0);
        // Each round takes the shortest runs of axes that hold equally many elements.
        while axes.len() < old.len() {
            let (first_old, mut old_end, mut new_end) = (axes.len(), axes.len() + 1, first_new);
            let (mut old_count, mut new_count) = (old[first_old], 1);
            while old_count != new_count {
                if new_count < old_count {
                    (new_count, new_end) = (new_count * new[new_end], new_end + 1);
                } else {
                    (old_count, old_end) = (old_count * old[old_end], old_end + 1);
                }
            }
            let strides = Strides::row_major(&new[first_new..new_end], 1).strides;
            let flat = Linear::sum(0, own[first_new..new_end].iter().zip(strides));
            let flat = self.joined(flat);
            for (&extent, divisor) in
                old[first_old..old_end].iter().zip(Strides::row_major(&old[first_old..old_end], 1).strides)
            {
                axes.push(self.digit(flat.clone(), divisor, extent));
            }
            first_new = new_end;
        }
        axes
    }
}
