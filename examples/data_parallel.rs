//! Sums across ranks, then fits a linear model to data that is split between them.
//!
//! Alone, it is one rank. For more, start a process for each GPU:
//!
//! ```sh
//! torchrun --nproc-per-node 4 --no-python data_parallel
//! mpirun -n 4 data_parallel
//! RANK=0 WORLD_SIZE=2 data_parallel & RANK=1 WORLD_SIZE=2 data_parallel
//! ```

use gpuarray::prelude::*;
use gpuarray::{Communicator, Generator, Reduce, Result, World};
use std::time::Duration;

const SAMPLES: usize = 2000;
const FEATURES: usize = 16;

fn main() -> Result<()> {
    let world = World::from_env()?;
    let _context = world.device()?.primary_context()?.push()?;
    let mut ranks = Communicator::connect(&world, Duration::from_secs(30))?;
    let (rank, size) = (ranks.rank() as u64, ranks.size() as u64);

    let total = ranks.all_reduce(rank + 1, Reduce::Sum)?.item()?;
    assert_eq!(total, size * (size + 1) / 2);

    // Each rank has its own samples of one true model.
    let (truth, mut random) = (GpuArray::linspace(-1.0f32, 1.0, FEATURES)?, Generator::new(rank));
    let x = random.normal::<f32>([SAMPLES, FEATURES]).eval()?;
    let y = (x.matmul(&truth) + 0.1 * random.normal::<f32>([SAMPLES])).eval()?;

    // All start from the weights of rank 0, and take the same steps.
    let mut weights = random.normal::<f32>([FEATURES]).eval()?;
    ranks.broadcast(&mut weights, 0)?;
    for _ in 0..30 {
        let gradient = (x.matmul(&weights) - &y).matmul(&x) / SAMPLES as f32;
        let mean = ranks.all_reduce(gradient, Reduce::Mean)?;
        weights.update(|weights| weights - 0.5 * &mean)?;
    }

    let error = (&weights - &truth).abs().max().item()?;
    assert!(error < 0.02, "a weight is off by {error}");
    assert_eq!((&ranks.all_gather(&weights)? - &weights).abs().max().item()?, 0.0);
    println!("rank {rank} of {size}: the sum is {total}, and every weight is within {error:.4} of the truth");
    Ok(())
}
