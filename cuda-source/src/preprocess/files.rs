//! Finding the user's headers.

use super::Result;
use crate::device::libraries;
use crate::standard;
use crate::tokens::Tokens;
use rustc_hash::FxHashMap;
use std::path::{Path, PathBuf};
use typed_arena::Arena;

#[derive(Clone, Copy)]
pub(super) struct File<'a> {
    pub(super) name: &'a str,
    pub(super) text: &'a str,
    /// The macro whose `#ifndef` surrounds all of it.
    pub(super) guard: Option<&'a str>,
    /// It has `#pragma once`, and has been read.
    pub(super) is_spent: bool,
    pub(super) is_new: bool,
}

pub(crate) struct Files<'a> {
    arena: &'a Arena<u8>,
    in_memory: &'a [(String, String)],
    folders: Vec<&'a Path>,
    /// By their real paths, or their names if they are in memory.
    read: FxHashMap<PathBuf, File<'a>>,
}

impl<'a> Files<'a> {
    pub(crate) fn new(arena: &'a Arena<u8>, in_memory: &'a [(String, String)], mut folders: Vec<&'a Path>) -> Self {
        // A build often names the toolkit's folder or the system's, whose headers are not the user's.
        folders.retain(|folder| !is_foreign(folder));
        Self { arena, in_memory, folders, read: FxHashMap::default() }
    }

    fn in_memory(&self, name: &str) -> Option<&'a (String, String)> {
        self.in_memory.iter().find(|header| header.0 == name)
    }

    fn on_disk(&self, name: &str, beside: Option<&str>) -> Option<PathBuf> {
        let beside = beside.and_then(|file| Path::new(file).parent());
        let mut paths = beside.iter().chain(&self.folders).map(|folder| folder.join(name));
        if libraries::is_library(name) { None } else { paths.find(|path| path.is_file()) }
    }

    pub(super) fn exists(&self, name: &str, beside: &str) -> bool {
        self.in_memory(name).is_some()
            || self.on_disk(name, Some(beside)).is_some()
            || libraries::is_library(name)
            || standard::has_header(name)
    }

    /// `None` if the user has no such header. `beside` is the file that has the name in quotes.
    pub(super) fn find(&mut self, name: &str, beside: Option<&str>) -> Result<Option<File<'a>>> {
        let in_memory = self.in_memory(name);
        let Some(path) = in_memory.map(|_| name.into()).or_else(|| self.on_disk(name, beside)) else { return Ok(None) };
        let key = self.key(&path);
        if let Some(&file) = self.read.get(&key) {
            return Ok(Some(File { is_new: false, ..file }));
        }
        let text: &str = match in_memory {
            Some((_, text)) => text,
            None => {
                let bytes = std::fs::read(&path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
                self.arena.alloc_str(&crate::decode(&bytes))
            }
        };
        let name = self.arena.alloc_str(&path.to_string_lossy());
        Ok(Some(*self.read.entry(key).or_insert(File {
            name,
            text,
            guard: guard(text),
            is_spent: false,
            is_new: true,
        })))
    }

    fn key(&self, path: &Path) -> PathBuf {
        let is_on_disk = self.in_memory(&path.to_string_lossy()).is_none();
        is_on_disk.then(|| path.canonicalize().ok()).flatten().unwrap_or_else(|| path.into())
    }

    pub(super) fn read_once(&mut self, name: &str) {
        let key = self.key(Path::new(name));
        self.read.entry(key).and_modify(|file| file.is_spent = true);
    }
}

fn is_foreign(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).is_file();
    has("driver_types.h") || (has("stdio.h") && has("stdlib.h") && has("signal.h"))
}

fn guard(text: &str) -> Option<&str> {
    let (mut tokens, mut depth) = (Tokens::new(text), 1);
    let (_, mut operands) = tokens.next()?.directive().filter(|(name, _)| *name == "ifndef")?;
    while depth > 0 {
        match tokens.next()?.directive().map_or("", |(name, _)| name) {
            "if" | "ifdef" | "ifndef" => depth += 1,
            "endif" => depth -= 1,
            name if depth == 1 && name.starts_with("el") => return None,
            _ => {}
        }
    }
    operands.next().filter(|_| tokens.next().is_none()).map(|name| name.text)
}
