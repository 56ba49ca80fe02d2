//! Random and quasi-random numbers.

mod counters;
mod distributions;
mod sobol;
mod variates;

use gpuarray::{Generator, Result, Sobol};

#[test]
fn sanitizer_tour() -> Result<()> {
    let mut random = Generator::new(1);
    let continuous = random.uniform::<f32>([1001]) + random.normal::<f32>([1001]).abs();
    let discrete = random.integers::<i64>([1001], 1..4) + random.poisson([1001], 30.0) + random.permutation(1001);
    let quasi = Sobol::scrambled(7, 1)?.normal::<f32>(143).flatten().abs();
    assert!((continuous + discrete.cast::<f32>() + quasi).to_vec()?.iter().all(|x| (1.0..1200.0).contains(x)));
    let shaped = random.gamma::<f32>([1001], 0.5, 1.0) + random.beta::<f32>([1001], 2.0, 3.0);
    let counted = random.binomial([1001], 50, 0.5) + random.choice([1001], &shaped);
    assert!(counted.to_vec()?.iter().all(|k| (0..=1050).contains(k)));
    Ok(())
}
