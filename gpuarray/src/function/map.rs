//! A closure on single elements, applied to whole arrays.

use super::lift::lift;
use crate::expr::Term;
use crate::expr::nest::{Exprs, Flat, Zip, typed};
use crate::layout::{Shape, broadcast_shapes};
use crate::random::refuse_draws;
use crate::{Error, Result};

const DRAW: &str = "inside `map`, a draw would be the same for every element; draw an array first, and zip it";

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
/// [`take`](crate::Expr::take), joining, [loops](crate::for_loop) and `map` itself. If it gives an array for each element, those axes come last.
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
///
/// # Errors
///
/// [`Error::Shape`] if the arrays do not broadcast. [`Error::Unsupported`] for an operation that cannot run for each
/// element, and [`Error::Argument`] for a random draw.
#[doc(alias = "zip", alias = "vmap", alias = "vectorize")]
#[track_caller]
pub fn map<'a, Z: Zip<'a>, O: Exprs>(arrays: Z, closure: impl FnOnce(Z::Exprs) -> O) -> O {
    let (arrays, mut elements) = (Flat::of_zip(&arrays), Vec::new());
    let inputs = typed(&arrays.lengths, |dtype| {
        elements.push(Term::element(dtype));
        elements[elements.len() - 1].clone()
    });
    let (outputs, mut lifted) = (Flat::of_exprs(&refuse_draws(DRAW, || closure(inputs))), Vec::new());
    for output in outputs.terms {
        let (dtype, elements) = (output.dtype(), elements.clone());
        let operands = [output].into_iter().chain(arrays.terms.iter().cloned()).collect();
        lifted.push(Term::shaped_all(dtype, operands, move |operands| {
            let (output, arrays) = (&operands[0], &operands[1..]);
            lift(output, &common_shape(arrays)?, elements.iter().zip(arrays))
        }));
    }
    // An output reads one of the arrays only if it was made from an element, whose type has the array's lifetime.
    let mut lifted = lifted.into_iter();
    typed(&outputs.lengths, |_| lifted.next().expect("each output was lifted"))
}

fn common_shape(arrays: &[Term]) -> Result<Shape> {
    arrays.iter().try_fold(Shape::new(), |shape, array| {
        let other = array.shape()?;
        broadcast_shapes(&shape, other)
            .ok_or_else(|| Error::shape(format!("map: shapes {shape:?} and {other:?} do not broadcast")))
    })
}
