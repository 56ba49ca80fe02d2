//! Finding and hashing every file that a compilation could read.
//!
//! NVRTC does not say which it did read. So this follows every `#include`, whatever conditions it stands under, into
//! every folder that could serve it.

use super::Request;
use cuda_source::options;
use cuda_source::tokens::Tokens;
use std::collections::{HashMap, HashSet};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

/// What following a request's includes showed.
#[derive(Default)]
pub(super) struct Survey {
    /// The text does not determine the result, as with an include whose name is a macro.
    pub(super) unsettled: bool,
    /// A condition names `CUDA_VERSION`.
    pub(super) tests_version: bool,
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
        self.unsettled |= varies(text);
        // Generated kernels have neither, and a search is quicker than tokenising.
        if !text.contains("include") && !text.contains("CUDA_VERSION") {
            return;
        }
        for (directive, mut operands) in Tokens::new(text).filter_map(|token| token.directive()) {
            if directive.starts_with("include") {
                self.note_include(&operands, file);
            }
            while let Some(token) = operands.next() {
                self.tests_version |= token.text == "CUDA_VERSION" && directive.contains("if");
                if token.text.starts_with("__has_include") && operands.next().is_some_and(|next| next.text == "(") {
                    self.note_include(&operands, file);
                }
            }
        }
    }

    fn note_include(&mut self, operands: &Tokens, file: &Path) {
        match operands.header_name() {
            Some(name) => self.pending.push((name.into(), file.parent().unwrap_or(Path::new("")).to_owned())),
            None => self.unsettled = true,
        }
    }
}

pub(super) fn hash_files(request: &Request, toolkit: &[PathBuf], hasher: &mut impl Hasher) -> Survey {
    let mut folders = vec![PathBuf::new(), Path::new(&request.name).parent().unwrap_or(Path::new("")).to_owned()];
    let mut survey = Survey::default();
    for option in options::parse(&request.options) {
        survey.unsettled |= varies(option.value) || option.name.contains("pch");
        match option.name {
            "I" | "include-path" => folders.push(option.value.into()),
            "include" | "pre-include" => survey.pending.push((option.value.into(), PathBuf::new())),
            _ => {}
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
                survey.note_includes(&cuda_source::decode(&bytes), &path);
            }
        }
        *survey.names.entry(name).or_default() |= found;
    }
    survey
}

fn varies(text: &str) -> bool {
    ["__DATE__", "__TIME__", "__TIMESTAMP__"].iter().any(|name| text.contains(name))
}
