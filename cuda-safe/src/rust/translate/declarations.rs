//! Names, types and constants in C.

use super::Program;
use super::statement::{Binding, Value, joined};
use crate::rust::types::{Scalar, Type, class};

/// A Rust name in C: its letters and digits, a number if that is taken, and an underscore. No keyword, macro or name of
/// ours ends in one.
pub(super) fn unique(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let words = name.split(|character: char| !character.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut stem = words.collect::<Vec<_>>().join("_");
    if !stem.starts_with(|first: char| first.is_ascii_alphabetic()) {
        stem.insert(0, 'v');
    }
    let mut candidates = std::iter::once(format!("{stem}_")).chain((2..).map(|number| format!("{stem}{number}_")));
    candidates.find(|candidate| !is_taken(candidate)).unwrap_or_default()
}

/// The members of an aggregate in C, in the order of [`Type::fields`].
pub(super) fn members(ty: &Type) -> Vec<String> {
    let mut members: Vec<String> = Vec::new();
    for (name, _) in ty.fields() {
        members.push(match ty {
            Type::Tuple(_) => format!("_{name}"),
            Type::Complex(_) => name,
            _ => unique(&name, |candidate| members.iter().any(|member| member == candidate)),
        });
    }
    members
}

/// A constant that holds an array becomes a table in global memory, so that indexing it makes no copy.
pub(super) fn is_table(ty: &Type) -> bool {
    ty.holds(&|part| matches!(part, Type::Array(..)))
}

/// A type of the same layout.
fn with_floats_as_bits(ty: &Type) -> Type {
    match ty {
        Type::Scalar(Scalar::F32) => Type::Scalar(Scalar::U32),
        Type::Scalar(Scalar::F64) => Type::Scalar(Scalar::U64),
        Type::Scalar(_) => ty.clone(),
        Type::Array(element, len) => Type::Array(with_floats_as_bits(element).into(), *len),
        _ => Type::Tuple(ty.fields().iter().map(|(_, field)| with_floats_as_bits(field)).collect()),
    }
}

impl Program {
    pub(super) fn global(&mut self, name: &str) -> String {
        let name = unique(name, |candidate| self.globals.contains(candidate) || self.locals.contains(candidate));
        self.globals.insert(name.clone());
        name
    }

    /// Declares the type if it needs that.
    pub(super) fn c_type(&mut self, ty: &Type) -> String {
        let qualifier = |mutable: &bool| if *mutable { "" } else { "const " };
        match ty {
            Type::Scalar(scalar) => scalar.name().into(),
            Type::Complex(double) => format!("Complex<{}>", if *double { "f64" } else { "f32" }),
            Type::Array(element, len) => format!("Array<{}, {len}>", self.c_type(element)),
            Type::Reference(mutable, to) => format!("Reference<{}{}>", qualifier(mutable), self.c_type(to)),
            Type::Slice(mutable, to) => format!("Slice<{}{}>", qualifier(mutable), self.c_type(to)),
            Type::Strided(mutable, to, axes) => format!("NdSlice<{}{}, {axes}>", qualifier(mutable), self.c_type(to)),
            Type::Tuple(parts) if parts.is_empty() => "Unit".into(),
            Type::Tuple(_) | Type::Struct(..) if self.types.contains_key(ty) => self.types[ty].clone(),
            Type::Tuple(_) | Type::Struct(..) => {
                let types: Vec<String> = ty.fields().iter().map(|(_, field)| self.c_type(field)).collect();
                // A member must not hide a type, so the two kinds of name end differently.
                let name = self.global(if let Type::Struct(name, _) = ty { name } else { "Tuple" }) + "t";
                let lines = types.iter().zip(members(ty)).map(|(ty, member)| format!("    {ty} {member};\n"));
                self.declarations.push(format!("struct {name} {{\n{}}};\n", lines.collect::<String>()));
                self.types.insert(ty.clone(), name.clone());
                name
            }
        }
    }

    /// Makes sure that `once` can read the type.
    pub(super) fn declare_once(&mut self, ty: &Type) {
        match ty {
            Type::Array(element, _) => self.declare_once(element),
            Type::Tuple(_) | Type::Struct(..) if *ty != Type::UNIT && self.readable_once.insert(ty.clone()) => {
                if self.readable_once.len() == 1 {
                    self.declarations.push("using rust::once;\n".into());
                }
                ty.fields().iter().for_each(|(_, field)| self.declare_once(field));
                let (name, reads) =
                    (self.c_type(ty), joined(members(ty).iter().map(|member| format!("once(x.{member})"))));
                self.declarations.push(format!("DEVICE {name} once(const {name}& x) {{ return {{{reads}}}; }}\n"));
            }
            _ => {}
        }
    }

    /// A value of an array, a tuple, a struct or a complex number from its parts.
    pub(super) fn aggregate(&mut self, ty: &Type, parts: impl IntoIterator<Item = impl ToString>) -> Value {
        let (name, parts) = (self.c_type(ty), joined(parts));
        let code =
            if let Type::Array(..) = ty { format!("{name}{{{{{parts}}}}}") } else { format!("{name}{{{parts}}}") };
        Value::new(code, ty.clone())
    }

    pub(super) fn constant(&mut self, ty: &Type, scalars: &[u64]) -> Option<Value> {
        let key = (ty.clone(), scalars.to_vec());
        let literal = self.literal(ty, &mut scalars.iter().copied())?;
        if !is_table(ty) {
            return Some(Value { is_stable: true, ..literal });
        }
        // C has no constant expression for an infinity or a NaN, so such a table holds the bits of its floats.
        if literal.code.contains("from_bits<") {
            let (bits, c_type) = (self.constant(&with_floats_as_bits(ty), scalars)?, self.c_type(ty));
            return Some(Value { is_stable: true, ..Value::new(format!("(*(const {c_type}*)&{bits})"), ty.clone()) });
        }
        if !self.tables.contains_key(&key) {
            let (name, c_type) = (self.global("TABLE"), self.c_type(ty));
            self.declarations.push(format!("__device__ const {c_type} {name} = {literal};\n"));
            self.tables.insert(key.clone(), name);
        }
        Some(Value { is_stable: true, ..Value::new(self.tables[&key].clone(), ty.clone()) })
    }

    fn literal(&mut self, ty: &Type, scalars: &mut dyn Iterator<Item = u64>) -> Option<Value> {
        let parts: Option<Vec<Value>> = match ty {
            Type::Scalar(scalar) => return scalars.next().map(|bits| scalar_literal(*scalar, bits)),
            Type::Array(element, len) => (0..*len).map(|_| self.literal(element, scalars)).collect(),
            _ if ty.referent().is_some() => None,
            _ => ty.fields().iter().map(|(_, field)| self.literal(field, scalars)).collect(),
        };
        Some(self.aggregate(ty, parts?))
    }
}

/// Its type in C is exactly the scalar's, since templates deduce from it.
pub(super) fn scalar_literal(scalar: Scalar, bits: u64) -> Value {
    let (name, ty, spare) = (scalar.name(), Type::Scalar(scalar), 64 - 8 * scalar.size());
    let bits = if ty.is(class::SIGNED) { ((bits << spare) as i64 >> spare) as u64 } else { bits << spare >> spare };
    let (signed, single, double) = (bits as i64, f32::from_bits(bits as u32), f64::from_bits(bits));
    // A compiler may read a decimal by way of a wider type.
    let survives = |x: f32| format!("{x:?}").parse::<f64>().is_ok_and(|wide| wide as f32 == x);
    let code = match scalar {
        Scalar::Bool => (bits != 0).to_string(),
        Scalar::I32 if signed != i32::MIN.into() => signed.to_string(),
        Scalar::I64 if signed != i64::MIN => format!("{signed}ll"),
        Scalar::I64 => format!("i64({bits:#x}ull)"),
        Scalar::I8 | Scalar::I16 | Scalar::I32 | Scalar::U8 | Scalar::U16 => format!("{name}({signed})"),
        Scalar::U32 => format!("{bits}u"),
        Scalar::U64 => format!("{bits}ull"),
        Scalar::F16 | Scalar::Bf16 => format!("{name}{{{bits:#x}}}"),
        Scalar::F32 if single == 0.0 || single.is_normal() && survives(single) => format!("{single:?}f"),
        Scalar::F64 if double == 0.0 || double.is_normal() => format!("{double:?}"),
        Scalar::F32 => format!("from_bits<f32>({bits:#x}u)"),
        Scalar::F64 => format!("from_bits<f64>({bits:#x}ull)"),
    };
    let binding = if code.starts_with('-') { Binding::Prefix } else { Binding::Primary };
    Value { binding, is_stable: true, constant: Some(bits), ..Value::new(code, ty) }
}
