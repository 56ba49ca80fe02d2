//! A kernel's parameter list, and how its code uses each array.

use super::text::{is_word, spell, tokens};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Value,
    /// An array that is broadcast against the others, and that the code only subscripts.
    Indexed,
    /// The same, but the code needs a real pointer, as in `x + i`, `&x[i]` or `f(x)`.
    Pointer,
    /// An array of its own size, as a real pointer.
    Raw,
}

#[derive(Debug)]
pub(super) struct Parameter {
    /// As the user wrote it, on one line.
    pub(super) declaration: String,
    pub(super) name: String,
    /// Of the value or the elements, with its qualifiers.
    pub(super) c_type: String,
    pub(super) role: Role,
    pub(super) is_const: bool,
}

impl Parameter {
    pub(super) fn is_broadcast(&self) -> bool {
        matches!(self.role, Role::Indexed | Role::Pointer)
    }

    fn parse(written: &[&str]) -> Result<Self, &'static str> {
        let is_raw = written.len() > 2 && written[0] == "raw";
        let mut words = written[usize::from(is_raw)..].to_vec();
        words.retain(|word| !["__restrict__", "__restrict"].contains(word));
        let (before, name, is_array) = match words[..] {
            [ref before @ .., "*", name]
            | [ref before @ .., "*", "const", name]
            | [ref before @ .., name, "[", "]"] => (before, name, true),
            [ref before @ .., name] => (before, name, false),
            [] => return Err("is empty"),
        };
        let outer: Vec<&str> = outside_brackets(before).map(|at| before[at]).collect();
        if outer.iter().all(|&word| word == "const") || !is_word(name) || TYPE_WORDS.contains(&name) {
            return Err("needs a type and a name");
        }
        if outer.iter().any(|word| ["*", "&", "="].contains(word)) {
            return Err("is neither a value nor a pointer to values");
        }
        if name == "i" {
            return Err("has the name of the element's index");
        }
        let role = match (is_array, is_raw) {
            (false, false) => Role::Value,
            (false, true) => return Err("is raw, but is no array"),
            (true, false) => Role::Indexed,
            (true, true) => Role::Raw,
        };
        let is_const = outer.contains(&"const");
        Ok(Self { declaration: spell(written), name: name.into(), c_type: spell(before), role, is_const })
    }
}

/// Words that can end a type, so that `unsigned int` is not taken for a parameter named `int`.
const TYPE_WORDS: [&str; 8] = ["char", "short", "int", "long", "float", "double", "unsigned", "const"];

/// The positions of the tokens that no kind of bracket encloses.
fn outside_brackets(tokens: &[&str]) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    (0..tokens.len()).filter(move |&at| {
        depth += i32::from(["<", "("].contains(&tokens[at])) - i32::from([">", ")"].contains(&tokens[at]));
        depth == 0
    })
}

/// Whether `before` may end in a unary `&`. After `)` it may, since that can close a cast.
fn takes_address(before: &[&str]) -> bool {
    let end = before.iter().rposition(|&token| token != "(").map_or(0, |at| at + 1);
    match before[..end] {
        [.., operand, "&"] => operand == "return" || !(is_word(operand) || ["]", "&"].contains(&operand)),
        [only] => only == "&",
        _ => false,
    }
}

#[derive(Debug)]
pub(super) struct Signature {
    pub(super) parameters: Vec<Parameter>,
    /// The code names `i` only in `x[i]`, and reads arrays no other way, so it cannot tell in which order axes are walked.
    pub(super) ignores_order: bool,
}

impl Signature {
    /// `code` is the text that sees the parameters. `kernel` names the caller in errors.
    pub(super) fn parse(kernel: &str, list: &str, preamble: &str, code: &str) -> Result<Self> {
        let words = tokens(list);
        let commas = outside_brackets(&words).filter(|&at| words[at] == ",");
        let (mut parameters, mut start) = (Vec::<Parameter>::new(), 0);
        for end in commas.chain((!words.is_empty()).then_some(words.len())) {
            let parsed = Parameter::parse(&words[start..end]).and_then(|new| {
                if parameters.iter().any(|old| old.name == new.name) { Err("repeats a name") } else { Ok(new) }
            });
            let refuse = |why| {
                let (position, written) = (parameters.len() + 1, spell(&words[start..end]));
                Error::argument(format!("{kernel}: parameter {position}, `{written}`, {why}"))
            };
            parameters.push(parsed.map_err(refuse)?);
            start = end + 1;
        }
        if !parameters.iter().any(Parameter::is_broadcast) {
            return Err(Error::argument(format!(
                "{kernel}: `{list}` has no array that is not raw, to take `n` from; declare one as in \
                 `const float *x`, and use it as `x[i]`"
            )));
        }

        // A macro can stand for any use of a parameter, so its definition counts as code.
        let joined = preamble.replace("\\\n", " ").replace("\\\r\n", " ");
        let mut code = tokens(code);
        let directives =
            joined.lines().map(|line| (line, tokens(line))).filter(|(_, words)| words.first() == Some(&"#"));
        let mut ignores_order = true;
        for (line, directive) in directives {
            ignores_order &= !directive.starts_with(&["#", "include"]);
            let own_parameters = match &directive[..] {
                ["#", "define", name, "(", rest @ ..] if line.contains(&format!("{name}(")) => {
                    rest.split(|&token| token == ")").next().unwrap_or_default()
                }
                _ => &[],
            };
            code.extend(directive.iter().filter(|token| !own_parameters.contains(token)));
        }
        let uses = |name: &str| -> Vec<usize> {
            let is_member = |at: usize| code[..at].ends_with(&["."]) || code[..at].ends_with(&["-", ">"]);
            (0..code.len()).filter(|&at| code[at] == name && !is_member(at)).collect()
        };
        let mut plain_subscripts = 0;
        for parameter in parameters.iter_mut().filter(|parameter| parameter.role == Role::Indexed) {
            for at in uses(&parameter.name) {
                let is_plain = code[at + 1..].starts_with(&["[", "i", "]"]);
                plain_subscripts += usize::from(is_plain);
                ignores_order &= is_plain && !takes_address(&code[..at]);
                if code.get(at + 1) != Some(&"[") || takes_address(&code[..at]) {
                    parameter.role = Role::Pointer;
                }
            }
        }
        ignores_order &= plain_subscripts == uses("i").len();
        Ok(Self { parameters, ignores_order })
    }
}
