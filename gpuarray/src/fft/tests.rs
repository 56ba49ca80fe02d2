//! Choices that need no kernel to run.

use super::lengths::{has_butterflies, passes, radices};
use crate::dtype::DType;
use crate::eval::tests::{GPU, plan_for};
use crate::expr::HELD_BYTES;
use crate::{Expr, Result};

#[test]
fn every_length_that_fits_a_block_has_radices_and_few_enough_threads() {
    for complex in [DType::ComplexF32, DType::ComplexF64] {
        for len in (1..=HELD_BYTES / complex.size()).filter(|&len| has_butterflies(len)) {
            let (radices, team) = radices(len, complex);
            assert_eq!(radices.iter().product::<usize>(), len);
            assert!(team <= 768 && (team == 1) >= (radices.len() == 1), "{len}: {radices:?} on {team}");
        }
    }
}

#[test]
fn long_lines_take_few_balanced_passes() {
    let passes = |len: usize, is_contiguous: bool| passes(len, DType::ComplexF32, is_contiguous);
    assert_eq!([passes(8192, true), passes(4096, false)], [Some(vec![8192]), Some(vec![64, 64])]);
    assert_eq!([passes(1 << 20, true), passes(1 << 24, true)], [Some(vec![1024; 2]), Some(vec![256; 3])]);
    assert_eq!([passes(13usize.pow(5), true), passes(17 << 10, true)], [Some(vec![169, 169, 13]), None]);
}

#[test]
#[ignore = "plans some thousands of kernels"]
fn every_block_fits_shared_memory() -> Result<()> {
    plan_for(GPU);
    for len in (2..=8192).filter(|&len| has_butterflies(len)) {
        let (single, double) = (Expr::positions([len, 40]).cast::<f32>(), Expr::positions([len, 40]).cast::<f64>());
        let plans = [
            single.t().fft().ifft().explain()?,
            double.t().fft().ifft().explain()?,
            single.fft_axis(0).ifft_axis(0).explain()?,
            double.fft_axis(0).ifft_axis(0).explain()?,
        ];
        for source in plans.iter().flat_map(|plan| plan.sources()).filter(|source| source.contains(" PITCH = ")) {
            let constant = |name: &str| -> usize {
                let (_, rest) = source.split_once(&format!(" {name} = ")).expect("it is there");
                rest[..rest.find(',').expect("another follows")].parse().expect("it is a number")
            };
            let lines = constant("LINES");
            assert!(lines * constant("PITCH") * constant("PIECE_BYTES") <= 48 << 10, "{len}");
            assert!(lines * constant("TEAM") <= 1024, "{len}");
        }
    }
    Ok(())
}
