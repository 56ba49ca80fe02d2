//! The C++ that stands in for what NVRTC has built in. A source gets only the parts that it uses, which keeps
//! compiling quick.

use super::tokens::{closing, tokenize};
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

macro_rules! files {
    ($folder:literal: $($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!("../../../device/", $folder, "/", $name)))),*]
    };
}

pub(super) const PREDEFINED: &str = include_str!("../../../device/predefined.h");

/// Headers that a source may include.
pub(super) const STAND_INS: &[(&str, &str)] = files!("include":
    "__emu_float16.h", "cuda_fp16.h", "cuda_bf16.h", "cooperative_groups.h", "cooperative_groups/reduce.h",
);

/// Each part uses only those before it.
const PARTS: &[(&str, &str)] = files!("builtin":
    "core.h", "checks.h", "volatile.h", "heap.h", "std.h", "system.h", "vectors.h", "warp.h", "atomics.h", "integers.h",
    "rounding.h", "math.h", "special.h", "narrow.h", "ptx.h",
);
/// The first few are not chosen by the names that they declare.
const UNNAMED_PARTS: usize = 5;
const NEEDS: [(&str, &str); 3] = [("special.h", "math.h"), ("ptx.h", "narrow.h"), ("ptx.h", "system.h")];

/// The part that declares `name`.
pub(super) fn part_with(name: &str) -> Option<&'static str> {
    static DECLARED: LazyLock<HashMap<String, &str>> = LazyLock::new(|| {
        let everywhere: HashSet<&str> = tokenize(PARTS[0].1).iter().map(|token| token.text).collect();
        let mut declared =
            HashMap::from([("new".into(), "heap.h"), ("delete".into(), "heap.h"), ("std".into(), "std.h")]);
        for &(part, text) in &PARTS[UNNAMED_PARTS..] {
            let suffixes: &[&str] = match part {
                "math.h" | "special.h" => &["", "f"],
                "atomics.h" => &["", "_block", "_system"],
                "rounding.h" => &["", "_rn", "_rz", "_ru", "_rd"],
                _ => &[""],
            };
            for name in declared_names(text).into_iter().filter(|name| name.len() > 1 && !everywhere.contains(name)) {
                declared.extend(suffixes.iter().map(|suffix| (format!("{name}{suffix}"), part)));
            }
        }
        declared
    });
    DECLARED.get(name).copied()
}

/// The global functions of a part, and the words that it passes to its macros.
fn declared_names(text: &str) -> Vec<&str> {
    const TYPES: [&str; 5] = ["float", "double", "short", "signed", "__int128"];
    let tokens = tokenize(text);
    let (mut names, mut at) = (Vec::new(), 1);
    while at < tokens.len() {
        let end = closing(&tokens, at);
        if tokens[at].text == "(" && tokens[at - 1].text.starts_with("__EMU_") {
            names.extend(tokens[at..end].iter().map(|token| token.text));
        } else if tokens[at].text == "(" {
            names.push(tokens[at - 1].text);
        }
        at = end + 1;
    }
    names.retain(|name| !TYPES.contains(name));
    names
}

/// The text of the core, the `wanted` parts and what they need.
pub(super) fn text(wanted: &HashSet<&str>) -> String {
    let is_needed = |part| NEEDS.iter().any(|&(user, used)| used == part && wanted.contains(user));
    let parts = PARTS.iter().filter(|&&(part, _)| part == "core.h" || wanted.contains(part) || is_needed(part));
    // The flag marks a system header, whose warnings are not the user's business.
    parts.map(|(part, text)| format!("# 1 \"built-in {part}\" 3\n{text}")).collect()
}

/// Changes whenever the same source would give another image.
pub(super) fn fingerprint() -> u64 {
    static HASH: LazyLock<u64> = LazyLock::new(|| {
        let translator = [include_str!("translate.rs"), include_str!("inline_ptx.rs"), include_str!("host.rs")];
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), PREDEFINED, STAND_INS, PARTS, translator).hash(&mut hasher);
        hasher.finish()
    });
    *HASH
}
