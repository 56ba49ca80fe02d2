//! Writing `.npy` files. `examples/python` has NumPy read them.

use super::{Folder, contents};
use crate::{alone, counting, refused};
use gpuarray::prelude::*;
use gpuarray::{DynArray, Error, Result, bf16};
use std::io::{self, Read, Write};

const PIECE: usize = 4 << 20;

/// A reader or writer that notes the most that it was asked to move at once.
struct Metered<T>(T, usize);

impl<T: Read> Read for Metered<T> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.1 = self.1.max(bytes.len());
        self.0.read(bytes)
    }
}

impl<T: Write> Write for Metered<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1 = self.1.max(bytes.len());
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

#[test]
fn views_and_expressions_save_their_values() -> Result<()> {
    let (matrix, folder) = (counting([2, 3]), Folder::new());
    let path = folder.path("no suffix");
    let saved = |result: Result<()>| {
        let array = result.and_then(|()| GpuArray::<i32>::load_npy(&path)).unwrap();
        (array.shape().to_vec(), array.to_vec().unwrap())
    };
    assert_eq!(saved(matrix.t().save_npy(&path)), (vec![3, 2], vec![0, 3, 1, 4, 2, 5]));
    assert_eq!(saved(matrix.slice(s![..;-1, 1..])?.save_npy(&path)), (vec![2, 2], vec![4, 5, 1, 2]));
    assert_eq!(saved(matrix.slice(s![1, 1])?.save_npy(&path)), (vec![], vec![4]));
    assert_eq!(saved(matrix.slice(s![..0, ..;2])?.save_npy(&path)), (vec![0, 2], vec![]));
    assert_eq!(saved((&matrix + 1).save_npy(&path)), (vec![2, 3], vec![1, 2, 3, 4, 5, 6]));
    assert_eq!(saved(DynArray::from(matrix).save_npy(&path)), (vec![2, 3], vec![0, 1, 2, 3, 4, 5]));
    assert_eq!(folder.files(), 1);
    Ok(())
}

#[test]
fn large_arrays_move_in_pieces() -> Result<()> {
    alone(|context| {
        const LEN: usize = PIECE / 4 + 5;
        let (rows, mut file) = (counting([3, LEN]), Metered(Vec::new(), 0));
        let before = context.pool_stats().in_use;
        rows.flip(1)?.write_npy(&mut file)?;
        assert!(file.1 <= PIECE && context.pool_stats().peak_in_use <= before + PIECE + PIECE / 4);

        let mut file = Metered(&file.0[..], 0);
        let values = GpuArray::<i32>::read_npy(&mut file)?.to_vec()?;
        let expected = (0..3).flat_map(|row| (row * LEN..(row + 1) * LEN).rev().map(|value| value as i32));
        assert!(file.1 <= PIECE && values.into_iter().eq(expected));

        let mut file = Metered(Vec::new(), 0);
        rows.t().write_npy(&mut file)?;
        assert!(file.1 <= PIECE && GpuArray::<i32>::read_npy(&file.0[..])?.t().to_vec()? == rows.to_vec()?);
        Ok(())
    })
}

#[test]
fn a_failed_save_leaves_the_old_file() -> Result<()> {
    let (folder, vector) = (Folder::new(), counting([3]));
    let path = folder.holding("kept.npy", b"old");
    refused(GpuArray::<bf16>::zeros([2])?.save_npy(&path), &["kept.npy", "NumPy has no bf16", "cast"]);
    refused(vector.take(&GpuArray::from_slice(&[5])?).save_npy(&path), &["index 5"]);
    refused((&vector + &counting([2])).save_npy(&path), &["[3]", "[2]"]);
    assert!(matches!(refused(vector.save_npy(folder.path("absent/a.npy")), &["absent"]), Error::Io { .. }));
    assert!(matches!(refused(vector.save_npy(folder.path("")), &["save_npy"]), Error::Io { .. }));
    assert!(matches!(refused(vector.write_npy(&mut [0; 130][..]), &["write_npy"]), Error::Io { .. }));
    assert_eq!((contents(&path), folder.files()), (b"old".to_vec(), 1));
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_save_replaces_in_one_step_and_keeps_links_and_permissions() -> Result<()> {
    use std::fs::{self, File, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    let (folder, vector) = (Folder::new(), counting([3]));
    let mode = |name| fs::metadata(folder.path(name)).unwrap().permissions().mode() & 0o777;
    let old = File::open(folder.holding("real.npy", b"old")).unwrap();
    symlink("real.npy", folder.path("link.npy")).unwrap();
    symlink("new.npy", folder.path("dangling.npy")).unwrap();

    vector.save_npy(folder.path("dangling.npy"))?;
    assert_eq!(mode("new.npy"), mode("real.npy"));
    old.set_permissions(Permissions::from_mode(0o640)).unwrap();
    vector.save_npy(folder.path("link.npy"))?;
    assert_eq!(GpuArray::<i32>::load_npy(folder.path("real.npy"))?.to_vec()?, [0, 1, 2]);
    assert_eq!((mode("real.npy"), folder.path("link.npy").is_symlink()), (0o640, true));
    assert_eq!((io::read_to_string(old).unwrap(), folder.files()), ("old".into(), 4));
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_save_keeps_the_owner_and_the_group() -> Result<()> {
    use std::os::unix::fs::{MetadataExt, chown};

    let folder = Folder::new();
    let path = folder.holding("theirs.npy", b"old");
    // Anyone but root has to keep the file.
    let _ = chown(&path, Some(1234), Some(5678));
    let owners = || path.metadata().map(|metadata| (metadata.uid(), metadata.gid())).unwrap();
    let before = owners();
    counting([3]).save_npy(&path)?;
    assert_eq!(owners(), before);
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_save_reaches_an_open_file_that_has_no_name() -> Result<()> {
    use std::os::fd::AsRawFd;

    let folder = Folder::new();
    let mut file = tempfile::tempfile_in(folder.path("")).unwrap();
    file.write_all(&[0; 1000]).unwrap();
    let path = format!("/proc/self/fd/{}", file.as_raw_fd());
    counting([3]).save_npy(&path)?;
    assert_eq!((GpuArray::<i32>::load_npy(&path)?.to_vec()?, folder.files()), (vec![0, 1, 2], 0));
    Ok(())
}
