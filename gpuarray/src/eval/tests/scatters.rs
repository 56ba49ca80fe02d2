//! Additions, minima and maxima at indices that repeat, in each skeleton.

use super::skeletons::{array, skeletons};
use super::{GPU, SERIAL, plan_for};
use crate::expr::Term;
use crate::prelude::*;
use crate::{Complex, Error, bf16};

/// Long runs, short ones, one frequent label and many rare ones.
fn labels(len: usize, bins: usize) -> Vec<i32> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    let label = |at: usize| [at / 100, at / 3, 7 * rng.usize(..2), rng.usize(..)][4 * at / len] % bins;
    (0..len).map(label).map(|label| label as i32).collect()
}

#[test]
fn contended_additions_in_the_sanitizer_tour() {
    let cases = [(GPU, 9001, 1, 20_000, "scatter"), (GPU, 1501, 3, 9000, "scatter"), (GPU, 5003, 1, 50, "binned")];
    let strips = [(GPU, 301, 40, 900, "scatter_strips"), (SERIAL, 2503, 2, 900, "scatter_strips")];
    for (facts, len, width, bins, skeleton) in cases.into_iter().chain(strips) {
        plan_for(facts);
        let ((model, x), labels) = (array(&[len, width]), labels(len, bins));
        let mut expected = vec![0.0; bins * width];
        model
            .values
            .iter()
            .enumerate()
            .for_each(|(at, &value)| expected[labels[at / width] as usize * width + at % width] += value as f32);
        let labels = GpuArray::from_slice(&labels).unwrap();
        let sums = x.cast::<f32>().segment_sum(&labels, bins);
        assert_eq!(skeletons(&sums), ["map", skeleton]);
        assert_eq!(sums.to_vec().unwrap(), expected, "{skeleton}");
        let error = x.cast::<f32>().segment_sum(&labels, bins / 2).to_vec();
        assert!(matches!(&error, Err(Error::Index { .. })) && error.unwrap_err().to_string().contains("segment_sum"));
    }
}

#[test]
fn contended_extremes_in_the_sanitizer_tour() {
    plan_for(GPU);
    for (len, width, bins, skeleton) in
        [(9001, 1, 20_000, "scatter"), (5003, 1, 50, "binned"), (301, 40, 900, "scatter_strips")]
    {
        let (labels, mut rng) = (labels(len, bins), fastrand::Rng::with_seed(1));
        // Some bins get only one sign, and two a NaN of either.
        let value = |at: usize| rng.f32() - [0.0, 0.5, 1.0][labels[at / width] as usize % 3];
        let mut values: Vec<f32> = (0..len * width).map(value).collect();
        (values[150], values[len * width - 9]) = (f32::NAN, -f32::NAN);
        let mut expected = [vec![f32::INFINITY; bins * width], vec![f32::NEG_INFINITY; bins * width]];
        for (at, &value) in values.iter().enumerate() {
            for (extremes, pick) in expected.iter_mut().zip([f32::min, f32::max]) {
                let old = &mut extremes[labels[at / width] as usize * width + at % width];
                *old = if old.is_nan() || value.is_nan() { f32::NAN } else { pick(*old, value) };
            }
        }
        let x = GpuArray::from_shape_slice([len, width], &values).unwrap();
        let labels = GpuArray::from_slice(&labels).unwrap();
        let (least, most) = (x.segment_min(&labels, bins), x.cast::<f64>().segment_max(&labels, bins));
        assert_eq!([skeletons(&least), skeletons(&most)], [["map", skeleton]; 2]);
        let most = most.to_vec().unwrap().into_iter().map(|value| value as f32).collect();
        assert!(format!("{:?}", [least.to_vec().unwrap(), most]) == format!("{expected:?}"), "{skeleton}");
    }
}

#[test]
fn narrow_and_complex_elements_go_through_the_table() {
    plan_for(GPU);
    let (labels, mut counts) = (labels(4001, 300), [0u32; 300]);
    labels.iter().for_each(|&label| counts[label as usize] += 1);
    let (labels, mut bytes) = (GpuArray::from_slice(&labels).unwrap(), GpuArray::<u8>::ones([300]).unwrap());
    bytes.scatter_add(&labels, 3).unwrap();
    assert_eq!(bytes.to_vec().unwrap(), counts.map(|count| (1 + 3 * count) as u8));
    let mut numbers = GpuArray::<Complex<f64>>::zeros([300]).unwrap();
    numbers.slice_mut(s![..;-1]).unwrap().scatter_add(299 - &labels, Complex::new(1.0, -2.0)).unwrap();
    assert_eq!(numbers.to_vec().unwrap(), counts.map(|count| Complex::new(1.0, -2.0) * f64::from(count)));
}

#[test]
fn a_full_bin_is_as_exact_as_a_sum() {
    let tenths = GpuArray::full([1_000_000], 0.1f32).unwrap();
    let (same, alternating) =
        (GpuArray::<i32>::zeros([1_000_000]).unwrap(), (Expr::positions([1_000_000]) % 2).eval().unwrap());
    for sums in
        [tenths.segment_sum(&same, 1), tenths.segment_sum(&same, 100_000), 2.0 * tenths.segment_sum(&alternating, 2)]
    {
        let sum = sums.to_vec().unwrap()[0];
        assert!((sum / 100_000.0 - 1.0).abs() < 1e-4, "{sum}");
    }
}

#[test]
fn a_bad_index_adds_nothing_to_a_large_table_of_halves() {
    let mut table = GpuArray::<bf16>::zeros([1000]).unwrap();
    table.scatter_add(GpuArray::from_slice(&[999, 1000, 0, -1001]).unwrap(), bf16::ONE).unwrap();
    let Term::Array(array) = table.term() else { unreachable!() };
    // SAFETY: any bits are halves. This is the one read that does not report the index.
    let values: Vec<bf16> = unsafe { array.memory().download(0, 1000) }.unwrap();
    assert_eq!([values[0], values[999]], [bf16::ONE; 2]);
}

#[test]
fn halves_add_up_in_f32_in_a_table_of_any_size() {
    for rows in [3, 20_000] {
        let mut table = GpuArray::full([rows, 2], bf16::from_f32(8.0)).unwrap();
        let indices = GpuArray::from_slice(&[[1, -1, rows as i32 - 1, 1].repeat(500), vec![0]].concat()).unwrap();
        table.scatter_add(&indices, bf16::ONE).unwrap();
        let mut expected = vec![[8.0; 2]; rows];
        (expected[0], expected[1], expected[rows - 1]) = ([9.0; 2], [1008.0; 2], [1008.0; 2]);
        assert_eq!(table.cast::<f32>().to_vec().unwrap(), expected.concat());
        table.scatter_add(GpuArray::from_slice(&[0, rows as i32]).unwrap(), bf16::ONE).unwrap();
        assert!(table.to_vec().unwrap_err().to_string().contains(&format!("scatter_add: index {rows}")));
    }
}

#[test]
fn a_take_from_an_empty_scatter_reads_no_memory() {
    let (empty, indices) = (GpuArray::<i32>::zeros([0]).unwrap(), GpuArray::from_slice(&[0, 1]).unwrap());
    let scattered = empty.with_index(0, &indices, 1);
    for taken in [scattered.take_axis(0, &indices), scattered.take_along_axis(0, &indices)] {
        let plan = taken.explain().unwrap();
        assert!(plan.sources().all(|source| source.matches("const i32* in").count() == 1), "{plan:#}");
        assert!(matches!(taken.to_vec(), Err(Error::Index { .. })));
    }
}
