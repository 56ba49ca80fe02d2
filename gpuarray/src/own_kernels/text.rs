//! The user's C text: its tokens, and compiler messages that quote it.

use crate::Error;
use std::fmt::Write;

/// Words and single punctuation characters, without comments or string literals.
pub(super) fn tokens(text: &str) -> Vec<&str> {
    let (mut tokens, mut rest) = (Vec::new(), text.trim_start());
    while let Some(first) = rest.chars().next() {
        let through = |end: &str| rest[2..].find(end).map_or(rest.len(), |at| 2 + at + end.len());
        let (len, counts) = match first {
            '/' if rest.starts_with("//") => (through("\n"), false),
            '/' if rest.starts_with("/*") => (through("*/"), false),
            '"' | '\'' => quoted_len(rest, first).map_or((1, true), |len| (len, false)),
            _ if is_word(rest) => (rest.find(|c: char| !is_word_character(c)).unwrap_or(rest.len()), true),
            _ => (first.len_utf8(), true),
        };
        tokens.extend(counts.then_some(&rest[..len]));
        rest = rest[len..].trim_start();
    }
    tokens
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub(super) fn is_word(token: &str) -> bool {
    token.starts_with(is_word_character)
}

/// `None` where the quote opens no literal, as in `1'000`.
fn quoted_len(text: &str, quote: char) -> Option<usize> {
    let mut characters = text.char_indices().skip(1);
    while let Some((at, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '\n' => break,
            _ if character == quote => {
                return Some(at + 1).filter(|_| quote == '"' || at == 2 || text[1..].starts_with('\\'));
            }
            _ => {}
        }
    }
    None
}

/// Tokens as one line of C.
pub(super) fn spell(tokens: &[&str]) -> String {
    let mut text = String::new();
    for token in tokens {
        if (is_word(token) || *token == "*") && text.ends_with(|last| is_word_character(last) || ",>".contains(last)) {
            text.push(' ');
        }
        text.push_str(token);
    }
    text
}

/// Text that the compiler reports under the name of the argument that it came from.
#[derive(Debug)]
pub(super) struct Section {
    pub(super) name: &'static str,
    pub(super) text: String,
}

impl Section {
    pub(super) fn new(name: &'static str, text: &str) -> Self {
        Self { name, text: text.into() }
    }

    /// The text on lines of its own, then `closing`, which is ours but which a mistake in the text makes an error.
    pub(super) fn marked(&self, closing: &str) -> String {
        format!("\n#line 1 \"{}\"\n{}\n{closing}\n#line 1 \"generated\"\n", self.name, self.text.trim_end())
    }
}

/// Quotes the user's line under each message that does not show it already.
pub(super) fn quote_in(error: Error, sections: &[&Section]) -> Error {
    let Error::Compile { log, .. } = &error else { return error };
    let own_line = |message: &str| {
        let (name, rest) = message.split_once('(')?;
        let number: usize = rest.split_once("):")?.0.parse().ok()?;
        let text = &sections.iter().find(|section| section.name == name)?.text;
        text.trim_end().lines().take(number).last().map(str::trim)
    };
    let mut quoted = String::new();
    let mut lines = log.lines().peekable();
    while let Some(line) = lines.next() {
        let _ = writeln!(quoted, "{line}");
        if let Some(own) = own_line(line).filter(|own| lines.peek().is_none_or(|next| next.trim() != *own)) {
            let _ = writeln!(quoted, "  {own}");
        }
    }
    let mut error = error;
    if let Error::Compile { log, .. } = &mut error {
        *log = quoted.trim_end().into();
    }
    error
}
