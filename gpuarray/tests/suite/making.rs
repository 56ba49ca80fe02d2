use crate::counting;
use gpuarray::prelude::*;
use gpuarray::{Complex, Order, Result, f16};

#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
struct Particle {
    position: [f32; 3],
    mass: f32,
    id: u32,
}

#[test]
fn constant_arrays() -> Result<()> {
    assert_eq!(GpuArray::<f64>::zeros([2, 2])?.to_vec()?, [0.0; 4]);
    assert_eq!(GpuArray::<bool>::ones([3])?.to_vec()?, [true; 3]);
    assert_eq!(GpuArray::full([5], -1i16)?.to_vec()?, [-1; 5]);
    assert_eq!(GpuArray::full([], Complex::new(1.0f64, -2.0))?.item()?, Complex::new(1.0, -2.0));
    assert_eq!(GpuArray::full([1], -0.0f32)?.item()?.to_bits(), (-0.0f32).to_bits());
    assert_eq!(GpuArray::<u8>::eye(3)?.to_vec()?, [1, 0, 0, 0, 1, 0, 0, 0, 1]);
    assert_eq!(GpuArray::<f32>::empty([4, 0])?.to_vec()?, []);
    Ok(())
}

#[test]
fn ranges() -> Result<()> {
    assert_eq!(GpuArray::arange(5, -4, -3)?.to_vec()?, [5, 2, -1]);
    assert_eq!(GpuArray::arange(5, 5, 1)?.len() + GpuArray::arange(5, 4, 3)?.len(), 0);
    assert_eq!(GpuArray::arange(u64::MAX - 3, u64::MAX, 2)?.to_vec()?, [u64::MAX - 3, u64::MAX - 1]);
    assert_eq!(GpuArray::arange(0.0f32, 1.0, 0.25)?.to_vec()?, [0.0, 0.25, 0.5, 0.75]);
    assert_eq!(GpuArray::linspace(0.0f64, 1.0, 5)?.to_vec()?, [0.0, 0.25, 0.5, 0.75, 1.0]);
    assert_eq!(GpuArray::linspace(0.1f64, 0.7, 50)?.slice(s![-1])?.item()?, 0.7);
    assert_eq!(GpuArray::linspace(3.0f64, 9.0, 1)?.to_vec()?, [3.0]);
    assert_eq!(GpuArray::linspace(f16::ZERO, f16::ONE, 0)?.shape(), [0]);
    Ok(())
}

#[test]
fn column_major_arrays() -> Result<()> {
    let m = GpuArray::from_shape_slice_in([2, 3], Order::ColumnMajor, &[0, 3, 1, 4, 2, 5])?;
    assert_eq!((m.strides(), m.order()), (&[1, 2][..], Order::ColumnMajor));
    assert_eq!(m.to_vec()?, [0, 1, 2, 3, 4, 5]);
    assert_eq!((m.ones_like()?.strides(), m.t().zeros_like()?.strides()), (&[1, 2][..], &[2, 1][..]));
    let copy = counting([2, 3]).expr().eval_in(Order::ColumnMajor)?;
    assert_eq!((copy.strides(), copy.to_vec()?), (m.strides(), m.to_vec()?));
    Ok(())
}

#[test]
fn any_plain_type_is_stored_and_moved() -> Result<()> {
    let particle = |id| Particle { position: [id as f32; 3], mass: 2.0, id };
    let mut particles = GpuArray::from_slice(&[0, 1, 2, 3].map(particle))?;
    assert_eq!(particles.flip(0)?.to_vec()?, [3, 2, 1, 0].map(particle));
    particles.slice_mut(s![..;2])?.fill(particle(9))?;
    let picked =
        Expr::positions([2]).equal(0).select(particles.take(Expr::positions([2]) + 1), particles.slice(s![0])?);
    assert_eq!(picked.to_vec()?, [1, 9].map(particle));
    assert_eq!(particles.reshape([4, 1])?.reinterpret::<u32>()?.slice(s![.., -1])?.to_vec()?, [9, 1, 9, 3]);
    assert_eq!(GpuArray::full([3], [1u8, 2, 3])?.to_vec()?, [[1, 2, 3]; 3]);
    Ok(())
}
