//! Hashing every file that a compilation could read.
//!
//! NVRTC does not say which it did read. So this follows every `#include`, whatever conditions it stands under, into
//! every folder that could serve it.

use super::Request;
use super::scan::without_comments;
use std::collections::HashSet;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

/// Returns `None` if the text does not determine the result, as with an include whose name is a macro.
pub(super) fn hash_files(request: &Request, toolkit: &[PathBuf], hasher: &mut impl Hasher) -> Option<()> {
    let mut folders = vec![PathBuf::new(), Path::new(&request.name).parent().unwrap_or(Path::new("")).to_owned()];
    // Names still to be looked for, each with the folder of the file that names it.
    let mut pending: Vec<(String, PathBuf)> = Vec::new();
    let mut options = request.options.iter().map(|option| option.trim());
    while let Some(option) = options.next() {
        if varies(option) {
            return None;
        }
        let mut value = |names: [&str; 2]| {
            let value = names.iter().find_map(|name| option.strip_prefix(name))?.trim_start_matches(['=', ' ']);
            if value.is_empty() { options.next() } else { Some(value) }.map(|value| value.trim_matches('"'))
        };
        if let Some(folder) = value(["--include-path", "-I"]) {
            folders.push(folder.into());
        } else if let Some(name) = value(["--pre-include", "-include"]) {
            pending.push((name.into(), PathBuf::new()));
        } else if option.contains("pch") {
            return None;
        }
    }
    let texts = request.headers.iter().map(|(name, text)| (name, text)).chain([(&request.name, &request.source)]);
    for (name, text) in texts {
        note_includes(text, Path::new(name), &mut pending)?;
    }

    let mut seen = HashSet::new();
    while let Some((name, beside)) = pending.pop() {
        // The toolkit's headers are many and change only together, so they are not read or followed.
        for metadata in toolkit.iter().filter_map(|folder| folder.join(&name).metadata().ok()) {
            (metadata.len(), metadata.modified().ok()).hash(hasher);
        }
        for path in folders.iter().chain([&beside]).map(|folder| folder.join(&name)).filter(|path| path.is_file()) {
            path.hash(hasher);
            if seen.insert((path.canonicalize().ok()?, path.parent().and_then(|folder| folder.canonicalize().ok()))) {
                let bytes = std::fs::read(&path).ok()?;
                bytes.hash(hasher);
                note_includes(&String::from_utf8_lossy(&bytes), &path, &mut pending)?;
            }
        }
    }
    Some(())
}

fn varies(text: &str) -> bool {
    ["__DATE__", "__TIME__", "__TIMESTAMP__"].iter().any(|name| text.contains(name))
}

fn has_raw_string(text: &str) -> bool {
    text.match_indices("R\"").any(|(index, _)| {
        let prefix = text[..index].rsplit(|character: char| !character.is_alphanumeric() && character != '_').next();
        matches!(prefix, Some("" | "L" | "u" | "U" | "u8"))
    })
}

fn note_includes(text: &str, file: &Path, pending: &mut Vec<(String, PathBuf)>) -> Option<()> {
    let text = without_comments(text);
    // In a raw string, what looks like the start of a comment could hide an include from us.
    if varies(&text) || has_raw_string(&text) {
        return None;
    }
    let directives = text.lines().filter_map(|line| line.trim_start_matches([' ', '\t', '\u{feff}']).strip_prefix('#'));
    for directive in directives.map(str::trim_start) {
        let included = directive.strip_prefix("include").map(|rest| rest.trim_start_matches("_next"));
        let tested = directive.split("__has_include").skip(1).filter_map(|rest| rest.trim_start().strip_prefix('('));
        for operand in included.into_iter().chain(tested) {
            let name = operand.trim_start().strip_prefix(['"', '<'])?.split(['"', '>']).next()?;
            pending.push((name.into(), file.parent().unwrap_or(Path::new("")).to_owned()));
        }
    }
    Some(())
}
