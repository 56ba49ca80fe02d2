//! The gradients of transforms, against central differences.

use crate::gradient::{Value, check, check_orders, parts, sample};
use gpuarray::{Fft, FftNorm};

#[test]
fn of_each_kind_at_even_and_odd_lengths() {
    let x = [sample([3, 4], -1.0..1.0), sample([3, 4], -2.0..1.0)];
    check(&x, |x| vec![parts(x[0].complex(&x[1]).fft()), parts(x[0].complex(&x[1]).ifft())]);
    check(&x[..1], |x| vec![parts(x[0].rfft()), parts(x[0].rfft_axis(0))]);
    check(&x, |x| vec![x[0].complex(&x[1]).irfft(6), x[0].complex(&x[1]).irfft(3)]);
}

#[test]
#[ignore = "compiles many kernels"]
fn of_higher_orders_and_several_axes() {
    let x = [sample([3, 4], -1.0..1.0), sample([3, 4], -2.0..1.0)];
    let options = Fft::new().axes([1, 0]).lengths([17, 4]).norm(FftNorm::Ortho);
    let both =
        |x: &[Value]| vec![x[0].rfft_with(&options).norm_sqr(), x[0].complex(&x[1]).square().hfft_axes([0, 1], 5)];
    check_orders(&x, both);
}
