//! The fields of a generated kernel's `Params`, and the C expressions that use them.

use crate::dispatch::{Arguments, Place, Pointer};
use crate::dtype::DType;
use crate::plan::{Access, Affine, Edge, Var};
use foldhash::HashMap;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Field {
    Read(Pointer, DType),
    Write(Pointer, DType),
    Scalar(usize),
    /// Accesses with equal strides share them, so that the compiler computes their offset once.
    Stride(Var, i64),
    /// The length and the stride of an axis that has an edge rule, and how far an index along it is shifted.
    Extent(usize),
    EdgeStride(i64),
    Shift(Affine),
    Flag,
}

pub(super) struct Parameters {
    pub(super) arguments: Arguments,
    wide: bool,
    names: HashMap<Field, String>,
    fields: usize,
}

impl Parameters {
    pub(super) fn new(wide: bool) -> Self {
        Self { arguments: Arguments::default(), wide, names: HashMap::default(), fields: 0 }
    }

    fn fresh_name(&mut self, prefix: &str) -> String {
        self.fields += 1;
        format!("{prefix}{}", self.fields)
    }

    fn shared(&mut self, field: Field, prefix: &str, declare: impl FnOnce(&mut Self, &str)) -> String {
        if !self.names.contains_key(&field) {
            let name = self.fresh_name(prefix);
            declare(self, &name);
            self.names.insert(field.clone(), format!("p.{name}"));
        }
        self.names[&field].clone()
    }

    pub(super) fn index(&mut self, name: &str, value: i64) {
        let declaration = format!("Index {name}");
        if self.wide {
            self.arguments.number(&declaration, value)
        } else {
            self.arguments.number(&declaration, value as i32)
        }
    }

    /// A 64-bit field of its own.
    pub(super) fn number(&mut self, prefix: &str, value: i64) -> String {
        let name = self.fresh_name(prefix);
        self.arguments.number(&format!("i64 {name}"), value);
        format!("p.{name}")
    }

    /// Each extent with the multiplier and shift that divide by it, exactly, any index that fits an `Index`.
    pub(super) fn axes(&mut self, name: &str, extents: &[usize]) {
        let bits = if self.wide { 64 } else { 32 };
        let mut bytes = Vec::new();
        for &extent in extents {
            let shift = extent.next_power_of_two().ilog2();
            let magic = (((1u128 << shift) - extent as u128) << bits) / extent as u128 + 1;
            for number in [extent as u64, magic as u64, shift.into()] {
                bytes.extend_from_slice(&number.to_le_bytes()[..bits / 8]);
            }
        }
        self.arguments.field(&format!("Axis {name}[{}]", extents.len()), bits / 8, &bytes);
    }

    pub(super) fn scalar(&mut self, slot: usize, dtype: DType) -> String {
        self.shared(Field::Scalar(slot), "scalar", |this, name| this.arguments.scalar(name, dtype, slot))
    }

    pub(super) fn flag(&mut self) -> String {
        let flag = Some(Place::IndexFlag.into());
        self.shared(Field::Flag, "flag", |this, name| this.arguments.write(&format!("indices::Flag* {name}"), flag))
    }

    /// The pointer to the first element of an access that is read.
    pub(super) fn source(&mut self, access: &Access, dtype: DType) -> String {
        self.pointer(Pointer { place: access.place, offset: access.at.offset }, dtype)
    }

    pub(super) fn pointer(&mut self, pointer: Pointer, dtype: DType) -> String {
        self.shared(Field::Read(pointer, dtype), "in", |this, name| {
            this.arguments.read(&format!("const {}* {name}", dtype.stored_name()), Some(pointer));
        })
    }

    pub(super) fn destination(&mut self, access: &Access, dtype: DType) -> String {
        let pointer = Pointer { place: access.place, offset: access.at.offset };
        self.shared(Field::Write(pointer, dtype), "out", |this, name| {
            this.arguments.write(&format!("{}* {name}", dtype.stored_name()), Some(pointer));
        })
    }

    /// The terms of `at` in units of `unit`, without its offset. `name` gives each variable, or leaves it out.
    pub(super) fn offset(&mut self, at: &Affine, unit: usize, name: impl Fn(Var) -> Option<String>) -> String {
        let mut terms = Vec::new();
        for &(var, stride) in at.terms() {
            let (Some(index), stride) = (name(var), stride / unit as i64) else { continue };
            terms.push(if stride == 1 {
                index
            } else {
                let field = self.shared(Field::Stride(var, stride), "stride", |this, name| this.index(name, stride));
                format!("{index} * {field}")
            });
        }
        if terms.is_empty() { "0".into() } else { terms.join(" + ") }
    }

    /// The index of an edge before its rule, and the length of its axis. A shift up to `near` is built in.
    pub(super) fn edge_arguments(&mut self, edge: &Edge, name: impl Fn(Var) -> Option<String>, near: i64) -> String {
        let (index, by) = (self.offset(&edge.index, 1, name), edge.index.offset);
        let shift = match by.abs() <= near {
            true => by.to_string(),
            false => self.shared(Field::Shift(edge.index.clone()), "shift", |this, name| this.index(name, by)),
        };
        let extent =
            self.shared(Field::Extent(edge.extent), "extent", |this, name| this.index(name, edge.extent as i64));
        format!("Index({index} + {shift}), {extent}")
    }

    /// The address of an element that is read. With `but`, that of the start of its line along that edge's axis.
    pub(super) fn address(
        &mut self,
        access: &Access,
        dtype: DType,
        name: impl Fn(Var) -> Option<String>,
        but: Option<&Edge>,
        near: i64,
    ) -> String {
        let plain = access.without_edges();
        let (source, mut offset) = (self.source(&plain, dtype), self.offset(&plain.at, dtype.size(), &name));
        for edge in access.edges.iter().filter(|&edge| Some(edge) != but) {
            let (arguments, stride) = (self.edge_arguments(edge, &name, near), edge.stride / dtype.size() as i64);
            offset += &format!(" + edge::{:?}::inside({arguments})", edge.rule);
            if stride != 1 {
                offset += &format!(
                    " * {}",
                    self.shared(Field::EdgeStride(stride), "stride", |this, name| this.index(name, stride))
                );
            }
        }
        format!("{source} + ({offset})")
    }
}
