//! NumPy's transforms, as methods.

use super::options::Function;
use super::{Fft, Kind};
#[cfg(doc)]
use crate::Error;
use crate::{Complex, Expr, Part, Scalar};

/// A transform along the last axis, along one, along several, and with options. Some take the length of their result.
macro_rules! transforms {
    ($(#[$title:meta])* impl[$($generics:tt)*];
     $($(#[$doc:meta])* $plain:ident $axis:ident $axes:ident $with:ident ($($len:ident)?) -> $result:ty
       = $kind:ident, $is_hermitian:literal, $two:literal, $many:literal;)*) => {
        array_methods! {
            $(#[$title])*
            impl[$($generics)*] for T {$(
                $(#[$doc])*
                pub fn $plain(&self $(, $len: usize)?) -> Expr<'r, $result> {
                    let function = Function { kind: Kind::$kind, is_hermitian: $is_hermitian };
                    Expr::new(Fft::new()$(.last_len($len))?.apply(stringify!($plain), function, self.term()))
                }

                #[doc = concat!("[`", stringify!($plain), "`](Self::", stringify!($plain), ") along `axis`.")]
                pub fn $axis(&self, axis: isize $(, $len: usize)?) -> Expr<'r, $result> {
                    let function = Function { kind: Kind::$kind, is_hermitian: $is_hermitian };
                    Expr::new(Fft::new().axes([axis])$(.last_len($len))?.apply(stringify!($axis), function, self.term()))
                }

                #[doc = concat!("[`", stringify!($plain), "`](Self::", stringify!($plain), ") along the last of `axes`,")]
                /// with a complex transform in the same direction along each of the others.
                #[doc(alias = $two, alias = $many)]
                pub fn $axes(&self, axes: impl AsRef<[isize]> $(, $len: usize)?) -> Expr<'r, $result> {
                    let function = Function { kind: Kind::$kind, is_hermitian: $is_hermitian };
                    Expr::new(Fft::new().axes(axes)$(.last_len($len))?.apply(stringify!($axes), function, self.term()))
                }

                #[doc = concat!("[`", stringify!($plain), "`](Self::", stringify!($plain), ") with the axes, lengths and")]
                /// scaling of `options`.
                pub fn $with(&self, options: &Fft) -> Expr<'r, $result> {
                    let function = Function { kind: Kind::$kind, is_hermitian: $is_hermitian };
                    Expr::new(options.clone().apply(stringify!($with), function, self.term()))
                }
            )*}
        }
    };
}

transforms! {
    /// # Fourier transforms
    ///
    /// Each has four forms: along the last axis, along one axis, along several, and with the options of an [`Fft`]. A
    /// transform of no points is an [`Error::Shape`].
    impl[T: Scalar<Real: Part>];

    /// The discrete Fourier transform along the last axis: `X[k] = sum(x[j] * exp(-2 pi i j k / n))`, for any length `n`.
    ///
    /// Elementwise work before and after it runs in the same kernel, and so does a transform back.
    ///
    /// ```
    /// use gpuarray::{Complex, prelude::*};
    /// let x = GpuArray::from_slice(&[1.0f32, 2.0, 3.0, 4.0])?;
    /// assert_eq!(x.fft().at(s![1]).item()?, Complex::new(-2.0, 2.0));
    /// let squared = x.fft().square().ifft().real(); // the circular convolution with itself
    /// assert_eq!((squared.explain()?.kernels(), squared.to_vec()?), (1, vec![26.0, 28.0, 26.0, 20.0]));
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    #[doc(alias = "dft", alias = "fourier")]
    fft fft_axis fft_axes fft_with () -> Complex<T::Real> = Forward, false, "fft2", "fftn";
    /// The inverse of [`fft`](Self::fft): `x[j] = sum(X[k] * exp(2 pi i j k / n)) / n`.
    ifft ifft_axis ifft_axes ifft_with () -> Complex<T::Real> = Inverse, false, "ifft2", "ifftn";
}

transforms! {
    impl[T: Part];

    /// The first `n / 2 + 1` elements of the [`fft`](Self::fft) of real numbers. The others are their conjugates.
    ///
    /// An even length takes half the work of a complex transform.
    ///
    /// ```
    /// use gpuarray::{Complex, prelude::*};
    /// let wave = GpuArray::from_slice(&[1.0f32, 0.0, -1.0, 0.0])?; // one cycle of a cosine
    /// assert_eq!(wave.rfft().to_vec()?, [0.0, 2.0, 0.0].map(Complex::from));
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    rfft rfft_axis rfft_axes rfft_with () -> Complex<T> = FromReal, false, "rfft2", "rfftn";
}

transforms! {
    impl[T: Scalar<Real: Part>];

    /// The `len` real numbers whose [`rfft`](Expr::rfft) this is.
    ///
    /// The operand is cut or padded to `len / 2 + 1`. The imaginary part of frequency 0 is ignored, and for an even `len`
    /// that of the last.
    ///
    /// ```
    /// use gpuarray::{Complex, prelude::*};
    /// let spectrum = GpuArray::from_slice(&[0.0f32, 2.0, 0.0].map(Complex::from))?;
    /// assert_eq!(spectrum.irfft(4).to_vec()?, [1.0, 0.0, -1.0, 0.0]);
    /// # Ok::<(), gpuarray::Error>(())
    /// ```
    irfft irfft_axis irfft_axes irfft_with (len) -> T::Real = ToReal, false, "irfft2", "irfftn";
    /// The real [`fft`](Self::fft) of a signal of `len` points whose second half mirrors the conjugates of this first half.
    hfft hfft_axis hfft_axes hfft_with (len) -> T::Real = ToReal, true, "hfft2", "hfftn";
}

transforms! {
    impl[T: Part];

    /// The inverse of [`hfft`](Expr::hfft): the first `n / 2 + 1` elements of the [`ifft`](Self::ifft) of real numbers.
    ihfft ihfft_axis ihfft_axes ihfft_with () -> Complex<T> = FromReal, true, "ihfft2", "ihfftn";
}
