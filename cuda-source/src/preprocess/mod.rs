//! A C preprocessor that remembers where each token came from, so that the source can be written out again without
//! some of them.
//!
//! It reads the user's headers, and only notes the others. The compiler preprocesses the result again, with the
//! toolkit's macros too, so a condition that is misjudged here never selects the wrong code.

mod condition;
mod files;
mod macros;

pub(crate) use files::Files;

use crate::standard::names;
use crate::tokens::{Kind, Token, Tokens, spell};
use macros::Macro;
use rustc_hash::{FxHashMap, FxHashSet};
use std::fmt;
use std::rc::Rc;
use typed_arena::Arena;

const MAX_INCLUDE_DEPTH: usize = 200;
/// Macros and repeated includes may make this many bytes of tokens, and as many again for each 512 KiB that is read.
const BASE_BUDGET: usize = 8 << 20;
const BUDGET_PER_BYTE: usize = 16;

pub(crate) type Result<T = ()> = std::result::Result<T, String>;

/// A stretch of the source.
pub(crate) enum Piece<'a> {
    /// A definition, a condition, or what a condition leaves out.
    Verbatim(&'a str),
    /// An `#if` or `#elif` that asks for headers, and the answer here.
    Decided {
        text: &'a str,
        directive: &'a str,
        holds: bool,
    },
    /// A token, alone in its group or part of a macro's invocation.
    Code {
        before: &'a str,
        text: &'a str,
        group: usize,
    },
    /// A pragma, its first word, and the token that follows it.
    Pragma {
        text: &'a str,
        word: &'a str,
        next: usize,
    },
    /// The `#include` of a header that is not the user's.
    Foreign {
        name: &'a str,
        is_quoted: bool,
    },
    Line(Place<'a>),
}

/// The line and file of what follows. It prints as a directive on a line of its own.
pub(crate) struct Place<'a> {
    file: &'a str,
    line: usize,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let file = self.file.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        write!(f, "\n#line {} \"{file}\"\n", self.line.max(1))
    }
}

#[derive(Default)]
pub(crate) struct Unit<'a> {
    pub(crate) tokens: Vec<Token<'a>>,
    pub(crate) pieces: Vec<Piece<'a>>,
    /// The first token that each group expands to.
    pub(crate) groups: Vec<usize>,
    /// Every macro that the source defines or undefines.
    pub(crate) defined: FxHashSet<&'a str>,
    /// The standard macros that its conditions test.
    pub(crate) assumed: Vec<&'a str>,
    /// Whether a header of the user's was read.
    pub(crate) has_headers: bool,
}

/// A file that is being read.
struct Open<'a> {
    name: &'a str,
    tokens: Tokens<'a>,
    line: usize,
    /// How many conditions were open at its start.
    conditions: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Branch {
    Taken,
    /// A later branch may still be taken.
    Waiting,
    Done,
}

pub(crate) struct Preprocessor<'a> {
    arena: &'a Arena<u8>,
    files: Files<'a>,
    open: Vec<Open<'a>>,
    conditions: Vec<Branch>,
    macros: FxHashMap<&'a str, Rc<Macro<'a>>>,
    foreign: FxHashSet<&'a str>,
    budget: usize,
    depth: usize,
    pub(crate) unit: Unit<'a>,
}

impl<'a> Preprocessor<'a> {
    pub(crate) fn new(arena: &'a Arena<u8>, files: Files<'a>) -> Self {
        let (open, conditions, macros, foreign, unit) = Default::default();
        Self { arena, files, open, conditions, macros, foreign, budget: BASE_BUDGET, depth: 0, unit }
    }

    /// Reads a file to its end. An error starts with the place.
    pub(crate) fn read(&mut self, name: &'a str, text: &'a str) -> Result {
        self.budget += BUDGET_PER_BYTE * text.len();
        self.enter(name, text);
        self.expand_source().map_err(|problem| {
            let (name, line) = self.open.last().map_or((name, 1), |file| (file.name, file.line));
            format!("{name}({line}): error: {problem}")
        })
    }

    fn spend(&mut self, bytes: usize) -> Result {
        self.budget = self.budget.checked_sub(bytes).ok_or("macros and includes expand to too much code")?;
        Ok(())
    }

    fn enter(&mut self, name: &'a str, text: &'a str) {
        self.unit.pieces.push(Piece::Line(Place { file: name, line: 1 }));
        self.open.push(Open { name, tokens: Tokens::new(text), line: 1, conditions: self.conditions.len() });
    }

    /// Says where the reading goes on, after lines that the file does not have.
    fn resume(&mut self) {
        self.unit.pieces.extend(self.open.last().map(|file| Piece::Line(Place { file: file.name, line: file.line })));
    }

    fn is_active(&self) -> bool {
        self.conditions.last().is_none_or(|&branch| branch == Branch::Taken)
    }

    /// The next token that the conditions let through, unexpanded.
    fn next_in_source(&mut self) -> Result<Option<Token<'a>>> {
        while let Some(file) = self.open.last_mut() {
            let rest = file.tokens.rest();
            let Some(token) = file.tokens.next() else {
                if self.conditions.len() > file.conditions {
                    return Err("an #if has no #endif".into());
                }
                self.open.pop();
                self.resume();
                continue;
            };
            let whole = &rest[..token.before.len() + token.text.len()];
            file.line += whole.bytes().filter(|&byte| byte == b'\n').count();
            if let Some((name, operands)) = token.directive() {
                self.unit.pieces.push(Piece::Verbatim(token.before));
                self.directive(token.text, name, operands)?;
            } else if self.is_active() {
                let group = self.unit.groups.len().saturating_sub(1);
                self.unit.pieces.push(Piece::Code { before: token.before, text: token.text, group });
                return Ok(Some(token));
            } else {
                self.unit.pieces.push(Piece::Verbatim(whole));
            }
        }
        Ok(None)
    }

    fn directive(&mut self, text: &'a str, name: &'a str, mut operands: Tokens<'a>) -> Result {
        let mut piece = Piece::Verbatim(text);
        match name {
            "if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef" | "else" | "endif" => {
                let was_open = self.branch(name, operands)?;
                if was_open && text.contains("__has_include") && matches!(name, "if" | "elif") {
                    piece = Piece::Decided { text, directive: name, holds: self.is_active() };
                }
            }
            _ if !self.is_active() => {}
            "define" => self.unit.defined.extend(Self::define(&mut self.macros, operands)),
            "undef" => {
                let name = operands.next().map_or("", |name| name.text);
                self.macros.remove(name);
                self.unit.defined.insert(name);
            }
            "include" | "include_next" => return self.include(operands),
            "line" => self.renumber(operands),
            "pragma" => match operands.next().map_or("", |word| word.text) {
                "once" => {
                    self.files.read_once(self.open.last().map_or("", |file| file.name));
                    self.resume();
                    return Ok(());
                }
                word => piece = Piece::Pragma { text, word, next: self.unit.tokens.len() },
            },
            _ => {}
        }
        self.unit.pieces.push(piece);
        Ok(())
    }

    /// Follows a conditional directive, and returns whether its condition counted.
    fn branch(&mut self, name: &str, operands: Tokens<'a>) -> Result<bool> {
        let was_open = if name.starts_with("if") {
            self.is_active()
        } else {
            let outer = self.open.last().map_or(0, |file| file.conditions);
            let last = if self.conditions.len() > outer { self.conditions.pop() } else { None };
            last.ok_or_else(|| format!("#{name} has no #if"))? == Branch::Waiting
        };
        let branch = match name {
            "endif" => return Ok(false),
            _ if !was_open => Branch::Done,
            _ if name == "else" || self.holds(name, operands)? => Branch::Taken,
            _ => Branch::Waiting,
        };
        self.conditions.push(branch);
        Ok(was_open)
    }

    fn holds(&mut self, directive: &str, mut operands: Tokens<'a>) -> Result<bool> {
        if directive.ends_with("def") {
            return Ok(operands.next().is_some_and(|name| self.is_defined(name.text)) != directive.ends_with("ndef"));
        }
        let mut tokens = Vec::new();
        while let Some(token) = operands.next() {
            let answer = match token.text {
                "defined" => match operands.next().map_or("", |name| name.text) {
                    "(" => (operands.next().is_some_and(|name| self.is_defined(name.text)), operands.next()).0,
                    name => self.is_defined(name),
                },
                "__has_include" => {
                    let _ = operands.next();
                    let name: Vec<_> = operands.by_ref().take_while(|token| token.text != ")").collect();
                    let (name, beside) = (spell(&name), self.open.last().map_or("", |file| file.name));
                    Tokens::within_line(&name).header_name().is_some_and(|name| self.files.exists(name, beside))
                }
                word => {
                    self.is_defined(word);
                    tokens.push(token);
                    continue;
                }
            };
            tokens.push(Token { text: if answer { "1" } else { "0" }, kind: Kind::Number, ..token });
        }
        let expanded = self.expand_all(&tokens)?;
        Ok(condition::holds(&expanded, |name| self.macros.contains_key(name)))
    }

    /// Under nvcc, a standard macro such as `M_PI` is defined before the source starts. Here it is once it is tested.
    fn is_defined(&mut self, name: &'a str) -> bool {
        if !self.macros.contains_key(name)
            && !self.unit.defined.contains(name)
            && let Some(definition) = names::predefined(name, |header| self.foreign.contains(header))
        {
            self.unit.assumed.push(name);
            Self::define(&mut self.macros, definition.clone());
            definition.skip(1).for_each(|token| _ = self.is_defined(token.text));
        }
        self.macros.contains_key(name) || name == "__has_include"
    }

    fn renumber(&mut self, mut operands: Tokens<'a>) {
        if let (Some(file), Some(Ok(line))) =
            (self.open.last_mut(), operands.next().map(|line| line.text.parse::<u32>()))
        {
            (file.line, file.name) = ((line as usize).saturating_sub(1), operands.header_name().unwrap_or(file.name));
        }
    }

    fn include(&mut self, mut operands: Tokens<'a>) -> Result {
        if operands.header_name().is_none() {
            let expanded = self.expand_all(&operands.collect::<Vec<_>>())?;
            let text: String = expanded.iter().map(|token| token.text).collect();
            operands = Tokens::within_line(self.arena.alloc_str(&text));
        }
        let name = operands.header_name().ok_or("#include needs a file's name")?;
        let is_quoted = operands.next().is_some_and(|first| first.kind == Kind::Literal);
        let beside = self.open.last().map(|file| file.name).filter(|_| is_quoted);
        match self.files.find(name, beside)? {
            None => {
                self.foreign.insert(name);
                self.unit.pieces.push(Piece::Foreign { name, is_quoted });
            }
            Some(file) if file.is_spent || file.guard.is_some_and(|guard| self.macros.contains_key(guard)) => {}
            Some(_) if self.open.len() > MAX_INCLUDE_DEPTH => return Err("includes are nested too deeply".into()),
            Some(file) => {
                self.budget += if file.is_new { BUDGET_PER_BYTE * file.text.len() } else { 0 };
                self.spend(file.text.len() + 64)?;
                self.unit.has_headers = true;
                self.enter(file.name, file.text);
                return Ok(());
            }
        }
        self.resume();
        Ok(())
    }
}
