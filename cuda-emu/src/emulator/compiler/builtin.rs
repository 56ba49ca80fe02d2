//! The C++ that stands in for what NVRTC has built in. A source gets only the declarations that it uses, which keeps
//! compiling quick.

use cuda_source::tokens::{self, Kind, Token, closing};
use std::collections::{BTreeSet, HashMap, HashSet};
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
    "cooperative_groups/scan.h", "cooperative_groups/memcpy_async.h",
);

/// Headers whose names a project may use for its own, which then go first.
pub(super) const LAST_STAND_INS: &[(&str, &str)] = files!("include": "cuComplex.h", "math_constants.h");

/// More of those, which add nothing to what is built in.
pub(super) const EMPTY_HEADERS: &[&str] = &[
    "vector_types.h",
    "vector_functions.h",
    "builtin_types.h",
    "device_functions.h",
    "device_atomic_functions.h",
    "math_functions.h",
    "texture_types.h",
    "surface_types.h",
    "driver_types.h",
];

/// Each goes in as a whole: the first two always, the others when a source has their trigger word.
const WHOLE_PARTS: &[(&str, &str)] = files!("builtin": "core.h", "checks.h", "volatile.h", "heap.h", "std.h");
const TRIGGERS: [(&str, usize); 4] = [("volatile", 2), ("new", 3), ("delete", 3), ("std", 4)];

/// These are taken apart into declarations. Each uses only what comes before it. A macro's invocation counts as
/// declaring the words that it is passed, and its body may call only builtins and `__emu` helpers.
const PARTS: &[(&str, &str)] = files!("builtin":
    "system.h", "vectors.h", "warp.h", "atomics.h", "integers.h", "rounding.h", "math.h", "special.h", "narrow.h",
    "ptx.h", "textures.h", "runtime.h",
);

struct Declaration {
    part: &'static str,
    /// The comments and directives in front of it.
    before: &'static str,
    text: String,
    /// False for a namespace of helpers, which goes in with anything else of its part.
    has_names: bool,
    mentions: Vec<&'static str>,
}

#[derive(Default)]
struct Catalogue {
    declarations: Vec<Declaration>,
    by_name: HashMap<String, Vec<usize>>,
}

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    let mut common: HashSet<&str> = tokens::code(WHOLE_PARTS[0].1).iter().map(|token| token.text).collect();
    common.extend(["float", "double", "short", "signed", "__is_same"]);
    common.extend(["FETCH", "LINE", "PLANE", "VOLUME", "LAYERED_LINE", "LAYERED_PLANE", "CUBE", "LAYERED_CUBE"]);
    let mut catalogue = Catalogue::default();
    for &(part, text) in PARTS {
        let tokens = tokens::code(text);
        let mut rest = &tokens[..];
        while !rest.is_empty() {
            let (length, mut names) = first_declaration(rest);
            names.retain(|name| name.len() > 1 && !name.starts_with("__EMU_") && !common.contains(name));
            catalogue.add(part, &rest[..length], &names);
            rest = &rest[length..];
        }
    }
    catalogue
});

/// Its length in tokens, and the names that it declares.
fn first_declaration(tokens: &[Token<'static>]) -> (usize, Vec<&'static str>) {
    if tokens[0].text.starts_with("__EMU_") {
        let end = closing(tokens, 1);
        return (end + 1, tokens[..end].iter().map(|token| token.text).collect());
    }
    let (mut names, mut at) = (Vec::new(), 0);
    while !matches!(tokens[at].text, ";" | "{") {
        names.extend((tokens[at].text == "(").then(|| tokens[at - 1].text));
        at = closing(tokens, at) + 1;
    }
    let end = closing(tokens, at);
    match tokens[0].text {
        "typedef" => names = vec![tokens[at - 1].text],
        "struct" => names = vec![tokens[1].text],
        "enum" => names = tokens[..end].iter().filter(|token| token.kind == Kind::Word).map(|word| word.text).collect(),
        _ => {}
    }
    (end + 1 + usize::from(tokens.get(end + 1).is_some_and(|next| next.text == ";")), names)
}

impl Catalogue {
    fn add(&mut self, part: &'static str, tokens: &[Token<'static>], names: &[&str]) {
        let suffixes: &[&str] = match part {
            "math.h" | "special.h" => &["", "f"],
            "atomics.h" => &["", "_block", "_system"],
            "rounding.h" if tokens[0].text.starts_with("__EMU_DIRECTED") => &["_rz", "_ru", "_rd"],
            "rounding.h" => &["", "_rn", "_rz", "_ru", "_rd"],
            _ => &[""],
        };
        for name in names.iter().flat_map(|name| suffixes.iter().map(move |suffix| format!("{name}{suffix}"))) {
            self.by_name.entry(name).or_default().push(self.declarations.len());
        }
        self.declarations.push(Declaration {
            part,
            before: tokens[0].before,
            text: tokens.iter().flat_map(|token| [token.before, token.text]).skip(1).collect(),
            has_names: !names.is_empty(),
            mentions: tokens.iter().map(|token| token.text).filter(|word| word.len() > 1).collect(),
        });
    }
}

/// The part that declares `name`.
pub(super) fn part_with(name: &str) -> Option<&'static str> {
    CATALOGUE.by_name.get(name).map(|found| CATALOGUE.declarations[found[0]].part)
}

/// `name` itself, if something declares it.
pub(super) fn declared(name: &str) -> Option<&'static str> {
    CATALOGUE.by_name.get_key_value(name).map(|(name, _)| name.as_str())
}

/// What a source with these words needs in front of it.
pub(super) fn text(words: &HashSet<&str>) -> String {
    let Catalogue { declarations, by_name } = &*CATALOGUE;
    let (mut wanted, mut pending) = (BTreeSet::new(), Vec::from_iter(words.iter().copied()));
    while let Some(word) = pending.pop() {
        for &index in by_name.get(word).into_iter().flatten() {
            if wanted.insert(index) {
                pending.extend(&declarations[index].mentions);
            }
        }
    }

    // The flag marks a system header, whose warnings are not the user's business.
    let mut text = String::from("# 1 \"built-in code\" 3\n");
    let is_triggered = |part| part < 2 || TRIGGERS.iter().any(|&(word, needs)| needs == part && words.contains(word));
    text.extend(WHOLE_PARTS.iter().enumerate().filter(|&(index, _)| is_triggered(index)).map(|(_, part)| part.1));
    let parts: Vec<&str> = wanted.iter().map(|&index| declarations[index].part).collect();
    for (index, declaration) in declarations.iter().enumerate().filter(|(_, found)| parts.contains(&found.part)) {
        text += if declaration.before.is_empty() { "\n" } else { declaration.before };
        if !declaration.has_names || wanted.contains(&index) {
            text += &declaration.text;
        }
    }
    text + "\n"
}

/// Changes whenever the same source would give another image.
pub(super) fn fingerprint() -> u64 {
    static HASH: LazyLock<u64> = LazyLock::new(|| {
        let translator = [
            include_str!("translate.rs"),
            include_str!("inline_ptx.rs"),
            include_str!("host.rs"),
            include_str!("builtin.rs"),
            include_str!("image.rs"),
            include_str!("mod.rs"),
            include_str!("options.rs"),
        ];
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), PREDEFINED, STAND_INS, LAST_STAND_INS, WHOLE_PARTS, PARTS, translator)
            .hash(&mut hasher);
        hasher.finish()
    });
    *HASH
}

#[cfg(test)]
mod tests {
    use super::super::{host, options::Options};
    use super::*;

    /// Selecting one declaration must bring along all that it uses.
    #[test]
    fn each_name_compiles_with_what_it_selects() {
        let mut source = text(&HashSet::new());
        let core = source.len();
        let selections: BTreeSet<String> = CATALOGUE.by_name.keys().map(|name| text(&[name.as_str()].into())).collect();
        for (index, selection) in selections.iter().enumerate() {
            // In a namespace of its own, no selection sees another's declarations.
            let own = &selection[core - 1..];
            source +=
                &format!("namespace selection{index} {{ namespace __emu {{ using namespace ::__emu; }}\n{own}\n}}\n");
        }
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, source).unwrap();
        let mut command = host::compiler().unwrap().command(&Options::parse(&["-w".into()]).unwrap());
        let finished = command.arg("-fsyntax-only").arg(file.path()).output().unwrap();
        assert!(finished.status.success(), "{}", String::from_utf8_lossy(&finished.stderr));
    }
}
