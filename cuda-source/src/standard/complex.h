// `gpuarray::complex<T>`, which works like `std::complex` and has the layout of Rust's `Complex<T>`. Its functions are
// friends, which only a complex argument finds, so they hide nothing.
#ifndef __CS_COMPLEX_H
#define __CS_COMPLEX_H

namespace gpuarray {

template <class _T> struct alignas(2 * sizeof(_T)) complex {
    typedef _T value_type;
    _T re, im;

    complex() = default;
    __device__ constexpr complex(_T re, _T im = 0) : re(re), im(im) {}
    template <class _U> __device__ explicit constexpr complex(complex<_U> z) : re(z.re), im(z.im) {}
    template <class _V, class = decltype(_V::x + _V::y)> __device__ constexpr complex(_V z) : re(z.x), im(z.y) {}
    __device__ constexpr _T real() const { return re; }
    __device__ constexpr _T imag() const { return im; }
    __device__ void real(_T value) { re = value; }
    __device__ void imag(_T value) { im = value; }

    friend __device__ complex operator-(complex z) { return {-z.re, -z.im}; }
    friend __device__ complex operator+(complex a, complex b) { return {a.re + b.re, a.im + b.im}; }
    friend __device__ complex operator-(complex a, complex b) { return {a.re - b.re, a.im - b.im}; }
    friend __device__ complex operator*(complex a, complex b) {
        return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
    }
    // Smith's method, which squares nothing and so overflows only where the result does.
    friend __device__ complex operator/(complex a, complex b) {
        if (b.im == 0) return {a.re / b.re, a.im / b.re};
        if (::fabs(b.re) < ::fabs(b.im)) a = {a.im, -a.re}, b = {b.im, -b.re};
        _T ratio = b.im / b.re, size = b.re + b.im * ratio;
        return {(a.re + a.im * ratio) / size, (a.im - a.re * ratio) / size};
    }
    __device__ complex &operator+=(complex z) { return *this = *this + z; }
    __device__ complex &operator-=(complex z) { return *this = *this - z; }
    __device__ complex &operator*=(complex z) { return *this = *this * z; }
    __device__ complex &operator/=(complex z) { return *this = *this / z; }
    friend __device__ bool operator==(complex a, complex b) { return a.re == b.re && a.im == b.im; }
    friend __device__ bool operator!=(complex a, complex b) { return !(a == b); }

    friend __device__ _T real(complex z) { return z.re; }
    friend __device__ _T imag(complex z) { return z.im; }
    friend __device__ _T norm(complex z) { return z.re * z.re + z.im * z.im; }
    friend __device__ _T abs(complex z) { return ::hypot(z.re, z.im); }
    friend __device__ _T arg(complex z) { return ::atan2(z.im, z.re); }
    friend __device__ complex conj(complex z) { return {z.re, -z.im}; }

    friend __device__ complex sqrt(complex z) {
        _T large = ::sqrt(abs(z) / 2 + ::fabs(z.re) / 2), small = large == 0 ? 0 : ::fabs(z.im) / (2 * large);
        return z.re < 0 ? complex(small, ::copysign(large, z.im)) : complex(large, ::copysign(small, z.im));
    }
    friend __device__ complex exp(complex z) {
        _T size = ::exp(z.re);
        return {size * ::cos(z.im), z.im == 0 ? z.im : size * ::sin(z.im)};
    }
    friend __device__ complex log(complex z) { return {::log(abs(z)), arg(z)}; }
    friend __device__ complex pow(complex a, complex b) { return b == 0 ? 1 : a == 0 && b.re > 0 ? 0 : exp(b * log(a)); }
    friend __device__ complex sinh(complex z) { return {::sinh(z.re) * ::cos(z.im), ::cosh(z.re) * ::sin(z.im)}; }
    friend __device__ complex cosh(complex z) { return {::cosh(z.re) * ::cos(z.im), ::sinh(z.re) * ::sin(z.im)}; }
    friend __device__ complex tanh(complex z) {
        _T along = ::tanh(z.re), across = ::tan(z.im);
        return complex(along, across) / complex(1, along * across);
    }
    friend __device__ complex sin(complex z) { return sinh(z.__turned(1)).__turned(-1); }
    friend __device__ complex cos(complex z) { return cosh(z.__turned(1)); }
    friend __device__ complex tan(complex z) { return tanh(z.__turned(1)).__turned(-1); }

    // Times i or -i.
    __device__ complex __turned(_T sign) const { return {-sign * im, sign * re}; }
};

} // namespace gpuarray

#endif
