//! Which declarations are device code: the kernels and device variables, and all that they name, directly or not.
//!
//! Names are matched with no regard to scope, so a little more than is needed may stay.

use super::libraries;
use crate::declarations::{Declaration, Entity, MAX_NESTING, Outline, is_keyword};
use crate::standard::names;
use crate::tokens::Token;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// Functions that the language or a library calls without the source naming them.
const CALLED_UNSEEN: [&str; 5] = ["operator", "begin", "end", "get", "swap"];

/// Types of the host's library that are often written without `std::`.
const COMMON_IN_STD: [&str; 12] = [
    "string",
    "vector",
    "deque",
    "list",
    "map",
    "set",
    "unordered_map",
    "unique_ptr",
    "shared_ptr",
    "ostream",
    "ofstream",
    "ifstream",
];

pub(super) struct Selection<'o, 't, 'a> {
    pub(super) outline: &'o Outline<'t, 'a>,
    /// For each token, whether it stays.
    pub(super) kept: Vec<bool>,
    /// What is written in place of some of the tokens that go.
    pub(super) replacements: FxHashMap<usize, String>,
    /// The user's types that are or hold something of the host's library.
    host_types: FxHashSet<&'a str>,
    /// A `using namespace std` has been read.
    opens_std: bool,
    /// Every word that the kept code looks up.
    pub(super) words: FxHashSet<&'a str>,
    /// The first declaration of each name that device code could use.
    pub(super) usable: FxHashMap<&'a str, &'o Declaration<'a>>,
    pub(super) namespaces: FxHashSet<&'a str>,
    /// The declarations that stay once this word is used.
    waiting: FxHashMap<&'a str, Vec<&'o Declaration<'a>>>,
    pending: Vec<&'o Declaration<'a>>,
    /// The first tokens of the declarations that stay.
    followed: FxHashSet<usize>,
}

impl<'o, 't, 'a> Selection<'o, 't, 'a> {
    /// With `is_linked`, other sources may call this one's device functions.
    pub(super) fn new(outline: &'o Outline<'t, 'a>, is_linked: bool) -> Self {
        let (replacements, host_types, opens_std, words, usable, waiting, pending, followed) = Default::default();
        let (kept, namespaces) =
            (vec![false; outline.tokens.len()], outline.scopes.iter().map(|scope| scope.0).collect());
        let mut selection = Self {
            outline,
            kept,
            replacements,
            host_types,
            opens_std,
            words,
            usable,
            namespaces,
            waiting,
            pending,
            followed,
        };
        outline.declarations.iter().for_each(|declaration| selection.sort(declaration, is_linked));
        selection.follow();
        selection
    }

    /// Keeps what these tokens name as well.
    pub(super) fn require(&mut self, tokens: &[Token<'a>]) {
        tokens.iter().for_each(|token| self.use_word(token.text));
        self.follow();
    }

    fn is_type(&self, word: &str) -> bool {
        self.usable.get(word).is_some_and(|found| found.entity == Entity::Type)
    }

    /// Decides whether a declaration stays, goes, or waits for a use.
    fn sort(&mut self, declaration: &'o Declaration<'a>, is_linked: bool) {
        let Declaration { entity, is_device, is_static, is_inline, ref names, ref range, .. } = *declaration;
        let outline = self.outline;
        let is_usable = match entity {
            Entity::Frame => return self.kept[range.clone()].fill(true),
            Entity::UsingNamespace => {
                self.opens_std |= outline.text(range.start + 2) == "std";
                return self.pending.extend(self.opens_device_namespace(range).then_some(declaration));
            }
            Entity::Other => false,
            _ if declaration.is_kernel || is_device => true,
            Entity::Function => declaration.is_constexpr,
            Entity::Variable if declaration.is_constexpr => !self.needs_host_library(range.clone()),
            Entity::Variable => declaration.is_const && self.is_constant(declaration),
            Entity::Using => self.imports_device_name(declaration),
            // Such as `std::hash<Point>`.
            Entity::Type if declaration.is_instance && self.is_in_std(declaration) => {
                names.first().is_some_and(|name| names::is_in_std(name))
            }
            Entity::Type => {
                if self.holds_host_type(declaration) {
                    self.host_types.extend(names);
                }
                true
            }
        };
        if !is_usable {
            return;
        }
        let owner = declaration.qualifiers.iter().copied().find(|word| self.is_type(word));
        if let Some(owner) = owner.filter(|_| entity != Entity::Using) {
            return self.waiting.entry(owner).or_default().push(declaration);
        }
        let mut triggers = names.clone();
        let mut is_root = match entity {
            Entity::Function => declaration.is_kernel || (is_linked && is_device && !is_static && !is_inline),
            _ => is_device,
        };
        if let Some(open) = declaration.parameters.filter(|_| names.iter().any(|name| CALLED_UNSEEN.contains(name))) {
            triggers.retain(|name| *name != "operator");
            let named = triggers.len();
            triggers.extend((open..outline.after(open)).map(|at| outline.text(at)).filter(|word| self.is_type(word)));
            is_root |= triggers.len() == named && names == &["operator"];
        }
        names.iter().for_each(|name| _ = self.usable.entry(name).or_insert(declaration));
        match is_root {
            true => self.pending.push(declaration),
            false => triggers.into_iter().for_each(|word| self.waiting.entry(word).or_default().push(declaration)),
        }
    }

    pub(super) fn is_in_std(&self, declaration: &Declaration) -> bool {
        self.outline.scopes[declaration.scope].0 == "std" || declaration.qualifiers.first() == Some(&"std")
    }

    fn opens_device_namespace(&self, range: &Range<usize>) -> bool {
        let path = range.clone().skip(2).filter(|&at| self.outline.is_word(at));
        match path.map(|at| self.outline.text(at)).collect::<Vec<_>>()[..] {
            ["std"] => true,
            [first, ..] if libraries::NAMESPACES.contains(&first) => true,
            ref path => path.iter().all(|word| self.namespaces.contains(word) || self.is_type(word)),
        }
    }

    fn imports_device_name(&self, declaration: &Declaration) -> bool {
        let name = declaration.names.first().copied().unwrap_or_default();
        match declaration.qualifiers[..] {
            ["std"] => names::is_in_std(name),
            ["std", ..] => false,
            [first, ..] if self.namespaces.contains(first) && !libraries::NAMESPACES.contains(&first) => {
                self.usable.contains_key(name)
            }
            _ => true,
        }
    }

    /// Whether device code can have `word`, which no `::` or `.` precedes.
    pub(super) fn is_available(&self, word: &str) -> bool {
        is_keyword(word)
            || self.usable.contains_key(word)
            || self.namespaces.contains(word)
            || word == "std"
            || names::is_built_in(word)
            || libraries::declares(word)
    }

    /// Whether the compiler can work out a `const` variable. One that it cannot is often named like a kernel's parameter.
    fn is_constant(&self, declaration: &Declaration) -> bool {
        let outline = self.outline;
        let names: FxHashSet<&str> = declaration.names.iter().copied().collect();
        let is_known = |at: usize| {
            let word = outline.text(at);
            matches!(outline.text(at.wrapping_sub(1)), "::" | ".")
                || names.contains(word)
                || self.is_available(word)
                || word.starts_with("CUDART_")
                || word.starts_with("__")
        };
        declaration.range.clone().all(|at| !outline.is_word(at) || is_known(at))
            && !self.needs_host_library(declaration.range.clone())
    }

    pub(super) fn needs_host_library(&self, mut range: Range<usize>) -> bool {
        let text = |at| self.outline.text(at);
        range.any(|at| match (text(at), text(at + 1), text(at + 2)) {
            ("std", "::", name) => text(at.wrapping_sub(2)) != "cuda" && !names::is_in_std(name),
            (word, next, _) if self.opens_std && COMMON_IN_STD.contains(&word) && !self.usable.contains_key(word) => {
                matches!(next, "<" | "*" | "&" | ">") || self.outline.is_word(at + 1)
            }
            ("thrust", "::", name) => name.ends_with("_vector") || name == "device_ptr",
            (word, ..) => word == "FILE" || self.host_types.contains(word),
        })
    }

    /// Whether an alias, a base class or a data member is of a type that device code cannot have.
    fn holds_host_type(&self, declaration: &Declaration) -> bool {
        let head = declaration.range.start..declaration.body.unwrap_or(declaration.range.end);
        let is_host_data = |member: &Declaration| {
            let is_data = member.entity == Entity::Variable && !member.is_static;
            is_data && self.needs_host_library(member.range.clone()) && self.pointer_mark(member).is_none()
        };
        self.needs_host_library(head) || self.outline.members(declaration).iter().any(is_host_data)
    }

    /// The `*` of a declaration that ends like `* name;` or `* name = nullptr;`.
    fn pointer_mark(&self, member: &Declaration) -> Option<usize> {
        let name = member.range.clone().find(|&at| matches!(self.outline.text(at + 1), ";" | "=" | "{"))?;
        name.checked_sub(1)
            .filter(|&at| at > member.range.start && self.outline.text(at) == "*" && member.names.len() == 1)
    }

    fn replace(&mut self, range: Range<usize>, text: String) {
        self.replacements.insert(range.start, text);
        self.kept[range].fill(false);
    }

    /// nvcc folds a `const float` that is worked out from others. NVRTC does so only if they are `constexpr`.
    fn fold(&mut self, constant: &Declaration) {
        let text = |at| self.outline.text(at);
        let Some(end) = constant.range.clone().find(|&at| matches!(text(at), "=" | "(" | "{" | "*" | "extern")) else {
            return;
        };
        let keyword = (constant.range.start..end).find(|&at| text(at) == "const");
        if let Some(at) = keyword.filter(|_| !matches!(text(end), "*" | "extern") && !constant.is_constexpr) {
            self.replace(at..at + 1, "constexpr".into());
        }
    }

    fn use_word(&mut self, word: &'a str) {
        if self.words.insert(word) {
            self.pending.extend(self.waiting.remove(word).unwrap_or_default());
        }
    }

    fn follow(&mut self) {
        let outline = self.outline;
        while let Some(declaration) = self.pending.pop() {
            if !self.followed.insert(declaration.range.start) {
                continue;
            }
            self.kept[declaration.range.clone()].fill(true);
            self.drop_host_members(declaration, 0);
            if let Some(start) = declaration.host_variables.filter(|&start| start < declaration.range.end) {
                self.kept[start..declaration.range.end - 1].fill(false);
                // `static struct A {};` is an error.
                self.kept[declaration.range.start] &= outline.text(declaration.range.start) != "static";
            }
            if declaration.entity == Entity::Variable && !declaration.is_device {
                self.fold(declaration);
            }
            for at in declaration.range.clone() {
                // C++17 no longer has the keyword.
                self.kept[at] &= outline.text(at) != "register";
                let is_member = matches!(outline.text(at.wrapping_sub(1)), "." | "->");
                if self.kept[at] && outline.is_word(at) && !is_member {
                    self.use_word(outline.text(at));
                }
            }
        }
    }

    /// Data members always stay, so that the class has the layout that the host gives it.
    fn drop_host_members(&mut self, class: &Declaration, depth: usize) {
        for member in self.outline.members(class) {
            let range = member.range.clone();
            let stays = match member.entity {
                _ if member.is_device || member.is_kernel => true,
                Entity::Function => {
                    // An empty constructor is all that a `__constant__` or `__shared__` object needs.
                    let ending =
                        (range.start.max(range.end.saturating_sub(4))..range.end).map(|at| self.outline.text(at));
                    let is_empty = ending.eq(["(", ")", "{", "}"]) && member.parameters == range.end.checked_sub(4);
                    (member.is_constexpr || member.is_defaulted || is_empty) && !self.needs_host_library(range.clone())
                }
                Entity::Variable if member.is_static => {
                    (member.is_const || member.is_constexpr) && !self.needs_host_library(range.clone())
                }
                Entity::Variable => {
                    if let Some(mark) = self.pointer_mark(&member).filter(|_| self.needs_host_library(range.clone())) {
                        self.replace(range.start..mark, "void".into());
                    }
                    true
                }
                Entity::Frame => true,
                Entity::Type if member.body.is_some() => {
                    if depth < MAX_NESTING {
                        self.drop_host_members(&member, depth + 1);
                    }
                    true
                }
                _ => !self.needs_host_library(range.clone()),
            };
            if !stays && member.is_virtual {
                // It gives the class a vtable, and so another layout.
                self.replace(range.clone(), format!("virtual void __cs_host_function_{}() {{}}", range.start));
            } else if !stays {
                self.kept[range].fill(false);
            }
        }
    }
}
