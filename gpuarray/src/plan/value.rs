//! The planner's form of an expression: one element's value as a function of its index.
//!
//! Views are gone, folded into the addresses of loads, and equal values are stored once.

use super::affine::{Access, Affine, Substitution, Var, Vars, volume};
use crate::dtype::DType;
use crate::expr::{Operation, Reducer};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use std::rc::Rc;

/// A value's number. Operands have lower numbers than their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Load(Access),
    /// Where an array starts. A function in Rust may read any of it.
    Address(Access),
    Position(Affine),
    Scalar(usize),
    Zero,
    Apply(&'static Operation),
    Cast,
    /// Operand 0 as an index along an axis of this length: counted from the front, or -1 once it is reported as bad.
    Checked(usize),
    /// A load that is `strides[k]` bytes further on for each unit of operand `k`. The operands are in range.
    Gather {
        access: Access,
        strides: SmallVec<[i64; 2]>,
    },
    /// A serial loop that combines operand 0 over all values of `vars`; operand 1, if any, is its position among them.
    /// The variables share one level, which is one more than that of any other on which the fold depends.
    Fold {
        reducer: &'static Reducer,
        vars: Vars,
    },
    /// A fold over the kernel's reduced axes, which threads run together.
    Total(&'static Reducer),
    /// A total over the kernel's kept axis, which a later kernel finishes.
    CrossedTotal(&'static Reducer),
    /// It has no value of its own.
    Loop(Rc<Recurrence>),
    /// The state of this number in the innermost loop with this step.
    Carried(Var, usize),
    /// The last value of state `n` of its operand, which is a loop.
    Final(usize),
    /// Slice `n` of its operand, which is a loop that stores it at each step. Only an output can be one.
    Stacked(usize),
}

/// A loop that one thread runs. Its operands are the first states, the next ones, any condition, and the slices.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Recurrence {
    pub(crate) name: &'static str,
    pub(crate) step: Var,
    /// The number of steps, or with a condition their limit.
    pub(crate) steps: usize,
    /// The numbers of its states, rising.
    pub(crate) carried: Vec<usize>,
    pub(crate) has_condition: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value {
    pub(crate) kind: Kind,
    pub(crate) dtype: DType,
    pub(crate) operands: SmallVec<[Id; 4]>,
}

impl Value {
    /// Whether computing it can report a failure or end a loop. A spare thread, which repeats another's reads, must then
    /// not see what that one has overwritten.
    pub(crate) fn has_effect(&self) -> bool {
        match &self.kind {
            Kind::Apply(operation) => operation.rust.is_some() || operation.name == "set_condition",
            Kind::Loop(recurrence) => recurrence.has_condition,
            other => matches!(other, Kind::Checked(_)),
        }
    }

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

    /// [`affine`](Self::affine), and the indices that have edge rules.
    pub(crate) fn affines(&self) -> impl Iterator<Item = &Affine> {
        let edges = self.access().into_iter().flat_map(|access| &access.edges);
        self.affine().into_iter().chain(edges.map(|edge| &edge.index))
    }

    /// Changes its own address or position, and not its operands.
    pub(super) fn substitute(&mut self, substitution: &Substitution) {
        match &mut self.kind {
            Kind::Position(affine) => *affine = affine.substituted(substitution),
            Kind::Load(access) | Kind::Gather { access, .. } => access.substitute(substitution),
            _ => {}
        }
    }

    pub(crate) fn is_total(&self) -> bool {
        matches!(self.kind, Kind::Total(_))
    }

    /// The variables that a fold or a loop binds; none for any other value.
    pub(crate) fn bound(&self) -> &[Var] {
        match &self.kind {
            Kind::Fold { vars, .. } => vars,
            Kind::Loop(recurrence) => std::slice::from_ref(&recurrence.step),
            _ => &[],
        }
    }

    /// The most that the partial result of a fold or a total takes.
    pub(super) fn state_bytes(&self) -> usize {
        match self.kind {
            Kind::Fold { reducer, .. } | Kind::Total(reducer) | Kind::CrossedTotal(reducer) => reducer.state_bytes,
            _ => 0,
        }
    }
}

#[derive(Clone)]
struct Slot {
    value: Value,
    free: Vars,
}

#[derive(Clone, Default)]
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
        let step = if let Kind::Carried(step, _) = &value.kind { Some(step) } else { None };
        let own = value.affines().flat_map(Affine::vars).chain(step);
        let mut free: Vars = operands().flat_map(|slot| &slot.free).chain(own).copied().collect();
        free.sort_unstable();
        free.dedup();
        free.retain(|var| !value.bound().contains(var));
        let id = Id(self.slots.len() as u32);
        self.ids.insert(value.clone(), id);
        self.slots.push(Slot { value, free });
        id
    }

    /// The variables on which the value depends, sorted.
    pub(crate) fn free(&self, id: Id) -> &[Var] {
        &self.slot(id).free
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

    /// Of the reads of memory in `roots`, the one that touches the most bytes; at a tie, one that depends on `prefer`.
    pub(super) fn dominant(&self, roots: impl IntoIterator<Item = Id>, prefer: &[Var]) -> Option<&Affine> {
        let reads = self.all(roots).into_iter().rev().filter_map(|id| Some((id, &self[id].access()?.at)));
        let key = |&(id, at): &(Id, &Affine)| {
            ((volume(self.free(id)) * self[id].dtype.size() as f64) as u128, at.vars().any(|var| prefer.contains(var)))
        };
        reads
            .filter(|(id, at)| self[*id].operands.is_empty() || !at.terms().is_empty())
            .max_by_key(key)
            .map(|(_, at)| at)
    }

    pub(super) fn substitute(&mut self, id: Id, substitution: &Substitution) -> Id {
        let is_old = |var: &Var| substitution.iter().any(|(old, _)| old == var);
        let untouched = |values: &Self, id| (!values.free(id).iter().any(is_old)).then_some(id);
        self.rewrite(id, &mut HashMap::default(), &untouched, &mut |mut value| {
            value.substitute(substitution);
            value
        })
    }

    /// Rebuilds from the leaves up. `replace` may answer for a whole value; `change` gets every other, with its new
    /// operands. The recursion is as deep as a kernel, which the weight limit bounds.
    pub(super) fn rewrite(
        &mut self,
        id: Id,
        done: &mut HashMap<Id, Id>,
        replace: &dyn Fn(&Self, Id) -> Option<Id>,
        change: &mut dyn FnMut(Value) -> Value,
    ) -> Id {
        if let Some(new) = done.get(&id).copied().or_else(|| replace(self, id)) {
            return new;
        }
        let mut value = self[id].clone();
        for operand in &mut value.operands {
            *operand = self.rewrite(*operand, done, replace, change);
        }
        let new = self.intern(change(value));
        done.insert(id, new);
        new
    }
}
