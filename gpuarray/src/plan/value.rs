//! The planner's form of an expression: one element's value as a function of its index.
//!
//! Views are gone, folded into the addresses of loads, and equal values are stored once.

use super::affine::{Access, Affine, Substitution, Var, Vars, volume};
use crate::dtype::DType;
use crate::expr::{Bounds, Operation, Reducer};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

/// A value's number. Operands have lower numbers than their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Load(Access),
    Position(Affine),
    Scalar(usize),
    Zero,
    Apply(&'static Operation),
    Cast,
    /// A load that is `stride` bytes further on for each unit of operand 0.
    Gather {
        access: Access,
        stride: i64,
        extent: usize,
        bounds: Bounds,
    },
    /// Combines operand 0 over all values of `vars`; operand 1, if any, is its position among them. The variables
    /// share one level, which is above that of any fold inside. What a kernel still holds of these, one thread runs.
    Fold {
        reducer: &'static Reducer,
        vars: Vars,
    },
    /// A fold over the kernel's reduced axes, which threads run together.
    Total(&'static Reducer),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value {
    pub(crate) kind: Kind,
    pub(crate) dtype: DType,
    pub(crate) operands: SmallVec<[Id; 4]>,
}

impl Value {
    pub(crate) fn access(&self) -> Option<&Access> {
        match &self.kind {
            Kind::Load(access) | Kind::Gather { access, .. } => Some(access),
            _ => None,
        }
    }

    pub(crate) fn affine(&self) -> Option<&Affine> {
        match &self.kind {
            Kind::Position(affine) => Some(affine),
            _ => self.access().map(|access| &access.at),
        }
    }

    pub(crate) fn is_total(&self) -> bool {
        matches!(self.kind, Kind::Total(_))
    }

    /// The variables that a fold binds; none for any other value.
    pub(crate) fn bound(&self) -> &[Var] {
        if let Kind::Fold { vars, .. } = &self.kind { vars } else { &[] }
    }

    /// The most that the partial result of a fold or a total takes.
    pub(super) fn state_bytes(&self) -> usize {
        match self.kind {
            Kind::Fold { reducer, .. } | Kind::Total(reducer) => reducer.state_bytes,
            _ => 0,
        }
    }

    /// What it costs a kernel. No unit of weight takes more than 8 bytes of parameters.
    fn weight(&self) -> usize {
        match self.affine() {
            Some(affine) => access_weight(affine),
            None if matches!(self.kind, Kind::Scalar(_)) => 3,
            None => 1 + self.bound().len(),
        }
    }
}

/// More than its parameters need, since a load also holds registers: 28 arrays of 16 bytes a thread fill a kernel.
pub(super) fn access_weight(at: &Affine) -> usize {
    7 + at.terms().len()
}

struct Slot {
    value: Value,
    free: Vars,
    level: u8,
    /// At least the total weight of all that the value needs.
    weight_bound: usize,
}

#[derive(Default)]
pub(crate) struct Values {
    slots: Vec<Slot>,
    ids: HashMap<Value, Id>,
}

impl std::ops::Index<Id> for Values {
    type Output = Value;

    fn index(&self, id: Id) -> &Value {
        &self.slot(id).value
    }
}

impl Values {
    fn slot(&self, id: Id) -> &Slot {
        &self.slots[id.0 as usize]
    }

    pub(super) fn add(&mut self, kind: Kind, dtype: DType, operands: &[Id]) -> Id {
        self.intern(Value { kind, dtype, operands: SmallVec::from_slice(operands) })
    }

    pub(super) fn intern(&mut self, value: Value) -> Id {
        if let Some(&id) = self.ids.get(&value) {
            return id;
        }
        let operands = || value.operands.iter().map(|&operand| self.slot(operand));
        let own = value.affine().into_iter().flat_map(Affine::vars);
        let mut free: Vars = operands().flat_map(|slot| &slot.free).chain(own).copied().collect();
        free.sort_unstable();
        free.dedup();
        free.retain(|var| !value.bound().contains(var));
        let level = operands().map(|slot| slot.level).chain(value.bound().first().map(|var| var.level)).max();
        let weight_bound = operands().fold(value.weight(), |sum, slot| sum.saturating_add(slot.weight_bound));
        let id = Id(self.slots.len() as u32);
        self.ids.insert(value.clone(), id);
        self.slots.push(Slot { value, free, level: level.unwrap_or(0), weight_bound });
        id
    }

    /// The variables on which the value depends, sorted.
    pub(crate) fn free(&self, id: Id) -> &[Var] {
        &self.slot(id).free
    }

    /// The highest level of a fold in the value, or 0.
    pub(crate) fn level(&self, id: Id) -> u8 {
        self.slot(id).level
    }

    /// `roots` and what they need, each once, in the order first met. Operands are visited where `enter` says so.
    pub(crate) fn reach(&self, roots: impl IntoIterator<Item = Id>, enter: impl Fn(&Value) -> bool) -> Vec<Id> {
        let mut pending: Vec<Id> = roots.into_iter().collect();
        pending.reverse();
        let (mut seen, mut found) = (HashSet::default(), Vec::new());
        while let Some(id) = pending.pop() {
            if seen.insert(id) {
                found.push(id);
                if enter(&self[id]) {
                    pending.extend(self[id].operands.iter().rev());
                }
            }
        }
        found
    }

    pub(crate) fn all(&self, roots: impl IntoIterator<Item = Id>) -> Vec<Id> {
        self.reach(roots, |_| true)
    }

    pub(super) fn weight(&self, roots: impl IntoIterator<Item = Id>) -> usize {
        self.all(roots).into_iter().map(|id| self[id].weight()).sum()
    }

    /// Whether the weight passes `limit`. It counts only when the cheap bound cannot tell.
    pub(super) fn is_heavier(&mut self, id: Id, limit: usize) -> bool {
        if self.slot(id).weight_bound > limit {
            self.slots[id.0 as usize].weight_bound = self.weight([id]);
        }
        self.slot(id).weight_bound > limit
    }

    /// Of the reads of memory in `roots`, the one that touches the most bytes; at a tie, one that depends on `prefer`.
    pub(super) fn dominant(&self, roots: impl IntoIterator<Item = Id>, prefer: &[Var]) -> Option<&Affine> {
        let reads = self.all(roots).into_iter().rev().filter_map(|id| Some((&self[id].access()?.at, self[id].dtype)));
        let key = |&(at, dtype): &(&Affine, DType)| {
            ((volume(at.vars()) * dtype.size() as f64) as u128, at.vars().any(|var| prefer.contains(var)))
        };
        reads.max_by_key(key).map(|(at, _)| at)
    }

    pub(super) fn substitute(&mut self, id: Id, substitution: &Substitution) -> Id {
        let old: Vars = substitution.iter().map(|(var, _)| *var).collect();
        self.map_affines(id, &old, &mut |affine| affine.substituted(substitution))
    }

    /// Rewrites every address and position that depends on one of `vars`.
    pub(super) fn map_affines(&mut self, id: Id, vars: &[Var], change: &mut dyn FnMut(&Affine) -> Affine) -> Id {
        let untouched = |values: &Self, id| (!values.free(id).iter().any(|var| vars.contains(var))).then_some(id);
        self.rewrite(id, &mut HashMap::default(), &untouched, &mut |_, _, mut value| {
            match &mut value.kind {
                Kind::Position(affine) => *affine = change(affine),
                Kind::Load(access) | Kind::Gather { access, .. } => access.at = change(&access.at),
                _ => {}
            }
            value
        })
    }

    /// Rebuilds from the leaves up. `replace` may answer for a whole value; `change` gets every other, by its old
    /// number and with its new operands. The recursion is as deep as a kernel, which the weight limit bounds.
    pub(super) fn rewrite(
        &mut self,
        id: Id,
        done: &mut HashMap<Id, Id>,
        replace: &dyn Fn(&Self, Id) -> Option<Id>,
        change: &mut dyn FnMut(&mut Self, Id, Value) -> Value,
    ) -> Id {
        if let Some(new) = done.get(&id).copied().or_else(|| replace(self, id)) {
            return new;
        }
        let mut value = self[id].clone();
        for operand in &mut value.operands {
            *operand = self.rewrite(*operand, done, replace, change);
        }
        let value = change(self, id, value);
        let new = self.intern(value);
        done.insert(id, new);
        new
    }
}
