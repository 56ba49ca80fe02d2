//! The instances of kernel templates that host code names with concrete arguments.

use super::select::Selection;
use crate::declarations::{Declaration, Entity, Outline, is_keyword};
use crate::tokens::{Kind, Token};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// Longer arguments are taken as not concrete, which bounds the work for each.
const MAX_TOKENS: usize = 128;

/// What a name inside a host function stands for: a value or type that is spelled at file scope, or something else.
type Local<'a> = Option<Vec<Token<'a>>>;

struct Finder<'s, 'o, 't, 'a> {
    selection: &'s Selection<'o, 't, 'a>,
    outline: &'o Outline<'t, 'a>,
    /// The definitions of kernel templates, each with the count of arguments that it needs.
    templates: FxHashMap<&'a str, Vec<(&'o Declaration<'a>, usize)>>,
    /// The declarations of each local name, the innermost last, with the token at which each goes out of scope.
    locals: FxHashMap<&'a str, Vec<(usize, Local<'a>)>>,
}

/// Each instance as code at file scope spells it, in the order of first use.
pub(super) fn find<'a>(selection: &Selection<'_, '_, 'a>) -> Vec<Vec<Token<'a>>> {
    let outline = selection.outline;
    let mut finder = Finder { selection, outline, templates: FxHashMap::default(), locals: FxHashMap::default() };
    for kernel in outline.declarations.iter().filter(|found| found.is_kernel && found.body.is_some()) {
        if let (Some(parameters), Some(name), false) = (&kernel.template, kernel.names.first(), kernel.is_instance) {
            let is_needed = |part: &Range<usize>| !part.clone().any(|at| matches!(outline.text(at), "=" | "..."));
            let needed = split(outline, parameters.clone()).into_iter().filter(is_needed).count();
            let known = finder.templates.entry(name).or_default();
            known.extend((known.len() < MAX_TOKENS).then_some((kernel, needed)));
        }
    }
    let (mut instances, mut seen) = (Vec::new(), FxHashSet::default());
    if !finder.templates.is_empty() {
        for host in outline.declarations.iter().filter(|found| !found.is_kernel && !found.is_device) {
            finder.search(host, &mut instances);
        }
    }
    instances.retain(|instance| seen.insert(instance.iter().map(|token| token.text).collect::<Vec<_>>()));
    instances
}

/// The parts of a list of template parameters or arguments.
fn split(outline: &Outline, range: Range<usize>) -> Vec<Range<usize>> {
    let (mut parts, mut start, mut at) = (Vec::new(), range.start, range.start);
    while at < range.end {
        if outline.text(at) == "," {
            parts.push(start..at);
            start = at + 1;
        }
        let opens = outline.text(at) == "<" && outline.is_word(at - 1);
        at = if opens { outline.after_angles(at, range.end) } else { outline.after(at) };
    }
    parts.extend((start < range.end).then_some(start..range.end));
    parts
}

fn mark(text: &str) -> Token<'_> {
    Token { before: "", text, kind: Kind::Mark }
}

impl<'a> Finder<'_, '_, '_, 'a> {
    fn search(&mut self, host: &Declaration<'a>, instances: &mut Vec<Vec<Token<'a>>>) {
        let outline = self.outline;
        self.locals = FxHashMap::default();
        let mut ends = vec![host.range.end];
        for at in host.range.clone() {
            while ends.pop_if(|end| *end <= at).is_some() {}
            match outline.text(at) {
                "{" => ends.push(outline.after(at)),
                _ if !outline.is_word(at) => {}
                name if outline.text(at + 1) == "<"
                    && self.templates.contains_key(name)
                    && self.local(at).is_none() =>
                {
                    instances.extend(self.instance(at, host));
                }
                name if !is_keyword(name) && self.is_declared(at) => {
                    let local = (ends.last().copied().unwrap_or(host.range.end), self.meaning(at));
                    self.locals.entry(name).or_default().push(local);
                }
                _ => {}
            }
        }
    }

    /// The innermost local that is named like the token at `at`.
    fn local(&mut self, at: usize) -> Option<&Local<'a>> {
        let locals = self.locals.get_mut(self.outline.text(at))?;
        while locals.pop_if(|local| local.0 <= at).is_some() {}
        locals.last().map(|local| &local.1)
    }

    fn is_declared(&self, at: usize) -> bool {
        let (previous, next) = (self.outline.text(at.wrapping_sub(1)), self.outline.text(at + 1));
        let follows_type = self.outline.is_word(at.wrapping_sub(1)) && !matches!(previous, "return" | "case" | "const");
        (follows_type && matches!(next, "=" | ";" | "," | ")" | ">" | "{")) || (previous == "," && next == "=")
    }

    /// What the local constant or alias that is declared at `name` stands for.
    fn meaning(&mut self, name: usize) -> Local<'a> {
        let text = |at| self.outline.text(at);
        let start = (0..name).rev().take(MAX_TOKENS).find(|&at| matches!(text(at), ";" | "{" | "}" | "(" | ":"))? + 1;
        let has = |word| (start..name).any(|at| text(at) == word);
        if text(start) == "typedef" && text(name + 1) == ";" {
            return self.resolve(start + 1..name);
        }
        let is_constant = (has("const") || has("constexpr")) && text(start - 1) != "(" && !has("template");
        if text(name + 1) != "=" || !(is_constant || text(start) == "using") {
            return None;
        }
        let ends = |&at: &usize| text(at) == ";" || (is_constant && text(at) == ",");
        let mut value = self.resolve(name + 2..(name..).take(MAX_TOKENS).find(ends)?)?;
        value.first_mut()?.before = "";
        Some(if is_constant && value.len() > 1 { [&[mark("(")], &value[..], &[mark(")")]].concat() } else { value })
    }

    /// The tokens with their names qualified and their locals replaced, if that leaves only what device code can have.
    fn resolve(&mut self, range: Range<usize>) -> Local<'a> {
        let (outline, mut resolved) = (self.outline, Vec::new());
        for at in range.clone() {
            let (token, start) = (outline.tokens[at], resolved.len());
            if token.kind != Kind::Word || matches!(outline.text(at - 1), "::" | ".") {
                resolved.push(token);
            } else if let Some(local) = self.local(at) {
                resolved.extend(local.as_ref()?);
            } else if self.selection.is_available(token.text) {
                let scope = self.selection.usable.get(token.text).map_or(0, |found| found.scope);
                resolved.extend(self.qualified(scope, token.text));
            } else {
                return None;
            }
            resolved.get_mut(start).filter(|_| start < MAX_TOKENS)?.before = token.before;
        }
        Some(resolved).filter(|_| !self.selection.needs_host_library(range))
    }

    fn qualified(&self, scope: usize, name: &'a str) -> Vec<Token<'a>> {
        let word = |text| Token { kind: Kind::Word, ..mark(text) };
        self.outline.path(scope).into_iter().flat_map(|part| [word(part), mark("::")]).chain([word(name)]).collect()
    }

    fn instance(&mut self, name: usize, host: &Declaration) -> Option<Vec<Token<'a>>> {
        let outline = self.outline;
        let end = outline.after_angles(name + 1, host.range.end.min(name + MAX_TOKENS));
        if end > name + MAX_TOKENS || outline.tokens.get(end - 1)?.angles() >= 0 || host.entity == Entity::Other {
            return None;
        }
        // Of several templates with this name, the one in the namespace that is named, or else in the caller's.
        let mut candidates = self.templates.get(outline.text(name))?.clone();
        if candidates.len() > 1 {
            let is_qualified = outline.text(name.wrapping_sub(1)) == "::";
            let namespace =
                if is_qualified { outline.text(name.wrapping_sub(2)) } else { outline.scopes[host.scope].0 };
            candidates.retain(|(kernel, _)| outline.scopes[kernel.scope].0 == namespace);
        }
        let [(kernel, needed)] = candidates[..] else { return None };
        // The others would be deduced from the types of the launch's arguments.
        if split(outline, name + 2..end - 1).len() < needed {
            return None;
        }
        Some([self.qualified(kernel.scope, outline.text(name)), self.resolve(name + 1..end)?].concat())
    }
}
