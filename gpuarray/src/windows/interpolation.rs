//! Values between the elements of an array. They are gathers and arithmetic, so they fuse.

use super::boundary::UntypedEdge;
use super::first_of_last;
use crate::dtype::DType;
use crate::expr::{EdgeRule, Term, table};
use crate::layout::{Reindex, count};
use crate::{Edge, Error, Expr, Float, Inexact, Result};

/// Each more doubles the elements that a linear interpolation reads.
const MAX_COORDINATES: usize = 8;

/// How a value between elements is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[doc(alias = "order")]
#[non_exhaustive]
pub enum Interpolation {
    /// The nearest element; halfway, the later one.
    Nearest,
    /// Along a line between the two neighbours on each axis.
    Linear,
}

/// The elements on either side of each point along one axis, and how near the point is to the second.
struct Neighbours {
    length: i64,
    first: Expr<'static, i64>,
    fraction: Option<Term>,
}

/// An array whose interpolated axes are flattened into its last.
struct Grid {
    flat: Term,
    edge: UntypedEdge,
    dtype: DType,
}

impl Grid {
    /// Interpolates along `axes`, where the axes before them have chosen position `at`, which may not be `inside`.
    fn sample(&self, axes: &[Neighbours], at: Expr<'static, i64>, inside: Expr<'static, bool>) -> Result<Term> {
        let Some((Neighbours { length, first, fraction }, rest)) = axes.split_first() else {
            let element = self.flat.clone().take_in_range(self.flat.shape()?.len() - 1, at.term);
            let UntypedEdge::Constant(value) = self.edge else { return Ok(element.cast(self.dtype)) };
            return Ok(inside.term.select(element, Term::Scalar(value)).cast(self.dtype));
        };
        let side = |index: Expr<'static, i64>| {
            let rule = if let UntypedEdge::Rule(rule) = self.edge { rule } else { EdgeRule::Nearest };
            let within = Expr::<i64>::new(index.term().with(rule.operation(), Term::scalar(*length)));
            self.sample(rest, &at * *length + &within, &inside & within.equal(index))
        };
        let Some(fraction) = fraction else { return side(first.clone()) };
        let weighted = |value: Term, weight: Term| value.with(&table::MULTIPLY, weight.cast(self.dtype));
        let remainder = Term::scalar(1).cast(fraction.dtype()).with(&table::SUBTRACT, fraction.clone());
        Ok(weighted(side(first.clone())?, remainder).with(&table::ADD, weighted(side(first + 1)?, fraction.clone())))
    }
}

fn map_coordinates(values: Term, coordinates: Term, interpolation: Interpolation, edge: UntypedEdge) -> Result<Term> {
    const NAME: &str = "map_coordinates";
    let (shape, dtype) = (values.shape()?, values.dtype());
    let &[axes @ 1..=MAX_COORDINATES, ref points @ ..] = coordinates.shape()? else {
        return Err(Error::shape(format!(
            "{NAME}: the first axis of the coordinates, of shape {:?}, must have an entry for each of 1 to \
             {MAX_COORDINATES} axes",
            coordinates.shape()?
        )));
    };
    let (batch, lengths) = shape.split_at(first_of_last(NAME, shape, axes, "coordinates")?);
    if count(lengths) == 0 {
        return match edge {
            UntypedEdge::Constant(value) => Ok(Term::Scalar(value).broadcast(NAME, &[batch, points].concat())),
            UntypedEdge::Rule(_) => {
                Err(Error::shape(format!("{NAME}: shape {shape:?} is empty, so only a constant can extend it")))
            }
        };
    }
    let (real, mut is_finite) = (coordinates.dtype().widened(), Expr::from(true));
    let mut neighbours = Vec::new();
    for (axis, &length) in lengths.iter().enumerate() {
        let at = coordinates.view(|shape| Reindex::slice_axis(shape, 0, axis.into())).cast(real);
        let floor = Term::apply(&table::FLOOR, real, [at.clone()]);
        is_finite &= Expr::<bool>::new(Term::apply(&table::IS_FINITE, DType::Bool, [at.clone()]));
        // So far out that no index overflows.
        let first = Expr::<i64>::new(floor.clone().cast(DType::I64)).clamp(i64::MIN / 2, i64::MAX / 2);
        let (length, fraction) = (length as i64, at.with(&table::SUBTRACT, floor));
        neighbours.push(match interpolation {
            Interpolation::Linear => Neighbours { length, first, fraction: Some(fraction) },
            Interpolation::Nearest => {
                let is_later =
                    Term::apply(&table::GREATER_EQUAL, DType::Bool, [fraction, Term::scalar(0.5f32).cast(real)]);
                Neighbours { length, first: first + Expr::<bool>::new(is_later).cast::<i64>(), fraction: None }
            }
        });
    }
    let grid = Grid { flat: values.reshape(&[batch, &[count(lengths)]].concat()), edge, dtype: dtype.widened() };
    let samples = grid.sample(&neighbours, Expr::from(0), Expr::from(true))?;
    Ok(is_finite.term.select(samples, Term::scalar(f32::NAN).cast(grid.dtype)).cast(dtype))
}

fn interp<R: Float>([at, points, values]: [Term; 3]) -> Result<Term> {
    let length = match (points.shape()?, values.shape()?) {
        (&[n @ (1..)], &[m]) if n == m => n,
        (a, b) => {
            return Err(Error::shape(format!(
                "interp: the points and their values must be vectors of one length, not empty, and have shapes {a:?} and {b:?}"
            )));
        }
    };
    let (dtype, shape) = (at.dtype(), at.shape()?.to_vec());
    let [at, points, values] = [at, points, values].map(|term| Expr::<R>::new(term.cast(DType::of::<R>())));
    let end = |array: &Expr<'static, R>, index: isize| array.slice_axis(0, index);
    if length == 1 {
        return Ok(end(&values, 0).broadcast(shape).term.cast(dtype));
    }
    let left = (points.searchsorted_right(&at) - 1).clamp(0, length as i64 - 2);
    let pair = |array: &Expr<'static, R>| {
        [left.clone(), &left + 1].map(|k| Expr::<R>::new(array.term().take_in_range(0, k.term)))
    };
    let ([x0, x1], [y0, y1]) = (pair(&points), pair(&values));
    let slope = (&y1 - &y0) / (&x1 - &x0);
    // An infinite value spoils the line from its own end alone.
    let line = &slope * (&at - &x0) + &y0;
    let from_right = slope * (&at - x1) + &y1;
    let repaired = at.equal(x0).select(&y0, (y0.equal(y1) & !at.is_nan()).select(&y0, from_right));
    let between = line.is_nan().select(repaired, line);
    let value = at.greater_equal(end(&points, -1)).select(end(&values, -1), between);
    Ok(at.less(end(&points, 0)).select(end(&values, 0), value).term.cast(dtype))
}

array_methods! {
    /// # Interpolation
    impl[T: Inexact] for T {
        /// The values at real `coordinates` on the last axes, where element `i` lies at `i`. The first axis of
        /// `coordinates` has an entry for each of those axes, and its other axes replace them.
        ///
        /// `edge` extends the array without end. A coordinate that is not finite gives NaN.
        ///
        /// ```
        /// use gpuarray::{Edge, Interpolation, prelude::*};
        /// let image = GpuArray::from_shape_slice([2, 2], &[0.0, 1.0, 2.0, 3.0])?;
        /// let points = GpuArray::from_shape_slice([2, 2], &[0.5, 1.0, 0.5, 7.0])?; // rows, then columns
        /// assert_eq!(image.map_coordinates(&points, Interpolation::Linear, Edge::Nearest).to_vec()?, [1.5, 3.0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] unless the first axis of `coordinates` has 1 to 8 entries, and no more than the array has
        /// axes. Also if those axes are empty, unless the edge is a constant.
        #[doc(alias = "grid_sample", alias = "remap", alias = "warp")]
        pub fn map_coordinates[C: Float](
            &self,
            coordinates: impl Into<Expr<'r, C>>,
            interpolation: Interpolation,
            edge: Edge<T>,
        ) -> Expr<'r, T> {
            let (operands, edge) = ([self.term(), coordinates.into().term], UntypedEdge::from(edge));
            Expr::new(Term::shaped(DType::of::<T>(), operands, move |[values, coordinates]| {
                map_coordinates(values, coordinates, interpolation, edge)
            }))
        }
    }
}

array_methods! {
    impl[T: Float] for T {
        /// At each element, the function that is linear between the rising `points`, has `values` there, and is
        /// constant beyond them.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let (points, values) = (GpuArray::from_slice(&[0.0, 2.0])?, GpuArray::from_slice(&[10.0, 20.0])?);
        /// assert_eq!(GpuArray::from_slice(&[-1.0, 0.5, 3.0])?.interp(&points, &values).to_vec()?, [10.0, 12.5, 20.0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] unless `points` and `values` are vectors of one length, and not empty.
        pub fn interp(&self, points: impl Into<Expr<'r, T>>, values: impl Into<Expr<'r, T>>) -> Expr<'r, T> {
            let (dtype, operands) = (DType::of::<T>(), [self.term(), points.into().term, values.into().term]);
            Expr::new(Term::shaped(dtype, operands, if dtype == DType::F64 { interp::<f64> } else { interp::<f32> }))
        }
    }
}
