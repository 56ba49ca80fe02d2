//! `.npz` archives.

use super::{Folder, contents, header, npy};
use crate::{alone, counting, refused};
use gpuarray::{DType, DynArray, Error, GpuArray, NpzReader, NpzWriter, Order, Result, bf16};
use std::io::{Cursor, Write};

const FIXTURES: [&[u8]; 2] = [include_bytes!("fixtures/stored.npz"), include_bytes!("fixtures/compressed.npz")];

/// Where fields lie in a member's entry in the central directory.
const PACKED_SIZE: usize = 20;
const SIZE: usize = 24;
const START: usize = 42;

/// Compressed members `a.npy`, `b.npy` and so on.
fn archive(members: &[&[u8]]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, member) in ('a'..).zip(members) {
        archive.start_file(format!("{name}.npy"), zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(member).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// With a field of the last member's entry changed.
fn forged(mut archive: Vec<u8>, field: usize, value: usize) -> Vec<u8> {
    let entry = archive.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    archive[entry + field..][..4].copy_from_slice(&(value as u32).to_le_bytes());
    archive
}

#[test]
fn numpys_archives_load() -> Result<()> {
    let folder = Folder::new();
    for fixture in FIXTURES {
        let mut file = NpzReader::open(folder.holding("a.npz", fixture))?;
        assert_eq!(file.names(), ["labels", "weights", "step", "größe", "arr_0"]);
        refused(file.load_dyn("labels"), &["`labels` in", "a.npz", "strings"]);
        refused(file.load::<f32>("weights"), &["holds f64, not f32"]);
        refused(file.load_dyn("bias"), &["`bias`", "no such array", "weights"]);
        let weights = file.load::<f64>("weights")?;
        assert_eq!((weights.order(), weights.t().to_vec()?), (Order::ColumnMajor, vec![0.0, 3.0, 1.0, 4.0, 2.0, 5.0]));
        assert_eq!(file.load::<i64>("step")?.item()?, 7);
        assert_eq!(file.load::<i32>("arr_0")?.to_vec()?, [0, 1, 2, 3, 4, 5]);
        let entry = file.entry("größe")?;
        assert_eq!((entry.dtype(), entry.shape()), (DType::U8, &[0, 2][..]));
        assert!(file.load_dyn("größe")?.is_empty());
    }
    Ok(())
}

#[test]
fn members_and_names_may_have_the_suffix_or_not() -> Result<()> {
    let (folder, mut archive) = (Folder::new(), zip::ZipWriter::new(Cursor::new(Vec::new())));
    let array = |value| npy(&header("|u1", "()"), &[value]);
    for (name, member) in [("bare", array(1)), ("full.npy", array(2)), ("notes.txt", b"no array".into())] {
        archive.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(&member).unwrap();
    }
    let mut file = NpzReader::open(folder.holding("a.npz", &archive.finish().unwrap().into_inner()))?;
    assert_eq!(file.names(), ["bare", "full"]);
    for (name, value) in [("bare", 1), ("full", 2), ("full.npy", 2)] {
        assert_eq!((file.load::<u8>(name)?.item()?, file.entry(name)?.dtype()), (value, DType::U8));
    }
    refused(file.load_dyn("notes.txt"), &["not an .npy file"]);
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_an_error_and_prints_nothing() -> Result<()> {
    if !crate::is_child() {
        let output = crate::this_test_as_child().env("CUDA_SAFE_DEVICE", "cpu").output()?;
        assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
        return Ok(());
    }
    for create in [NpzWriter::create, NpzWriter::create_compressed] {
        drop(create("/dev/full")?);
        refused(create("/dev/full")?.finish(), &["No space"]);
        let mut file = create("/dev/full")?;
        assert!(matches!(refused(file.add("a", counting([3])), &["No space"]), Error::Io { .. }));
        refused(file.finish(), &["No space"]);
    }
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_process_that_dies_while_saving_leaves_no_draft() -> Result<()> {
    if crate::is_child() {
        let mut file = NpzWriter::create("a.npz")?;
        file.add("a", counting([3]))?;
        // This runs no destructor.
        std::process::exit(42);
    }
    let folder = Folder::new();
    let path = folder.holding("a.npz", b"old");
    assert_eq!(crate::this_test_as_child().current_dir(folder.path("")).output()?.status.code(), Some(42));
    assert_eq!((contents(&path), folder.files()), (b"old".to_vec(), 1));
    Ok(())
}

#[test]
fn an_archive_appears_only_when_it_is_finished() -> Result<()> {
    let (folder, matrix, zeros) = (Folder::new(), counting([2, 3]), GpuArray::<u8>::zeros([5 << 20])?);
    for compressed in [false, true] {
        let path = folder.holding("a.npz", b"old");
        let create = || if compressed { NpzWriter::create_compressed(&path) } else { NpzWriter::create(&path) };
        create()?.add("dropped", &matrix)?;
        assert_eq!((contents(&path), folder.files()), (b"old".to_vec(), 1));

        let mut file = create()?;
        file.add("layer/0.npy", matrix.t())?;
        refused(file.add("layer/0.npy", &matrix), &["taken"]);
        refused(file.add("a\0b", &matrix), &["NUL"]);
        refused(file.add("step", &GpuArray::<bf16>::zeros([1])?), &["bf16"]);
        file.add("step", 7i64)?;
        file.add("zeros", &zeros)?;
        file.add_dyn("any", &DynArray::from(counting([2])))?;
        assert_eq!(contents(&path), b"old");
        file.finish()?;

        let mut file = NpzReader::open(&path)?;
        assert_eq!(file.names(), ["layer/0.npy", "step", "zeros", "any"]);
        assert_eq!(file.load::<i32>("layer/0.npy")?.to_vec()?, [0, 3, 1, 4, 2, 5]);
        assert_eq!((file.load::<i64>("step")?.item()?, file.load::<i32>("any")?.to_vec()?), (7, vec![0, 1]));
        assert!(file.load::<u8>("zeros")?.to_vec()? == vec![0; 5 << 20]);
        assert_eq!((contents(&path).len() < 100_000, folder.files()), (compressed, 1));
    }
    NpzWriter::create(folder.path("none.npz"))?.finish()?;
    assert!(NpzReader::open(folder.path("none.npz"))?.names().is_empty());
    Ok(())
}

#[test]
fn cut_archives_and_bombs_allocate_nothing() -> Result<()> {
    alone(|context| {
        let folder = Folder::new();
        let load = |bytes: &[u8]| NpzReader::open(folder.holding("bad.npz", bytes))?.load_dyn("a");
        for fixture in FIXTURES {
            (2..fixture.len()).step_by(23).for_each(|len| _ = refused(load(&fixture[..len]), &["cut short"]));
        }
        let small = npy(&header("|u1", "(4,)"), &[0; 4]);
        refused(load(&[]), &["empty"]);
        refused(load(&small), &["load_npy"]);
        refused(load(b"a,b\n1,2\n"), &["not an .npz file"]);
        refused(load(&archive(&[&npy(&header("|u1", "(1000000000000000,)"), &[0; 4])])), &["cut short", "4 follow"]);
        refused(load(&archive(&[&npy(&header("|u1", "(4,)"), &[0; 100_004])])), &["100000 more"]);
        let gigabyte = npy(&header("|u1", "(1000000000,)"), &[]);
        let lying = forged(archive(&[&gigabyte]), SIZE, gigabyte.len() + 1_000_000_000);
        refused(load(&lying), &["cannot unpack to"]);
        refused(load(&forged(lying, PACKED_SIZE, 1_000_000_000)), &["bad.npz"]);
        refused(load(&forged(archive(&[&small, &small]), START, 0)), &["overlap"]);
        assert_eq!(context.pool_stats().allocations, 0);

        let longer = npy(&header("|u1", "(4,)"), &[0; 100_004]);
        refused(load(&forged(archive(&[&longer]), SIZE, small.len())), &["bad.npz"]);
        context.set_pool_limit(Some(1 << 16));
        let honest = archive(&[&npy(&header("|u1", "(1000000,)"), &vec![0; 1_000_000])]);
        assert!(matches!(load(&honest), Err(Error::OutOfMemory { .. })));
        assert_eq!(context.pool_stats().in_use, 0);
        Ok(())
    })
}

#[test]
fn a_damaged_byte_never_gives_wrong_values() {
    let (folder, mut errors) = (Folder::new(), 0);
    for fixture in FIXTURES {
        for at in 0..fixture.len() {
            let mut bytes = fixture.to_vec();
            bytes[at] ^= 1 << (at % 8);
            match NpzReader::open(folder.holding("a.npz", &bytes)).and_then(|mut file| file.load::<i32>("arr_0")) {
                Ok(array) => assert_eq!(array.to_vec().unwrap(), [0, 1, 2, 3, 4, 5], "byte {at}"),
                Err(_) => errors += 1,
            }
        }
    }
    assert!(errors > 200, "{errors}");
}
