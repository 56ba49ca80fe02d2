// Division and the functions of complex numbers.

namespace cx {

template <class T>
DEVICE T abs(Complex<T> z) { return hypot(z.re, z.im); }

// Smith's method: dividing through by the larger part keeps the denominator from overflowing.
template <class T>
DEVICE Complex<T> divide(Complex<T> a, Complex<T> b) {
    if (b.re == 0 && b.im == 0) return Complex<T>(a.re / fabs(b.re), a.im / fabs(b.im));
    if (fabs(b.re) >= fabs(b.im)) {
        const T ratio = b.im / b.re, scale = b.re + b.im * ratio;
        return Complex<T>((a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale);
    }
    const T ratio = b.re / b.im, scale = b.im + b.re * ratio;
    return Complex<T>((a.re * ratio + a.im) / scale, (a.im * ratio - a.re) / scale);
}

}  // namespace cx
