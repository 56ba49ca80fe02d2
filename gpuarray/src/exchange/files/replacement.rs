//! Replacing a file in one step, so that a failure or a crash leaves the old one.

use super::temp_file::TempFile;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{self, Path, PathBuf};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// A temporary file beside its destination. Dropping it removes the temporary file.
pub(super) struct Replacement {
    /// `None` for what is written directly: a pipe, a device, or an open file with no name, as `/dev/fd` can lead to.
    temp_file: Option<TempFile>,
    destination: PathBuf,
}

impl Replacement {
    pub(super) fn begin(path: &Path) -> io::Result<(Self, File)> {
        // Opening the old file refuses a folder, and one that the user may not write, which a rename would replace.
        let old = match File::options().write(true).open(path) {
            Ok(old) => Some((old.metadata()?, old)),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let destination = behind_links(path::absolute(path)?);
        let old = match old {
            Some((metadata, _)) if metadata.is_file() && destination.exists() => Some(metadata),
            Some((metadata, file)) => {
                if metadata.is_file() {
                    file.set_len(0)?;
                }
                return Ok((Self { temp_file: None, destination }, file));
            }
            None => None,
        };
        let folder = destination.parent().ok_or(ErrorKind::IsADirectory)?;
        // One that replaces a file is private until it has that file's permissions.
        let (temp_file, file) = TempFile::create(folder, old.is_some())?;
        old.map(|old| inherit(&file, &old)).transpose()?;
        Ok((Self { temp_file: Some(temp_file), destination }, file))
    }

    pub(super) fn commit(self, file: File) -> io::Result<()> {
        let Some(temp_file) = self.temp_file else { return Ok(()) };
        // Otherwise the new name could reach the disk before the data.
        file.sync_all()?;
        temp_file.rename(file, &self.destination)
    }
}

/// Leaves the file to those who could use the old one.
fn inherit(file: &File, old: &Metadata) -> io::Result<()> {
    // Only root may give a file away, and only a member to a group. Neither refusal should stop a save.
    #[cfg(unix)]
    let _ = fchown(file, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(file, None, Some(old.gid())));
    file.set_permissions(old.permissions())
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
