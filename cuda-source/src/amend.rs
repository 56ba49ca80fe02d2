//! A second chance for a source that NVRTC refuses and nvcc would take.

use crate::preprocess::Piece;
use crate::standard::names::Prelude;
use crate::target::{Settings, Target};
use std::fmt::Write;
use typed_arena::Arena;

/// `source` with the standard names that it uses and does not define, and with the user's headers written into it,
/// decoded. Lines keep their numbers. The options to compile it with come second.
///
/// Gives `None` if there is nothing to change.
pub fn amend(source: &str, target: &Target) -> Option<(String, Vec<String>)> {
    let (arena, settings) = (Arena::new(), Settings::new(target));
    let (unit, required) = settings.preprocess(&arena, source, target, "").ok()?;
    let prelude = Prelude::new(&unit, &[&unit.tokens[..], &required].concat(), false);
    let mut text = prelude.macros + &prelude.declarations;
    if text.is_empty() && !unit.has_headers {
        return None;
    }
    for piece in &unit.pieces {
        match *piece {
            Piece::Verbatim(piece) | Piece::Pragma { text: piece, .. } | Piece::Decided { text: piece, .. } => {
                text += piece;
            }
            Piece::Code { before, text: code, .. } => text.extend([before, code]),
            Piece::Foreign { name, is_quoted: true } => _ = write!(text, "#include \"{name}\""),
            Piece::Foreign { name, is_quoted: false } => _ = write!(text, "#include <{name}>"),
            Piece::Line(ref place) => _ = write!(text, "{place}"),
        }
    }
    Some((text, settings.others.clone()))
}
