//! Writes one list of questions about the bindings twice, for the C compiler and for rustc.

use crate::{Headers, bindings};
use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// Each struct or union of the bindings, with its fields' names and types.
type Records<'a> = BTreeMap<&'a str, Vec<(&'a str, &'a str)>>;

/// One integer expression in both languages.
struct Question {
    c: String,
    rust: String,
}

pub(crate) fn build(headers: &Headers, out: &Path) {
    let (types, constants) = (bindings("generated/types.rs"), bindings("constants.rs"));
    let records = records(&types);
    let mut questions = Vec::new();
    for name in records.keys().filter(|name| !name.contains("__bindgen_ty_")) {
        questions.push(Question { c: format!("sizeof({})", c_type(name)), rust: format!("size_of::<{name}>()") });
        questions.push(Question { c: format!("alignof({})", c_type(name)), rust: format!("align_of::<{name}>()") });
        ask_offsets(&records, name, name, &[], &mut questions);
    }
    for name in types.lines().chain(constants.lines()).filter_map(constant_name) {
        questions.push(Question { c: name.into(), rust: name.into() });
    }

    let c: String = questions.iter().map(|q| format!("(long long)({}),\n", q.c)).collect();
    let rust: String = questions.iter().map(|q| format!("({:?}, bits({})),\n", q.c, q.rust)).collect();
    let source = format!(
        "#include <stddef.h>\n#include <api.h>\n\
         extern \"C\" long long abi_answer(size_t i) {{ static const long long all[] = {{\n{c}}}; return all[i]; }}\n"
    );
    fs::write(out.join("abi_probe.cpp"), source).expect("OUT_DIR is writable");
    fs::write(out.join("abi_probe.rs"), format!("[{rust}]")).expect("OUT_DIR is writable");

    // As C++, where a struct's tag and its typedef are both plain type names, as in the bindings.
    cc::Build::new()
        .cpp(true)
        .std("c++14")
        .warnings(false)
        .cargo_metadata(false)
        .includes([Path::new("ci/bindings"), Path::new("ci/bindings/interop"), &headers.folder])
        .file(out.join("abi_probe.cpp"))
        .compile("abi_probe");
    println!("cargo::rerun-if-changed=ci/bindings/api.h");
    println!("cargo::rustc-link-search=native={}", out.display());
}

/// bindgen joins the tag of a struct declared inside a union to the union's.
fn c_type(name: &str) -> String {
    name.replace("_union_", "_union::")
}

/// Relies on rustfmt's layout: one field a line. An enum counts as a record with no fields.
fn records(types: &str) -> Records<'_> {
    let mut records = Records::new();
    let mut current = "";
    for line in types.lines() {
        if let Some(rest) = line.strip_prefix("pub struct ").or_else(|| line.strip_prefix("pub union ")) {
            current = rest.split([' ', '(']).next().unwrap_or(rest);
            records.insert(current, Vec::new());
        } else if line.starts_with("    _unused:") {
            records.remove(current);
        } else if let Some((name, kind)) = line.strip_prefix("    pub ").and_then(|field| field.split_once(':')) {
            records.entry(current).or_default().push((name, kind.trim_matches([' ', ','])));
        }
    }
    records
}

/// Goes into members of unnamed types too, which C can reach only through the outer struct.
fn ask_offsets(records: &Records, outer: &str, record: &str, above: &[&str], questions: &mut Vec<Question>) {
    for (field, kind) in &records[record] {
        let path = [above, &[field]].concat();
        if !field.starts_with("__bindgen_") {
            let named = path.iter().filter(|part| !part.starts_with("__bindgen_"));
            // bindgen appends an underscore to Rust's keywords.
            let c_path: Vec<_> = named
                .map(|&part| if matches!(part, "type_" | "fn_") { &part[..part.len() - 1] } else { part })
                .collect();
            questions.push(Question {
                c: format!("offsetof({}, {})", c_type(outer), c_path.join(".")),
                rust: format!("offset_of!({outer}, {})", path.join(".")),
            });
        }
        if kind.contains("__bindgen_ty_") && records.contains_key(kind) {
            ask_offsets(records, outer, kind, &path, questions);
        }
    }
}

fn constant_name(line: &str) -> Option<&str> {
    match line.strip_prefix("pub const ") {
        Some(rest) => rest.split(':').next(),
        None => line.strip_prefix("    ")?.split_once(" = CU_LAUNCH_ATTRIBUTE_").map(|(alias, _)| alias),
    }
}
