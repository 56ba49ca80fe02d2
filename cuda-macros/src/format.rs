//! The part of Rust's format strings that `printf` can follow.

pub(crate) enum Segment {
    Text(String),
    /// A name, a position, or nothing for the next one.
    Argument(String, Style),
}

pub(crate) struct Style {
    pub(crate) sign: bool,
    pub(crate) zeros: bool,
    pub(crate) width: u8,
    pub(crate) precision: Option<u8>,
    /// `x`, `X`, `e`, or a space for the default.
    pub(crate) kind: char,
}

pub(crate) fn parse(mut template: &str) -> Result<Vec<Segment>, String> {
    let mut segments = Vec::new();
    while let Some(brace) = template.find(['{', '}']) {
        let (text, rest) = template.split_at(brace);
        if rest.starts_with("{{") || rest.starts_with("}}") {
            segments.push(Segment::Text(template[..=brace].into()));
            template = &rest[2..];
            continue;
        }
        let (inside, after) = rest[1..].split_once('}').ok_or("this format has an unmatched brace")?;
        let (name, style) = inside.split_once(':').unwrap_or((inside, ""));
        let advice =
            || format!("the device cannot print `{{{inside}}}`: use a width, a precision, `+`, `0`, `x` or `e`");
        segments.push(Segment::Text(text.into()));
        segments.push(Segment::Argument(name.trim().into(), parse_style(style).ok_or_else(advice)?));
        template = after;
    }
    segments.push(Segment::Text(template.into()));
    Ok(segments)
}

fn parse_style(style: &str) -> Option<Style> {
    let mut rest = style.strip_prefix('>').unwrap_or(style);
    let mut flag = |flag| rest.strip_prefix(flag).map(|after| rest = after).is_some();
    let (sign, zeros) = (flag('+'), flag('0'));
    let kind = rest.chars().next_back().filter(|last| "xXe".contains(*last));
    let numbers = rest.strip_suffix(['x', 'X', 'e', '?']).unwrap_or(rest);
    let (width, precision) = numbers.split_once('.').map_or((numbers, None), |(width, digits)| (width, Some(digits)));
    let width = if width.is_empty() { 0 } else { width.parse().ok()? };
    Some(Style {
        sign,
        zeros,
        width,
        precision: precision.map(str::parse).transpose().ok()?,
        kind: kind.unwrap_or(' '),
    })
}
