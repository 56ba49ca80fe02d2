// The methods of `f32` and `f64`.
#ifndef RUST_REAL
#define RUST_REAL

namespace rust {
namespace real {

#define RUST_UNARY(method, function)                      \
    DEVICE f32 method(f32 x) { return ::function##f(x); } \
    DEVICE f64 method(f64 x) { return ::function(x); }
#define RUST_BINARY(method, function)                               \
    DEVICE f32 method(f32 a, f32 b) { return ::function##f(a, b); } \
    DEVICE f64 method(f64 a, f64 b) { return ::function(a, b); }

RUST_UNARY(abs, fabs) RUST_UNARY(floor, floor) RUST_UNARY(ceil, ceil) RUST_UNARY(trunc, trunc)
RUST_UNARY(round, round) RUST_UNARY(round_ties_even, rint) RUST_UNARY(sqrt, sqrt) RUST_UNARY(cbrt, cbrt)
RUST_UNARY(exp, exp) RUST_UNARY(exp2, exp2) RUST_UNARY(exp_m1, expm1)
RUST_UNARY(ln, log) RUST_UNARY(ln_1p, log1p) RUST_UNARY(log2, log2) RUST_UNARY(log10, log10)
RUST_UNARY(sin, sin) RUST_UNARY(cos, cos) RUST_UNARY(tan, tan)
RUST_UNARY(asin, asin) RUST_UNARY(acos, acos) RUST_UNARY(atan, atan)
RUST_UNARY(sinh, sinh) RUST_UNARY(cosh, cosh) RUST_UNARY(tanh, tanh)
RUST_UNARY(asinh, asinh) RUST_UNARY(acosh, acosh) RUST_UNARY(atanh, atanh)
RUST_BINARY(min, fmin) RUST_BINARY(max, fmax) RUST_BINARY(copysign, copysign)
RUST_BINARY(powf, pow) RUST_BINARY(hypot, hypot) RUST_BINARY(atan2, atan2)

DEVICE f32 mul_add(f32 x, f32 a, f32 b) { return ::fmaf(x, a, b); }
DEVICE f64 mul_add(f64 x, f64 a, f64 b) { return ::fma(x, a, b); }
DEVICE f32 to_degrees(f32 x) { return x * 57.29578f; }
DEVICE f64 to_degrees(f64 x) { return x * (180 / 3.141592653589793); }
template <class T> DEVICE T to_radians(T x) { return x * (T(3.141592653589793) / 180); }

template <class T> DEVICE bool is_nan(T x) { return x != x; }
template <class T> DEVICE bool is_infinite(T x) { return abs(x) == T(__int_as_float(0x7f800000)); }
template <class T> DEVICE bool is_finite(T x) { return abs(x) < T(__int_as_float(0x7f800000)); }
template <class T> DEVICE bool is_normal(T x) { return is_finite(x) && abs(x) >= T(sizeof(T) == 4 ? 0x1p-126 : 0x1p-1022); }
template <class T> DEVICE bool is_sign_negative(T x) { return to_bits(x) >> (BITS<T> - 1); }
template <class T> DEVICE bool is_sign_positive(T x) { return !is_sign_negative(x); }

template <class T> DEVICE T signum(T x) { return x != x ? x : copysign(T(1), x); }
template <class T> DEVICE T fract(T x) { return x - trunc(x); }
template <class T> DEVICE T recip(T x) { return 1 / x; }
template <class T> DEVICE T log(T x, T base) { return ln(x) / ln(base); }
template <class T> DEVICE T clamp(T x, T low, T high) { return x < low ? low : x > high ? high : x; }
template <class T> DEVICE T div_euclid(T a, T b) { return rem(a, b) < 0 ? trunc(a / b) + (b > 0 ? -1 : 1) : trunc(a / b); }
template <class T> DEVICE T rem_euclid(T a, T b) { return rem(a, b) < 0 ? rem(a, b) + abs(b) : rem(a, b); }

template <class T> DEVICE T powi(T base, i32 exponent) {
    T result = 1;
    for (u32 left = exponent < 0 ? 0 - u32(exponent) : exponent; left; left /= 2, base *= base) {
        if (left & 1) result *= base;
    }
    return exponent < 0 ? 1 / result : result;
}

}  // namespace real
}  // namespace rust
#endif
