//! The manual's table of the Array API standard: each of our calls against what NumPy gives for the standard's.

use crate::cases::record::{Record, Words, parse, words_per_element};
use gpuarray::dlpack::{Abi, Consumer};
use gpuarray::prelude::*;
use gpuarray::{Complex, Copying, DynArray, Edge, Error, Fft, FftNorm, Norm, Result, Scalar, Unique};
use gpuarray::{broadcast_arrays, broadcast_shapes, concatenate, fftfreq, meshgrid, meshgrid_ij, rfftfreq, stack};
use std::collections::BTreeSet;

const MANUAL: &str = include_str!("../../../docs/array-api.md");

/// The arrays that a call gives, in a type that holds them all.
type Parts<'a> = Vec<Expr<'a, Complex<f64>>>;

trait Outcome<'a> {
    fn parts(self) -> Parts<'a>;
}

macro_rules! outcomes {
    ($([$($generics:tt)*] $type:ty => $parts:expr;)*) => {$(
        impl<'a, $($generics)*> Outcome<'a> for $type {
            fn parts(self) -> Parts<'a> {
                $parts(self)
            }
        }
    )*};
}

outcomes! {
    [T: Scalar] Expr<'a, T> => |x: Self| vec![x.cast()];
    [T: Scalar] View<'a, T> => |x| Expr::<T>::from(x).parts();
    [T: Scalar] GpuArray<T> => |x| Expr::<T>::from(x).parts();
    [] DynArray => |x: Self| x.view::<f64>().unwrap().copy().unwrap().parts();
    [] Vec<usize> => |shape: Self| shape.into_iter().map(|len| Complex::from(len as f64).into()).collect();
    [] Unique<i64> => |all: Self| [all.values, all.indices, all.inverse, all.counts].parts();
    [A: Outcome<'a>, const N: usize] [A; N] => |all: Self| all.into_iter().flat_map(A::parts).collect();
    [A: Outcome<'a>, B: Outcome<'a>] (A, B) => |(a, b): Self| [a.parts(), b.parts()].concat();
    [A: Outcome<'a>, B: Outcome<'a>, C: Outcome<'a>] (A, B, C) => |(a, b, c)| ((a, b), c).parts();
}

/// The standard's call and ours, from each row.
fn table() -> Vec<(&'static str, &'static str)> {
    MANUAL
        .lines()
        .filter_map(|row| row.strip_prefix("| `")?.strip_suffix("` |")?.split_once("` | `"))
        .filter(|(call, _)| call.ends_with(')'))
        .collect()
}

fn name(call: &str) -> &str {
    call.split('(').next().unwrap()
}

fn values<T: Words>(record: &Record) -> Vec<T> {
    assert_eq!(record.dtype, T::NAME);
    record.words.chunks(words_per_element(T::NAME)).map(T::from_words).collect()
}

fn stored<T: Words>(record: &Record) -> GpuArray<T> {
    GpuArray::from_shape_slice(&record.shape, &values(record)).unwrap()
}

fn assert_agrees(call: &str, got: &GpuArray<Complex<f64>>, want: &Record) -> Result<()> {
    assert_eq!(got.shape(), want.shape, "{call}");
    let mut both = [got.to_vec()?, values(want)];
    match name(call) {
        "empty" | "empty_like" => return Ok(()),
        // The standard leaves open their signs, or their order.
        "linalg.eig" | "linalg.eigvals" | "linalg.eigh" | "linalg.qr" | "linalg.svd" | "unique_values" => {
            for side in &mut both {
                side.iter_mut().for_each(|value| *value = value.norm().into());
                side.sort_by(|a, b| a.re.total_cmp(&b.re));
            }
        }
        _ => {}
    }
    let tolerance = if name(call) == "nextafter" { 0.0 } else { 1e-12 };
    let is_near = |(got, want): (&Complex<f64>, &Complex<f64>)| (got - want).norm() <= tolerance * (1.0 + want.norm());
    assert!(both[0].iter().zip(&both[1]).all(is_near), "{call}: {both:?}");
    Ok(())
}

#[test]
fn the_table_has_as_many_names_as_the_standard() {
    let names: BTreeSet<&str> = table().into_iter().map(|(call, _)| name(call)).collect();
    let count = |extension: &str| {
        names.iter().filter(|name| name.rsplit_once('.').map_or("", |(own, _)| own) == extension).count()
    };
    assert_eq!(["", "linalg", "fft"].map(count), [135 - 5, 25, 14]);
}

#[test]
fn every_call_of_the_table_gives_what_numpy_does() -> Result<()> {
    let records = parse(include_bytes!("fixtures/array_api.bin"));
    let [x, y, w, v] = ["x", "y", "w", "v"].map(|name| stored::<f64>(&records[name]));
    let [i, j] = ["i", "j"].map(|name| stored::<i64>(&records[name]));
    let [p, q] = ["p", "q"].map(|name| stored::<bool>(&records[name]));
    let z = stored::<Complex<f64>>(&records["z"]);
    let tensor = x.to_dlpack(Abi::Versioned, &Consumer::Host)?;

    macro_rules! calls {
        ($($call:expr;)*) => { vec![$((stringify!($call), $call.parts())),*] };
    }
    let calls = calls! {
        // Making arrays
        GpuArray::arange(0, 9, 2)?; GpuArray::from_slice(&[1, 2])?; GpuArray::<f64>::empty([3, 3])?; x.empty_like()?;
        GpuArray::<f64>::eye(3)?; Expr::full([2, 3], 1.0).triu(1).tril(1);
        // SAFETY: the tensor is our own, and nothing writes `x`.
        unsafe { DynArray::from_dlpack(tensor, Copying::Never)? }; GpuArray::full([3, 3], 2.0)?; x.full_like(2.0)?;
        GpuArray::linspace(0.0, 1.0, 3)?; Expr::from(GpuArray::linspace(0.0, 1.0, 4)?).at(s![..-1]); meshgrid([&v, &v]);
        meshgrid_ij([&v, &v]); GpuArray::<f64>::ones([3, 3])?; x.ones_like()?; x.tril(0); x.triu(1);
        GpuArray::<f64>::zeros([3, 3])?; x.zeros_like()?; y.cast::<i32>();
        // Elementwise
        z.abs(); x.acos(); y.acosh(); &x + &y; x.asin(); x.asinh(); x.atan(); x.atan2(&y); x.atanh(); &i & &j; !&i;
        &i << &j; &i | &j; &i >> &j; &i ^ &j; y.ceil(); x.clamp(0.0, 0.5); z.conj(); y.copysign(&x); x.cos(); x.cosh();
        &x / &y; x.equal(&y); x.exp(); x.expm1(); y.floor(); y.floor_div(&x); x.greater(&y); x.greater_equal(&y);
        x.hypot(&y); z.imag(); w.is_finite(); w.is_infinite(); w.is_nan(); x.less(&y); x.less_equal(&y); y.log();
        y.log10(); y.log1p(); y.log2(); x.logaddexp(&y); &p & &q; !&p; &p | &q; &p ^ &q; x.maximum(&y); x.minimum(&y);
        &x * &y; -&x; x.nextafter(&y); x.not_equal(&y); x.expr(); y.pow(&x); z.real(); x.recip(); y.floor_mod(&x);
        y.round(); x.sign(); x.signbit(); x.sin(); x.sinh(); y.sqrt(); x.square(); &x - &y; x.tan(); x.tanh();
        y.trunc();
        // Shapes and indices
        broadcast_arrays([&x, &v]); broadcast_shapes(&[&[3, 1], &[2]])?; v.broadcast([3, 3])?; concatenate(1, [&x, &y]);
        v.insert_axis(0)?; y.flip(0)?; y.move_axis(0, 1)?; y.permute([1, 0])?; v.repeat(3);
        y.repeat_each(1, j.at(s![0]))?; y.reshape([9])?; y.roll_axis(0, 1); v.at(s![NewAxis]).squeeze_axis(0);
        stack(1, [&v, &v, &v]); y.take_axis(1, j.at(s![0])); y.take_along_axis(1, &j); v.tile([3, 1]);
        y.unstack::<3>(1);
        // Searching, sorting and sets
        y.argmax_axis(0); y.argmin(); y.argsort(); i.count_nonzero(); i.isin(&j);
        Expr::from(p.argwhere()?).unstack::<2>(1); v.searchsorted(&x); v.searchsorted_right(&v); y.sort();
        i.unique_all()?; i.unique_counts()?; i.unique_inverse()?; i.unique()?; p.select(&x, &y);
        // Reductions
        p.all_axis(0); p.any(); v.cumprod(); y.cumsum_axis(1); v.cumsum().pad([(1, 0)], Edge::Constant(0.0));
        y.diff_axis(0); concatenate(-1, [&x, &y]).diff().diff(); y.max_axis(1).insert_axis(1); y.mean(); y.min();
        y.prod(); y.std(); y.sum_axes([0, 1]); y.var_ddof(1);
        // Products
        x.matmul(&y); y.swap_axes(-1, -2)?; x.tensordot(&y, 1); z.vecdot(&z);
        // The linalg extension
        x.cholesky(); x.cholesky_upper(); x.cross(&y); y.det(); y.diagonal(1)?; y.eig(); x.eigh(); y.eigvals();
        x.eigvalsh(); y.inv(); x.matmul(&y); y.matrix_norm(Norm::One); y.matrix_power(3); y.matrix_rank();
        y.swap_axes(-1, -2)?; v.outer(&v); y.pinv(); y.qr(); y.slogdet(); y.solve(&v); y.svd_full(); y.svd();
        y.svdvals(); x.tensordot(&y, 1); y.trace(); z.vecdot(&z); y.vector_norm(3.0);
        // The fft extension
        z.fft(); z.ifft(); z.fft_axes([0, 1]); z.ifft_axes([0, 1]); y.rfft(); z.irfft(3); y.rfft_axes([0, 1]);
        z.irfft_axes([0, 1], 3); z.hfft(3); y.ihfft(); z.fft_with(&Fft::new().norm(FftNorm::Ortho)); fftfreq(3, 0.5);
        rfftfreq(4, 1.0); y.fftshift(); y.ifftshift();
    };

    let (table, bare) = (table(), |code: &str| code.replace([' ', '\n', '\\'], ""));
    assert_eq!(table.len(), calls.len(), "the manual and the test have different calls");
    let mut cases = Vec::new();
    for ((call, in_manual), (in_test, parts)) in table.into_iter().zip(calls) {
        assert_eq!(bare(in_manual), bare(in_test), "{call}");
        let wanted: Vec<&Record> = (0..).map_while(|part| records.get(&*format!("{call} {part}"))).collect();
        assert_eq!(wanted.len(), parts.len(), "{call}");
        // These two are refused where they cannot run.
        if matches!(name(call), "linalg.eig" | "linalg.eigvals")
            && let Err(error @ (Error::Library { .. } | Error::Unsupported { .. })) = parts[0].eval()
        {
            assert!(error.to_string().contains("cuSOLVER"), "{error}");
            continue;
        }
        cases.extend(parts.into_iter().zip(wanted).map(|(part, want)| (call, part, want)));
    }
    // Together they share kernels.
    let results = cases.iter().map(|(_, part, _)| part.clone()).collect::<Parts<'_>>().eval()?;
    cases.iter().zip(&results).try_for_each(|((call, _, want), got)| assert_agrees(call, got, want))
}
