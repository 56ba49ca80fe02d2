//! What a function can do knowing only that its elements are `Float` or `Inexact`.

use gpuarray::prelude::*;
use gpuarray::{Complex, Float, HostMath, Inexact, Part, Result, f16};
use std::fmt;

fn normalised<'a, T: Inexact>(x: impl Into<View<'a, T>>) -> Result<String> {
    let (x, two) = (x.into(), T::real_from_f64(2.0));
    let length = x.norm().item()?;
    let scaled = ((two / length) * &x * two - two).eval()?;
    Ok(format!("{scaled:.1} {scaled:.0e} {}", (length * length + two * two).sqrt().to_f64().round()))
}

#[test]
fn real_scalars_stand_on_either_side_and_arrays_print() -> Result<()> {
    assert_eq!(normalised(&GpuArray::from_slice(&[0.0, 4.0].map(f16::from_f32))?)?, "[-2.0  2.0] [-2e0  2e0] 4");
    assert_eq!(normalised(&GpuArray::from_slice(&[Complex::new(0.0, 4.0f64)])?)?, "[-2.0+4.0i] [-2e0+4e0i] 4");
    Ok(())
}

#[test]
fn roots_on_the_host() {
    fn root<T: Inexact>(value: T) -> (T, f64) {
        (value.sqrt(), value.to_f64())
    }
    assert_eq!(root(f16::from_f32(2.25)), (f16::from_f32(1.5), 2.25));
    assert_eq!(root(Complex::new(-4.0f32, 0.0)), (Complex::new(0.0, 2.0), -4.0));
}

/// Code that a new supertrait, or a new method of `Float`, would make ambiguous.
#[test]
fn a_users_own_bounds_keep_their_meaning() -> Result<()> {
    trait Own: Sized {
        fn sqrt(self) -> &'static str {
            "own"
        }
    }
    impl Own for f32 {}

    struct Shown<T>(T);
    impl<T: Float> fmt::Debug for Shown<T> {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            self.0.fmt(f)
        }
    }

    fn own<T: Float + Own>(value: T) -> String {
        format!("{} {:?}", value.sqrt(), Shown(value))
    }
    assert_eq!(own(4.0f32), "own 4.0");

    fn mixed<T: Part>(x: &GpuArray<T>, by: T) -> Expr<'_, Complex<T>>
    where
        Complex<T>: Inexact,
    {
        (by * x * by).cis() * by
    }
    assert_eq!(mixed(&GpuArray::from_slice(&[0.0f64])?, 2.0).item()?, Complex::new(2.0, 0.0));
    Ok(())
}
