//! `let` and `match`.

use super::function::{Flow, Function};
use super::place::Place;
use super::statement::{Binding, Value};
use crate::rust::tree::{Arm, Node, Pattern};
use crate::rust::types::Type;

/// Conditions joined by `&&` or `||`.
fn all_of(conditions: Vec<Value>, operator: &str) -> Option<Value> {
    conditions.into_iter().reduce(|left, right| super::operators::infix(&left, operator, &right, Type::BOOL))
}

impl Function<'_> {
    pub(super) fn declare(&mut self, pattern: &Pattern, value: &Node) -> Flow<()> {
        if let Pattern::Bind(name, is_mutable, Pattern::Wildcard) = *pattern
            && let Some(array) = self.shared_array(name, is_mutable, value)?
        {
            self.scope.push(array);
            return Ok(());
        }
        match (pattern, value) {
            // The tuple itself is never needed.
            (Pattern::Parts(patterns), Node::Tuple(parts)) if patterns.len() == parts.len() => {
                let values = self.values(*parts)?;
                patterns.iter().zip(values).try_for_each(|(pattern, value)| self.bind(pattern, value))
            }
            _ => self.value(value).and_then(|value| self.bind(pattern, value)),
        }
    }

    /// Declares the variables of a pattern that is known to match.
    pub(super) fn bind(&mut self, pattern: &Pattern, value: Value) -> Flow<()> {
        self.matches(pattern, value).map(drop)
    }

    /// Declares the pattern's variables, and gives the condition under which it matches, if there is one.
    fn matches(&mut self, pattern: &Pattern, value: Value) -> Flow<Option<Value>> {
        let value = match *pattern {
            Pattern::Wildcard => return Ok(None),
            Pattern::Bind(name, is_mutable, inner) => {
                let name = self.local(name);
                let variable = self.store(name, value, is_mutable)?;
                self.scope.push(variable.clone());
                return self.matches(inner, variable.value);
            }
            _ => self.stable(value)?,
        };
        let mut conditions = Vec::new();
        let whole = Place::holding(value.clone());
        let parts: Vec<(&Pattern, Place)> = match (pattern, &value.ty) {
            (&Pattern::Between(low, high, inclusive), _) => {
                let ends = match low == high {
                    true => vec![("==", low)],
                    false => vec![(">=", low), (if inclusive { "<=" } else { "<" }, high)],
                };
                for (operator, end) in ends {
                    let end = end.map(|end| self.constant(end)).transpose()?;
                    conditions.extend(end.map(|end| self.binary(operator, value.clone(), end)).transpose()?);
                }
                Vec::new()
            }
            (Pattern::Either(alternatives), _) => {
                let cases =
                    alternatives.iter().map(|case| self.matches(case, value.clone())).collect::<Flow<Vec<_>>>()?;
                return Ok(cases.into_iter().collect::<Option<_>>().and_then(|cases| all_of(cases, "||")));
            }
            (Pattern::Parts(patterns), Type::Array(element, len)) if patterns.len() == *len => {
                let element = |position| whole.part(&format!(".at[{position}]"), (**element).clone());
                patterns.iter().zip((0..*len).map(element)).collect()
            }
            (Pattern::Parts(patterns), Type::Tuple(_)) => {
                let part = |(position, pattern): (usize, _)| Ok((pattern, self.field(&whole, &position.to_string())?));
                patterns.iter().enumerate().map(part).collect::<Flow<_>>()?
            }
            (Pattern::Fields(fields), _) => {
                fields.iter().map(|(name, pattern)| Ok((pattern, self.field(&whole, name)?))).collect::<Flow<_>>()?
            }
            (_, other) => return self.mismatch("such pattern", other),
        };
        for (pattern, part) in parts {
            let part = self.read(part);
            conditions.extend(self.matches(pattern, part)?);
        }
        Ok(all_of(conditions, "&&"))
    }

    /// A chain of branches. Rust has checked that the last arm takes whatever is left.
    pub(super) fn arms(&mut self, subject: &Value, arms: &[Arm]) -> Flow {
        let [arm, rest @ ..] = arms else { return self.refuse("a `match` needs an arm") };
        let variables = self.scope.len();
        let taken = self.arm(subject, arm);
        self.scope.truncate(variables);
        let (condition, then) = taken?;
        match condition.filter(|_| !rest.is_empty()) {
            Some(condition) => {
                let otherwise = self.nested(|this| this.arms(subject, rest))?;
                self.choose(condition.binding(Binding::Loose), then, otherwise)
            }
            None => self.inline(then),
        }
    }

    fn arm(&mut self, subject: &Value, arm: &Arm) -> Flow<(Option<Value>, super::control::Branch)> {
        let mut condition = self.matches(&arm.pattern, subject.clone())?;
        if let Some(guard) = arm.guard {
            condition = Some(match condition {
                Some(matched) => self.then_lazily(true, matched, guard)?,
                None => self.typed(guard, &Type::BOOL)?,
            });
        }
        Ok((condition, self.nested(|this| this.value(&arm.body))?))
    }
}
