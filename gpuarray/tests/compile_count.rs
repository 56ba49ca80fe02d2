//! In a binary of its own, since the count is the whole process's.

use gpuarray::cuda_safe::compile_stats;
use gpuarray::prelude::*;

#[test]
fn a_new_scalar_at_each_of_1000_steps_needs_one_kernel() -> gpuarray::Result<()> {
    let mut x = GpuArray::from_slice(&[0; 64])?;
    for step in 0..1000 {
        x = (&x + step).eval()?;
    }
    assert_eq!(x.to_vec()?, [499_500; 64]);
    let stats = compile_stats();
    assert_eq!(stats.compiled + stats.disk_hits + stats.memory_hits, 1);
    Ok(())
}
