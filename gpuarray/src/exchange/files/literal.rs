//! The Python literals of which a header is made. Each method skips the white space before what it reads.

/// The text that is still to be read.
pub(super) struct Literals<'t>(pub(super) &'t [u8]);

impl<'t> Literals<'t> {
    /// Takes `token` if it comes next.
    pub(super) fn accept(&mut self, token: &str) -> bool {
        let rest = self.0.trim_ascii_start().strip_prefix(token.as_bytes());
        rest.map(|rest| self.0 = rest).is_some()
    }

    pub(super) fn expect(&mut self, token: &str) -> Result<(), String> {
        if self.accept(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    pub(super) fn end(&self) -> Result<(), String> {
        if self.0.trim_ascii().is_empty() { Ok(()) } else { Err(self.unexpected("its end")) }
    }

    /// Reads entries with commas between them, up to and with `close`.
    pub(super) fn entries(
        &mut self,
        close: &str,
        mut entry: impl FnMut(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        while !self.accept(close) {
            entry(self)?;
            if !self.accept(",") {
                return self.expect(close);
            }
        }
        Ok(())
    }

    pub(super) fn string(&mut self) -> Result<&'t [u8], String> {
        let text = self.0.trim_ascii_start();
        // Python 2 marks some strings.
        if let [quote @ (b'\'' | b'"'), rest @ ..] = text.strip_prefix(b"u").unwrap_or(text)
            && let Some(len) = rest.iter().position(|byte| byte == quote)
        {
            self.0 = &rest[len + 1..];
            return Ok(&rest[..len]);
        }
        Err(self.unexpected("a string"))
    }

    pub(super) fn boolean(&mut self) -> Result<bool, String> {
        match self.accept("True") {
            false if !self.accept("False") => Err(self.unexpected("`True` or `False`")),
            value => Ok(value),
        }
    }

    pub(super) fn length(&mut self) -> Result<usize, String> {
        let text = self.0.trim_ascii_start();
        let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let length = String::from_utf8_lossy(digits).parse().map_err(|_| self.unexpected("the length of an axis"))?;
        // Python 2 marks long integers.
        self.0 = rest.strip_prefix(b"L").unwrap_or(rest);
        Ok(length)
    }

    fn unexpected(&self, wanted: &str) -> String {
        match self.0.trim_ascii() {
            [] => format!("the header ends where {wanted} should be"),
            rest => format!("the header has `{}` where {wanted} should be", excerpt(rest)),
        }
    }
}

/// The start of a file's text, fit for a message.
pub(super) fn excerpt(text: &[u8]) -> String {
    text[..text.len().min(24)].escape_ascii().to_string().replace("\\'", "'")
}
