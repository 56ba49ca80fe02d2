//! Printing in NumPy's manner. Of a large array, only the corners that are shown are fetched.

use crate::array::Strided;
use crate::expr::Term;
use crate::expr::floats::sealed::{Displayed, Scientific};
use crate::layout::{Layout, Shape, Strides};
use crate::{Element, GpuArray, View, ViewMut};
use std::fmt::{self, Write};

/// Arrays with more elements than this show only `EDGE` at each end of an axis.
const THRESHOLD: usize = 1000;
const EDGE: usize = 3;
const LINE_WIDTH: usize = 75;

struct Printer<'a> {
    shape: &'a [usize],
    elides: bool,
    cells: std::vec::IntoIter<String>,
    width: usize,
}

impl Printer<'_> {
    fn is_cut(&self, extent: usize) -> bool {
        self.elides && extent > 2 * EDGE
    }

    /// The elements that are shown: a cut axis becomes two, for its two ends and the places in each.
    fn corners(&self, layout: &Layout) -> Layout {
        let axes = layout.shape.iter().zip(&layout.strides).filter(|&(&extent, _)| extent != 1);
        let split = axes.flat_map(|(&extent, &stride)| match self.is_cut(extent) {
            true => vec![(2, (extent - EDGE) as isize * stride), (EDGE, stride)],
            false => vec![(extent, stride)],
        });
        let (shape, strides): (Shape, Strides) = split.unzip();
        Layout { shape, strides, offset: layout.offset }
    }

    fn write(&mut self, f: &mut fmt::Formatter<'_>, axis: usize) -> fmt::Result {
        let Some(&extent) = self.shape.get(axis) else {
            return write!(f, "{:>1$}", self.cells.next().unwrap_or_default(), self.width);
        };
        let inner_axes = self.shape.len() - axis - 1;
        let per_line = (LINE_WIDTH.saturating_sub(axis + 1) / (self.width + 1)).max(1);
        f.write_char('[')?;
        for place in 0..if self.is_cut(extent) { 2 * EDGE + 1 } else { extent } {
            match (place, inner_axes) {
                (0, _) => {}
                (_, 0) if place % per_line != 0 => f.write_char(' ')?,
                _ => write!(f, "{}{}", "\n".repeat(inner_axes.max(1)), " ".repeat(axis + 1))?,
            }
            if self.is_cut(extent) && place == EDGE { f.write_str("...") } else { self.write(f, axis + 1) }?;
        }
        f.write_char(']')
    }
}

/// A failure to fetch is printed, since a `fmt::Error` would make `println!` panic.
fn print<T: Element>(
    array: &Strided,
    f: &mut fmt::Formatter<'_>,
    cell: impl Fn(&T, Option<usize>) -> String,
) -> fmt::Result {
    let layout = &array.layout;
    if layout.len() == 0 {
        return f.write_str("[]");
    }
    let mut printer =
        Printer { shape: &layout.shape, elides: layout.len() > THRESHOLD, cells: Default::default(), width: 0 };
    let cells: Vec<String> = match Term::Array(array.viewed_as(printer.corners(layout), array.dtype)).to_vec() {
        Ok(values) => values.iter().map(|value| cell(value, f.precision())).collect(),
        Err(error) => return write!(f, "<{error}>"),
    };
    printer.width = cells.iter().map(|cell| cell.chars().count()).chain(f.width()).max().unwrap_or(0);
    printer.cells = cells.into_iter();
    printer.write(f, 0)
}

macro_rules! formats {
    ($($name:literal $form:ty),*) => {$(
        /// Waits for the values and prints them, with the format's precision. Of more than 1,000, only the corners.
        ///
        /// `T` is any type that has `Display`, or is known to be [`Inexact`](crate::Inexact).
        impl<T: Element + Displayed> fmt::Display for $form {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                print(&self.strided, f, |value: &T, precision| match precision {
                    Some(precision) => format!("{:.precision$}", T::as_display(value)),
                    None => T::as_display(value).to_string(),
                })
            }
        }

        /// Like `Display`, in scientific notation.
        impl<T: Element + Scientific> fmt::LowerExp for $form {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                print(&self.strided, f, |value: &T, precision| match precision {
                    Some(precision) => format!("{:.precision$e}", T::as_lower_exp(value)),
                    None => format!("{:e}", T::as_lower_exp(value)),
                })
            }
        }

        /// Prints the type and layout, and does not touch the device.
        impl<T> fmt::Debug for $form {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let Layout { shape, strides, .. } = &self.strided.layout;
                write!(f, "{}<{}> of shape {shape:?}, strides {strides:?}", $name, std::any::type_name::<T>())
            }
        }
    )*};
}
formats!("GpuArray" GpuArray<T>, "View" View<'_, T>, "ViewMut" ViewMut<'_, T>);
