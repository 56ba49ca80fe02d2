//! Holds results against the fixtures, within the bounds that `docs/numerics.md` states.

use crate::cases::record::{Record, bits_per_word, words_per_element};
use crate::cases::{Case, Sheet};
use gpuarray::{bf16, f16};
use std::collections::BTreeSet;
use std::fmt::Write;

const MANUAL: &str = include_str!("../../../docs/numerics.md");
const SHOWN_FOR_EACH_CASE: usize = 4;

/// The manual's bound in ULPs. What it does not list is exact.
fn bound(dtype: &str, operation: &str) -> f64 {
    let column = match dtype {
        "f16" | "bf16" => 2,
        "f32" => 3,
        "c32" => 5,
        "c64" => 6,
        // Means and spreads of integers are computed in `f64`.
        _ => 4,
    };
    let (_, tables) = MANUAL.split_once("## Accuracy").expect("the manual states the bounds");
    let mut rows = tables.lines().filter(|line| line.starts_with('|')).map(|row| row.split('|').collect::<Vec<_>>());
    let row = rows.find(|cells| cells[1].contains(&format!("`{operation}`")));
    row.map_or(0.0, |cells| cells[column].trim().parse().expect("a bound is a number"))
}

/// A floating-point format.
#[derive(Clone, Copy)]
struct Format {
    epsilon: f64,
    least_normal: f64,
    value: fn(u64) -> f64,
}

impl Format {
    fn of(dtype: &str) -> Option<Self> {
        let (epsilon, least_normal, value): (f64, f64, fn(u64) -> f64) = match dtype {
            "f16" => (f16::EPSILON.into(), f16::MIN_POSITIVE.into(), |word| f16::from_bits(word as u16).into()),
            "bf16" => (bf16::EPSILON.into(), bf16::MIN_POSITIVE.into(), |word| bf16::from_bits(word as u16).into()),
            "f32" | "c32" => (f32::EPSILON.into(), f32::MIN_POSITIVE.into(), |word| f32::from_bits(word as u32).into()),
            "f64" | "c64" => (f64::EPSILON, f64::MIN_POSITIVE, f64::from_bits),
            _ => return None,
        };
        Some(Self { epsilon, least_normal, value })
    }

    /// Infinite where one is NaN or infinite and the other is not, or zeros differ in sign and `scale` is NaN.
    fn ulps(self, got: f64, want: f64, scale: f64) -> f64 {
        if got.to_bits() == want.to_bits() || (got.is_nan() && want.is_nan()) {
            return 0.0;
        }
        if !got.is_finite() || !want.is_finite() || (got == want && scale.is_nan()) {
            return f64::INFINITY;
        }
        let size = got.abs().max(want.abs()).max(scale).max(self.least_normal);
        (got - want).abs() / (f64::from_bits(size.to_bits() >> 52 << 52) * self.epsilon)
    }
}

fn error(dtype: &str, got: &[u64], want: &[u64], scale: f64, exact: bool) -> f64 {
    let Some(format) = Format::of(dtype) else { return if got == want { 0.0 } else { f64::INFINITY } };
    // Beside a NaN, C leaves open the sign of the other part of a function's value.
    let unsigned = !exact && want.iter().any(|&word| (format.value)(word).is_nan());
    let value = |word| if unsigned { (format.value)(word).abs() } else { (format.value)(word) };
    got.iter().zip(want).map(|(&got, &want)| format.ulps(value(got), value(want), scale)).fold(0.0, f64::max)
}

fn show(dtype: &str, words: &[u64]) -> String {
    let spare = 64 - bits_per_word(dtype);
    let part = |&word: &u64| match Format::of(dtype) {
        Some(format) if spare == 0 => format!("{:?}", (format.value)(word)),
        Some(format) => format!("{:?}", (format.value)(word) as f32),
        None if dtype.starts_with('i') => ((word << spare) as i64 >> spare).to_string(),
        None => word.to_string(),
    };
    let parts: Vec<String> = words.iter().map(part).collect();
    if parts.len() == 1 { parts.concat() } else { format!("({})", parts.join(", ")) }
}

fn element(record: &Record, index: usize) -> &[u64] {
    record.words.chunks(words_per_element(record.dtype)).nth(index).expect("the index is in range")
}

/// Appends to `report` the elements of one case that are out of bounds, worst first, and returns the worst error.
fn check_case(sheet: &Sheet, case: &Case, got: &Record, report: &mut String) -> f64 {
    let Case { key, dtype, .. } = case;
    let want = sheet.records.get(&**key).unwrap_or_else(|| panic!("the fixtures lack `{key}`"));
    assert_eq!((got.dtype, &got.shape), (want.dtype, &want.shape), "{key}");
    let mut names = key.split(' ');
    let bound = bound(names.next().unwrap(), names.next().unwrap());
    let scales = sheet.records.get(&*format!("{key} $scale"));
    let error_at = |index: usize| {
        let scale = scales.map_or(f64::NAN, |scales| f64::from_bits(scales.words[index]));
        (error(dtype, element(got, index), element(want, index), scale, bound == 0.0), index)
    };
    let mut errors: Vec<(f64, usize)> = (0..want.shape.iter().product()).map(error_at).collect();
    errors.sort_by(|a, b| b.0.total_cmp(&a.0));
    let wrong = errors.iter().take_while(|(error, _)| *error > bound).count();
    if wrong > 0 {
        writeln!(report, "{key}: {wrong} of {} are past {bound} ULP", errors.len()).unwrap();
    }
    for &(error, index) in errors.iter().take(wrong.min(SHOWN_FOR_EACH_CASE)) {
        let operands = case.operands.iter().map(|key| &sheet.records[&**key]).filter(|input| input.shape == want.shape);
        let operands: Vec<String> = operands.map(|input| show(input.dtype, element(input, index))).collect();
        let (got, want) = (show(dtype, element(got, index)), show(dtype, element(want, index)));
        writeln!(report, "  [{index}] {}: got {got}, want {want}, {error:.1} ULP", operands.join(", ")).unwrap();
    }
    errors.first().map_or(0.0, |worst| worst.0)
}

/// Evaluates every case, prints the worst error of each inexact one, and fails with all that are out of bounds.
pub(crate) fn check(sheet: &Sheet) {
    let (mut report, mut worst) = (String::new(), Vec::new());
    let mut unchecked: BTreeSet<&str> = sheet.records.keys().copied().filter(|key| !key.contains('$')).collect();
    let batches = sheet.batches();
    // Nearly all the time goes to compiling, which threads do side by side.
    let results: Vec<Vec<u64>> = std::thread::scope(|scope| {
        let threads: Vec<_> = batches.iter().map(|(_, stacked)| scope.spawn(|| stacked.to_vec().unwrap())).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    for ((cases, stacked), words) in batches.iter().zip(results) {
        let (&width, shape) = stacked.shape().unwrap().split_last().unwrap();
        let mut column = 0;
        for case in cases {
            let own = column..column + words_per_element(case.dtype);
            column = own.end;
            let words = words.chunks(width).flat_map(|row| &row[own.clone()]).copied().collect();
            let error =
                check_case(sheet, case, &Record { dtype: case.dtype, shape: shape.to_vec(), words }, &mut report);
            if error > 0.0 {
                worst.push(format!("{} {}", case.key, error.ceil()));
            }
            unchecked.remove(&*case.key);
        }
    }
    println!("worst errors in ULPs: {}", worst.join(", "));
    assert!(report.is_empty(), "results differ from the fixtures:\n{report}");
    assert!(unchecked.is_empty(), "no case checks {unchecked:?}");
}

#[test]
fn errors_count_ulps_and_wrong_special_values() {
    let of = |got: f32, want: f32| error("f32", &[got.to_bits().into()], &[want.to_bits().into()], f64::NAN, true);
    assert_eq!([of(1.5, 1.5), of(f32::NAN, -f32::NAN), of(1.0 + 3.0 * f32::EPSILON, 1.0)], [0.0, 0.0, 3.0]);
    assert_eq!(of(f32::from_bits(2), 0.0), 2.0);
    assert_eq!([of(0.0, -0.0), of(f32::MAX, f32::INFINITY), of(f32::NAN, 1.0)], [f64::INFINITY; 3]);
    assert_eq!([bound("f32", "add"), bound("f32", "exp"), bound("f64", "exp")], [0.0, 2.0, 1.0]);
}
