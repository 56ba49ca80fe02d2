// Complex numbers and their ring operations. Division and the functions are in complex_math.cuh.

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
