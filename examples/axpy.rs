//! `a * x + y` as a traced function and as a map, each on the default device and on the CPU.

use cuda_safe::Device;
use gpuarray::prelude::*;
use gpuarray::{Function, map};

type Input = Expr<'static, f32>;

fn main() -> gpuarray::Result<()> {
    let axpy = Function::new(|(a, x, y): (Input, Input, Input)| a * x + y)?;
    let (a, x, y) = (2.5, (0..1000).map(|i| i as f32).collect::<Vec<_>>(), vec![4.0; 1000]);
    let expected: Vec<f32> = x.iter().zip(&y).map(|(x, y)| a * x + y).collect();

    for device in [Device::auto()?, Device::cpu()?] {
        let _pushed = device.primary_context()?.push()?;
        let (x, y) = (GpuArray::from_slice(&x)?, GpuArray::from_slice(&y)?);
        let called = axpy.call((a, &x, &y))?;
        let mapped = map((&x, &y), |(x, y)| a * x + y).eval()?;
        assert_eq!((called.context().device(), mapped.context().device()), (&device, &device));
        assert_eq!(called.to_vec()?, expected);
        assert_eq!(mapped.to_vec()?, expected);
        println!("both agree with the host on {device}");
    }
    Ok(())
}
