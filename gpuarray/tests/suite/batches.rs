//! Array programs under `cuda_safe::batch`.

use gpuarray::prelude::*;
use gpuarray::{Error, Generator, Result, cuda_safe};

#[test]
fn new_scalars_and_reads_to_the_host() -> Result<()> {
    let mut x = GpuArray::<i64>::zeros([10])?;
    cuda_safe::batch(|| -> Result<()> {
        for k in 1..=1000 {
            x += k;
            if k % 400 == 0 {
                assert_eq!(x.max().item()?, k * (k + 1) / 2);
            }
        }
        Ok(())
    })?;
    assert_eq!(x.to_vec()?, [500_500; 10]);
    Ok(())
}

#[test]
fn draws_temporaries_and_bad_indices_are_as_outside() -> Result<()> {
    let walk = || -> Result<Vec<f32>> {
        let (mut random, mut x) = (Generator::new(3), GpuArray::<f32>::zeros([50])?);
        for step in 0..100 {
            x = (&x + random.uniform::<f32>([50]) * step as f32).eval()?;
            x.update(|x| x.flip(0))?;
        }
        assert!(matches!(x.take(50).item(), Err(Error::Index { .. })));
        x.to_vec()
    };
    assert_eq!(cuda_safe::batch(walk)?, walk()?);
    Ok(())
}
