// Complex numbers and their operators. The functions are in complex_math.cuh.

template <class T>
struct alignas(2 * sizeof(T)) Complex {
    T re, im;
    Complex() = default;
    DEVICE explicit Complex(T re, T im = 0) : re(re), im(im) {}
};

typedef Complex<f32> c32;
typedef Complex<f64> c64;

template <class T>
DEVICE Complex<T> operator+(Complex<T> a, Complex<T> b) { return Complex<T>(a.re + b.re, a.im + b.im); }
template <class T>
DEVICE Complex<T> operator-(Complex<T> a, Complex<T> b) { return Complex<T>(a.re - b.re, a.im - b.im); }
template <class T>
DEVICE Complex<T> operator-(Complex<T> a) { return Complex<T>(-a.re, -a.im); }
template <class T>
DEVICE Complex<T> operator*(Complex<T> a, Complex<T> b) {
    return Complex<T>(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}
template <class T>
DEVICE bool operator==(Complex<T> a, Complex<T> b) { return a.re == b.re && a.im == b.im; }

// A power of 4 that moves a number away from the ends of T's range: afterwards sums of two parts cannot overflow, and
// the larger part is far from subnormal.
template <class T>
struct Headroom {
    T factor, inverse;
    DEVICE explicit Headroom(Complex<T> z) {
        const T size = fmax(fabs(z.re), fabs(z.im)), far = T(sizeof(T) == 4 ? 0x1p100 : 0x1p960);
        factor = size > far ? T(0.25) : size < 1 / far ? T(0x1p60) : T(1);
        inverse = size > far ? T(4) : size < 1 / far ? T(0x1p-60) : T(1);
    }
    DEVICE Complex<T> operator()(Complex<T> z) const { return Complex<T>(z.re * factor, z.im * factor); }
};

// Smith's method: dividing through by the divisor's larger part avoids squaring it.
template <class T>
DEVICE Complex<T> operator/(Complex<T> dividend, Complex<T> divisor) {
    const Headroom<T> top(dividend), bottom(divisor);
    const Complex<T> a = top(dividend), b = bottom(divisor);
    const bool flat = fabs(b.re) >= fabs(b.im), zero = b.re == 0 && b.im == 0;
    const T large = flat ? b.re : b.im, small = flat ? b.im : b.re;
    const T ratio = small / large, scale = zero ? T(0) : large + small * ratio, back = top.inverse * bottom.factor;
    const T re = zero ? dividend.re : flat ? a.re + a.im * ratio : a.re * ratio + a.im;
    const T im = zero ? dividend.im : flat ? a.im - a.re * ratio : a.im * ratio - a.re;
    return Complex<T>(re / scale * back, im / scale * back);
}
