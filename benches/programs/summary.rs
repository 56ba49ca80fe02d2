//! What is kept of a result, for `programs_peers.py` to hold against the peers'.

use gpuarray::{Complex, DType, Expr, GpuArray, Result, Scalar};
use serde_json::{Value, json};

const SAMPLES: usize = 128;
/// A prime, so that the samples fall all over the array.
const STEP: usize = 2_654_435_761;

/// One summary of a real value, and two of a complex one.
pub(crate) fn summaries<T: Scalar>(value: Expr<'_, T>) -> Result<Vec<Value>> {
    if !matches!(DType::of::<T>(), DType::ComplexF32 | DType::ComplexF64) {
        return Ok(vec![summary(&value.eval()?)?]);
    }
    let value = value.cast::<Complex<f64>>();
    [value.real(), value.imag()].iter().map(|part| summary(&part.eval()?)).collect()
}

/// The shape, the mean magnitude, and some elements, among them the first and the last.
pub(crate) fn summary<T: Scalar>(result: &GpuArray<T>) -> Result<Value> {
    let values = result.cast::<f64>().eval()?.to_vec()?;
    let magnitude = values.iter().map(|value| value.abs()).sum::<f64>() / values.len() as f64;
    let places = (0..SAMPLES - 1).map(|k| k * STEP % values.len()).chain([values.len() - 1]);
    let samples: Vec<f64> = places.map(|place| values[place]).collect();
    Ok(json!({"shape": result.shape(), "magnitude": magnitude, "samples": samples}))
}
