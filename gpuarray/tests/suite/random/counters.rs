//! A value depends on the seed and its counter, and on nothing else.

use gpuarray::prelude::*;
use gpuarray::{Element, Error, Generator, Result, bf16, f16};

fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let (first, second) = (u64::from(counter[0]) * 0xD251_1F53, u64::from(counter[2]) * 0xCD9E_8D57);
        let mixed = |product: u64, word: u32, key: u32| (product >> 32) as u32 ^ word ^ key;
        counter = [mixed(second, counter[1], key[0]), second as u32, mixed(first, counter[3], key[1]), first as u32];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    counter
}

fn block(seed: u64, number: u64, purpose: u32) -> [u32; 4] {
    philox([number as u32, (number >> 32) as u32, purpose, 0], [seed as u32, (seed >> 32) as u32])
}

fn at(seed: u64, offset: u64) -> Generator {
    let mut random = Generator::new(seed);
    random.skip(offset);
    random
}

/// The known answers are those published with Random123.
#[test]
fn the_device_computes_philox() -> Result<()> {
    let of_zeros = [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8];
    assert_eq!(philox([0; 4], [0; 2]), of_zeros);
    assert_eq!(philox([!0; 4], [!0; 2]), [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]);
    assert_eq!(
        philox([0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344], [0xa409_3822, 0x299f_31d0]),
        [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]
    );

    let unit = |word: u32| (word >> 8) as f32 / (1 << 24) as f32;
    assert_eq!(at(0, 0).uniform::<f32>([1001]).to_vec()?[..4], of_zeros.map(unit));
    for (seed, offset) in [(u64::MAX, 1), (0x299f_31d0_a409_3822, (1 << 34) - 7), (5, u64::MAX - 1001)] {
        let counters = || (0..1001).map(|index| offset + index);
        let singles: Vec<f32> = counters().map(|n| unit(block(seed, n / 4, 0)[n as usize % 4])).collect();
        assert_eq!(at(seed, offset).uniform::<f32>([1001]).to_vec()?, singles);
        let high = |words: [u32; 4]| u64::from(words[3]) << 32 | u64::from(words[2]);
        let words: Vec<u64> = counters().map(|n| high(block(seed, n, 4))).collect();
        assert_eq!(at(seed, offset).integers::<u64>([1001], ..).to_vec()?, words);
    }
    Ok(())
}

#[test]
fn fusion_and_slicing_change_nothing() -> Result<()> {
    let draw = Generator::new(3).normal::<f32>([7, 143]);
    let whole = draw.to_vec()?;
    assert_eq!(draw.to_vec()?, whole);
    assert_eq!(Generator::new(3).normal::<f32>([1001]).to_vec()?, whole);

    let part: Vec<f32> =
        (1..143).step_by(3).flat_map(|j| (0..7).rev().map(move |i| i * 143 + j)).map(|k| whole[k]).collect();
    assert_eq!(draw.slice(s![..;-1, 1..;3]).t().to_vec()?, part);
    let largest = (&draw * 2.0).max();
    assert_eq!(largest.item()?, 2.0 * whole.iter().copied().fold(f32::MIN, f32::max));
    assert!(largest.explain()?.temporary_bytes() < 1001);
    Ok(())
}

#[test]
fn draws_follow_one_another_and_skipping_is_drawing() -> Result<()> {
    let whole = Generator::new(9).normal::<f64>([2005]).to_vec()?;
    let mut random = Generator::new(9);
    let (first, second) = (random.normal::<f64>([1001]), random.normal::<f64>([1001]));
    assert_eq!(second.to_vec()?, whole[1001..2002]);
    assert_eq!(first.to_vec()?, whole[..1001]);
    assert_eq!(random, at(9, 2002));
    assert_eq!(at(9, 1003).normal::<f64>([1002]).to_vec()?, whole[1003..]);
    assert_ne!(Generator::from_entropy().seed(), Generator::from_entropy().seed());
    Ok(())
}

#[test]
fn none_one_or_an_odd_number_of_values() -> Result<()> {
    let whole = Generator::new(3).normal::<f32>([1001]).to_vec()?;
    for len in [0, 1, 7] {
        assert_eq!(Generator::new(3).normal::<f32>([len]).to_vec()?, whole[..len]);
    }
    assert_eq!(Generator::new(3).normal::<f32>([]).item()?, whole[0]);
    assert_eq!(Generator::new(3).permutation(0).to_vec()?, []);
    Ok(())
}

#[test]
fn halves_round_down_and_never_reach_one() -> Result<()> {
    let draw = || Generator::new(4);
    let (single, half, brain) =
        (draw().uniform::<f32>([1 << 16]), draw().uniform::<f16>([1 << 16]), draw().uniform::<bf16>([1 << 16]))
            .eval()?;
    let single = single.to_vec()?;
    assert!(single.iter().any(|&x| f16::from_f32(x) == f16::ONE));
    for ((x, half), brain) in single.into_iter().zip(half.to_vec()?).zip(brain.to_vec()?) {
        assert!(half.to_f32() <= x && x < f16::from_bits(half.to_bits() + 1).to_f32());
        assert!(brain.to_f32() <= x && x < bf16::from_bits(brain.to_bits() + 1).to_f32());
    }
    Ok(())
}

#[test]
fn bad_parameters_are_errors_and_reserve_nothing() {
    fn refused<T: Element>(draw: Expr<'_, T>, words: &str) {
        let Err(error @ (Error::Argument { .. } | Error::Shape { .. })) = draw.eval() else { panic!("{words}") };
        assert!(error.to_string().contains(words), "{error}");
    }
    let mut random = Generator::new(0);
    refused(random.poisson([3], -1.0), "poisson: the rate -1");
    refused(random.poisson([3], f64::NAN), "poisson: the rate NaN");
    refused(random.poisson([3], 1e16), "1e15");
    refused(random.log_normal::<f32>([3], 0.0, -2.0), "sigma -2");
    refused(random.log_normal::<f32>([3], f64::INFINITY, 1.0), "mean inf");
    refused(random.integers([3], 5..5), "integers: the range 5..5 is empty");
    refused(random.integers::<u8>([3], ..0), "0..0 is empty");
    refused(random.uniform_range([3], 1.0f32..1.0), "1.0..1.0");
    refused(random.uniform_range([3], 0.0..f64::INFINITY), "not finite");
    refused(random.uniform::<f32>([usize::MAX, 2]), "uniform: the size");
    assert_eq!(random.offset(), 0);
    refused(at(0, u64::MAX - 2).normal::<f32>([3]), "pass the end");
}
