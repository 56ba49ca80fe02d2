//! Rewrites preprocessed CUDA C as C++. Lines keep their numbers, so that errors point at the user's source.

use super::{builtin, inline_ptx};
use cuda_source::tokens::{self, Kind, Token, closing, spell};
use std::borrow::Cow;
use std::collections::HashSet;
use std::ops::Range;

/// Wraps each name expression on its way through the preprocessor.
pub(super) const NAME_EXPRESSION: &str = "__emu_name_expression";

pub(super) struct Unit {
    pub(super) text: String,
    pub(super) checks: Checks,
}

/// The instrumentation that a source needs. Each kind costs time, in the compiler and in the kernel.
#[derive(Clone, Copy, Default)]
pub(super) struct Checks {
    pub(super) bounds: bool,
    pub(super) alignment: bool,
    pub(super) volatile: bool,
}

enum Scope {
    Namespace(String),
    ExternC,
    Other,
}

#[derive(Default)]
struct Translator<'a> {
    tokens: &'a [Token<'a>],
    /// What stands for each token in the result.
    output: Vec<Cow<'a, str>>,
    scopes: Vec<Scope>,
    /// The first token of the current declaration or statement.
    start: usize,
    /// Those that may name something built in.
    words: HashSet<&'a str>,
    checks: Checks,
    has_aligned_types: bool,
    has_checked_casts: bool,
    /// Whether a pointer may be misaligned without passing a checked cast.
    has_unchecked_pointers: bool,
    kernels: usize,
    name_expressions: usize,
    /// Statements that point the global `extern __shared__` names at a block's buffer.
    on_entry: Vec<(String, String)>,
}

pub(super) fn translate(preprocessed: &str, fmad: bool) -> Unit {
    let source = without_pragmas(preprocessed);
    let tokens = tokens::code(&source);
    let output = tokens.iter().map(|token| token.text.into()).collect();
    let mut translator = Translator { tokens: &tokens, output, ..Default::default() };
    (0..tokens.len()).for_each(|at| translator.visit(at));

    // Instrumenting every access takes a sixth of the compile time, and slows the kernel. A source that only puns
    // types through `reinterpret_cast`, at the access itself, has those places checked instead.
    let is_covered = translator.has_checked_casts && !translator.has_unchecked_pointers;
    translator.checks.alignment = translator.has_aligned_types && !is_covered;
    let Translator { output, mut words, checks, on_entry, .. } = translator;
    words.extend(checks.volatile.then_some("volatile"));
    let mut text = String::new();
    let switches =
        [("FMAD", fmad), ("BOUNDS", checks.bounds), ("ALIGNMENT", checks.alignment), ("VOLATILE", checks.volatile)];
    text.extend(switches.iter().filter(|(_, is_on)| *is_on).map(|(name, _)| format!("#define __EMU_{name}\n")));
    text += &builtin::text(&words);
    // To a C++ compiler `__restrict__` also promises that no other thread writes during a barrier.
    let waits = checks.volatile || words.iter().any(|word| word.contains("_sync") || *word == "__nanosleep");
    text += if waits { "#define __restrict__\n#define __restrict\n" } else { "" };
    for (token, replacement) in tokens.iter().zip(&output) {
        text += token.before;
        text += replacement;
    }
    text += "\n\ninline void __emu::enter_block() {";
    text.extend(on_entry.iter().map(|(name, array)| format!("{name} = *({array} *)block->dynamic_shared;")));
    Unit { text: text + "}\n", checks }
}

/// Pragmas are hints for a GPU's compiler, except the one that changes layouts. Line markers lose their nesting.
fn without_pragmas(source: &str) -> String {
    let mut result = String::with_capacity(source.len());
    for line in source.split_inclusive('\n') {
        match line.trim_start().strip_prefix('#').map(|directive| directive.rsplit_once('"')) {
            Some(_) if line.contains("pragma ") && !line.contains("pragma pack") => result.push('\n'),
            Some(Some((marker, flags))) => {
                result.extend(["#", marker, if flags.contains('3') { "\" 3\n" } else { "\"\n" }]);
            }
            _ => result += line,
        }
    }
    result
}

impl<'a> Translator<'a> {
    fn visit(&mut self, at: usize) {
        match self.tokens[at].text {
            "{" => {
                self.scopes.push(self.scope_opened_at(at));
                self.start = at + 1;
            }
            "}" => {
                self.scopes.pop();
                self.start = at + 1;
            }
            ";" => self.start = at + 1,
            "<<<" => self.nested_launch(at),
            "*" | "&" | "&&" => self.has_unchecked_pointers |= self.may_end_a_cast(at),
            _ if self.tokens[at].kind != Kind::Word => {}
            "__global__" => self.kernel(at),
            "__shared__" => self.shared(at),
            "__launch_bounds__" => self.erase(at..closing(self.tokens, at + 1) + 1),
            "asm" | "__asm" | "__asm__" => self.assembly(at),
            "volatile" => self.checks.volatile |= !self.output[at].is_empty() && !self.is_in_class_head(at),
            "alignas" | "aligned" => self.has_aligned_types = true,
            "reinterpret_cast" if !self.output[at].is_empty() => self.reinterpret_cast(at),
            NAME_EXPRESSION => self.name_expression(at),
            // Names of Bessel functions, and more often of variables.
            "j0" | "j1" | "y0" | "y1" if self.text(at + 1) != "(" => {}
            word => self.word(word, at),
        }
    }

    fn text(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    fn find(&self, mut range: Range<usize>, text: &str) -> Option<usize> {
        range.find(|&at| self.text(at) == text)
    }

    fn erase(&mut self, range: Range<usize>) {
        self.output[range].fill(Cow::Borrowed(""));
    }

    /// The text inside the brackets that open at `open`.
    fn inside(&self, open: usize) -> String {
        spell(self.tokens.get(open + 1..closing(self.tokens, open)).unwrap_or_default())
    }

    fn scope_opened_at(&self, brace: usize) -> Scope {
        match self.find(self.start..brace, "namespace") {
            Some(keyword) => Scope::Namespace(spell(&self.tokens[keyword + 1..brace])),
            None if brace > self.start && self.text(brace - 1) == "\"C\"" => Scope::ExternC,
            None => Scope::Other,
        }
    }

    fn word(&mut self, word: &'a str, at: usize) {
        self.words.insert(word);
        if word.ends_with(['2', '4']) && builtin::part_with(word) == Some("vectors.h") && !self.is_in_class_head(at) {
            self.has_aligned_types = true;
            self.has_unchecked_pointers |= self.text(at + 1) == "*" && !self.is_reinterpreted(at);
        }
    }

    /// Whether the type at `name` is the target of a `reinterpret_cast`, which has its own check.
    fn is_reinterpreted(&self, name: usize) -> bool {
        let open = (0..name).rev().find(|&at| !matches!(self.text(at), "const" | "volatile"));
        open.is_some_and(|open| self.text(open.wrapping_sub(1)) == "reinterpret_cast")
    }

    /// Whether the `*` or `&` at `mark` may end the type of a C-style cast. A parameter list can end in the same way,
    /// but no operand follows it.
    fn may_end_a_cast(&self, mark: usize) -> bool {
        let is_qualifier = |at| matches!(self.text(at), "const" | "volatile" | "__restrict__" | "__restrict");
        let close = (mark + 1..).find(|&at| !is_qualifier(at)).unwrap_or(mark);
        let follows = self.text(close + 1);
        self.text(close) == ")" && !matches!(follows, "{" | ";" | ")" | "," | "=" | "->" | "const" | "noexcept")
    }

    fn reinterpret_cast(&mut self, keyword: usize) {
        let Some(open) = self.find(keyword..self.tokens.len(), "(").filter(|&open| open > keyword + 2) else { return };
        let (before, close) = (self.text(keyword.wrapping_sub(1)), closing(self.tokens, open));
        let is_accessed = before == "*" || (self.text(close + 1) == "[" && before != "&");
        match (self.text(open - 2), self.text(open - 1)) {
            ("*", ">") if is_accessed => {
                self.output[keyword].to_mut().insert_str(0, "__emu::aligned(");
                self.output[close].to_mut().push(')');
                self.has_checked_casts = true;
            }
            (last, ">" | ">>") if !matches!(last, "*" | "&" | "&&") => return,
            _ => self.has_unchecked_pointers = true,
        }
        self.has_aligned_types = true;
    }

    /// A type trait names `volatile` and vector types there, which is no sign that the source uses them.
    fn is_in_class_head(&self, at: usize) -> bool {
        let has = |word| self.find(self.start..at, word).is_some();
        self.text(self.start) == "template" && has("struct") && !has("(")
    }

    fn nested_launch(&mut self, at: usize) {
        if at > 0 && self.text(at - 1) != "operator" {
            self.output[at] =
                "; static_assert(false, \"dynamic parallelism is not supported on the CPU emulator\");".into();
        }
    }

    /// Makes a kernel `inline`, so that it is compiled only inside its loop over threads, and adds its record.
    fn kernel(&mut self, keyword: usize) {
        let Some(name) = self.declarator(keyword) else { return };
        self.erase(keyword..keyword + 1);
        let (head, parameters) = (self.start..name.start, name.end);
        let has = |word| self.find(head.clone(), word).is_some();
        let (is_inline, is_static, is_extern, is_c) = (has("inline"), has("static"), has("extern"), has("\"C\""));
        let template = self.find(head.clone(), "template").map(|at| (self.text(at + 1), self.text(at + 2)));
        let is_instantiation = template.is_some_and(|(next, _)| next != "<");
        if !is_inline && !is_instantiation {
            self.output[keyword] = "inline".into();
        }
        let after = closing(self.tokens, parameters);
        let Some(body) = (after..self.tokens.len()).find(|&at| matches!(self.text(at), "{" | ";")) else { return };
        let is_generic = template.is_some_and(|(next, second)| next == "<" && second != ">");
        if is_generic || (self.text(body) == ";" && (!is_instantiation || is_extern)) {
            return;
        }

        let bounds = self.find(head, "__launch_bounds__").map_or(String::new(), |at| self.inside(at + 1));
        let (name, types) = (spell(&self.tokens[name]), self.inside(parameters));
        let is_c = !is_static && (is_c || self.scopes.iter().any(|scope| matches!(scope, Scope::ExternC)));
        // The cast picks among overloads, but can hold neither default arguments nor another scope's types.
        let cast = !is_c && !types.contains('=') && (is_instantiation || !name.contains("::"));
        let address = if cast { format!("static_cast<void (*)({types})>(&{name})") } else { format!("&{name}") };
        let record = record(&format!("__emu_kernel_{}", self.kernels), &address, is_c.then_some(name.trim()), &bounds);
        let end = if self.text(body) == "{" { closing(self.tokens, body) } else { body };
        self.output[end] += Cow::from(record);
        self.kernels += 1;
    }

    /// The tokens of a kernel's name, which end at its parameter list.
    fn declarator(&self, keyword: usize) -> Option<Range<usize>> {
        let (mut at, mut start, mut angles) = (keyword + 1, keyword + 1, 0);
        loop {
            match self.text(at) {
                "" | ";" | "{" => return None,
                "(" if angles == 0 => return Some(start..at),
                "(" => at = closing(self.tokens, at),
                "<" | ">" | ">>" | ">>>" => angles += self.tokens[at].angles(),
                "__attribute__" | "__launch_bounds__" => {
                    at = closing(self.tokens, at + 1);
                    start = at + 1;
                }
                "void" | "auto" | "static" | "inline" if angles == 0 => start = at + 1,
                _ => {}
            }
            at += 1;
        }
    }

    fn name_expression(&mut self, at: usize) {
        let record = record(&format!("__emu_name_{}", self.name_expressions), &self.inside(at + 1), None, "");
        self.erase(at..closing(self.tokens, at + 1) + 1);
        self.output[at] = record.into();
        self.name_expressions += 1;
    }

    fn shared(&mut self, keyword: usize) {
        let Some(end) = self.find(keyword..self.tokens.len(), ";") else { return };
        let declaration = self.start..end;
        let mut alignment = String::new();
        if let Some(at) = self.find(declaration.clone(), "alignas") {
            alignment = format!("alignas({}) ", self.inside(at + 1));
            self.erase(at..closing(self.tokens, at + 1) + 1);
        }
        if let Some(at) = self.find(declaration.clone(), "extern") {
            self.erase(keyword..keyword + 1);
            self.output[at] = "typedef".into();
            return self.dynamic_shared(declaration);
        }
        if let Some(at) = self.find(declaration, "static") {
            self.erase(at..at + 1);
        }
        self.output[keyword] = "static thread_local __attribute__((aligned(16)))".into();
        self.output[self.start].to_mut().insert_str(0, &alignment);
        self.checks.bounds = true;
    }

    /// Turns each array into a pointer to the one buffer. As arrays they would be assumed not to overlap.
    fn dynamic_shared(&mut self, declaration: Range<usize>) {
        for at in declaration.clone() {
            if (self.text(at + 1), self.text(at + 2)) != ("[", "]") {
                continue;
            }
            let (name, array) = (self.text(at), format!("__emu_array_{at}"));
            let pointer = match self.namespace() {
                None => format!(" [[maybe_unused]] auto *const {name} = *({array} *)__emu::block->dynamic_shared;"),
                Some(path) if self.on_entry.iter().any(|(known, _)| *known == format!("{path}{name}")) => String::new(),
                Some(path) => {
                    self.on_entry.push((format!("{path}{name}"), format!("{path}{array}")));
                    format!(" static __thread decltype(+*({array} *)0) {name} asm(\"{array}\");")
                }
            };
            self.output[at] = array.into();
            self.output[declaration.end] += Cow::from(pointer);
        }
    }

    /// The qualifier of the current scope, or `None` inside a function or class.
    fn namespace(&self) -> Option<String> {
        self.scopes.iter().try_fold("::".to_string(), |path, scope| match scope {
            Scope::Namespace(name) if !name.is_empty() => Some(format!("{path}{name}::")),
            Scope::Other => None,
            _ => Some(path),
        })
    }

    fn assembly(&mut self, keyword: usize) {
        let Some(open) = self.find(keyword..keyword + 3, "(") else { return };
        let close = closing(self.tokens, open);
        let calls = inline_ptx::translate(self.tokens.get(open + 1..close).unwrap_or_default());
        self.erase(keyword..close + 1);
        let calls = calls.unwrap_or("__emu_unsupported_ptx()".into());
        self.words.extend(tokens::code(&calls).iter().filter_map(|token| builtin::declared(token.text)));
        self.output[keyword] = calls.into();
    }
}

/// An `__emu::Record` under the symbol `label`. Without `name`, the loader looks the address up among the symbols.
fn record(label: &str, address: &str, name: Option<&str>, bounds: &str) -> String {
    let identity = name.map_or(format!("(const void *){label}_t::address, 0"), |name| format!("0, \"{name}\""));
    format!(
        " typedef __emu::Entry<({address})> {label}_t; \
         __attribute__((used)) static const __emu::Record {label} asm(\"{label}\") = \
         {{{identity}, {label}_t::run, {label}_t::layout, {label}_t::parameters, __emu::launch_bounds({bounds})}};"
    )
}

#[cfg(test)]
mod tests {
    use super::translate;

    fn checks_every_access(code: &str) -> bool {
        translate(&format!("{code} float f(int *p) {{ return *reinterpret_cast<float *>(p); }}"), true).checks.alignment
    }

    #[test]
    fn a_parameter_list_is_no_cast() {
        for code in
            ["void g(int *) {}", "void g(int *const);", "struct S { void g(S &) const; };", "int n = sizeof(S *);"]
        {
            assert!(!checks_every_access(code), "{code}");
        }
        for code in ["auto q = (S *)p;", "auto q = (S *const)(p + 1);", "auto &q = (S &)*p;", "auto q = (S *)&x;"] {
            assert!(checks_every_access(code), "{code}");
        }
    }
}
