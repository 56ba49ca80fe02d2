//! Branches, loops and jumps.

use super::declarations::scalar_literal;
use super::function::{Flow, Function, Stop};
use super::operators::infix;
use super::statement::{Binding, Statement, Value};
use crate::rust::tree::{Adapter, Node, Pattern};
use crate::rust::types::{Scalar, Type, class};

/// A block, and its value unless control does not reach its end.
pub(super) type Branch = (Vec<Statement>, Option<Value>);

/// A loop or a labelled block that is being written.
#[derive(Default)]
pub(super) struct Loop {
    is_loop: bool,
    /// Once it has been left: its type, and the variable for its value unless that is `()`.
    result: Option<(Type, Option<String>)>,
    /// Labels, for jumps from inner loops.
    after: Option<String>,
    next: Option<String>,
}

/// The head of a `for` loop in C, and its counter.
pub(super) struct Range {
    head: String,
    counter: Value,
}

impl Function<'_> {
    pub(super) fn inline(&mut self, (statements, value): Branch) -> Flow {
        self.statements.extend(statements);
        value.ok_or(Stop::Diverged)
    }

    /// Declares the variable in which branches leave a value.
    fn result(&mut self, name: String, ty: Type) -> Flow {
        self.reference_escapes |= !ty.is_plain();
        let variable = self.store(name, Value::new("{}", ty), true)?;
        Ok(Value { is_stable: true, ..variable.value })
    }

    pub(super) fn choose(&mut self, condition: Value, then: Branch, otherwise: Branch) -> Flow {
        let ((mut first, a), (mut second, b)) = (then, otherwise);
        let ty = match (&a, &b) {
            (Some(a), Some(b)) if self.try_coerce(b, &a.ty).is_none() => Some(b.ty.clone()),
            _ => a.as_ref().or(b.as_ref()).map(|value| value.ty.clone()),
        };
        let mut coerced =
            |value: Option<Value>| value.zip(ty.as_ref()).map(|(value, ty)| self.coerce(value, ty)).transpose();
        let (a, b) = (coerced(a)?, coerced(b)?);
        let result = match (ty, &a, &b) {
            (None, ..) => Err(Stop::Diverged),
            (Some(ty), ..) if ty == Type::UNIT => Ok(Value::unit()),
            (Some(ty), Some(a), Some(b)) if first.is_empty() && second.is_empty() => {
                let [test, yes, no] = [&condition, a, b].map(|value| value.operand(Binding::Sum));
                let code = format!("{test} ? {yes} : {no}");
                let value = if ty == Type::BOOL {
                    Value::new(format!("bool({code})"), ty)
                } else {
                    Value::new(code, ty).binding(Binding::Loose)
                };
                return Ok(Value { races: a.races || b.races, ..value });
            }
            (Some(ty), ..) => {
                let name = self.temporary("t");
                for (statements, value) in [(&mut first, &a), (&mut second, &b)] {
                    statements.extend(value.as_ref().map(|value| Statement::Line(format!("{name} = {value};"))));
                }
                Ok(self.result(name, ty)?)
            }
        };
        self.statements.push(Statement::If(condition.code, first, second));
        result
    }

    pub(super) fn lazy(&mut self, is_and: bool, left: &Node, right: &Node) -> Flow {
        let left = self.typed(left, &Type::BOOL)?;
        self.then_lazily(is_and, left, right)
    }

    pub(super) fn then_lazily(&mut self, is_and: bool, left: Value, right: &Node) -> Flow {
        let settled = (Vec::new(), Some(scalar_literal(Scalar::Bool, (!is_and).into())));
        match self.nested(|this| this.typed(right, &Type::BOOL))? {
            (statements, Some(right)) if statements.is_empty() => {
                Ok(infix(&left, if is_and { "&&" } else { "||" }, &right, Type::BOOL))
            }
            right if is_and => self.choose(left, right, settled),
            right => self.choose(left, settled, right),
        }
    }

    /// Writes a loop under `head`, or without one a labelled block. `body` gives the block's value.
    fn enclose(&mut self, head: Option<String>, can_end: bool, body: impl FnOnce(&mut Self) -> Flow<()>) -> Flow {
        self.loops.push(Loop {
            is_loop: head.is_some(),
            result: can_end.then_some((Type::UNIT, None)),
            ..Loop::default()
        });
        let written = self.nested(body);
        let Loop { result, after, next, .. } = self.loops.pop().unwrap_or_default();
        let (mut statements, _) = written?;
        if let Some(label) = next {
            statements = vec![Statement::Nest(String::new(), statements), Statement::Line(format!("{label}:;"))];
        }
        let value = match result {
            Some((ty, Some(name))) => Ok(self.result(name, ty)?),
            Some((_, None)) => Ok(Value::unit()),
            None => Err(Stop::Diverged),
        };
        self.statements.push(Statement::Nest(head.unwrap_or_default(), statements));
        self.statements.extend(after.map(|label| Statement::Line(format!("{label}:;"))));
        value
    }

    pub(super) fn labelled(&mut self, body: &Node) -> Flow {
        let target = self.loops.len();
        self.enclose(None, false, |this| this.give(target, Some(body)))
    }

    pub(super) fn repeat(&mut self, condition: Option<&Node>, body: &Node) -> Flow {
        self.enclose(Some("for (;;)".into()), condition.is_some(), |this| {
            if let Some(condition) = condition {
                let position = this.statements.len();
                let holds = this.typed(condition, &Type::BOOL);
                // The condition may jump to the next round, so this comes before it.
                this.statements.insert(position, Statement::Line("may_not_end();".into()));
                this.emit(format!("if (!{}) break;", holds?.operand(Binding::Primary)));
            } else {
                this.emit("may_not_end();");
            }
            this.typed(body, &Type::UNIT).map(drop)
        })
    }

    pub(super) fn range(&mut self, start: &Node, end: &Node, inclusive: bool, adapters: &[Adapter]) -> Flow<Range> {
        let start = self.value(start).and_then(|start| self.stable(start))?;
        let end = self.typed(end, &start.ty).and_then(|end| self.stable(end))?;
        if !start.ty.is(class::INTEGER) {
            return self.mismatch("ranges", &start.ty);
        }
        let (c_type, name) = (self.program.c_type(&start.ty), self.temporary("k"));
        let counter = |code: String| Value { is_stable: true, ..Value::new(code, start.ty.clone()) };
        if adapters.is_empty() && !inclusive {
            let head = format!("for ({c_type} {name} = {start}; {name} < {end}; {name}++)");
            return Ok(Range { head, counter: counter(name) });
        }
        let mut steps = format!("{}({start}, {end})", if inclusive { "through" } else { "until" });
        for (position, adapter) in adapters.iter().enumerate() {
            steps += &match *adapter {
                Adapter::Reverse => ".rev()".into(),
                Adapter::StepBy(..)
                    if adapters[..position].iter().any(|earlier| matches!(earlier, Adapter::StepBy(..))) =>
                {
                    return self.refuse("a range takes one `step_by`");
                }
                Adapter::StepBy(step, line) => {
                    let step = self.typed(step, &Type::USIZE).and_then(|step| self.stable(step))?;
                    self.line = line;
                    if step.constant.is_none_or(|step| step == 0) {
                        self.panic_if(&format!("{step} == 0"), "`step_by` needs a step other than 0")?;
                    }
                    format!(".step_by({step})")
                }
            };
        }
        let head = format!("for (Steps<{c_type}> {name} = {steps}; {name}.has_more; {name}.advance())");
        Ok(Range { head, counter: counter(format!("{name}.at")) })
    }

    pub(super) fn count(&mut self, pattern: &Pattern, Range { head, counter }: Range, body: &Node) -> Flow {
        self.enclose(Some(head), true, |this| {
            this.bind(pattern, counter)?;
            this.typed(body, &Type::UNIT).map(drop)
        })
    }

    /// Sets the value of a loop or a labelled block.
    fn give(&mut self, target: usize, value: Option<&Node>) -> Flow<()> {
        let value = value.map_or(Ok(Value::unit()), |value| self.value(value))?;
        let (ty, name) = match self.entry(&self.loops, target)?.result.clone() {
            Some(known) => known,
            None => (value.ty.clone(), (value.ty != Type::UNIT).then(|| self.temporary("t"))),
        };
        let value = self.coerce(value, &ty)?;
        self.statements.extend(name.as_ref().map(|name| Statement::Line(format!("{name} = {value};"))));
        self.loops[target].result = Some((ty, name));
        Ok(())
    }

    /// `keyword` where that reaches the target, or else `goto` its label.
    fn jump(&mut self, target: usize, keyword: &str, label: impl Fn(&mut Loop) -> &mut Option<String>) -> Flow {
        if self.loops.iter().rposition(|enclosing| enclosing.is_loop) == Some(target) {
            self.emit(format!("{keyword};"));
        } else {
            let fresh = self.temporary(keyword);
            let label = label(&mut self.loops[target]).get_or_insert(fresh).clone();
            self.emit(format!("goto {label};"));
        }
        Err(Stop::Diverged)
    }

    pub(super) fn leave_loop(&mut self, target: usize, value: Option<&Node>) -> Flow {
        self.give(target, value)?;
        self.jump(target, "break", |target| &mut target.after)
    }

    pub(super) fn next_round(&mut self, target: usize) -> Flow {
        if !self.entry(&self.loops, target)?.is_loop {
            return self.refuse("`continue` needs a loop");
        }
        self.jump(target, "continue", |target| &mut target.next)
    }

    pub(super) fn leave(&mut self, value: Option<&Node>) -> Flow {
        let value = value.map_or(Ok(Value::unit()), |value| self.value(value))?;
        let value = self.coerce(value, &self.definition.output)?;
        self.emit(if value.ty == Type::UNIT { "return {};".into() } else { format!("return {value};") });
        Err(Stop::Diverged)
    }
}
