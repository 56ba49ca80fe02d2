//! Every operation by every dtype, as expressions on the fixtures' operands.
//!
//! The `numpy` tests evaluate them, and the `nvrtc` tests compile them.

/// Calls a generic function once for each type.
macro_rules! each {
    ($function:ident $arguments:tt: scalars) => {
        each!($function $arguments: ordered);
        each!($function $arguments: complexes);
    };
    ($function:ident $arguments:tt: ordered) => {
        each!($function $arguments: [bool]);
        each!($function $arguments: integers);
        each!($function $arguments: floats);
    };
    ($function:ident $arguments:tt: integers) => { each!($function $arguments: [i8, i16, i32, i64, u8, u16, u32, u64]) };
    ($function:ident $arguments:tt: floats) => { each!($function $arguments: [gpuarray::f16, gpuarray::bf16, f32, f64]) };
    ($function:ident $arguments:tt: complexes) => {
        each!($function $arguments: [gpuarray::Complex<f32>, gpuarray::Complex<f64>])
    };
    ($function:ident $arguments:tt: [$($t:ty),*]) => {{ $($function::<$t> $arguments;)* }};
}

/// Adds a case for each method, named after it.
macro_rules! methods {
    ($sheet:ident, $receiver:ident $arguments:tt: $($method:ident)*) => {
        $($sheet.add(stringify!($method), $receiver.$method $arguments);)*
    };
}

pub(crate) mod elementwise;
pub(crate) mod moving;
pub(crate) mod order;
pub(crate) mod record;
pub(crate) mod reductions;
pub(crate) mod scans;
pub(crate) mod small;
pub(crate) mod statistics;

use gpuarray::{Expr, GpuArray};
use record::{Lazy, Record, Words, words_per_element};
use std::collections::BTreeMap;

/// Cases to an expression: enough to fill its kernels, and few enough to leave work for several cores.
const BATCH: usize = 72;

pub(crate) struct Case {
    /// The key of the expected result: the operands' dtype, the operation, and maybe a variant.
    pub(crate) key: String,
    /// The keys of the operands.
    pub(crate) operands: Vec<String>,
    pub(crate) dtype: &'static str,
    words: Vec<Lazy<u64>>,
}

/// The cases of one fixture file.
pub(crate) struct Sheet {
    pub(crate) records: BTreeMap<&'static str, Record>,
    cases: Vec<Case>,
    dtype: &'static str,
    operands: Vec<String>,
}

impl Sheet {
    fn new(file: &'static [u8]) -> Self {
        Self { records: record::parse(file), cases: Vec::new(), dtype: "", operands: Vec::new() }
    }

    pub(crate) fn stored<T: Words>(&self, key: &str) -> GpuArray<T> {
        let record = &self.records[key];
        assert_eq!(record.dtype, T::NAME, "{key}");
        let values: Vec<T> = record.words.chunks(words_per_element(T::NAME)).map(T::from_words).collect();
        GpuArray::from_shape_slice(&record.shape, &values).unwrap()
    }

    /// The operands of the cases that follow.
    pub(crate) fn operands<T: Words, const N: usize>(&mut self, names: [&str; N]) -> [Lazy<T>; N] {
        (self.dtype, self.operands) = (T::NAME, Vec::new());
        names.map(|name| self.operand(name))
    }

    /// One more, of any dtype.
    fn operand<T: Words>(&mut self, name: &str) -> Lazy<T> {
        let key = format!("{} ${name}", self.dtype);
        let array = self.stored::<T>(&key);
        self.operands.push(key);
        array.into()
    }

    pub(crate) fn add<R: Words>(&mut self, name: &str, result: Lazy<R>) {
        let key = format!("{} {name}", self.dtype);
        self.cases.push(Case { key, operands: self.operands.clone(), dtype: R::NAME, words: R::to_words(result) });
    }

    /// Groups of cases of one shape, each with an expression that stacks their words, and so takes few kernels.
    pub(crate) fn batches(&self) -> Vec<(Vec<&Case>, Lazy<u64>)> {
        let mut by_shape = BTreeMap::<&[usize], Vec<&Case>>::new();
        for case in &self.cases {
            let shape = case.words[0].shape().unwrap_or_else(|error| panic!("{}: {error}", case.key));
            by_shape.entry(shape).or_default().push(case);
        }
        let stacked = |cases: &[&Case]| -> Expr<'static, u64> {
            gpuarray::stack(-1, cases.iter().flat_map(|case| case.words.clone()))
        };
        by_shape.values().flat_map(|cases| cases.chunks(BATCH)).map(|cases| (cases.to_vec(), stacked(cases))).collect()
    }
}
