//! Writes the source out again with only the selected tokens.

use super::libraries::{self, Needs};
use super::select::Selection;
use crate::preprocess::{Piece, Unit};
use crate::standard::{self, names::Prelude};
use crate::tokens::Token;
use std::fmt::Write;

/// The source, and the headers that were neither found nor known. `required` is code that follows it.
pub(super) fn write(unit: &Unit, selection: &Selection, required: &[Token]) -> (String, Vec<String>) {
    let kept: Vec<Token> = unit.tokens.iter().zip(&selection.kept).filter(|pair| *pair.1).map(|pair| *pair.0).collect();
    let prelude = Prelude::new(unit, &[&kept[..], required].concat(), true);
    let (mut needs, mut missing) = (Needs::new(&selection.words), Vec::new());
    let mut text = format!("namespace std {{}}\n{}{}", prelude.macros, prelude.declarations);
    let (mut last_group, mut is_whole) = (usize::MAX, false);
    for piece in &unit.pieces {
        match *piece {
            Piece::Verbatim(verbatim) => text += verbatim,
            Piece::Hint { text: pragma, next } if selection.kept.get(next) == Some(&true) => text += pragma,
            Piece::Spent(spent) | Piece::Hint { text: spent, .. } => text.extend(spent.matches('\n')),
            Piece::Line { file, line } => _ = write!(text, "\n#line {line} \"{}\"\n", file.escape_debug()),
            Piece::Foreign { name, is_quoted } => {
                for header in needs.headers_for(name) {
                    // A library has its own idea of such names, and must not take this for nvcc.
                    _ = write!(text, "{}#include <{header}>\n{}", prelude.undefine, prelude.macros);
                }
                if !libraries::is_known(name) && !standard::is_of_the_system(name) {
                    missing.push(name.to_string());
                    // It may have set a macro that the kernels test.
                    text.extend(is_quoted.then(|| format!("#warning {name:?} was not found, and is left out")));
                }
            }
            Piece::Code { before, text: code, group } => {
                let is_first = std::mem::replace(&mut last_group, group) != group;
                let tokens = unit.groups[group]..unit.groups.get(group + 1).copied().unwrap_or(unit.tokens.len());
                if is_first {
                    is_whole = selection.kept[tokens.clone()].iter().all(|&is_kept| is_kept);
                }
                if is_whole {
                    text.extend([before, code]);
                    continue;
                }
                text.extend(before.matches('\n'));
                // One macro can make both a kernel and the host function that launches it.
                for at in tokens.take_while(|_| is_first) {
                    if selection.kept[at] {
                        text.extend([" ", unit.tokens[at].text, " "]);
                    } else if selection.virtuals.contains(&at) {
                        _ = write!(text, " virtual void __cs_host_function_{at}() {{}} ");
                    }
                }
                text.extend(code.matches('\n'));
            }
        }
    }
    missing.sort();
    missing.dedup();
    (text, missing)
}
