//! Covariances and correlations, as a product of the centred data with itself.

use crate::dtype::DType;
use crate::expr::{Term, table};
use crate::{Error, Expr, Inexact, Result, Scalar};

#[derive(Clone, Copy)]
enum Scale {
    /// By the number of observations less this.
    Freedom(usize),
    /// By the two deviations.
    Deviations,
}

/// `U` is the type in which it is computed.
fn moments<U: Inexact>(name: &str, data: Term, scale: Scale) -> Result<Term> {
    let (dtype, real) = (DType::of::<U>(), DType::of::<U::Real>());
    let (data, &[ref variables @ .., observations]) = (Expr::<U>::new(data.clone().cast(dtype)), data.shape()?) else {
        return Err(Error::shape(format!("{name}: an array with no axes has no observations")));
    };
    let rows = if variables.is_empty() { data.insert_axis(0) } else { data };
    let centred = &rows - rows.mean_axis(-1).insert_axis(-1);
    let conjugate = if dtype == real { centred.clone() } else { centred.conj() };
    let products = centred.matmul(conjugate.swap_axes(-1, -2));
    let scaled = match scale {
        Scale::Freedom(ddof) => products / U::from_f64(observations.saturating_sub(ddof) as f64),
        Scale::Deviations => {
            let deviations = Term::apply(&table::SQRT, real, [products.diagonal(0).real().term]).cast(dtype);
            let deviations = Expr::<U>::new(deviations);
            let ratios = products / deviations.insert_axis(-1) / deviations.insert_axis(-2);
            // Rounding must not take one past 1.
            let [re, im] = [ratios.real(), ratios.imag()]
                .map(|part| part.clamp(U::real_from_f64(-1.0), U::real_from_f64(1.0)).term);
            Expr::new(if dtype == real { re } else { Term::apply(&table::FROM_PARTS, dtype, [re, im]) })
        }
    };
    Ok(if variables.is_empty() { scaled.term.reshape(&[]) } else { scaled.term })
}

#[track_caller]
fn scaled_moments<'a, M: Inexact>(name: &'static str, data: Term, scale: Scale) -> Expr<'a, M> {
    let dtype = DType::of::<M>();
    let moments = if dtype.widened() == dtype { moments::<M> } else { moments::<f32> };
    Expr::new(Term::shaped(dtype, [data], move |[data]| Ok(moments(name, data, scale)?.cast(dtype))))
}

array_methods! {
    /// # Covariance
    impl[T: Scalar] for T {
        /// The sample covariance of each pair of rows. As in NumPy, a row is a variable and a column an observation, and a
        /// vector gives its variance. Axes before the last two are a batch.
        ///
        /// ```
        /// use gpuarray::prelude::*;
        /// let x = GpuArray::from_shape_slice([2, 3], &[0, 1, 2, 4, 2, 0])?;
        /// assert_eq!(x.cov().to_vec()?, [1.0, -2.0, -2.0, 4.0]);
        /// # Ok::<(), gpuarray::Error>(())
        /// ```
        ///
        /// # Errors
        ///
        /// [`Error::Shape`] if there are no axes.
        #[doc(alias = "covariance")]
        pub fn cov(&self) -> Expr<'r, T::Mean> {
            scaled_moments("cov", self.term(), Scale::Freedom(1))
        }

        /// [`cov`](Self::cov) divided by the number of observations less `ddof`, in place of less 1.
        pub fn cov_ddof(&self, ddof: usize) -> Expr<'r, T::Mean> {
            scaled_moments("cov_ddof", self.term(), Scale::Freedom(ddof))
        }

        /// Pearson's correlation of each pair of rows, laid out as for [`cov`](Self::cov). It is NaN for a row that does
        /// not vary.
        #[doc(alias = "pearson")]
        pub fn corrcoef(&self) -> Expr<'r, T::Mean> {
            scaled_moments("corrcoef", self.term(), Scale::Deviations)
        }
    }
}
