//! Values that one kernel stores for later ones to load.

use super::Plan;
use super::affine::{Access, Affine, Var, Vars, renaming};
use super::kernel::Output;
use super::value::{Id, Kind};
use crate::dispatch::{Place, Pointer};
use crate::dtype::DType;
use crate::expr::Recorder;
use crate::layout::Shape;

/// A value in terms of the axes of an array that holds just its distinct elements.
pub(super) struct Compact {
    pub(super) value: Id,
    pub(super) shape: Shape,
    /// The original variable of each axis.
    pub(super) vars: Vars,
}

impl Plan {
    pub(super) fn compact(&mut self, id: Id) -> Compact {
        let mut vars = Vars::from_slice(self.values.free(id));
        vars.sort_by_key(|var| (var.level, if var.level == 0 { -i32::from(var.axis) } else { var.axis.into() }));
        let shape: Shape = vars.iter().map(|var| var.extent).collect();
        Compact { value: self.values.substitute(id, &renaming(&vars, &Var::all(&shape))), shape, vars }
    }

    /// A load that equals `id`. Axes along which the value does not change take no memory.
    pub(super) fn store(&mut self, id: Id) -> Id {
        if matches!(self.values[id].kind, Kind::Load(_)) { id } else { self.copy(id) }
    }

    /// Like [`store`](Self::store), and a load is copied too.
    pub(super) fn copy(&mut self, id: Id) -> Id {
        self.store_together(&[id])[0]
    }

    /// Loads that equal `ids`, from as few kernels as their shapes allow.
    pub(super) fn store_together(&mut self, ids: &[Id]) -> Vec<Id> {
        let (mut outputs, mut loads, mut new) = (Vec::new(), Vec::new(), foldhash::HashMap::default());
        for &id in ids {
            let (Compact { value, shape, vars }, dtype) = (self.compact(id), self.values[id].dtype);
            let place = self.stored.get(&value).or(new.get(&value)).copied().unwrap_or_else(|| {
                let to = self.allocate_dense(&shape, dtype);
                new.insert(value, to.place);
                outputs.push((shape, Output::new(value, to.clone())));
                to.place
            });
            let access = Access { place, at: Affine::row_major(&vars, dtype.size()) };
            loads.push(self.values.add(Kind::Load(access), dtype, &[]));
        }
        self.write_all(outputs);
        self.stored.extend(new);
        loads
    }

    pub(super) fn allocate_dense(&mut self, shape: &[usize], dtype: DType) -> Access {
        let bytes = shape.iter().fold(dtype.size(), |bytes, &extent| bytes.saturating_mul(extent));
        Access { place: self.allocate(bytes), at: Affine::row_major(&Var::all(shape), dtype.size()) }
    }

    pub(super) fn load_dense(&mut self, pointer: Pointer, shape: &[usize], dtype: DType) -> Id {
        let mut at = Affine::row_major(&Var::all(shape), dtype.size());
        at.offset = pointer.offset;
        self.values.add(Kind::Load(Access { place: pointer.place, at }), dtype, &[])
    }

    pub(super) fn loaded(&self, load: Id) -> Access {
        self.values[load].access().expect("the value is a load").clone()
    }

    pub(super) fn reads(&self, id: Id, place: Place) -> bool {
        self.values.all([id]).iter().any(|&id| self.values[id].access().is_some_and(|access| access.place == place))
    }
}
