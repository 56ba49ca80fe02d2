//! A matrix product in Rust, through tiles in shared memory. The operands may have any size and any strides.

use gpuarray::cuda_safe::{Launch, NdSlice, NdSliceMut, kernel, thread};
use gpuarray::prelude::*;

const TILE: usize = 16;

#[kernel]
fn product(mut c: NdSliceMut<f32, 2>, a: NdSlice<f32, 2>, b: NdSlice<f32, 2>) {
    let mut left = thread::shared::<[f32; TILE], TILE>();
    let mut right = thread::shared::<[f32; TILE], TILE>();
    let ([rows, columns], [_, depth]) = (c.shape(), a.shape());
    let ([x, y, _], [column, row, _]) = (thread::index_in_block_3d(), thread::index_3d());
    let mut sum = 0.0f32;
    for start in (0..depth).step_by(TILE) {
        left[y][x] = if row < rows && start + x < depth { a[[row, start + x]] } else { 0.0 };
        right[y][x] = if column < columns && start + y < depth { b[[start + y, column]] } else { 0.0 };
        thread::sync_block();
        for k in 0..TILE {
            sum = left[y][k].mul_add(right[k][x], sum);
        }
        thread::sync_block();
    }
    if row < rows && column < columns {
        c[[row, column]] = sum;
    }
}

fn main() -> gpuarray::Result<()> {
    let (rows, depth, columns) = (70usize, 45, 33usize);
    let mut random = gpuarray::Generator::new(1);
    let (a, b) = (random.normal::<f32>([rows, depth]).eval()?, random.normal::<f32>([columns, depth]).eval()?);
    let mut c = GpuArray::<f32>::zeros([rows, columns])?;
    let launch = Launch::new((columns.div_ceil(TILE), rows.div_ceil(TILE)), (TILE, TILE));
    product.launch(&launch, (&mut c, &a, b.t()))?;

    let error = (&c - a.matmul(b.t())).abs().max().item()?;
    assert!(error < 1e-4, "an element is off by {error}");
    println!("{rows} x {depth} by {depth} x {columns}: within {error:.1e} of matmul");
    Ok(())
}
