//! Central differences, for the tests of every rule.

use gpuarray::prelude::*;
use gpuarray::{Complex, jvp, stack, vjp};
use std::ops::Range;

pub(crate) type Value = Expr<'static, f64>;

const STEP: f64 = 1e-6;
/// Relative to the size of a derivative, plus 1.
const TOLERANCE: f64 = 2e-6;

/// A seeded xorshift generator.
pub(super) struct Numbers(pub(super) u64);

impl Numbers {
    pub(super) fn below(&mut self, limit: usize) -> usize {
        self.0 ^= self.0 << 13;
        self.0 ^= self.0 >> 7;
        self.0 ^= self.0 << 17;
        (self.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24) as usize % limit
    }
}

/// Values in `range` with no pattern. They depend only on the arguments.
pub(crate) fn sample(shape: impl AsRef<[usize]>, range: Range<f64>) -> GpuArray<f64> {
    let (shape, bits) = (shape.as_ref(), range.start.to_bits() ^ range.end.to_bits().rotate_left(29));
    let mut numbers = Numbers(shape.iter().fold(bits | 1, |seed, &extent| seed.wrapping_mul(31) + 2 * extent as u64));
    let mut next = |_| range.start + (range.end - range.start) * numbers.below(1 << 30) as f64 / f64::from(1 << 30);
    GpuArray::from_shape_slice(shape, &(0..shape.iter().product()).map(&mut next).collect::<Vec<_>>()).unwrap()
}

/// The real and the imaginary parts, along a new first axis. `x[0].complex(&x[1])` makes a complex input.
pub(crate) fn parts(z: Expr<'static, Complex<f64>>) -> Value {
    stack(0, [z.real(), z.imag()])
}

fn values(arrays: &[GpuArray<f64>]) -> Vec<Vec<f64>> {
    arrays.iter().map(|array| array.to_vec().unwrap()).collect()
}

fn owned(like: &[GpuArray<f64>], values: &[Vec<f64>]) -> Vec<Value> {
    like.iter().zip(values).map(|(like, own)| GpuArray::from_shape_slice(like.shape(), own).unwrap().into()).collect()
}

/// An array with no pattern in the shape of each.
fn directions(like: &[Value]) -> Vec<Value> {
    let direction =
        |(number, like): (usize, &Value)| sample(like.shape().unwrap(), 0.5..1.5 + 1.0 / (number + 1) as f64).into();
    like.iter().enumerate().map(direction).collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, what: impl FnOnce() -> String) {
    assert!((found - expected).abs() <= TOLERANCE * (1.0 + expected.abs()), "{}: {found}, not {expected}", what());
}

/// Holds the gradient of a weighted sum of all that `function` gives against central differences, in each element of
/// each input. So keep the inputs small, and give it many outputs at once, which then share kernels.
#[track_caller]
pub(crate) fn check(inputs: &[GpuArray<f64>], function: impl Fn(&[Value]) -> Vec<Value>) {
    let mut point = values(inputs);
    let variables = owned(inputs, &point);
    let outputs = function(&variables);
    let weights = directions(&outputs);
    let gradients = vjp(&outputs, &variables, &weights).eval().unwrap();
    let weights: Vec<f64> = weights.iter().flat_map(|weights| weights.to_vec().unwrap()).collect();
    for (input, gradient) in gradients.iter().enumerate() {
        assert_eq!(gradient.shape(), inputs[input].shape());
        for (element, found) in gradient.to_vec().unwrap().into_iter().enumerate() {
            let centre = point[input][element];
            let [above, below, _] = [STEP, -STEP, 0.0].map(|step| {
                point[input][element] = centre + step;
                if step == 0.0 {
                    Vec::new()
                } else {
                    values(&function(&owned(inputs, &point)).eval().unwrap()).concat()
                }
            });
            let rise: f64 =
                above.iter().zip(below).zip(&weights).map(|((above, below), by)| (above - below) * by).sum();
            assert_near(found, rise / (2.0 * STEP), || format!("the gradient in element {element} of input {input}"));
        }
    }
}

/// [`check`], and the same for `jvp` and for second derivatives. It takes about three times the kernels.
#[track_caller]
pub(crate) fn check_orders(inputs: &[GpuArray<f64>], function: impl Fn(&[Value]) -> Vec<Value>) {
    check(inputs, &function);
    let point = values(inputs);
    let variables = owned(inputs, &point);
    let tangents = directions(&variables);
    let [above, below] = [STEP, -STEP].map(|step| {
        let moved = |(own, tangent): (&Vec<f64>, &Value)| {
            own.iter().zip(tangent.to_vec().unwrap()).map(|(x, t)| x + step * t).collect()
        };
        values(&function(&owned(inputs, &point.iter().zip(&tangents).map(moved).collect::<Vec<_>>())).eval().unwrap())
    });
    let slopes = values(&jvp(&function(&variables), &variables, &tangents).eval().unwrap());
    for (output, slopes) in slopes.iter().enumerate() {
        assert_eq!(slopes.len(), above[output].len());
        for (element, &found) in slopes.iter().enumerate() {
            let expected = (above[output][element] - below[output][element]) / (2.0 * STEP);
            assert_near(found, expected, || format!("the jvp in element {element} of output {output}"));
        }
    }
    // The cotangents depend on the inputs too.
    check(inputs, |x| {
        let outputs = function(x);
        vjp(&outputs, x, outputs.iter().map(Value::sin).collect::<Vec<_>>())
    });
}
