//! Reads one declaration from left to right, stepping over brackets.

use super::{Declaration, Entity, Outline, is_attribute, is_keyword};
use crate::tokens::Kind;
use std::ops::Range;

/// The declaration that `range` starts with.
pub(super) fn read<'a>(outline: &Outline<'_, 'a>, Range { start: at, end }: Range<usize>) -> Declaration<'a> {
    let (found, name, qualifiers, key) = Default::default();
    Reader { outline, at, end, found, name, qualifiers, key, is_alias: false }.read()
}

struct Reader<'o, 't, 'a> {
    outline: &'o Outline<'t, 'a>,
    at: usize,
    end: usize,
    found: Declaration<'a>,
    /// The last name, if nothing but attributes has followed it, and whether it had template arguments.
    name: Option<(&'a str, bool)>,
    qualifiers: Vec<&'a str>,
    /// `struct`, `enum` or the like, until it is clear whether this declares that type or only uses it.
    key: Option<&'a str>,
    is_alias: bool,
}

impl<'a> Reader<'_, '_, 'a> {
    fn text(&self, ahead: usize) -> &'a str {
        if self.at + ahead < self.end { self.outline.text(self.at + ahead) } else { "" }
    }

    fn step(&mut self) {
        self.at = self.outline.after(self.at);
    }

    fn skip_to(&mut self, stops: &[&str]) {
        while self.at < self.end && !stops.contains(&self.text(0)) {
            self.step();
        }
    }

    fn read(mut self) -> Declaration<'a> {
        let start = self.at;
        while self.at < self.end && self.next() {}
        if self.is_alias {
            self.found.entity = Entity::Type;
        }
        Declaration { range: start..self.at.clamp(start + 1, self.end), ..self.found }
    }

    /// Takes the last name as one that is declared.
    fn declare(&mut self) {
        if let Some((name, has_arguments)) = self.name.take() {
            if self.found.names.is_empty() {
                self.found.qualifiers = std::mem::take(&mut self.qualifiers);
                self.found.is_instance |= has_arguments;
            }
            self.found.names.push(name);
        }
    }

    /// Returns whether the declaration goes on.
    fn next(&mut self) -> bool {
        match self.text(0) {
            ";" => {
                if self.key.is_some() {
                    self.found.entity = Entity::Type;
                }
                self.declare();
                self.step();
                return false;
            }
            "(" => return self.parenthesis(),
            "{" | ":" if self.key.is_some() => self.type_definition(),
            "{" if self.name.is_none() && self.found.names.is_empty() => {
                self.step();
                return false;
            }
            "[" if self.text(1) == "[" => self.step(),
            "{" | "[" | "," | ":" => {
                self.declare();
                self.step();
            }
            "=" => {
                self.is_alias |= self.found.entity == Entity::Using;
                self.key = None;
                self.declare();
                self.initializer();
            }
            "*" | "&" | "&&" => {
                (self.found.is_const, self.name, self.key) = (self.found.is_const && self.text(0) != "*", None, None);
                self.step();
            }
            "operator" if self.found.entity != Entity::Using => {
                self.name = Some(("operator", false));
                if self.outline.text(self.at.wrapping_sub(1)) != "::" {
                    self.qualifiers.clear();
                }
                self.at += if self.text(1) == "(" { 3 } else { 1 };
                self.skip_to(&["(", ";"]);
            }
            "template" if self.text(1) == "<" => {
                let after = self.outline.after_angles(self.at + 1, self.end);
                self.found.is_instance |= self.text(2) == ">";
                self.found.template = Some(self.at + 2..(after - 1).max(self.at + 2));
                self.at = after;
            }
            word if is_attribute(word) && self.text(1) == "(" => self.at = self.outline.after(self.at + 1),
            word if self.outline.is_word(self.at) => self.word(word),
            _ => self.step(),
        }
        true
    }

    fn word(&mut self, word: &'a str) {
        let found = &mut self.found;
        match word {
            "__global__" => found.is_kernel = true,
            "__device__" | "__constant__" | "__managed__" | "__shared__" => found.is_device = true,
            "constexpr" | "consteval" => found.is_constexpr = true,
            "const" => found.is_const = true,
            "static" => found.is_static = true,
            "inline" | "__inline__" | "__forceinline__" => found.is_inline = true,
            "virtual" => found.is_virtual = true,
            "template" => found.is_instance = true,
            "using" => found.entity = Entity::Using,
            "typedef" | "namespace" | "concept" => self.is_alias = true,
            "struct" | "class" | "union" | "enum" => {
                self.name = None;
                self.key = self.key.or(Some(word));
            }
            "final" | "__host__" => {}
            _ if is_keyword(word) => self.name = None,
            _ => {
                if matches!(self.outline.text(self.at.wrapping_sub(1)), "::" | "~") {
                    self.qualifiers.extend(self.name.map(|name| name.0));
                } else {
                    self.qualifiers.clear();
                    // In `struct A b`, the struct is only used. In `class EXPORT A {`, it is not.
                    if self.name.is_some() && !matches!(self.text(1), "{" | ":") {
                        self.key = None;
                    }
                }
                self.name = Some((word, self.text(1) == "<"));
                if self.text(1) == "<" {
                    self.at = self.outline.after_angles(self.at + 1, self.end);
                    return;
                }
            }
        }
        self.step();
    }

    fn type_definition(&mut self) {
        self.declare();
        self.found.entity = Entity::Type;
        self.skip_to(&["{", ";"]);
        let (is_enum, outline) = (self.key.take() == Some("enum"), self.outline);
        if self.text(0) != "{" {
            return;
        }
        if is_enum {
            let mut at = self.at + 1;
            while at < outline.closers[self.at] {
                if matches!(outline.text(at - 1), "{" | ",") && outline.is_word(at) {
                    self.found.names.push(outline.text(at));
                }
                at = outline.after(at);
            }
        } else {
            self.found.body = Some(self.at);
        }
        self.step();
        while is_attribute(self.text(0)) && self.text(1) == "(" {
            self.at = outline.after(self.at + 1);
        }
        let Declaration { is_device, is_const, is_constexpr, .. } = self.found;
        let follows = outline.is_word(self.at) || self.text(0) == "*";
        let has_specifier = is_keyword(self.text(0)) || self.text(0) == "typedef" || self.text(0).starts_with("__");
        if follows && !(has_specifier || self.is_alias || is_device || is_const || is_constexpr) {
            self.found.host_variables = Some(self.at);
            self.skip_to(&[";"]);
        }
    }

    /// Steps to the comma before the next declarator, or to the end.
    fn initializer(&mut self) {
        loop {
            self.step();
            self.skip_to(&[",", ";"]);
            // A comma between template arguments is followed by something else.
            if self.text(0) != "," || matches!(self.text(2), "=" | "[" | ";") || self.text(1) == "*" {
                return;
            }
        }
    }

    fn parenthesis(&mut self) -> bool {
        let (outline, open) = (self.outline, self.at);
        let (first, after) = (self.text(1), outline.after(open));
        self.key = None;
        if matches!(first, "*" | "&") && matches!(outline.text(after), "(" | "[") {
            // `(*name)(...)`, or `(*name(parameters))(...)` for a function that returns such a pointer.
            let name = (open..after).find(|&at| outline.is_word(at) && !is_keyword(outline.text(at)));
            self.name = name.map(|at| (outline.text(at), false));
            self.qualifiers.clear();
            self.declare();
            if let Some(at) = name.filter(|&at| outline.text(at + 1) == "(" && !self.is_alias) {
                return self.function(at + 1);
            }
            self.found.is_const = outline.text(open + 2) == "const";
            self.at = outline.after(after);
            return true;
        }
        // `typedef int (name)(int)`, and `int (max)(int, int)`, which keeps a macro away.
        if after == open + 3 && outline.text(after) == "(" && outline.is_word(open + 1) {
            (self.name, self.at) = (Some((first, false)), after);
            return true;
        }
        let is_value = first == "-" || outline.tokens.get(open + 1).is_some_and(|token| token.kind == Kind::Number);
        self.declare();
        if is_value || self.is_alias {
            self.step();
            return true;
        }
        self.function(open)
    }

    fn function(&mut self, parameters: usize) -> bool {
        (self.found.entity, self.found.parameters) = (Entity::Function, Some(parameters));
        let mut initializes_members = false;
        while self.at < self.end {
            let (text, previous) = (self.text(0), self.outline.text(self.at.wrapping_sub(1)));
            match text {
                ":" => initializes_members = true,
                "default" | "delete" => self.found.is_defaulted = true,
                "__device__" => self.found.is_device = true,
                "{" if !initializes_members || matches!(previous, ")" | "}" | "...") => self.found.body = Some(self.at),
                _ => {}
            }
            self.step();
            if text == ";" || (text == "{" && self.found.body.is_some() && self.text(0) != "catch") {
                break;
            }
        }
        false
    }
}
