//! Replacing a file in one step, so that a failure or a crash leaves the old one.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{self, Path, PathBuf};
use tempfile::TempPath;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// A draft beside its destination. Dropping it removes the draft.
pub(super) struct Replacement {
    /// `None` for a pipe or a device, which is written directly.
    draft: Option<TempPath>,
    destination: PathBuf,
}

impl Replacement {
    pub(super) fn begin(path: &Path) -> io::Result<(Self, File)> {
        // Opening the old file refuses a folder, and one that the user may not write, which a rename would replace.
        let permissions = match File::options().write(true).open(path) {
            Ok(old) if !old.metadata()?.is_file() => return Ok((Self { draft: None, destination: path.into() }, old)),
            Ok(old) => Some(old.metadata()?.permissions()),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let destination = behind_links(path::absolute(path)?);
        let folder = destination.parent().ok_or(ErrorKind::IsADirectory)?;
        // Unlike a temporary file's, these permissions follow the umask.
        let draft = tempfile::Builder::new().prefix(".saving-").make_in(folder, |path| File::create_new(path))?;
        let (file, draft) = draft.into_parts();
        permissions.map(|permissions| file.set_permissions(permissions)).transpose()?;
        Ok((Self { draft: Some(draft), destination }, file))
    }

    pub(super) fn commit(self, file: File) -> io::Result<()> {
        let Some(draft) = self.draft else { return Ok(()) };
        // Otherwise the new name could reach the disk before the data.
        file.sync_all()?;
        drop(file);
        draft.persist(&self.destination).map_err(|failure| failure.error)
    }
}

/// What a symbolic link leads to, which need not exist.
fn behind_links(mut path: PathBuf) -> PathBuf {
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    path
}
