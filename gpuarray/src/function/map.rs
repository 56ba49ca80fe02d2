//! A closure on single elements, applied to whole arrays.

use super::exprs::{Exprs, Zip, typed, untyped, unzipped};
use super::lift::lift;
use crate::expr::Term;
use crate::layout::{Shape, broadcast_shapes};
use crate::random::refuse_draws;
use crate::{Error, Result};

/// Applies `closure` to the elements of `arrays` at each index. The arrays broadcast to one shape.
///
/// The closure runs once, on expressions with no axes that stand for any element, and the result fuses like any other
/// expression. Rust's `if` cannot see the values: [`select`](crate::Expr::select) can.
///
/// ```
/// use gpuarray::{map, prelude::*};
///
/// let (x, y) = (GpuArray::from_slice(&[1.0f32, 2.0])?, GpuArray::from_slice(&[10.0f32, 20.0])?);
/// assert_eq!(map((&x, &y), |(x, y)| 2.0 * x + y).to_vec()?, [12.0, 24.0]);
///
/// // A reduction for each element: its distance to the nearest of `y`.
/// assert_eq!(map(&x, |x| (x - &y).abs().min()).to_vec()?, [9.0, 8.0]);
/// # Ok::<(), gpuarray::Error>(())
/// ```
///
/// The closure may use whole arrays, and combine an element with them by elementwise operations, views, reductions,
/// [`take`](crate::Expr::take), joining and `map` itself. If it gives an array for each element, those axes come last.
/// Sorting, scanning, scattering, multiplying large matrices or applying an [`Op`](super::Op) for each element is an error,
/// which comes back from evaluation. So is a random draw, which would be the same for every element.
///
/// The result borrows what the arrays do:
///
/// ```compile_fail,E0502
/// # use gpuarray::{map, prelude::*};
/// let mut x = GpuArray::<f32>::ones([4])?;
/// let doubled = map(&x, |x| x * 2.0);
/// x.assign(0.0)?;
/// doubled.eval()?;
/// # Ok::<(), gpuarray::Error>(())
/// ```
#[doc(alias = "zip", alias = "vmap", alias = "vectorize")]
pub fn map<'a, Z: Zip<'a>, O: Exprs>(arrays: Z, closure: impl FnOnce(Z::Exprs) -> O) -> O {
    let (arrays, mut elements) = (unzipped(arrays), Vec::new());
    let inputs = typed(|dtype| {
        elements.push(Term::element(dtype));
        elements[elements.len() - 1].clone()
    });
    let mut outputs = untyped(refuse_draws(|| closure(inputs))).into_iter();
    // An output reads one of the arrays only if it was made from an element, whose type has the array's lifetime.
    typed(|dtype| {
        let (operands, elements) = (outputs.next().into_iter().chain(arrays.clone()).collect(), elements.clone());
        Term::shaped_all(dtype, operands, move |operands| {
            let (output, arrays) = (&operands[0], &operands[1..]);
            lift(output, &common_shape(arrays)?, elements.iter().zip(arrays))
        })
    })
}

fn common_shape(arrays: &[Term]) -> Result<Shape> {
    arrays.iter().try_fold(Shape::new(), |shape, array| {
        let other = array.shape()?;
        broadcast_shapes(&shape, other)
            .ok_or_else(|| Error::shape(format!("map: shapes {shape:?} and {other:?} do not broadcast")))
    })
}
