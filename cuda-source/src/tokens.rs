//! Splits C++ into preprocessing tokens.

/// What a [`Token`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Kind {
    /// An identifier or a keyword.
    Word,
    /// A number, with its suffix.
    Number,
    /// A string or a character. One that is not closed ends with its line.
    Literal,
    /// An operator, a bracket or a stray character.
    Mark,
    /// A whole preprocessor line, from its `#`.
    Directive,
}

/// A token and what leads up to it.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    /// The white space and comments since the last token.
    pub before: &'a str,
    /// Never empty.
    pub text: &'a str,
    /// What it is.
    pub kind: Kind,
}

impl<'a> Token<'a> {
    /// A directive's name, such as `include`, and the tokens after it.
    pub fn directive(&self) -> Option<(&'a str, Tokens<'a>)> {
        let mut operands = Tokens::within_line(self.text.strip_prefix('#').filter(|_| self.kind == Kind::Directive)?);
        Some((operands.next().map_or("", |name| name.text), operands))
    }

    /// How many template argument lists it would open, or close if negative.
    pub fn angles(&self) -> isize {
        match self.text {
            "<" => 1,
            ">" | ">>" | ">>>" => -(self.text.len() as isize),
            _ => 0,
        }
    }
}

/// The tokens of a text.
#[derive(Clone, Debug)]
pub struct Tokens<'a> {
    rest: &'a str,
    starts_line: bool,
    has_directives: bool,
}

impl<'a> Tokens<'a> {
    /// Starts at the beginning of a line.
    pub fn new(source: &'a str) -> Self {
        Self { rest: source, starts_line: true, has_directives: true }
    }

    pub(crate) fn within_line(text: &'a str) -> Self {
        Self { rest: text, starts_line: false, has_directives: false }
    }

    /// The text that is still to be read.
    pub fn rest(&self) -> &'a str {
        self.rest
    }

    /// The name in the `"name"` or `<name>` that comes next.
    pub fn header_name(&self) -> Option<&'a str> {
        let text = &self.rest[space(self.rest).0..];
        let close = if text.starts_with('<') { '>' } else { '"' };
        Some(text.strip_prefix(['<', '"'])?.split_once(close)?.0)
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let (start, breaks_line) = space(self.rest);
        let (before, text) = self.rest.split_at(start);
        let is_directive =
            *text.as_bytes().first()? == b'#' && self.has_directives && (self.starts_line || breaks_line);
        let (kind, len) = if is_directive { (Kind::Directive, directive_len(text)) } else { token(text) };
        (self.rest, self.starts_line) = (&text[len..], false);
        Some(Token { before, text: &text[..len], kind })
    }
}

/// The tokens of `source`, with its directives counted as white space.
pub fn code(source: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut code, mut end) = (Tokens::new(source), Vec::new(), 0);
    while let Some(token) = tokens.next() {
        if token.kind != Kind::Directive {
            let next = source.len() - tokens.rest.len();
            code.push(Token { before: &source[end..next - token.text.len()], ..token });
            end = next;
        }
    }
    code
}

/// For each token, the bracket that closes it, or itself if it opens none. The last token closes what is left open.
pub(crate) fn closers(tokens: &[Token]) -> Vec<usize> {
    let (mut closers, mut open): (Vec<usize>, Vec<usize>) = ((0..tokens.len()).collect(), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        match token.text {
            "(" | "[" | "{" => {
                closers[at] = tokens.len() - 1;
                open.push(at);
            }
            ")" | "]" | "}" => open.pop().into_iter().for_each(|opener| closers[opener] = at),
            _ => {}
        }
    }
    closers
}

/// The bracket that closes the one at `open`, or the last token if there is none.
pub fn closing(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate().skip(open) {
        match token.text {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth -= 1,
            _ => {}
        }
        if depth <= 0 {
            return at;
        }
    }
    tokens.len().saturating_sub(1)
}

/// The tokens' text, on one line.
pub fn spell<'a: 'b, 'b>(tokens: impl IntoIterator<Item = &'b Token<'a>>) -> String {
    tokens.into_iter().flat_map(|token| [if token.before.is_empty() { "" } else { " " }, token.text]).collect()
}

/// The length of the backslash and line break that `bytes` starts with, or 0.
fn splice(bytes: &[u8]) -> usize {
    match bytes {
        [b'\\', b'\n', ..] => 2,
        [b'\\', b'\r', b'\n', ..] => 3,
        _ => 0,
    }
}

/// The length of the white space character or the comment that `text` starts with, or 0. A line break is neither.
fn blank(text: &str) -> usize {
    let bytes = text.as_bytes();
    match bytes {
        [b' ' | b'\t' | b'\r' | 0x0b | 0x0c, ..] => 1,
        [b'/', b'*', ..] => text[2..].find("*/").map_or(text.len(), |end| end + 4),
        [b'/', b'/', ..] => {
            let mut end = 2;
            while bytes.get(end).is_some_and(|&byte| byte != b'\n') {
                end += splice(&bytes[end..]).max(1);
            }
            end
        }
        _ => splice(bytes),
    }
}

/// The length of the white space and comments that `text` starts with, and whether a line ends in them.
fn space(text: &str) -> (usize, bool) {
    let (mut end, mut breaks_line) = (0, false);
    loop {
        match blank(&text[end..]) {
            0 if text.as_bytes().get(end) == Some(&b'\n') => (end, breaks_line) = (end + 1, true),
            0 => return (end, breaks_line),
            len => end += len,
        }
    }
}

fn directive_len(text: &str) -> usize {
    let mut end = 1;
    while text.as_bytes().get(end).is_some_and(|&byte| byte != b'\n') {
        end += match blank(&text[end..]) {
            0 => token(&text[end..]).1,
            len => len,
        };
    }
    end
}

fn is_word_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..)
}

/// The kind and length of the token that `text` starts with.
fn token(text: &str) -> (Kind, usize) {
    let bytes = text.as_bytes();
    let mark = match bytes {
        [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => return (Kind::Number, number_len(bytes)),
        [b'"' | b'\'', ..] => return (Kind::Literal, literal_len(bytes)),
        [first, ..] if is_word_byte(*first) => return word_or_prefixed_literal(text),
        [b'<', b'<', b'<' | b'=', ..] | [b'>', b'>', b'>' | b'=', ..] => 3,
        [b'.', b'.', b'.', ..] | [b'<', b'=', b'>', ..] | [b'-', b'>', b'*', ..] => 3,
        [b'=' | b'!' | b'<' | b'>' | b'+' | b'-' | b'*' | b'/' | b'%' | b'&' | b'|' | b'^', b'=', ..] => 2,
        [b'-', b'>', ..] | [b'.', b'*', ..] => 2,
        [first @ (b':' | b'#' | b'<' | b'>' | b'+' | b'-' | b'&' | b'|'), second, ..] if first == second => 2,
        _ => 1,
    };
    (Kind::Mark, mark)
}

fn number_len(bytes: &[u8]) -> usize {
    let mut end = 1;
    loop {
        match bytes[end - 1..] {
            [_, next, ..] if is_word_byte(next) || next == b'.' => end += 1,
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => end += 1,
            // An apostrophe separates digits.
            [_, b'\'', next, ..] if next.is_ascii_alphanumeric() => end += 1,
            _ => return end,
        }
    }
}

fn literal_len(bytes: &[u8]) -> usize {
    let mut end = 1;
    while let Some(&byte) = bytes.get(end).filter(|&&byte| byte != b'\n') {
        if byte == bytes[0] {
            return end + 1;
        }
        end += if byte == b'\\' { splice(&bytes[end..]).max(2) } else { 1 };
    }
    end.min(bytes.len())
}

fn word_or_prefixed_literal(text: &str) -> (Kind, usize) {
    let end = text.bytes().position(|byte| !is_word_byte(byte)).unwrap_or(text.len());
    let (word, rest) = text.split_at(end);
    let literal = match rest.as_bytes().first() {
        Some(b'"') if matches!(word, "R" | "LR" | "uR" | "UR" | "u8R") => raw_string_len(rest),
        Some(b'"' | b'\'') if matches!(word, "L" | "u" | "U" | "u8") => Some(literal_len(rest.as_bytes())),
        _ => None,
    };
    literal.map_or((Kind::Word, end), |len| (Kind::Literal, end + len))
}

fn raw_string_len(text: &str) -> Option<usize> {
    // A delimiter has at most 16 characters.
    let open = text.bytes().take(18).position(|byte| byte == b'(')?;
    let end = format!("){}\"", &text[1..open]);
    Some(text[open..].find(&end).map_or(text.len(), |at| open + at + end.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(source: &str) -> String {
        Tokens::new(source).map(|token| token.text).collect::<Vec<_>>().join("¦")
    }

    #[test]
    fn tokens_are_those_of_the_language() {
        assert_eq!(split("k<a<b>><<<1'0,.5e-3f>>>(x->y...)"), "k¦<¦a¦<¦b¦>>¦<<<¦1'0¦,¦.5e-3f¦>>>¦(¦x¦->¦y¦...¦)");
        assert_eq!(split(r#"L'\'' "/*\"" u8R"x()")x" é"#), r#"L'\''¦"/*\""¦u8R"x()")x"¦é"#);
        assert_eq!(split("a // b \\\r\n c\n d /* e */ f /* g"), "a¦d¦f");
        assert_eq!(split("it's\nover"), "it¦'s¦over");
    }

    #[test]
    fn a_directive_starts_a_line_and_runs_to_its_end() {
        assert_eq!(split("/* */ # if a /*\n*/ \\\n b\nc # d\n#x"), "# if a /*\n*/ \\\n b¦c¦#¦d¦#x");
        let (name, operands) = Tokens::new("# include /**/ <a/b.h>").next().unwrap().directive().unwrap();
        assert_eq!((name, operands.header_name()), ("include", Some("a/b.h")));
        assert_eq!(code("a\n#b\n c")[1].before, "\n#b\n ");
    }
}
