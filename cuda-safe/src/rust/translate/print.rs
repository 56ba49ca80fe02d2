//! `println!`, as one call of `printf`.

use super::function::{Flow, Function};
use super::statement::{Binding, Value};
use crate::rust::tree::{Node, Piece};
use crate::rust::types::class::*;
use crate::rust::types::{Scalar, Type};
use std::fmt::Write;

/// A GPU's limit on the arguments, and ours on the text.
const MAX_ARGUMENTS: usize = 32;
const MAX_FORMAT_BYTES: usize = 16 << 10;

impl Function<'_> {
    pub(super) fn print(&mut self, pieces: &[Piece], arguments: &[Node]) -> Flow {
        let values = self.values(arguments)?;
        let (mut format, mut passed) = (String::new(), Vec::new());
        for piece in pieces {
            let &Piece::Argument { position, sign, zeros, width, precision, kind } = piece else {
                let Piece::Text(text) = piece else { continue };
                text.bytes().for_each(|byte| escape(byte, &mut format));
                continue;
            };
            let value = self.entry(&values, position)?.clone();
            let mut value = self.through_reference(value).and_then(|value| self.stable(value))?;
            if value.ty.is(HALF) {
                value = self.cast(value, &Type::Scalar(Scalar::F32))?;
            }
            let width = if width > 0 { width.to_string() } else { String::new() };
            let padding = format!("{}{width}", if zeros { "0" } else { "" });
            let (flags, size) = (format!("{}{padding}", if sign { "+" } else { "" }), value.ty.layout().0);
            // Enough digits to tell any two floats apart.
            let digits = if value.ty == Type::Complex(true) || value.ty == Type::Scalar(Scalar::F64) { 17 } else { 9 };
            let float = match (precision, kind) {
                (Some(precision), 'e') => format!(".{precision}e"),
                (None, 'e') => format!(".{}e", digits - 1),
                (Some(precision), _) => format!(".{precision}f"),
                (None, _) => format!(".{digits}g"),
            };
            self.program.floats_steer |= value.ty.is(INEXACT);
            let (conversion, argument) = match kind {
                'x' | 'X' if value.ty.is(INTEGER) => {
                    (format!("%{padding}ll{kind}"), format!("u64(u{}({value}))", 8 * size))
                }
                _ if value.ty.is(SIGNED) => (format!("%{flags}lld"), format!("i64({value})")),
                _ if value.ty.is(UNSIGNED) => (format!("%{padding}llu"), format!("u64({value})")),
                _ if value.ty.is(FLOAT) => (format!("%{flags}{float}"), format!("f64({value})")),
                _ if value.ty.is(BOOL) => {
                    (format!("%-{width}s"), format!("{} ? \"true\" : \"false\"", value.operand(Binding::Sum)))
                }
                _ if value.ty.is(COMPLEX) => {
                    passed.push(format!("f64({value}.re)"));
                    (format!("%{float}%+{float}i"), format!("f64({value}.im)"))
                }
                _ => return self.mismatch("printing", &value.ty),
            };
            format += &conversion;
            passed.push(argument);
        }
        if passed.len() > MAX_ARGUMENTS || format.len() > MAX_FORMAT_BYTES {
            return self
                .refuse(format_args!("the device prints at most {MAX_ARGUMENTS} numbers and a short text at once"));
        }
        self.program.uses_threads = true;
        let passed: String = passed.iter().map(|argument| format!(", {argument}")).collect();
        self.run(Value::new(format!("printf(\"{format}\"{passed})"), Type::UNIT), true)
    }
}

/// A byte as it stands in a format inside a C string.
fn escape(byte: u8, format: &mut String) {
    match byte {
        0 => {}
        b'%' => *format += "%%",
        b'\n' => *format += "\\n",
        b' '..=b'~' if !b"\"\\?".contains(&byte) => format.push(byte.into()),
        _ => _ = write!(format, "\\{byte:03o}"),
    }
}
