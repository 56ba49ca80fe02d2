//! Writes the source out again with only the selected tokens.

use super::libraries::{self, Needs};
use super::select::Selection;
use crate::preprocess::{Piece, Unit};
use crate::standard::{self, names::Prelude};
use crate::tokens::Token;
use std::fmt::Write;

/// NVRTC 13 declares the device runtime's functions only with this header, which warns if it is included by itself.
const DEVICE_RUNTIME: &str = "#if __CUDACC_VER_MAJOR__ >= 13 && __has_include(<cuda_device_runtime_api.h>)
#define __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#include <cuda_device_runtime_api.h>
#undef __CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__
#endif
";

/// The source, and the headers that were neither found nor known. `required` is code that follows it.
pub(super) fn write(
    unit: &Unit,
    selection: &Selection,
    required: &[Token],
    calls_runtime: bool,
) -> (String, Vec<String>) {
    let kept: Vec<Token> = unit.tokens.iter().zip(&selection.kept).filter(|pair| *pair.1).map(|pair| *pair.0).collect();
    let prelude = Prelude::new(unit, &[&kept[..], required].concat(), true);
    let (mut needs, mut missing) = (Needs::new(&selection.words), Vec::new());
    let mut text = format!("namespace std {{}}\n{}{}", prelude.macros, prelude.declarations);
    if calls_runtime {
        text += DEVICE_RUNTIME;
    }
    let is_kept = |at: usize| selection.kept.get(at) == Some(&true);
    let (mut last_group, mut is_whole) = (usize::MAX, false);
    for piece in &unit.pieces {
        match *piece {
            Piece::Verbatim(verbatim) => text += verbatim,
            // The compiler has other headers than the ones that count here.
            Piece::Decided { text: condition, directive, holds } => {
                _ = write!(text, "#{directive} {}", u8::from(holds));
                blank(&mut text, condition);
            }
            Piece::Pragma { text: pragma, word, next } => match word {
                "unroll" if is_kept(next) => text += pragma,
                _ if matches!(word, "pack" | "push_macro" | "pop_macro") || word.starts_with("nv_") => text += pragma,
                _ => blank(&mut text, pragma),
            },
            Piece::Line(ref place) => _ = write!(text, "{place}"),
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
                    // A macro that expands to nothing goes with what follows it.
                    is_whole = is_kept(tokens.start) && tokens.clone().all(is_kept);
                }
                if is_whole {
                    text.extend([before, code]);
                    continue;
                }
                blank(&mut text, before);
                // One macro can make both a kernel and the host function that launches it.
                for at in tokens.take_while(|_| is_first) {
                    if selection.kept[at] {
                        text.extend([" ", unit.tokens[at].text, " "]);
                    } else if let Some(replacement) = selection.replacements.get(&at) {
                        text.extend([" ", replacement, " "]);
                    }
                }
                blank(&mut text, code);
            }
        }
    }
    missing.sort();
    missing.dedup();
    (text, missing)
}

/// Leaves the line breaks of `dropped`, and keeps its neighbours apart.
fn blank(text: &mut String, dropped: &str) {
    text.extend(dropped.matches('\n'));
    text.extend((!text.ends_with([' ', '\n'])).then_some(' '));
}
