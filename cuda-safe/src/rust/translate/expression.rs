//! Expressions: each kind of node, and those that build aggregates.

use super::function::{Flow, Function, Stop};
use super::place::Place;
use super::statement::Value;
use crate::rust::tree::Node;
use crate::rust::types::Type;

impl Function<'_> {
    /// Writes the statements that the node needs, and gives what is left of it.
    pub(super) fn value(&mut self, node: &Node) -> Flow {
        match *node {
            Node::Constant(number) => self.constant(number),
            Node::Variable(_) | Node::Field(..) | Node::Dereference(_) | Node::Index(..) | Node::Subslice { .. } => {
                self.place(node).map(|place| self.read(place))
            }
            Node::Borrow(place, mutable) => self.borrow(place, mutable),
            Node::Unary(operator, operand) => self.value(operand).and_then(|operand| self.unary(operator, operand)),
            Node::Binary(operator, left, right, line) => {
                let (left, right) = self.pair(left, right)?;
                self.line = line;
                self.binary(operator, left, right)
            }
            Node::Lazy(operator, left, right) => self.lazy(operator == "&&", left, right),
            Node::Assign(place, value) => {
                let (place, value) = self.value_then_place(place, value)?;
                self.assign(&place, value)
            }
            Node::Update(operator, place, value, are_primitive, line) => {
                // On other types it is a call of a method, whose receiver comes first.
                let are_primitive = are_primitive.map(|number| self.constant(number)).transpose()?;
                let (place, value) = match are_primitive.is_some_and(|answer| answer.constant == Some(0)) {
                    true => (self.place(place)?, self.value(value)?),
                    false => self.value_then_place(place, value)?,
                };
                self.line = line;
                let old = self.read(place.clone());
                let new = self.binary(operator, old, value)?;
                self.assign(&place, new)
            }
            Node::Cast(value, ty) => self.value(value).and_then(|value| self.cast(value, self.inferred(ty)?)),
            Node::Coerce(value, ty) => self.typed(value, self.inferred(ty)?),
            Node::Tuple(parts) => {
                let parts = self.values(parts)?;
                let ty = Type::Tuple(parts.iter().map(|part| part.ty.clone()).collect());
                self.assemble(&ty, parts)
            }
            Node::Array(elements, ty) => self.values(elements).and_then(|all| self.assemble(self.inferred(ty)?, all)),
            Node::Repeat(element, ty) => {
                let ty = self.inferred(ty)?;
                let Type::Array(element_type, len) = ty else { return self.mismatch("repetition", ty) };
                let (element, c_type) = (self.typed(element, element_type)?, self.program.c_type(element_type));
                self.storage_type(ty)?;
                Ok(Value::new(format!("repeat<{c_type}, {len}>({element})"), ty.clone()))
            }
            Node::Struct(fields, rest, ty) => self.structure(fields, rest, self.inferred(ty)?),
            Node::Call(callee, arguments, line) => self.call(callee, arguments, line),
            Node::Method(name, operands, ty, line) => self.method(name, operands, self.inferred(ty)?, line),
            Node::Block(statements, tail) => {
                let variables = self.scope.len();
                let value = statements.iter().try_for_each(|statement| self.value(statement).map(drop));
                let value = value.and_then(|()| tail.map_or(Ok(Value::unit()), |tail| self.value(tail)));
                self.scope.truncate(variables);
                value
            }
            Node::Let(pattern, value) => self.declare(pattern, value).map(|()| Value::unit()),
            Node::Declare(name, ty) => {
                let ty = self.inferred(ty)?;
                if !ty.is_plain() {
                    return self.mismatch("`let` without a value", ty);
                }
                let name = self.local(name);
                let variable = self.store(name, Value::new("{}", ty.clone()), true)?;
                self.scope.push(variable);
                Ok(Value::unit())
            }
            Node::If(condition, then, otherwise) => {
                let condition = self.typed(condition, &Type::BOOL)?;
                let then = self.nested(|this| this.value(then))?;
                let otherwise = self.nested(|this| otherwise.map_or(Ok(Value::unit()), |other| this.value(other)))?;
                self.choose(condition, then, otherwise)
            }
            Node::Match(subject, arms) => {
                let subject = self.value(subject).and_then(|subject| self.stable(subject))?;
                self.arms(&subject, arms)
            }
            Node::Labelled(body) => self.labelled(body),
            Node::Loop(condition, body) => self.repeat(condition, body),
            Node::For { pattern, start, end, inclusive, adapters, body } => {
                let range = self.range(start, end, inclusive, adapters)?;
                self.count(pattern, range, body)
            }
            Node::Break(target, value) => self.leave_loop(target, value),
            Node::Continue(target) => self.next_round(target),
            Node::Return(value) => self.leave(value),
            Node::Panic(message, line) => {
                self.line = line;
                self.panic_if("", message).and(Err(Stop::Diverged))
            }
            Node::Print(pieces, arguments) => self.print(pieces, arguments),
        }
    }

    fn value_then_place(&mut self, place: &Node, value: &Node) -> Flow<(Place, Value)> {
        let held = self.value(value).map(|value| self.hold(value))?;
        Ok((self.place(place)?, self.release(held)?))
    }

    pub(super) fn constant(&mut self, number: usize) -> Flow {
        let (ty, scalars) = self.entry(&self.definition.constants, number)?;
        self.require_storable(ty)?;
        self.program.constant(ty, scalars).map_or_else(|| self.mismatch("constants", ty), Ok)
    }

    /// An aggregate of exactly these parts.
    pub(super) fn assemble(&mut self, ty: &Type, parts: Vec<Value>) -> Flow {
        let types: Vec<Type> = match ty {
            Type::Array(element, len) if *len == parts.len() => vec![(**element).clone(); *len],
            Type::Tuple(_) | Type::Struct(..) | Type::Complex(_) => ty.fields().into_iter().map(|(_, ty)| ty).collect(),
            _ => return self.mismatch("literal", ty),
        };
        if types.len() != parts.len() {
            return self.mismatch("literal of this length", ty);
        }
        self.storage_type(ty)?;
        let races = parts.iter().any(|part| part.races);
        let parts = parts.into_iter().zip(&types).map(|(part, ty)| self.coerce(part, ty)).collect::<Flow<Vec<_>>>()?;
        Ok(Value { races, ..self.program.aggregate(ty, parts) })
    }

    fn structure(&mut self, given: &[(&str, Node)], rest: Option<&Node>, ty: &Type) -> Flow {
        let mut values = self.values(given.iter().map(|(_, value)| value).chain(rest))?;
        let rest = rest.and_then(|_| values.pop()).map(|rest| self.stable(rest)).transpose()?;
        let part = |(name, _): (String, Type)| match (given.iter().position(|(field, _)| *field == name), &rest) {
            (Some(position), _) => Ok(values[position].clone()),
            (None, Some(rest)) => self.field(&Place::holding(rest.clone()), &name).map(|part| self.read(part)),
            (None, None) => self.refuse(format_args!("the field `{name}` has no value")),
        };
        let parts = ty.fields().into_iter().map(part).collect::<Flow<_>>()?;
        self.assemble(ty, parts)
    }
}
