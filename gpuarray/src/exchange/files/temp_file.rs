//! The file that a save writes until it is complete. A process that is killed must not leave one for good.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;
use tempfile::{NamedTempFile, TempPath};

const PREFIX: &str = ".saving-";
/// A temporary file is abandoned if nobody holds it and it is this old. Some cluster file systems do not show others' locks.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);
const MAX_FOLDERS_REMEMBERED: usize = 1024;

/// Dropping it removes the temporary file.
pub(super) enum TempFile {
    /// The system removes it when it is closed, whatever ends the process.
    #[cfg(target_os = "linux")]
    Unnamed {
        folder: PathBuf,
    },
    Named(TempPath),
}

impl TempFile {
    /// Its permissions follow the umask, unless it `is_private`.
    pub(super) fn create(folder: &Path, is_private: bool) -> io::Result<(Self, File)> {
        remove_abandoned(folder);
        #[cfg(target_os = "linux")]
        if let Some(file) = unnamed::create(folder, options(is_private)) {
            return Ok((Self::Unnamed { folder: folder.into() }, file));
        }
        Self::named(folder, is_private)
    }

    fn named(folder: &Path, is_private: bool) -> io::Result<(Self, File)> {
        let (file, path) = with_new_name(folder, |path| options(is_private).create_new(true).open(path))?.into_parts();
        // Where there are no locks, its age alone protects it.
        _ = hold(&file);
        Ok((Self::Named(path), file))
    }

    /// Closes `file`, which is the temporary file's, and puts it in the place of `destination`.
    pub(super) fn rename(self, file: File, destination: &Path) -> io::Result<()> {
        let path = match self {
            // A link cannot replace a file.
            #[cfg(target_os = "linux")]
            Self::Unnamed { folder } => with_new_name(&folder, |path| unnamed::link(&file, path))?.into_temp_path(),
            Self::Named(path) => path,
        };
        drop(file);
        path.persist(destination).map_err(|failure| failure.error)
    }
}

fn with_new_name<F>(folder: &Path, make: impl FnMut(&Path) -> io::Result<F>) -> io::Result<NamedTempFile<F>> {
    tempfile::Builder::new().prefix(PREFIX).make_in(folder, make)
}

#[cfg_attr(not(unix), expect(unused_variables, reason = "only Unix has modes"))]
fn options(is_private: bool) -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if is_private { 0o600 } else { 0o666 });
    // Others may only read it. So they cannot open it to write, which is how `is_abandoned` asks.
    #[cfg(windows)]
    std::os::windows::fs::OpenOptionsExt::share_mode(&mut options, 1);
    options
}

/// Marks the file as in use until it is closed. Returns false if another has.
#[cfg(unix)]
fn hold(file: &File) -> bool {
    rustix::fs::flock(file, rustix::fs::FlockOperation::NonBlockingLockExclusive) != Err(rustix::io::Errno::WOULDBLOCK)
}

#[cfg(not(unix))]
fn hold(_: &File) -> bool {
    true
}

fn is_abandoned(entry: &fs::DirEntry) -> bool {
    let is_old = |file: fs::Metadata| {
        file.is_file() && file.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER))
    };
    entry.file_name().to_str().and_then(|name| name.strip_prefix(PREFIX)).is_some_and(|random| random.len() == 6)
        && entry.metadata().is_ok_and(is_old)
        && File::options().write(true).open(entry.path()).is_ok_and(|file| hold(&file))
}

/// Once a process for each folder, since a folder can be large. No failure here should stop a save.
fn remove_abandoned(folder: &Path) {
    static SWEPT: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    let mut swept = SWEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if swept.len() == MAX_FOLDERS_REMEMBERED {
        swept.clear();
    }
    if swept.insert(folder.into()) {
        drop(swept);
        let entries = folder.read_dir().into_iter().flatten().flatten();
        entries.filter(is_abandoned).for_each(|entry| _ = fs::remove_file(entry.path()));
    }
}

#[cfg(target_os = "linux")]
mod unnamed {
    use rustix::fs::{AtFlags, CWD, OFlags, linkat};
    use std::fs::{File, OpenOptions};
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::{Path, PathBuf};

    fn by_descriptor(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }

    /// `None` where the file system has no such files, as NFS, or there is no `/proc` to name one through.
    pub(super) fn create(folder: &Path, mut options: OpenOptions) -> Option<File> {
        options
            .custom_flags(OFlags::TMPFILE.bits() as i32)
            .open(folder)
            .ok()
            .filter(|file| by_descriptor(file).exists())
    }

    pub(super) fn link(file: &File, path: &Path) -> std::io::Result<()> {
        Ok(linkat(CWD, by_descriptor(file), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::time::SystemTime;

    #[test]
    fn a_save_removes_old_temp_files_that_nobody_holds() -> io::Result<()> {
        let (folder, long_ago) = (tempfile::tempdir()?, SystemTime::now() - 2 * ABANDONED_AFTER);
        let folder = folder.path();
        let (held, file) = TempFile::named(folder, false)?;
        file.set_modified(long_ago)?;
        File::create(folder.join(".saving-recent"))?;
        for name in [".saving-killed", ".saving-not-ours", "data.npy"] {
            File::create(folder.join(name))?.set_modified(long_ago)?;
        }
        TempFile::create(folder, false)?;
        held.rename(file, &folder.join("slow.npy"))?;
        let left: BTreeSet<_> = folder.read_dir()?.flatten().map(|entry| entry.file_name()).collect();
        assert!(left.iter().eq([".saving-not-ours", ".saving-recent", "data.npy", "slow.npy"]), "{left:?}");
        Ok(())
    }
}
