//! The value of an `#if`.

use crate::tokens::{Kind, Token, closing};

const MAX_DEPTH: usize = 128;

/// Whether the expanded expression is true. A malformed one is not, and is left for the compiler to report.
pub(super) fn holds(tokens: &[Token], is_defined: impl Fn(&str) -> bool) -> bool {
    Parser { tokens, is_defined: &is_defined }.expression(0, 0).is_some_and(|value| value != 0)
}

struct Parser<'p, 'a> {
    tokens: &'p [Token<'a>],
    is_defined: &'p dyn Fn(&str) -> bool,
}

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 11] = [
    &["?"],
    &["||", "or"],
    &["&&", "and"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<", ">", "<=", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

impl<'a> Parser<'_, 'a> {
    fn next(&mut self) -> Option<Token<'a>> {
        self.tokens.split_off_first().copied()
    }

    fn take(&mut self, text: &str) -> Option<()> {
        (self.tokens.first()?.text == text).then(|| _ = self.next())
    }

    /// Values are wide enough to hold signed and unsigned ones alike.
    fn expression(&mut self, loosest: usize, depth: usize) -> Option<i128> {
        let mut left = self.operand(depth + 1)?;
        while let Some(operator) = self.tokens.first().map(|token| token.text)
            && let Some(level) = OPERATORS.iter().position(|level| level.contains(&operator))
            && level >= loosest
        {
            self.next();
            let right = self.expression(if level == 0 { 0 } else { level + 1 }, depth + 1)?;
            left = match operator {
                "?" => {
                    self.take(":")?;
                    let otherwise = self.expression(0, depth + 1)?;
                    if left != 0 { right } else { otherwise }
                }
                "||" | "or" => (left != 0 || right != 0).into(),
                "&&" | "and" => (left != 0 && right != 0).into(),
                "|" => left | right,
                "^" => left ^ right,
                "&" => left & right,
                "==" => (left == right).into(),
                "!=" => (left != right).into(),
                "<" => (left < right).into(),
                ">" => (left > right).into(),
                "<=" => (left <= right).into(),
                ">=" => (left >= right).into(),
                "<<" => left.wrapping_shl(right as u32),
                ">>" => left.wrapping_shr(right as u32),
                "+" => left.wrapping_add(right),
                "-" => left.wrapping_sub(right),
                "*" => left.wrapping_mul(right),
                // The side of `&&` that does not count may divide by zero.
                "/" => left.checked_div(right).unwrap_or(0),
                _ => left.checked_rem(right).unwrap_or(0),
            };
        }
        Some(left)
    }

    fn operand(&mut self, depth: usize) -> Option<i128> {
        let token = self.next().filter(|_| depth < MAX_DEPTH)?;
        Some(match (token.text, token.kind) {
            ("(", _) => (self.expression(0, depth)?, self.take(")")?).0,
            ("!" | "not", _) => (self.operand(depth + 1)? == 0).into(),
            ("~", _) => !self.operand(depth + 1)?,
            ("-", _) => self.operand(depth + 1)?.wrapping_neg(),
            ("+", _) => self.operand(depth + 1)?,
            ("true", _) => 1,
            // From a macro's body.
            ("defined", _) => {
                let (_, name) = (self.take("("), self.next()?);
                self.take(")");
                (self.is_defined)(name.text).into()
            }
            // A name that is no macro, or a test such as `__has_builtin(name)`.
            (_, Kind::Word) => {
                if self.tokens.first().is_some_and(|next| next.text == "(") {
                    self.tokens = &self.tokens[closing(self.tokens, 0) + 1..];
                }
                0
            }
            (text, Kind::Number) => integer(text)?,
            (text, _) => text.strip_prefix('\'')?.bytes().next()?.into(),
        })
    }
}

fn integer(text: &str) -> Option<i128> {
    let digits = text.to_ascii_lowercase().replace('\'', "");
    let digits = digits.trim_end_matches(['u', 'l', 'z']);
    match digits.as_bytes() {
        [b'0', b'x', ..] => i128::from_str_radix(&digits[2..], 16),
        [b'0', b'b', ..] => i128::from_str_radix(&digits[2..], 2),
        [b'0', ..] => i128::from_str_radix(digits, 8),
        _ => digits.parse(),
    }
    .ok()
}
