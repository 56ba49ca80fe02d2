//! Splits tokens into the declarations of a namespace or a class, and reads what each declares from its head.

use crate::tokens::{Kind, Token, closers};
use std::ops::Range;

/// Deeper namespaces and classes are not looked into.
pub(crate) const MAX_NESTING: usize = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Entity {
    Function,
    #[default]
    Variable,
    /// A class, an enum, an alias, a concept or a namespace alias.
    Type,
    /// `using a::b;`
    Using,
    /// `using namespace a;`
    UsingNamespace,
    /// The start or end of a namespace, an access label, or a pragma.
    Frame,
    /// A static assertion, or a macro that is not known.
    Other,
}

#[derive(Debug, Default)]
pub(crate) struct Declaration<'a> {
    pub(crate) range: Range<usize>,
    pub(crate) entity: Entity,
    /// With an enum's values. `operator` stands for every operator.
    pub(crate) names: Vec<&'a str>,
    /// What stands before the name, as `a` and `B` do in `a::B<T>::f`.
    pub(crate) qualifiers: Vec<&'a str>,
    /// An index into [`Outline::scopes`].
    pub(crate) scope: usize,
    /// The tokens between the angle brackets after `template`.
    pub(crate) template: Option<Range<usize>>,
    /// The parenthesis that opens a function's parameters.
    pub(crate) parameters: Option<usize>,
    /// The brace that opens a function or a class.
    pub(crate) body: Option<usize>,
    pub(crate) is_kernel: bool,
    /// It is marked `__device__`, or lies in one of the device's memory spaces.
    pub(crate) is_device: bool,
    pub(crate) is_constexpr: bool,
    /// The variable itself is `const`, and not just what it points to.
    pub(crate) is_const: bool,
    pub(crate) is_static: bool,
    pub(crate) is_inline: bool,
    pub(crate) is_virtual: bool,
    /// `= default` or `= delete`.
    pub(crate) is_defaulted: bool,
    /// A specialisation or an explicit instantiation.
    pub(crate) is_instance: bool,
}

/// The declarations at namespace scope.
pub(crate) struct Outline<'t, 'a> {
    pub(crate) tokens: &'t [Token<'a>],
    pub(crate) closers: Vec<usize>,
    pub(crate) declarations: Vec<Declaration<'a>>,
    /// Each namespace's name and its parent. The first is the global one.
    pub(crate) scopes: Vec<(&'a str, usize)>,
}

/// Whether `word` takes a bracket that is no parameter list.
fn is_attribute(word: &str) -> bool {
    matches!(word, "alignas" | "decltype" | "noexcept" | "throw" | "__declspec" | "_Pragma" | "asm" | "typeof")
        || matches!(word, "__attribute__" | "__attribute" | "__align__" | "__builtin_align__" | "__launch_bounds__")
        || matches!(word, "__maxnreg__" | "__cluster_dims__" | "__block_size__" | "__asm__" | "__typeof__")
        || matches!(word, "explicit" | "requires")
}

/// Whether `word` is a keyword that can be part of a type or a constant.
pub(crate) fn is_keyword(word: &str) -> bool {
    matches!(word, "void" | "bool" | "char" | "short" | "int" | "long" | "signed" | "unsigned" | "float" | "double")
        || matches!(word, "const" | "volatile" | "auto" | "struct" | "class" | "union" | "enum" | "typename")
        || matches!(word, "true" | "false" | "nullptr" | "sizeof" | "alignof" | "static_cast" | "__int128")
        || matches!(word, "static" | "extern" | "inline" | "constexpr" | "wchar_t" | "__restrict__" | "__restrict")
}

impl<'t, 'a> Outline<'t, 'a> {
    pub(crate) fn new(tokens: &'t [Token<'a>]) -> Self {
        let mut outline = Self { tokens, closers: closers(tokens), declarations: Vec::new(), scopes: vec![("", 0)] };
        outline.read_namespace(0..tokens.len(), 0, 0);
        outline
    }

    pub(crate) fn text(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    pub(crate) fn is_word(&self, at: usize) -> bool {
        self.tokens.get(at).is_some_and(|token| token.kind == Kind::Word)
    }

    /// The token after the one at `at`, or after the bracket that closes it.
    pub(crate) fn after(&self, at: usize) -> usize {
        self.closers.get(at).map_or(at, |&close| close) + 1
    }

    /// The named namespaces from the outermost to `scope`.
    pub(crate) fn path(&self, mut scope: usize) -> Vec<&'a str> {
        let mut path = Vec::new();
        while scope != 0 {
            path.push(self.scopes[scope].0);
            scope = self.scopes[scope].1;
        }
        path.reverse();
        path
    }

    /// `name` as code at file scope spells it.
    pub(crate) fn qualified(&self, declaration: &Declaration, name: &str) -> String {
        [&self.path(declaration.scope)[..], &declaration.qualifiers, &[name]].concat().join("::")
    }

    /// The members of the class that `declaration` defines, if it does.
    pub(crate) fn members(&self, declaration: &Declaration) -> Vec<Declaration<'a>> {
        let Some(open) = declaration.body.filter(|_| declaration.entity == Entity::Type) else { return Vec::new() };
        let (mut members, mut at, end) = (Vec::new(), open + 1, self.closers[open]);
        while at < end {
            let member = self.declaration(at..end);
            at = member.range.end;
            members.push(member);
        }
        members
    }

    fn read_namespace(&mut self, Range { start: mut at, end }: Range<usize>, scope: usize, depth: usize) {
        let frame = |range| Declaration { range, entity: Entity::Frame, ..Declaration::default() };
        while at < end {
            let Some((open, names)) = self.namespace_at(at).filter(|(_, names)| depth + names.len() < MAX_NESTING)
            else {
                let declaration = Declaration { scope, ..self.declaration(at..end) };
                at = declaration.range.end;
                self.declarations.push(declaration);
                continue;
            };
            let (close, depth) = (self.closers[open], depth + names.len().max(1));
            let inner = names.into_iter().fold(scope, |parent, name| {
                self.scopes.push((name, parent));
                self.scopes.len() - 1
            });
            self.declarations.push(frame(at..open + 1));
            self.read_namespace(open + 1..close, inner, depth);
            self.declarations.push(frame(close..close + 1));
            at = close + 1;
        }
    }

    /// The brace of the namespace or `extern "C"` block that starts at `at`, and the names that it opens.
    fn namespace_at(&self, mut at: usize) -> Option<(usize, Vec<&'a str>)> {
        if self.text(at) == "extern" && self.text(at + 1).starts_with('"') && self.text(at + 2) == "{" {
            return Some((at + 2, Vec::new()));
        }
        at += usize::from(self.text(at) == "inline");
        let mut names = (self.text(at) == "namespace").then(Vec::new)?;
        for _ in 0..2 * MAX_NESTING {
            at = self.after(at);
            match self.text(at) {
                "{" => return Some((at, names)),
                "::" | "inline" | "(" | "[" => {}
                word if self.is_word(at) => names.extend((!is_attribute(word)).then_some(word)),
                _ => break,
            }
        }
        None
    }

    /// The token after the template arguments that open at `open`. If they never close, the one that shows it.
    pub(crate) fn after_angles(&self, open: usize, end: usize) -> usize {
        let (mut at, mut depth) = (open + 1, 1);
        while depth > 0 && at < end && !matches!(self.text(at), ";" | ")" | "}") {
            // After anything but a name, `<` compares.
            let angles = self.tokens[at].angles();
            depth += if angles < 0 || self.is_word(at - 1) { angles } else { 0 };
            if self.text(at) == "{" && self.text(at - 1) == ")" {
                break;
            }
            at = self.after(at);
        }
        at
    }

    /// The declaration that `range` starts with. It has at least one token.
    fn declaration(&self, Range { start, end }: Range<usize>) -> Declaration<'a> {
        let whole = |entity, stop: usize| Declaration { range: start..stop.min(end), entity, ..Declaration::default() };
        let statement = || {
            let mut at = start;
            while at < end && self.text(at) != ";" {
                at = self.after(at);
            }
            at + 1
        };
        match (self.text(start), self.text(start + 1)) {
            (";", _) => whole(Entity::Other, start + 1),
            ("public" | "protected" | "private", ":") => whole(Entity::Frame, start + 2),
            ("_Pragma", "(") if self.text(start + 2).contains("pack") => whole(Entity::Frame, self.after(start + 1)),
            ("static_assert" | "asm", _) => whole(Entity::Other, statement()),
            ("using", "namespace") => whole(Entity::UsingNamespace, statement()),
            (word, "(") if self.is_unknown_macro(word, self.after(start + 1)) => {
                whole(Entity::Other, self.after(start + 1))
            }
            _ => Reader { outline: self, at: start, end, ..Reader::new(self) }.read(),
        }
    }

    /// Whether `WORD(...)` stands alone, as a macro from a header that was left out does.
    fn is_unknown_macro(&self, word: &str, next: usize) -> bool {
        !word.bytes().any(|byte| byte.is_ascii_lowercase())
            && self.is_word(next)
            && self.tokens[next].before.contains('\n')
    }
}

/// Reads one declaration from left to right, stepping over brackets.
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

impl<'o, 't, 'a> Reader<'o, 't, 'a> {
    fn new(outline: &'o Outline<'t, 'a>) -> Self {
        let found = Declaration::default();
        Self { outline, at: 0, end: 0, found, name: None, qualifiers: Vec::new(), key: None, is_alias: false }
    }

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
