//! The names that kernels written for nvcc take for granted. Each is defined only for a source that uses it and does
//! not define it.

use super::{CMATH, FLOAT, INTTYPES, LIMITS, MATH, NUMERIC_LIMITS, STDINT, TYPE_TRAITS};
use crate::declarations::{Entity, Outline};
use crate::preprocess::Unit;
use crate::tokens::{self, Kind, Token, Tokens};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeSet;
use std::fmt::Write;
use std::sync::LazyLock;

/// What tells nvcc and its platform apart from NVRTC.
pub(crate) const NVCC: &str = match (cfg!(windows), cfg!(target_arch = "aarch64")) {
    (true, _) => "#define __NVCC__ 1\n#define _WIN32 1\n",
    (_, true) => "#define __NVCC__ 1\n#define __linux__ 1\n#define __unix__ 1\n#define __aarch64__ 1\n",
    (_, false) => "#define __NVCC__ 1\n#define __linux__ 1\n#define __unix__ 1\n#define __x86_64__ 1\n",
};

/// Names that NVRTC has in `std` already.
const IN_STD_ALREADY: [&str; 3] = ["move", "forward", "initializer_list"];
/// Names that it has outside `std` only, apart from the math functions.
const OUTSIDE_STD: &[&str] = &[
    "size_t",
    "ptrdiff_t",
    "clock_t",
    "printf",
    "malloc",
    "free",
    "memcpy",
    "memset",
    "labs",
    "llabs",
    "lrint",
    "llrint",
    "logb",
    "ilogb",
    "scalbn",
    "remquo",
];

struct Macro {
    text: &'static str,
    /// The headers, one of which nvcc needs for it. Most need none.
    headers: &'static [&'static str],
}

#[derive(Default)]
struct Table {
    macros: FxHashMap<&'static str, Macro>,
    global: FxHashMap<&'static str, &'static str>,
    in_std: FxHashMap<&'static str, &'static str>,
    math: FxHashSet<&'static str>,
}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    for text in include_str!("names.h").split("\n\n").chain([NUMERIC_LIMITS, TYPE_TRAITS]) {
        let tokens = tokens::code(text);
        if let Some(name) = definition(text).and_then(|mut operands| operands.next()).filter(|_| tokens.is_empty()) {
            let headers: &[&str] = if name.text == "CUDA_VERSION" { &["cuda.h"] } else { &[] };
            table.macros.insert(name.text, Macro { text, headers });
        }
        for declaration in Outline::new(&tokens).declarations {
            let names = if declaration.scope == 0 { &mut table.global } else { &mut table.in_std };
            names.extend(declaration.names.iter().map(|&name| (name, text)));
        }
    }
    for file in [LIMITS, FLOAT, MATH, STDINT, INTTYPES] {
        let headers: &[&str] = if file == FLOAT { &["float.h", "cfloat"] } else { &[] };
        for text in file.lines().filter(|line| !line.contains("__CS_")) {
            let name = definition(text).and_then(|mut operands| operands.next());
            name.into_iter().for_each(|name| _ = table.macros.entry(name.text).or_insert(Macro { text, headers }));
        }
    }
    table.math = tokens::code(CMATH).windows(2).filter(|pair| pair[0].text == "::").map(|pair| pair[1].text).collect();
    table
});

/// What follows the first `#define` in `text`.
fn definition(text: &str) -> Option<Tokens<'_>> {
    Tokens::new(text).filter_map(|token| token.directive()).find(|(name, _)| *name == "define").map(|found| found.1)
}

/// The name and body of the macro `name`, if nvcc has it given the headers that are `included`.
pub(crate) fn predefined(name: &str, included: impl Fn(&str) -> bool) -> Option<Tokens<'static>> {
    let found = TABLE.macros.get(name)?;
    definition(found.text).filter(|_| found.headers.is_empty() || found.headers.iter().any(|header| included(header)))
}

/// The sign and the type behind a name of `<stdint.h>`: those of the host's library, or else those of the toolkit's.
fn integer(name: &str, as_on_host: bool) -> Option<(&'static str, &'static str)> {
    let (sign, rest) = name.strip_prefix('u').map_or(("signed", name), |rest| ("unsigned", rest));
    let width = rest.strip_prefix("int")?.strip_suffix("_t")?;
    let is_glibc = as_on_host && !cfg!(windows);
    Some(match width.trim_start_matches("_least").trim_start_matches("_fast") {
        "8" => (sign, "char"),
        "16" | "32" if is_glibc && width.starts_with("_fast") => (sign, "long"),
        "16" => (sign, "short"),
        "32" => (sign, "int"),
        "64" | "ptr" | "max" => (sign, if is_glibc { "long" } else { "long long" }),
        _ => return None,
    })
}

fn is_math_function(name: &str) -> bool {
    let has_float_form = |stem: &str| TABLE.math.contains(stem) && !stem.starts_with("is") && stem != "abs";
    TABLE.math.contains(name) || name.strip_suffix('f').is_some_and(has_float_form)
}

/// Whether device code can have `std::name`.
pub(crate) fn is_in_std(name: &str) -> bool {
    TABLE.in_std.contains_key(name)
        || IN_STD_ALREADY.contains(&name)
        || OUTSIDE_STD.contains(&name)
        || is_math_function(name)
        || integer(name, true).is_some()
}

/// Whether device code has a type or a constant of this name without declaring it.
pub(crate) fn is_built_in(name: &str) -> bool {
    let element = name.strip_suffix(['1', '2', '3', '4']).map(|stem| stem.strip_prefix('u').unwrap_or(stem));
    matches!(element, Some("char" | "short" | "int" | "long" | "longlong" | "float" | "double"))
        || matches!(name, "dim3" | "size_t" | "ptrdiff_t" | "clock_t" | "NULL" | "CUDART_VERSION")
        || matches!(name, "cudaTextureObject_t" | "cudaSurfaceObject_t")
        || TABLE.macros.contains_key(name)
        || TABLE.global.contains_key(name)
        || integer(name, true).is_some()
}

/// The definitions of the standard names that a source uses and does not define.
#[derive(Default)]
pub(crate) struct Prelude {
    pub(crate) macros: String,
    /// Takes those macros back.
    pub(crate) undefine: String,
    pub(crate) declarations: String,
}

/// Ordered, so that the same source gives the same text.
#[derive(Default)]
struct Usage<'a> {
    global: BTreeSet<&'a str>,
    in_std: BTreeSet<&'a str>,
    /// The libraries' `cuda::std` is named.
    has_cuda_std: bool,
}

impl<'a> Usage<'a> {
    /// The standard names in `code`, less those that it declares.
    fn new(code: &[Token<'a>]) -> Self {
        let (mut usage, outline) = (Self::default(), Outline::new(code));
        let (mut opens_std, mut assigned) = (false, FxHashSet::default());
        for (at, token) in code.iter().enumerate().filter(|(_, token)| token.kind == Kind::Word) {
            let (word, back) = (token.text, |count| outline.text(at.wrapping_sub(count)));
            let follows_std = (back(2), back(1)) == ("std", "::");
            opens_std |= word == "std" && (back(2), back(1)) == ("using", "namespace");
            usage.has_cuda_std |= follows_std && back(4) == "cuda";
            if follows_std && back(4) != "cuda" {
                usage.in_std.extend(is_in_std(word).then_some(word));
            } else if is_built_in(word) || is_in_std(word) {
                usage.global.insert(word);
                assigned.extend((outline.text(at + 1) == "=" && TABLE.macros.contains_key(word)).then_some(word));
            }
        }
        usage.global.retain(|word| !assigned.contains(word));
        let declarations = || outline.declarations.iter().filter(|found| found.entity != Entity::Using);
        for found in declarations().filter(|found| !found.is_instance) {
            let is_global = |name: &&&str| found.scope == 0 || TABLE.macros.contains_key(**name);
            found.names.iter().filter(is_global).for_each(|name| _ = usage.global.remove(name));
        }
        for found in outline.declarations.iter().filter(|found| found.entity == Entity::Using && found.scope == 0) {
            found.names.iter().filter(|_| found.qualifiers != ["std"]).for_each(|name| _ = usage.global.remove(name));
        }
        if opens_std {
            usage.in_std.extend(usage.global.iter().filter(|word| TABLE.in_std.contains_key(*word)));
        }
        for found in outline.declarations.iter().filter(|found| outline.scopes[found.scope].0 == "std") {
            found.names.iter().filter(|_| !found.is_instance).for_each(|name| _ = usage.in_std.remove(name));
        }
        usage
    }
}

impl Prelude {
    /// For `code`, which is some of the unit's. If `as_nvcc`, the integer types are the host's.
    pub(crate) fn new(unit: &Unit, code: &[Token], as_nvcc: bool) -> Self {
        let (usage, mut prelude) = (Usage::new(code), Self::default());
        for line in NVCC.lines().filter(|_| as_nvcc) {
            prelude.define(definition(line).and_then(|mut name| name.next()).map_or("", |name| name.text), line);
        }

        let mut pending: Vec<&str> = usage.global.iter().copied().filter(|name| !unit.defined.contains(name)).collect();
        pending.extend(&unit.assumed);
        let mut seen = FxHashSet::default();
        while let Some(name) = pending.pop() {
            let Some(found) = TABLE.macros.get(name).filter(|_| seen.insert(name)) else { continue };
            pending.extend(definition(found.text).into_iter().flatten().map(|token| token.text));
            let is_long = as_nvcc && !cfg!(windows) && (name.contains("INT") || name.starts_with("PRI"));
            let text = if is_long { found.text.replace("ll", "l") } else { found.text.into() };
            match unit.defined.contains(name) {
                true => _ = writeln!(prelude.declarations, "#ifndef {name}\n{text}\n#endif"),
                false => prelude.define(name, &text),
            }
        }

        for name in usage.global.union(&usage.in_std) {
            let Some((sign, width)) = integer(name, as_nvcc) else { continue };
            let (typedef, is_global) = (format!("typedef {sign} {width} {name};"), usage.global.contains(name));
            if is_global && width == "long" {
                // The toolkit's headers declare these names as `long long`, so ours go by others.
                prelude.define(name, &format!("#define {name} __cs_{name}"));
                if usage.has_cuda_std {
                    _ = writeln!(prelude.declarations, "namespace cuda {{ namespace std {{ {typedef} }} }}");
                }
            }
            prelude.declarations.extend(is_global.then(|| format!("{typedef}\n")));
            if usage.in_std.contains(name) {
                _ = writeln!(prelude.declarations, "namespace std {{ {typedef} }}");
            }
        }

        let in_std = usage.in_std.iter().filter_map(|name| TABLE.in_std.get(name));
        let paragraphs: BTreeSet<_> =
            usage.global.iter().filter_map(|name| TABLE.global.get(name)).chain(in_std).collect();
        paragraphs.iter().for_each(|text| _ = writeln!(prelude.declarations, "{text}"));
        for name in usage.in_std.iter().filter(|name| is_math_function(name) || OUTSIDE_STD.contains(name)) {
            _ = writeln!(prelude.declarations, "namespace std {{ using ::{name}; }}");
        }
        prelude
    }

    fn define(&mut self, name: &str, text: &str) {
        _ = writeln!(self.macros, "#ifndef {name}\n{text}\n#endif");
        _ = writeln!(self.undefine, "#undef {name}");
    }
}
