// Complex numbers. The operators round as those of the num-complex crate do.
#ifndef RUST_COMPLEX
#define RUST_COMPLEX

namespace rust {

template <class T> struct Complex { T re, im; };

#define RUST_COMPLEX_FUNCTION template <class T> DEVICE Complex<T>

RUST_COMPLEX_FUNCTION operator-(Complex<T> a) { return {-a.re, -a.im}; }
RUST_COMPLEX_FUNCTION operator+(Complex<T> a, Complex<T> b) { return {a.re + b.re, a.im + b.im}; }
RUST_COMPLEX_FUNCTION operator-(Complex<T> a, Complex<T> b) { return {a.re - b.re, a.im - b.im}; }
RUST_COMPLEX_FUNCTION operator*(Complex<T> a, Complex<T> b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
RUST_COMPLEX_FUNCTION operator/(Complex<T> a, Complex<T> b) {
    const T size = b.re * b.re + b.im * b.im;
    return {(a.re * b.re + a.im * b.im) / size, (a.im * b.re - a.re * b.im) / size};
}
RUST_COMPLEX_FUNCTION operator+(Complex<T> a, T b) { return {a.re + b, a.im}; }
RUST_COMPLEX_FUNCTION operator-(Complex<T> a, T b) { return {a.re - b, a.im}; }
RUST_COMPLEX_FUNCTION operator*(Complex<T> a, T b) { return {a.re * b, a.im * b}; }
RUST_COMPLEX_FUNCTION operator/(Complex<T> a, T b) { return {a.re / b, a.im / b}; }
RUST_COMPLEX_FUNCTION operator+(T a, Complex<T> b) { return {a + b.re, b.im}; }
RUST_COMPLEX_FUNCTION operator-(T a, Complex<T> b) { return {a - b.re, 0 - b.im}; }
RUST_COMPLEX_FUNCTION operator*(T a, Complex<T> b) { return {a * b.re, a * b.im}; }
RUST_COMPLEX_FUNCTION operator/(T a, Complex<T> b) {
    const T size = b.re * b.re + b.im * b.im;
    return {a * b.re / size, 0 - a * b.im / size};
}
template <class T> DEVICE bool operator==(Complex<T> a, Complex<T> b) { return a.re == b.re && a.im == b.im; }
template <class T> DEVICE bool operator!=(Complex<T> a, Complex<T> b) { return !(a == b); }

RUST_COMPLEX_FUNCTION once(const Complex<T>& z) { return {once(z.re), once(z.im)}; }

namespace complex {

template <class T> DEVICE T norm(Complex<T> z) { return real::hypot(z.re, z.im); }
template <class T> DEVICE T abs(Complex<T> z) { return norm(z); }
template <class T> DEVICE T norm_sqr(Complex<T> z) { return z.re * z.re + z.im * z.im; }
template <class T> DEVICE T l1_norm(Complex<T> z) { return real::abs(z.re) + real::abs(z.im); }
template <class T> DEVICE T arg(Complex<T> z) { return real::atan2(z.im, z.re); }
template <class T> DEVICE bool is_nan(Complex<T> z) { return z.re != z.re || z.im != z.im; }
template <class T> DEVICE bool is_finite(Complex<T> z) { return real::is_finite(z.re) && real::is_finite(z.im); }
template <class T> DEVICE bool is_infinite(Complex<T> z) { return !is_nan(z) && !is_finite(z); }

RUST_COMPLEX_FUNCTION conj(Complex<T> z) { return {z.re, -z.im}; }
RUST_COMPLEX_FUNCTION scale(Complex<T> z, T by) { return z * by; }
RUST_COMPLEX_FUNCTION unscale(Complex<T> z, T by) { return z / by; }
RUST_COMPLEX_FUNCTION inv(Complex<T> z) { return conj(z) / norm_sqr(z); }
RUST_COMPLEX_FUNCTION recip(Complex<T> z) { return conj(z) / norm(z) / norm(z); }
RUST_COMPLEX_FUNCTION cis(T angle) { return {real::cos(angle), real::sin(angle)}; }
RUST_COMPLEX_FUNCTION from_polar(T radius, T angle) { return radius * cis(angle); }

RUST_COMPLEX_FUNCTION exp(Complex<T> z) { return z.im == 0 ? Complex<T>{real::exp(z.re), z.im} : from_polar(real::exp(z.re), z.im); }
RUST_COMPLEX_FUNCTION exp2(Complex<T> z) { return from_polar(real::exp2(z.re), z.im * T(0.6931471805599453)); }
RUST_COMPLEX_FUNCTION ln(Complex<T> z) { return {real::ln(norm(z)), arg(z)}; }
RUST_COMPLEX_FUNCTION log(Complex<T> z, T base) { return ln(z) / real::ln(base); }
RUST_COMPLEX_FUNCTION log2(Complex<T> z) { return log(z, T(2)); }
RUST_COMPLEX_FUNCTION log10(Complex<T> z) { return log(z, T(10)); }
RUST_COMPLEX_FUNCTION cbrt(Complex<T> z) { return from_polar(real::cbrt(norm(z)), arg(z) / 3); }
RUST_COMPLEX_FUNCTION sqrt(Complex<T> z) {
    if (z.im != 0) return from_polar(real::sqrt(norm(z)), arg(z) / 2);
    const T root = real::sqrt(real::abs(z.re));
    return z.re < 0 ? Complex<T>{0, real::copysign(root, z.im)} : Complex<T>{root, z.im};
}

RUST_COMPLEX_FUNCTION powf(Complex<T> z, T exponent) {
    return exponent == 0 ? Complex<T>{1, 0} : from_polar(real::powf(norm(z), exponent), arg(z) * exponent);
}
RUST_COMPLEX_FUNCTION powc(Complex<T> z, Complex<T> exponent) {
    const Complex<T> zero = {0, 0};
    return exponent == zero ? Complex<T>{1, 0} : z == zero && exponent.re > 0 ? zero : exp(exponent * ln(z));
}
RUST_COMPLEX_FUNCTION powu(Complex<T> base, u32 exponent) {
    if (exponent == 0) return {1, 0};
    for (; exponent % 2 == 0; exponent /= 2) base = base * base;
    Complex<T> result = base;
    while (exponent /= 2) {
        base = base * base;
        if (exponent & 1) result = result * base;
    }
    return result;
}
RUST_COMPLEX_FUNCTION powi(Complex<T> z, i32 exponent) { return exponent < 0 ? powu(inv(z), 0 - u32(exponent)) : powu(z, exponent); }

// Multiplying by i and by -i carries each circular function to its hyperbolic one.
RUST_COMPLEX_FUNCTION turn(Complex<T> z) { return {-z.im, z.re}; }
RUST_COMPLEX_FUNCTION turn_back(Complex<T> z) { return {z.im, -z.re}; }
RUST_COMPLEX_FUNCTION sinh(Complex<T> z) { return {real::sinh(z.re) * real::cos(z.im), real::cosh(z.re) * real::sin(z.im)}; }
RUST_COMPLEX_FUNCTION cosh(Complex<T> z) { return {real::cosh(z.re) * real::cos(z.im), real::sinh(z.re) * real::sin(z.im)}; }
RUST_COMPLEX_FUNCTION tanh(Complex<T> z) {
    return Complex<T>{real::sinh(2 * z.re), real::sin(2 * z.im)} / (real::cosh(2 * z.re) + real::cos(2 * z.im));
}
RUST_COMPLEX_FUNCTION asinh(Complex<T> z) { return ln(z + sqrt(z * z + T(1))); }
RUST_COMPLEX_FUNCTION acosh(Complex<T> z) { return T(2) * ln(sqrt((z + T(1)) / T(2)) + sqrt((z - T(1)) / T(2))); }
RUST_COMPLEX_FUNCTION atanh(Complex<T> z) { return (ln(T(1) + z) - ln(T(1) - z)) / T(2); }
RUST_COMPLEX_FUNCTION sin(Complex<T> z) { return turn_back(sinh(turn(z))); }
RUST_COMPLEX_FUNCTION cos(Complex<T> z) { return cosh(turn(z)); }
RUST_COMPLEX_FUNCTION tan(Complex<T> z) { return turn_back(tanh(turn(z))); }
RUST_COMPLEX_FUNCTION asin(Complex<T> z) { return turn_back(ln(sqrt(T(1) - z * z) + turn(z))); }
RUST_COMPLEX_FUNCTION acos(Complex<T> z) { return turn_back(ln(turn(sqrt(T(1) - z * z)) + z)); }
RUST_COMPLEX_FUNCTION atan(Complex<T> z) { return turn_back(atanh(turn(z))); }

}  // namespace complex
}  // namespace rust
#endif
