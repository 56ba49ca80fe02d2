//! Places: variables and memory, and the checks on the way to them.

use super::declarations::{is_table, members, scalar_literal};
use super::function::{Flow, Function};
use super::statement::{Statement, Value};
use crate::rust::fault::Cause;
use crate::rust::tree::Node;
use crate::rust::types::{Scalar, Type};

/// A C lvalue whose address is settled and checked: every variable in its code is stable.
#[derive(Clone)]
pub(super) struct Place {
    /// What a plain read gives.
    pub(super) value: Value,
    pub(super) is_writable: bool,
    /// Other threads may write it.
    races: bool,
    is_in_shared_array: bool,
    /// It may be memory that we did not write, where a `bool` can be any byte.
    is_foreign: bool,
}

impl Place {
    /// An immutable variable or a table.
    pub(super) fn holding(value: Value) -> Self {
        Self { value, is_writable: false, races: false, is_in_shared_array: false, is_foreign: false }
    }

    /// Any reference may be assigned to it later.
    pub(super) fn mutable(self) -> Self {
        let value = Value { is_stable: false, races: !self.value.ty.is_plain(), constant: None, ..self.value };
        Self { value, is_writable: true, ..self }
    }

    pub(super) fn shared(name: String, ty: Type, is_writable: bool) -> Self {
        Self { value: Value::new(name, ty), is_writable, races: true, is_in_shared_array: true, is_foreign: true }
    }

    /// What a reference of any kind points to.
    fn behind(reference: &Value, code: String, (is_writable, ty): (bool, &Type)) -> Self {
        Self {
            value: Value::new(code, ty.clone()),
            is_writable,
            races: reference.races,
            is_in_shared_array: false,
            is_foreign: true,
        }
    }

    /// A field or an element.
    pub(super) fn part(&self, suffix: &str, ty: Type) -> Self {
        let value = Value { code: format!("{}{suffix}", self.value), ty, constant: None, ..self.value.clone() };
        Self { value, is_foreign: true, ..*self }
    }
}

impl Function<'_> {
    pub(super) fn read(&mut self, place: Place) -> Value {
        let mut value = place.value;
        if place.races {
            self.program.declare_once(&value.ty);
            if !matches!(value.ty, Type::Scalar(_)) {
                self.make_room(&value.ty);
            }
            value.code = format!("once({value})");
        }
        if place.is_foreign && value.ty == Type::BOOL {
            value.code = format!("bool({value})");
        }
        value
    }

    pub(super) fn place(&mut self, node: &Node) -> Flow<Place> {
        match *node {
            Node::Variable(number) => self.entry(&self.scope, number).cloned(),
            Node::Field(base, name) => {
                let base = self.place_through_references(base)?;
                self.field(&base, name)
            }
            Node::Dereference(reference) => {
                let reference = self.value(reference)?;
                self.dereference(reference)
            }
            Node::Index(base, index, line) => {
                let base = self.place_through_references(base)?;
                if let Type::Strided(..) = base.value.ty {
                    let (view, index) = (self.stable(base.value)?, self.axes(index)?);
                    self.line = line;
                    return self.strided_element(view, index);
                }
                let (base, len) = self.sequence(base)?;
                let index = self.index(index)?;
                self.line = line;
                self.check_index(&index, &len)?;
                Ok(match (&base.value.ty, base.value.ty.referent()) {
                    (Type::Array(element, _), _) => base.part(&format!(".at[{index}]"), (**element).clone()),
                    (_, Some(to)) => Place::behind(&base.value, format!("{}.data[{index}]", base.value), to),
                    (other, None) => return self.mismatch("indexing", other),
                })
            }
            Node::Subslice { base, start, end, inclusive, line } => {
                let base = self.place_through_references(base)?;
                let (base, len) = self.sequence(base)?;
                let start = start.map_or(Ok(scalar_literal(Scalar::U64, 0)), |start| self.index(start))?;
                let given = end.map(|end| self.index(end)).transpose()?;
                self.line = line;
                let end = match given {
                    Some(last) if inclusive => {
                        self.check_index(&last, &len)?;
                        format!("{last} + 1")
                    }
                    Some(end) => {
                        self.check(&format!("{end} > {len}"), Cause::End, &[&end.code, &len.code])?;
                        end.code
                    }
                    None => len.code,
                };
                if start.constant != Some(0) {
                    self.check(&format!("{start} > {end}"), Cause::Order, &[&start.code, &end])?;
                }
                let whole = self.whole_slice(base)?;
                let code = format!("subslice({whole}, {start}, {end})");
                self.stable(Value { code, is_stable: false, ..whole }).map(Place::holding)
            }
            _ => {
                let value = self.value(node)?;
                if matches!(node, Node::Constant(_)) && is_table(&value.ty) {
                    return Ok(Place::holding(value));
                }
                let name = self.temporary("t");
                self.store(name, value, false)
            }
        }
    }

    pub(super) fn field(&mut self, base: &Place, name: &str) -> Flow<Place> {
        let ty = &base.value.ty;
        match ty.fields().into_iter().zip(members(ty)).find(|((field, _), _)| field == name) {
            Some(((_, field), member)) => Ok(base.part(&format!(".{member}"), field)),
            None => self.mismatch(format_args!("field `{name}`"), ty),
        }
    }

    /// A slice stands for what it points to, which has no type of its own here.
    pub(super) fn dereference(&mut self, reference: Value) -> Flow<Place> {
        let reference = self.stable(reference)?;
        match &reference.ty {
            Type::Reference(mutable, to) => Ok(Place::behind(&reference, format!("(*{reference})"), (*mutable, to))),
            Type::Slice(..) | Type::Strided(..) => Ok(Place::holding(reference)),
            other => self.mismatch("`*`", other),
        }
    }

    pub(super) fn place_through_references(&mut self, node: &Node) -> Flow<Place> {
        let place = self.place(node)?;
        if let Type::Reference(..) = place.value.ty { self.dereference(place.value) } else { Ok(place) }
    }

    /// An array, or a slice that can no longer change, with its length.
    pub(super) fn sequence(&mut self, base: Place) -> Flow<(Place, Value)> {
        match base.value.ty {
            Type::Array(_, len) => Ok((base, scalar_literal(Scalar::U64, len as u64))),
            Type::Slice(..) => {
                let slice = self.stable(base.value)?;
                let len = Value { is_stable: true, ..Value::new(format!("{slice}.len"), Type::USIZE) };
                Ok((Place::holding(slice), len))
            }
            ref other => self.mismatch("indexing", other),
        }
    }

    fn whole_slice(&mut self, base: Place) -> Flow {
        if let Type::Slice(..) = base.value.ty {
            return Ok(base.value);
        }
        let (mutable, reference) = (base.is_writable, self.address(base.clone(), base.is_writable)?);
        let Type::Array(element, _) = base.value.ty else { return self.mismatch("slicing", &base.value.ty) };
        self.coerce(reference, &Type::Slice(mutable, element))
    }

    fn index(&mut self, node: &Node) -> Flow {
        let index = self.typed(node, &Type::USIZE)?;
        self.stable(index)
    }

    fn check_index(&mut self, index: &Value, len: &Value) -> Flow<()> {
        match (index.constant, len.constant) {
            (Some(index), Some(len)) if index < len => Ok(()),
            _ => self.check(&format!("{index} >= {len}"), Cause::Index, &[&index.code, &len.code]),
        }
    }

    /// The parts of an index with several axes.
    fn axes(&mut self, node: &Node) -> Flow<Vec<Value>> {
        if let Node::Array(parts, _) = node {
            return parts.iter().map(|part| self.index(part)).collect();
        }
        let array = self.value(node)?;
        let array = self.stable(array)?;
        match &array.ty {
            Type::Array(element, axes) if **element == Type::USIZE => {
                let part = |axis| Value { is_stable: true, ..Value::new(format!("{array}.at[{axis}]"), Type::USIZE) };
                Ok((0..(*axes).min(1 << 10)).map(part).collect())
            }
            other => self.mismatch("use as an index", other),
        }
    }

    fn strided_element(&mut self, view: Value, index: Vec<Value>) -> Flow<Place> {
        let Type::Strided(mutable, element, axes) = &view.ty else { return self.mismatch("indexing", &view.ty) };
        if index.len() != *axes {
            return self.mismatch("index of this many axes", &view.ty);
        }
        let mut terms = Vec::new();
        for (axis, index) in index.iter().enumerate() {
            self.check_index(index, &Value::new(format!("{view}.shape.at[{axis}]"), Type::USIZE))?;
            terms.push(format!("{index} * {view}.strides.at[{axis}]"));
        }
        Ok(Place::behind(&view, format!("{view}.data[i64({})]", terms.join(" + ")), (*mutable, element)))
    }

    pub(super) fn borrow(&mut self, node: &Node, mutable: bool) -> Flow {
        let is_place = matches!(
            node,
            Node::Variable(_) | Node::Field(..) | Node::Dereference(_) | Node::Index(..) | Node::Subslice { .. }
        );
        let place = if is_place {
            self.place(node)?
        } else {
            let (value, name) = (self.value(node)?, self.temporary("t"));
            self.store(name, value, mutable)?
        };
        // A reference to a reference is only ever used through both.
        match place.value.ty.clone() {
            Type::Reference(_, to) => self.coerce(place.value, &Type::Reference(mutable, to)),
            Type::Slice(_, to) => self.coerce(place.value, &Type::Slice(mutable, to)),
            Type::Strided(_, to, axes) => self.coerce(place.value, &Type::Strided(mutable, to, axes)),
            _ => self.address(place, mutable),
        }
    }

    fn address(&mut self, place: Place, mutable: bool) -> Flow {
        if mutable && !place.is_writable || !place.value.ty.is_plain() {
            return self.refuse("this cannot be borrowed so");
        }
        // The C variable may not be `const` even so.
        let code = if mutable { format!("(&{})", place.value) } else { format!("read_only(&{})", place.value) };
        Ok(Value { races: place.races, ..Value::new(code, Type::Reference(mutable, place.value.ty.into())) })
    }

    pub(super) fn assign(&mut self, place: &Place, value: Value) -> Flow {
        if !place.is_writable {
            return self.refuse("this cannot be assigned to");
        }
        let value = self.coerce(value, &place.value.ty)?;
        self.reference_escapes |= !value.ty.is_plain();
        let line = format!("{} = {value};", place.value);
        self.statements.push(if place.is_in_shared_array {
            Statement::SharedWrite(line)
        } else {
            Statement::Line(line)
        });
        self.effects += 1;
        Ok(Value::unit())
    }

    /// Rust's coercions: `&mut` to `&`, and a reference to an array to a slice.
    pub(super) fn try_coerce(&mut self, value: &Value, to: &Type) -> Option<Value> {
        if value.ty == *to {
            return Some(value.clone());
        }
        let ((is_mutable, referent), (wants_mutable, wanted)) = (value.ty.referent()?, to.referent()?);
        let function = match (&value.ty, to) {
            _ if wants_mutable && !is_mutable => return None,
            (Type::Reference(..), Type::Slice(..)) => match referent {
                Type::Array(element, _) if **element == *wanted => "as_slice",
                _ => return None,
            },
            _ if referent != wanted => return None,
            (Type::Reference(..), Type::Reference(..)) | (Type::Slice(..), Type::Slice(..)) => "",
            (Type::Strided(_, _, axes), Type::Strided(_, _, wanted)) if axes == wanted => "",
            _ => return None,
        };
        let mut code = if function.is_empty() { value.code.clone() } else { format!("{function}({value})") };
        if is_mutable && !wants_mutable {
            code = format!("read_only({code})");
        }
        Some(Value { races: value.races, ..Value::new(code, to.clone()) })
    }

    pub(super) fn coerce(&mut self, value: Value, to: &Type) -> Flow {
        self.try_coerce(&value, to).map_or_else(
            || {
                let wanted = self.program.c_type(to);
                self.mismatch(format_args!("conversion to `{wanted}`"), &value.ty)
            },
            Ok,
        )
    }

    pub(super) fn typed(&mut self, node: &Node, ty: &Type) -> Flow {
        if let (Node::Tuple(parts), Type::Tuple(_)) = (node, ty) {
            return self.values(*parts).and_then(|parts| self.assemble(ty, parts));
        }
        let value = self.value(node)?;
        self.coerce(value, ty)
    }

    /// Operators and methods take references to numbers as well.
    pub(super) fn through_reference(&mut self, value: Value) -> Flow {
        if let Type::Reference(..) = value.ty {
            self.dereference(value).map(|place| self.read(place))
        } else {
            Ok(value)
        }
    }
}
