//! Finding and hashing every file that a compilation could read.
//!
//! NVRTC does not say which it did read. So this follows every `#include`, whatever conditions it stands under, into
//! every folder that could serve it.

use super::Request;
use super::scan::without_comments;
use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

/// What following a request's includes showed.
#[derive(Default)]
pub(super) struct Survey {
    /// The text does not determine the result, as with an include whose name is a macro.
    pub(super) unsettled: bool,
    /// For each included name, whether the user has such a header, in memory or in a folder.
    names: HashMap<String, bool>,
    /// Names still to be looked for, each with the folder of the file that names it.
    pending: Vec<(String, PathBuf)>,
}

impl Survey {
    /// Whether `name` is included, and none of the user's headers has that name.
    pub(super) fn lacks(&self, name: &str) -> bool {
        self.names.get(name) == Some(&false)
    }

    fn note_includes(&mut self, text: &str, file: &Path) {
        let text = without_comments(text);
        // In a raw string, what looks like the start of a comment could hide an include from us.
        self.unsettled |= varies(&text) || has_raw_string(&text);
        let lines = text.lines().map(|line| line.trim_start_matches([' ', '\t', '\u{feff}']));
        for directive in lines.filter_map(|line| line.strip_prefix('#')).map(str::trim_start) {
            let included = directive.strip_prefix("include").map(|rest| rest.trim_start_matches("_next"));
            let tested = directive.split("__has_include").skip(1);
            for operand in included.into_iter().chain(tested.filter_map(|rest| rest.trim_start().strip_prefix('('))) {
                match operand.trim_start().strip_prefix(['"', '<']).and_then(|rest| rest.split(['"', '>']).next()) {
                    Some(name) => self.pending.push((name.into(), file.parent().unwrap_or(Path::new("")).to_owned())),
                    None => self.unsettled = true,
                }
            }
        }
    }
}

pub(super) fn hash_files(request: &Request, toolkit: &[PathBuf], hasher: &mut impl Hasher) -> Survey {
    let mut folders = vec![PathBuf::new(), Path::new(&request.name).parent().unwrap_or(Path::new("")).to_owned()];
    let mut survey = Survey::default();
    let mut options = request.options.iter().map(|option| option.trim());
    while let Some(option) = options.next() {
        survey.unsettled |= varies(option);
        let mut value = |names: [&str; 2]| {
            let value = names.iter().find_map(|name| option.strip_prefix(name))?.trim_start_matches(['=', ' ']);
            if value.is_empty() { options.next() } else { Some(value) }.map(|value| value.trim_matches('"'))
        };
        if let Some(folder) = value(["--include-path", "-I"]) {
            folders.push(folder.into());
        } else if let Some(name) = value(["--pre-include", "-include"]) {
            survey.pending.push((name.into(), PathBuf::new()));
        } else {
            survey.unsettled |= option.contains("pch");
        }
    }
    survey.note_includes(&request.source, Path::new(&request.name));
    for (name, text) in &request.headers {
        survey.names.insert(name.clone(), true);
        survey.note_includes(text, Path::new(name));
    }

    let mut seen = HashSet::new();
    while let Some((name, beside)) = survey.pending.pop() {
        // The toolkit's headers are many and change only together, so they are not read or followed.
        for metadata in toolkit.iter().filter_map(|folder| folder.join(&name).metadata().ok()) {
            (metadata.len(), metadata.modified().ok()).hash(hasher);
        }
        let mut found = false;
        for path in folders.iter().chain([&beside]).map(|folder| folder.join(&name)).filter(|path| path.is_file()) {
            path.hash(hasher);
            found = true;
            let Ok((real, bytes)) = path.canonicalize().and_then(|real| Ok((real, std::fs::read(&path)?))) else {
                survey.unsettled = true;
                continue;
            };
            if seen.insert((real, path.parent().and_then(|folder| folder.canonicalize().ok()))) {
                bytes.hash(hasher);
                survey.note_includes(&String::from_utf8_lossy(&bytes), &path);
            }
        }
        *survey.names.entry(name).or_default() |= found;
    }
    survey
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
