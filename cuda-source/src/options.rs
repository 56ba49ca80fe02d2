//! Splits NVRTC's options into names and values.

/// One option, in any of its spellings.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Parsed<'a> {
    /// Without its dashes. Empty if it has none.
    pub name: &'a str,
    /// Empty if there is none.
    pub value: &'a str,
    /// The one or two strings that it was given as.
    pub words: &'a [String],
}

/// The options in order.
pub fn parse(mut options: &[String]) -> impl Iterator<Item = Parsed<'_>> {
    std::iter::from_fn(move || {
        let (name, mut value) = split(options.first()?.trim());
        let needs_value = matches!(name, "D" | "U" | "I" | "include")
            || matches!(name, "define-macro" | "undefine-macro" | "include-path" | "pre-include");
        let next = options.get(1).filter(|_| needs_value && value.is_empty());
        value = next.map_or(value, |next| next.trim());
        if name == "I" || name.contains("include") {
            value = value.trim_matches('"');
        }
        Some(Parsed { name, value, words: options.split_off(..1 + usize::from(next.is_some()))? })
    })
}

fn split(option: &str) -> (&str, &str) {
    let Some(rest) = option.strip_prefix('-') else { return ("", "") };
    if rest.starts_with(['D', 'U', 'I']) {
        return (&rest[..1], rest[1..].trim_start_matches([' ', '=']));
    }
    let rest = rest.strip_prefix('-').unwrap_or(rest);
    rest.split_once(['=', ' ']).map_or((rest, ""), |(name, value)| (name, value.trim_start_matches([' ', '='])))
}
