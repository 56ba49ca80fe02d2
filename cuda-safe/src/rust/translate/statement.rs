//! Statements and expressions in C, and how they are laid out.

use crate::rust::types::Type;
use std::fmt::{self, Write};

pub(super) enum Statement {
    Line(String),
    /// A check, or the declaration of a constant, that reads no memory which other threads can write.
    Inert(String),
    /// A write to a shared array.
    SharedWrite(String),
    /// Braces, after a loop's head or nothing.
    Nest(String, Vec<Statement>),
    If(String, Vec<Statement>, Vec<Statement>),
}

/// Moves checks ahead of writes to shared arrays. The loads that fill two tiles are then in flight together, with no
/// branch between them. Only the other threads of a launch that has failed can tell.
fn checks_first(statements: &[Statement]) -> Vec<&Statement> {
    let mut ordered: Vec<&Statement> = statements.iter().collect();
    for run in ordered.split_mut(|statement| !matches!(statement, Statement::Inert(_) | Statement::SharedWrite(_))) {
        run.sort_by_key(|statement| matches!(statement, Statement::SharedWrite(_)));
    }
    ordered
}

pub(super) fn render(statements: &[Statement], depth: usize, text: &mut String) {
    let indent = "    ".repeat(depth);
    for statement in checks_first(statements) {
        match statement {
            Statement::Line(line) | Statement::Inert(line) | Statement::SharedWrite(line) => {
                _ = writeln!(text, "{indent}{line}");
            }
            Statement::Nest(head, body) => {
                _ = writeln!(text, "{indent}{head}{}{{", if head.is_empty() { "" } else { " " });
                render(body, depth + 1, text);
                _ = writeln!(text, "{indent}}}");
            }
            Statement::If(..) => {
                let (mut rest, mut opening) = (std::slice::from_ref(statement), "");
                while let [Statement::If(condition, then, otherwise)] = rest {
                    _ = writeln!(text, "{indent}{opening}if ({condition}) {{");
                    render(then, depth + 1, text);
                    (rest, opening) = (otherwise, "} else ");
                }
                if !rest.is_empty() {
                    _ = writeln!(text, "{indent}}} else {{");
                    render(rest, depth + 1, text);
                }
                _ = writeln!(text, "{indent}}}");
            }
        }
    }
}

/// How tightly a C expression binds, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Binding {
    Primary,
    Prefix,
    Product,
    Sum,
    Loose,
}

/// A C expression with no side effects. It may read variables and memory.
#[derive(Clone)]
pub(super) struct Value {
    pub(super) code: String,
    pub(super) ty: Type,
    pub(super) binding: Binding,
    /// It reads nothing that can change, so it may be written twice or evaluated late.
    pub(super) is_stable: bool,
    /// It is or holds a reference to memory that other threads may write.
    pub(super) races: bool,
    /// The bits of a scalar constant.
    pub(super) constant: Option<u64>,
}

impl Value {
    pub(super) fn new(code: impl Into<String>, ty: Type) -> Self {
        Self { code: code.into(), ty, binding: Binding::Primary, is_stable: false, races: false, constant: None }
    }

    pub(super) fn unit() -> Self {
        Self { is_stable: true, ..Self::new("Unit{}", Type::UNIT) }
    }

    pub(super) fn binding(self, binding: Binding) -> Self {
        Self { binding, ..self }
    }

    /// The code as an operand that must bind at least this tightly.
    pub(super) fn operand(&self, loosest: Binding) -> String {
        if self.binding <= loosest { self.code.clone() } else { format!("({})", self.code) }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.code)
    }
}

pub(super) fn joined(parts: impl IntoIterator<Item = impl ToString>) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(", ")
}
