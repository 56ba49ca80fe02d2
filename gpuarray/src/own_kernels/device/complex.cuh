// Complex numbers for a user's code, in the manner of std::complex. Their functions are friends, which only a complex
// argument finds, so they hide nothing.

template <class T>
struct alignas(2 * sizeof(T)) complex {
    typedef detail::Complex<T> Inner;
    T re, im;

    complex() = default;
    DEVICE complex(T re, T im = 0) : re(re), im(im) {}
    DEVICE complex(Inner z) : re(z.re), im(z.im) {}
    template <class Vector, class = decltype(Vector::x + Vector::y)>
    DEVICE complex(Vector z) : re(z.x), im(z.y) {}
    DEVICE Inner inner() const { return Inner(re, im); }
    DEVICE T real() const { return re; }
    DEVICE T imag() const { return im; }

#define OPERATOR(op) \
    friend DEVICE complex operator op(complex a, complex b) { return a.inner() op b.inner(); } \
    DEVICE complex& operator op##=(complex b) { return *this = *this op b; }
    OPERATOR(+) OPERATOR(-) OPERATOR(*) OPERATOR(/)
#undef OPERATOR
#define FUNCTION(name) \
    friend DEVICE complex name(complex z) { return detail::cx::name(z.inner()); }
    FUNCTION(sqrt) FUNCTION(exp) FUNCTION(log) FUNCTION(sin) FUNCTION(cos) FUNCTION(tan)
    FUNCTION(sinh) FUNCTION(cosh) FUNCTION(tanh)
#undef FUNCTION

    friend DEVICE complex operator-(complex z) { return -z.inner(); }
    friend DEVICE bool operator==(complex a, complex b) { return a.inner() == b.inner(); }
    friend DEVICE bool operator!=(complex a, complex b) { return !(a == b); }
    friend DEVICE complex pow(complex a, complex b) { return detail::cx::pow(a.inner(), b.inner()); }
    friend DEVICE complex conj(complex z) { return complex(z.re, -z.im); }
    friend DEVICE T real(complex z) { return z.re; }
    friend DEVICE T imag(complex z) { return z.im; }
    friend DEVICE T norm(complex z) { return z.re * z.re + z.im * z.im; }
    friend DEVICE T abs(complex z) { return hypot(z.re, z.im); }
    friend DEVICE T arg(complex z) { return atan2(z.im, z.re); }
};
