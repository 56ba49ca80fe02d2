//! Splits tokens into the declarations of a namespace or a class, and reads what each declares from its head.

mod reader;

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
    /// Where the host variables start that follow a type's definition, as in `struct A {} a;`. They are not in `names`.
    pub(crate) host_variables: Option<usize>,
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
            _ => reader::read(self, start..end),
        }
    }

    /// Whether `WORD(...)` stands alone, as a macro from a header that was left out does.
    fn is_unknown_macro(&self, word: &str, next: usize) -> bool {
        !word.bytes().any(|byte| byte.is_ascii_lowercase())
            && self.is_word(next)
            && self.tokens[next].before.contains('\n')
    }
}
