//! SciPy's files of sparse matrices.

use crate::refused;
use gpuarray::{Csr, Error, GpuArray, NpzReader, NpzWriter, Result};
use std::io::Read;

const CSR: &[u8] = include_bytes!("fixtures/csr.npz");

#[test]
fn scipy_files_load_and_ours_are_like_them() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let (theirs, ours) = (folder.path().join("theirs.npz"), folder.path().join("ours.npz"));
    for bytes in [&include_bytes!("fixtures/coo.npz")[..], include_bytes!("fixtures/csc.npz"), CSR] {
        std::fs::write(&theirs, bytes).unwrap();
        Csr::<f64>::load_npz(&theirs)?.save_npz(&ours)?;
        let a = Csr::<f64>::load_npz(&ours)?;
        assert_eq!((a.shape(), a.to_dense().to_vec()?), ([2, 3], vec![0.0, 1.5, 0.0, 2.0, 0.0, -3.0]));
    }
    assert_eq!(NpzReader::open(&ours)?.names(), NpzReader::open(&theirs)?.names());
    let [ours, theirs] = [ours, theirs].map(|path| {
        let (mut archive, mut text) = (zip::ZipArchive::new(std::fs::File::open(path).unwrap()).unwrap(), Vec::new());
        archive.by_name("format.npy").unwrap().read_to_end(&mut text).unwrap();
        text
    });
    assert_eq!(ours, theirs);
    Ok(())
}

#[test]
fn other_files_are_refused() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.npz");
    std::fs::write(&path, include_bytes!("fixtures/dia.npz")).unwrap();
    refused(Csr::<f64>::load_npz(&path), &["a.npz", "\"dia\"", "tocsr"]);
    std::fs::write(&path, CSR).unwrap();
    refused(Csr::<f32>::load_npz(&path), &["holds f64"]);

    // A column that is out of range, beside SciPy's word for the format.
    let mut file = NpzWriter::create(&path)?;
    for (name, values) in [("shape", &[1, 2][..]), ("indptr", &[0, 1]), ("indices", &[2]), ("data", &[5])] {
        file.add(name, GpuArray::from_slice(values)?)?;
    }
    file.finish()?;
    refused(Csr::<i32>::load_npz(&path), &["format", "no such array"]);
    let mut archive =
        zip::ZipWriter::new_append(std::fs::File::options().read(true).write(true).open(&path).unwrap()).unwrap();
    archive
        .raw_copy_file(zip::ZipArchive::new(std::io::Cursor::new(CSR)).unwrap().by_name("format.npy").unwrap())
        .unwrap();
    archive.finish().unwrap();
    assert!(matches!(refused(Csr::<i32>::load_npz(&path), &["a.npz", "column 2"]), Error::Data { .. }));
    Ok(())
}
