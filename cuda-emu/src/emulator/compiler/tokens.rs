//! Splits C++ into tokens, as finely as the translator needs: words, literals and single punctuation marks.

pub(super) struct Token<'a> {
    /// White space, comments and directives, which keep the line numbers right.
    pub(super) before: &'a str,
    pub(super) text: &'a str,
}

pub(super) fn tokenize(source: &str) -> Vec<Token<'_>> {
    let bytes = source.as_bytes();
    let (mut tokens, mut end) = (Vec::new(), 0);
    loop {
        let start = skip_space(bytes, end);
        if start >= bytes.len() {
            return tokens;
        }
        let before = &source[end..start];
        end = token_end(source, start);
        tokens.push(Token { before, text: &source[start..end] });
    }
}

fn skip_space(bytes: &[u8], mut at: usize) -> usize {
    while at < bytes.len() {
        match bytes[at] {
            b' ' | b'\n' | b'\t' | b'\r' => at += 1,
            first @ (b'#' | b'/') if first == b'#' || bytes.get(at + 1) == Some(&b'/') => {
                while at < bytes.len() && (bytes[at] != b'\n' || bytes[at - 1] == b'\\') {
                    at += 1;
                }
            }
            _ => break,
        }
    }
    at
}

fn token_end(source: &str, start: usize) -> usize {
    let bytes = source.as_bytes();
    let first = bytes[start];
    let mut end = start + 1;
    if first == b'"' || first == b'\'' {
        while end < bytes.len() && bytes[end] != first && bytes[end] != b'\n' {
            end += if bytes[end] == b'\\' { 2 } else { 1 };
        }
        return bytes.len().min(end + 1);
    }
    if !is_word_byte(first) {
        return end;
    }
    // An apostrophe inside a number separates digits.
    while end < bytes.len() && (is_word_byte(bytes[end]) || (bytes[end] == b'\'' && first.is_ascii_digit())) {
        end += 1;
    }
    if first == b'R'
        && end == start + 1
        && let Some((delimiter, _)) = source[end..].strip_prefix('"').and_then(|raw| raw.split_once('('))
        && let Some(length) = source[end..].find(&format!("){delimiter}\""))
    {
        return end + length + delimiter.len() + 2;
    }
    end
}

fn is_word_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$' | 0x80..)
}

/// The bracket that closes the one at `open`, or the last token if there is none.
pub(super) fn closing(tokens: &[Token], open: usize) -> usize {
    let mut depth = 0;
    for (index, token) in tokens.iter().enumerate().skip(open) {
        match token.text.as_bytes()[0] {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth -= 1,
            _ => {}
        }
        if depth <= 0 {
            return index;
        }
    }
    tokens.len() - 1
}

/// The tokens' text, on one line.
pub(super) fn spell<'a>(tokens: impl IntoIterator<Item = &'a Token<'a>>) -> String {
    tokens.into_iter().flat_map(|token| [if token.before.is_empty() { "" } else { " " }, token.text]).collect()
}
