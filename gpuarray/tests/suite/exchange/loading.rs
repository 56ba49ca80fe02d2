//! Reading `.npy` files. NumPy wrote the fixtures, by `ci/npy_fixtures.py`.

use super::{Folder, header, npy};
use crate::{alone, refused};
use gpuarray::{Complex, DynArray, Error, GpuArray, Order, Result, Scalar, bf16, f16};

/// Takes the next array off `file`, and checks that saving it gives NumPy's bytes if those were little-endian.
fn check_dtype<T: Scalar>(file: &mut &[u8], value: fn(u8) -> T) -> Result<()> {
    for is_swapped in [false, true] {
        for order in [Order::RowMajor, Order::ColumnMajor] {
            let (before, mut saved) = (*file, Vec::new());
            let array = GpuArray::<T>::read_npy(&mut *file)?;
            let (in_memory, expected) = match order {
                Order::RowMajor => (array.view(), [0, 1, 2, 3, 4, 5]),
                _ => (array.t(), [0, 3, 1, 4, 2, 5]),
            };
            assert_eq!((array.shape(), array.order()), (&[2, 3][..], order));
            assert_eq!(in_memory.to_vec()?, expected.map(value), "swapped: {is_swapped}");
            array.write_npy(&mut saved)?;
            assert!(is_swapped || saved == before[..before.len() - file.len()], "{}", saved.escape_ascii());
        }
    }
    Ok(())
}

#[test]
fn every_dtype_loads_in_both_byte_orders_and_both_orders() -> Result<()> {
    let file = &mut &include_bytes!("fixtures/dtypes.npy")[..];
    check_dtype(file, |n| n != 0)?;
    check_dtype(file, |n| n as i8)?;
    check_dtype(file, i16::from)?;
    check_dtype(file, i32::from)?;
    check_dtype(file, i64::from)?;
    check_dtype(file, |n| n)?;
    check_dtype(file, u16::from)?;
    check_dtype(file, u32::from)?;
    check_dtype(file, u64::from)?;
    check_dtype(file, f16::from)?;
    check_dtype(file, f32::from)?;
    check_dtype(file, f64::from)?;
    check_dtype(file, |n| Complex::new(1.0, -2.0) * f32::from(n))?;
    check_dtype(file, |n| Complex::new(1.0, -2.0) * f64::from(n))?;
    assert!(file.is_empty());
    Ok(())
}

#[test]
fn no_axes_one_axis_and_no_elements_load_in_every_format() -> Result<()> {
    let (mut file, folder) = (&include_bytes!("fixtures/shapes.npy")[..], Folder::new());
    for version in 1..=3 {
        for (shape, values) in [(&[][..], &[7.5][..]), (&[3], &[1.5, 2.5, 3.5]), (&[0, 2], &[])] {
            assert_eq!(file[6], version);
            let first = GpuArray::<f32>::load_npy(folder.holding("rest.npy", file))?;
            assert_eq!((first.shape(), &first.to_vec()?[..]), (shape, values));
            assert_eq!(DynArray::read_npy(&mut file)?.shape(), shape);
        }
    }
    Ok(())
}

#[test]
fn headers_from_other_writers_load() -> Result<()> {
    for text in [
        "{'descr': '<u2', 'fortran_order': False, 'shape': (1L, 2L), }      \n",
        "{u'descr': u'<u2', u'fortran_order': False, u'shape': (1, 2)}",
        "{\"shape\":(1,2,),\"fortran_order\":True,\"descr\":\"=u2\"}\r\n",
        " { 'descr' : 'u2' ,\n\t'fortran_order' : False , 'shape' : ( 1 , 2 ) } ",
    ] {
        let array = GpuArray::<u16>::read_npy(&npy(text, &[1, 0, 0, 1])[..])?;
        assert_eq!((array.shape(), array.to_vec()?), (&[1, 2][..], vec![1, 256]), "{text}");
    }
    assert_eq!(
        GpuArray::<bool>::read_npy(&npy(&header("|b1", "(3,)"), &[0, 1, 255])[..])?.to_vec()?,
        [false, true, true]
    );
    Ok(())
}

#[test]
fn numpys_other_spellings_of_a_dtype_load() -> Result<()> {
    use gpuarray::DType::*;
    let spellings = [("<d", F64), (">f", F32), ("e", F16), ("|?", Bool), ("b", I8), ("|B", U8), ("<q", I64)];
    for (descr, dtype) in spellings.into_iter().chain([("<D", ComplexF64), ("float32", F32), ("uint16", U16)]) {
        assert_eq!(DynArray::read_npy(&npy(&header(descr, "()"), &[0; 16])[..])?.dtype(), dtype, "{descr}");
    }
    assert_eq!(GpuArray::<f64>::read_npy(&npy(&header(">d", "()"), &2.5f64.to_be_bytes())[..])?.item()?, 2.5);
    for descr in ["<V2", "|V2"] {
        let file = npy(&header(descr, "(2,)"), &[0xc0, 0x3f, 0x00, 0xc0]);
        assert_eq!(GpuArray::<bf16>::read_npy(&file[..])?.to_vec()?, [1.5, -2.0].map(bf16::from_f32));
        refused(GpuArray::<f16>::read_npy(&file[..]), &["raw bytes", "load them as `bf16`"]);
    }
    Ok(())
}

#[test]
fn a_bad_file_names_its_fault_and_allocates_nothing() -> Result<()> {
    alone(|context| {
        let (folder, good) = (Folder::new(), npy(&header("<f4", "(3,)"), &[0; 12]));
        let refuses = |bytes: &[u8], words: &[&str]| {
            let error = refused(DynArray::load_npy(folder.holding("bad.npy", bytes)), words);
            assert!(matches!(error, Error::Data { .. }) && error.to_string().contains("bad.npy"), "{error}");
        };
        (1..good.len()).for_each(|len| refuses(&good[..len], &["cut short"]));
        refuses(&[], &["empty"]);
        refuses(&[&good[..], &[0; 4]].concat(), &["12 bytes", "4 more"]);
        refuses(b"1.0,2.0,3.0\n", &["not an .npy file", "1.0,2."]);
        refuses(include_bytes!("fixtures/stored.npz"), &["NpzReader"]);
        refuses(include_bytes!("fixtures/objects.npy"), &["|O", "Python objects"]);
        refuses(include_bytes!("fixtures/records.npy"), &["structured"]);
        refuses(b"\x93NUMPY\x04\x00\x00\x00", &["format 4.0"]);
        refuses(b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", &["claims 4294967295 bytes"]);

        let petabyte = npy(&header("|u1", "(1000000000000000,)"), &[0; 8]);
        refuses(&petabyte, &["1000000000000000 bytes", "8 follow"]);
        refused(DynArray::read_npy(&petabyte[..]), &["1000000000000000 bytes", "the device has"]);
        for (descr, shape, cause) in [
            ("<U3", "(1,)", "strings"),
            ("<M8[s]", "(1,)", "dates"),
            ("<V2", "(1,)", "raw bytes"),
            ("<f16", "(1,)", "`<f16` is unknown"),
            ("<f4", "(4294967296, 4294967296)", "overflows"),
            ("<f4", "(0, 4294967296, 4294967296)", "overflows"),
            ("<f4", "(99999999999999999999999,)", "length of an axis"),
            ("<f4", "(-1,)", "length of an axis"),
            ("<f4", "(1.5,)", "`.5,"),
            ("<f4", &format!("({})", "1, ".repeat(33)), "33 axes"),
            ("<f4", &"(".repeat(60_000), "length of an axis"),
            ("<f4", "(1,), 'extra': 1", "unknown key `extra`"),
        ] {
            refuses(&npy(&header(descr, shape), &[0; 4]), &[cause]);
        }
        refuses(&npy("{'descr': '<f4', 'shape': ()}", &[0; 4]), &["no `fortran_order`"]);

        let path = folder.holding("good.npy", &good);
        refused(GpuArray::<f64>::load_npy(&path), &["good.npy", "holds f32, not f64"]);
        refused(GpuArray::<bf16>::load_npy(&path), &["holds f32, not bf16"]);
        assert!(matches!(
            refused(DynArray::load_npy(folder.path("absent.npy")), &["absent.npy"]),
            Error::Io { kind: std::io::ErrorKind::NotFound, .. }
        ));
        assert_eq!(context.pool_stats().allocations, 0);

        refused(DynArray::read_npy(&good[..good.len() - 1]), &["cut short"]);
        assert_eq!(context.pool_stats().in_use, 0);
        Ok(())
    })
}

#[test]
fn a_damaged_header_is_an_error_or_an_array_that_the_file_holds() {
    let (good, mut random) = (npy(&header("<i2", "(2, 3)"), &[1; 12]), fastrand::Rng::with_seed(1));
    let folder = Folder::new();
    for _ in 0..1000 {
        let mut bytes = good.clone();
        for _ in 0..random.usize(1..4) {
            bytes[random.usize(6..good.len() - 12)] = *random.choice(b"\0\x01\xff{}()[],:' 0129-Lubif<>").unwrap();
        }
        match DynArray::load_npy(folder.holding("damaged.npy", &bytes)) {
            Ok(array) => assert_eq!(array.len() * array.dtype().size(), 12, "{}", bytes.escape_ascii()),
            Err(error) => assert!(matches!(error, Error::Data { .. }), "{error}"),
        }
    }
}
