//! Defining and expanding macros.

use super::{Preprocessor, Result};
use crate::tokens::{Kind, Token, Tokens, spell};
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::rc::Rc;

/// How deeply invocations may nest in each other's arguments.
const MAX_DEPTH: usize = 128;

pub(super) struct Macro<'a> {
    /// `None` if it takes no brackets.
    parameters: Option<usize>,
    is_variadic: bool,
    /// Each token, with the parameter that it names.
    body: Vec<(Token<'a>, Option<usize>)>,
    is_expanding: Cell<bool>,
}

/// What is still to be scanned, last first.
enum Pending<'a> {
    Token(Lexeme<'a>),
    EndOf(Rc<Macro<'a>>),
}

#[derive(Clone, Copy)]
struct Lexeme<'a> {
    token: Token<'a>,
    /// It was met inside its own expansion, and so is never expanded.
    is_painted: bool,
}

impl<'a> From<Token<'a>> for Lexeme<'a> {
    fn from(token: Token<'a>) -> Self {
        Self { token, is_painted: false }
    }
}

struct Input<'a> {
    pending: Vec<Pending<'a>>,
    /// Whether the source follows.
    goes_on: bool,
}

impl<'a> Input<'a> {
    /// The next pending token. Macros that end before it can be expanded again.
    fn peek(&mut self) -> Option<Lexeme<'a>> {
        loop {
            match self.pending.last()? {
                Pending::Token(lexeme) => return Some(*lexeme),
                Pending::EndOf(ended) => ended.is_expanding.set(false),
            }
            self.pending.pop();
        }
    }
}

impl<'a> Preprocessor<'a> {
    /// Adds the macro whose name `operands` start with, and returns that name.
    pub(super) fn define(macros: &mut FxHashMap<&'a str, Rc<Macro<'a>>>, mut operands: Tokens<'a>) -> Option<&'a str> {
        let name = operands.next().filter(|name| name.kind == Kind::Word)?.text;
        let (mut names, mut parameters, mut is_variadic) = (FxHashMap::default(), None, false);
        if operands.rest().starts_with('(') {
            let (mut previous, mut count) = ("", 0);
            for token in operands.by_ref().take_while(|token| token.text != ")") {
                is_variadic = token.text == "...";
                if matches!(previous, "(" | ",") {
                    names.insert(if is_variadic { "__VA_ARGS__" } else { token.text }, count);
                    count += 1;
                }
                previous = token.text;
            }
            parameters = Some(count);
        }
        let body = operands.map(|token| (token, names.get(token.text).copied())).collect();
        macros.insert(name, Rc::new(Macro { parameters, is_variadic, body, is_expanding: Cell::new(false) }));
        Some(name)
    }

    /// Expands the open files into the unit's tokens.
    pub(super) fn expand_source(&mut self) -> Result {
        let mut input = Input { pending: Vec::new(), goes_on: true };
        loop {
            if input.peek().is_none() {
                self.unit.groups.push(self.unit.tokens.len());
            }
            let Some(lexeme) = self.next(&mut input)? else { return Ok(()) };
            let plain = self.expand(lexeme, &mut input)?;
            self.unit.tokens.extend(plain.map(|lexeme| lexeme.token));
        }
    }

    /// Expands tokens that stand alone.
    pub(crate) fn expand_all(&mut self, tokens: &[Token<'a>]) -> Result<Vec<Token<'a>>> {
        let lexemes: Vec<Lexeme> = tokens.iter().map(|&token| token.into()).collect();
        Ok(self.expand_argument(&lexemes)?.iter().map(|lexeme| lexeme.token).collect())
    }

    fn expand_argument(&mut self, lexemes: &[Lexeme<'a>]) -> Result<Vec<Lexeme<'a>>> {
        self.spend(lexemes.len())?;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err("macros are nested too deeply".into());
        }
        let mut input = Input { pending: lexemes.iter().rev().copied().map(Pending::Token).collect(), goes_on: false };
        let mut output = Vec::new();
        while let Some(lexeme) = self.next(&mut input)? {
            output.extend(self.expand(lexeme, &mut input)?);
        }
        self.depth -= 1;
        Ok(output)
    }

    fn next(&mut self, input: &mut Input<'a>) -> Result<Option<Lexeme<'a>>> {
        match input.peek() {
            None if input.goes_on => Ok(self.next_in_source()?.map(Lexeme::from)),
            next => {
                input.pending.pop();
                Ok(next)
            }
        }
    }

    /// Puts the replacement in front of `input` if `lexeme` invokes a macro, and else gives it back.
    fn expand(&mut self, lexeme: Lexeme<'a>, input: &mut Input<'a>) -> Result<Option<Lexeme<'a>>> {
        let Lexeme { token, is_painted } = lexeme;
        let found = (token.kind == Kind::Word && !is_painted).then(|| self.macros.get(token.text)).flatten();
        let Some(found) = found.cloned() else { return Ok(Some(lexeme)) };
        if found.is_expanding.get() {
            return Ok(Some(Lexeme { token, is_painted: true }));
        }
        let mut arguments = Vec::new();
        if let Some(count) = found.parameters {
            let file = self.open.last().filter(|_| input.goes_on);
            let next = input.peek().map(|next| next.token).or_else(|| file?.tokens.clone().next());
            if next.is_none_or(|next| next.text != "(") {
                return Ok(Some(lexeme));
            }
            arguments = self.arguments(token.text, input, if found.is_variadic { count } else { usize::MAX })?;
        }
        let mut replacement = self.substitute(&found, &arguments)?;
        if let Some(first) = replacement.first_mut() {
            first.token.before = token.before;
        }
        found.is_expanding.set(true);
        input.pending.push(Pending::EndOf(found));
        input.pending.extend(replacement.into_iter().rev().map(Pending::Token));
        Ok(None)
    }

    /// Reads from the opening bracket to the closing one. The last of `most` arguments takes all that remain.
    fn arguments(&mut self, name: &str, input: &mut Input<'a>, most: usize) -> Result<Vec<Vec<Lexeme<'a>>>> {
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        self.next(input)?;
        loop {
            let lexeme = self.next(input)?.ok_or_else(|| format!("the arguments of macro {name} have no end"))?;
            match lexeme.token.text {
                ")" if depth == 0 => {
                    arguments.push(current);
                    return Ok(arguments);
                }
                "," if depth == 0 && arguments.len() + 1 < most => arguments.push(std::mem::take(&mut current)),
                text => {
                    depth += i32::from(text == "(") - i32::from(text == ")");
                    current.push(lexeme);
                }
            }
        }
    }

    fn substitute(&mut self, found: &Macro<'a>, arguments: &[Vec<Lexeme<'a>>]) -> Result<Vec<Lexeme<'a>>> {
        let argument = |index: usize| arguments.get(index).map_or(&[][..], Vec::as_slice);
        let rest = found.parameters.filter(|_| found.is_variadic).and_then(|count| count.checked_sub(1));
        let mut expanded: Vec<Option<Vec<Lexeme>>> = vec![None; arguments.len()];
        let (mut output, mut body) = (Vec::<Lexeme>::new(), found.body.iter().peekable());
        // `pastes`: the last token was `##`. `is_hole`: what stood before it was an empty argument.
        let (mut pastes, mut is_hole, mut depth, mut optional_depth) = (false, true, 0, None);
        self.spend(found.body.len() + 1)?;
        while let Some(&(token, parameter)) = body.next() {
            depth += i32::from(token.text == "(") - i32::from(token.text == ")");
            let single;
            let lexemes = match (token.text, parameter) {
                ("##", _) => {
                    pastes = true;
                    continue;
                }
                ("__VA_OPT__", _) if rest.is_some_and(|rest| argument(rest).is_empty()) => {
                    let mut depth = 0;
                    _ = body.find(|(token, _)| {
                        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
                        depth <= 0
                    });
                    &[]
                }
                ("__VA_OPT__", _) => {
                    body.next();
                    (optional_depth, depth) = (Some(depth), depth + 1);
                    continue;
                }
                (")", _) if optional_depth.take_if(|outer| *outer == depth).is_some() => continue,
                ("#", _) if body.peek().is_some_and(|next| next.1.is_some()) => {
                    let index = body.next().and_then(|next| next.1).unwrap_or_default();
                    let spelled = spell(argument(index).iter().map(|lexeme| &lexeme.token));
                    let text = format!("\"{}\"", spelled.trim_start().replace('\\', "\\\\").replace('"', "\\\""));
                    single = [Token { text: self.arena.alloc_str(&text), kind: Kind::Literal, ..token }.into()];
                    &single[..]
                }
                (_, Some(index)) if pastes || body.peek().is_some_and(|next| next.0.text == "##") => argument(index),
                (_, Some(index)) => match expanded.get_mut(index) {
                    Some(Some(known)) => known,
                    Some(slot) => slot.insert(self.expand_argument(argument(index))?),
                    None => &[][..],
                },
                _ => {
                    single = [token.into()];
                    &single[..]
                }
            };
            self.spend(lexemes.iter().map(|lexeme| lexeme.token.text.len()).sum())?;
            let (start, mut skipped) = (output.len(), 0);
            match (output.last_mut().filter(|_| pastes && !is_hole), lexemes.first()) {
                // `, ## __VA_ARGS__` drops the comma if no argument follows.
                (Some(last), first) if last.token.text == "," && parameter.is_some() && parameter == rest => {
                    output.truncate(start - usize::from(first.is_none()));
                }
                (Some(last), Some(first)) => {
                    self.spend(last.token.text.len())?;
                    let text = self.arena.alloc_str(&[last.token.text, first.token.text].concat());
                    let kind = Tokens::within_line(text).next().map_or(Kind::Mark, |token| token.kind);
                    (*last, skipped) = (Token { text, kind, ..last.token }.into(), 1);
                }
                _ => {}
            }
            output.extend(&lexemes[skipped..]);
            if let Some(first) = output.get_mut(start).filter(|_| skipped == 0) {
                first.token.before = token.before;
            }
            (is_hole, pastes) = (lexemes.is_empty() && (is_hole || !pastes), false);
        }
        Ok(output)
    }
}
