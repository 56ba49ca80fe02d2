//! The files that `ci/numpy_fixtures.py` writes, and elements of any dtype as bits.

use gpuarray::{Complex, Expr, Scalar, bf16, f16};
use std::collections::BTreeMap;

/// An array on the host. Each element is one word, or two if it is complex.
pub(crate) struct Record {
    pub(crate) dtype: &'static str,
    pub(crate) shape: Vec<usize>,
    pub(crate) words: Vec<u64>,
}

pub(crate) fn words_per_element(dtype: &str) -> usize {
    if dtype.starts_with('c') { 2 } else { 1 }
}

pub(crate) fn bits_per_word(dtype: &str) -> usize {
    dtype.trim_start_matches(char::is_alphabetic).parse().unwrap_or(8)
}

pub(crate) fn parse(mut file: &'static [u8]) -> BTreeMap<&'static str, Record> {
    let mut records = BTreeMap::new();
    while let Some(end) = file.iter().position(|&byte| byte == b'\n') {
        let header: Vec<&str> = str::from_utf8(&file[..end]).unwrap().split(':').collect();
        let [key, dtype, extents] = header[..] else { panic!("bad header {header:?}") };
        let shape: Vec<usize> = extents.split_whitespace().map(|extent| extent.parse().unwrap()).collect();
        let (count, width) = (shape.iter().product::<usize>() * words_per_element(dtype), bits_per_word(dtype) / 8);
        let (bytes, rest) = file[end + 1..].split_at(count * width);
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
        records.insert(key, Record { dtype, shape, words: bytes.chunks(width).map(word).collect() });
        file = rest;
    }
    records
}

pub(crate) type Lazy<T> = Expr<'static, T>;

/// Results of every dtype become words on the device, so that many of them can share one kernel.
pub(crate) trait Words: Scalar {
    const NAME: &str;
    fn from_words(words: &[u64]) -> Self;
    fn to_words(values: Lazy<Self>) -> Vec<Lazy<u64>>;
}

macro_rules! real_words {
    ($($t:ident as $bits:ty),*) => {$(
        impl Words for $t {
            const NAME: &str = stringify!($t);
            fn from_words(words: &[u64]) -> Self {
                bytemuck::checked::cast(words[0] as $bits)
            }
            fn to_words(values: Lazy<Self>) -> Vec<Lazy<u64>> {
                vec![values.reinterpret::<$bits>().cast()]
            }
        }
    )*};
}
real_words!(bool as u8, i8 as u8, i16 as u16, i32 as u32, i64 as u64, u8 as u8, u16 as u16, u32 as u32, u64 as u64);
real_words!(f16 as u16, bf16 as u16, f32 as u32, f64 as u64);

macro_rules! complex_words {
    ($($part:ty: $name:literal),*) => {$(
        impl Words for Complex<$part> {
            const NAME: &str = $name;
            fn from_words(words: &[u64]) -> Self {
                Self::new(<$part>::from_words(words), <$part>::from_words(&words[1..]))
            }
            fn to_words(values: Lazy<Self>) -> Vec<Lazy<u64>> {
                [values.real(), values.imag()].map(<$part>::to_words).concat()
            }
        }
    )*};
}
complex_words!(f32: "c32", f64: "c64");
