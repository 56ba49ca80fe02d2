// Arithmetic on an element type T, which is R or Complex<R>, and what all the solvers' kernels share.

typedef Complex<R> C;

constexpr bool IS_SINGLE = sizeof(R) == 4;
[[maybe_unused]] constexpr R EPSILON = R(IS_SINGLE ? 0x1p-23 : 0x1p-52);

DEVICE R real(R x) { return x; }
DEVICE R real(C x) { return x.re; }
DEVICE R imag(R) { return 0; }
DEVICE R imag(C x) { return x.im; }
DEVICE R conj(R x) { return x; }
DEVICE C conj(C x) { return C(x.re, -x.im); }
DEVICE R norm_sqr(R x) { return x * x; }
DEVICE R norm_sqr(C x) { return fma(x.re, x.re, x.im * x.im); }
DEVICE C operator*(C x, R factor) { return C(x.re * factor, x.im * factor); }
DEVICE R shifted(R x, int exponent) { return ldexp(x, exponent); }
DEVICE C shifted(C x, int exponent) { return C(ldexp(x.re, exponent), ldexp(x.im, exponent)); }

// sum + a * b
DEVICE R plus_product(R sum, R a, R b) { return fma(a, b, sum); }
DEVICE C plus_product(C sum, C a, C b) {
    return C(fma(a.re, b.re, fma(-a.im, b.im, sum.re)), fma(a.re, b.im, fma(a.im, b.re, sum.im)));
}
DEVICE T minus_product(T sum, T a, T b) { return plus_product(sum, -a, b); }

// Of a number whose square is in range.
DEVICE R reciprocal(R x) { return 1 / x; }
DEVICE C reciprocal(C x) { return conj(x) * (1 / norm_sqr(x)); }

// The larger part, or NaN.
DEVICE R size_of(R x) { return fabs(x); }
DEVICE R size_of(C x) { return larger(fabs(x.re), fabs(x.im)); }

DEVICE bool is_finite(R size) { return size < Limits<R>::highest(); }
DEVICE bool is_positive(R x) { return x > 0 && is_finite(x); }

// Sizes are in the order of their bits, with NaN last.
DEVICE void raise_to(f32* size, f32 own) { atomicMax(reinterpret_cast<u32*>(size), bit_cast<u32>(own) << 1 >> 1); }
DEVICE void raise_to(f64* size, f64 own) { atomicMax(reinterpret_cast<u64*>(size), bit_cast<u64>(own) << 1 >> 1); }

// What pivots compete by, as in LAPACK. A NaN wins, so that it spreads and does not pass for a singular matrix.
DEVICE R merit(T x) {
    const R sum = fabs(real(x)) + fabs(imag(x));
    return sum == sum ? sum : Limits<R>::highest();
}

DEVICE void spoil(R& x) { x = R(__int_as_float(0x7fc00000)); }
DEVICE void spoil(C& x) { spoil(x.re), spoil(x.im); }

template <class V>
DEVICE V nan_if(bool failed, V x) {
    if (failed) spoil(x);
    return x;
}

// By value. Between two elements of an array, `?:` may choose an address, which moves the array out of registers.
template <class V>
DEVICE V choose(bool condition, V yes, V no) { return condition ? yes : no; }

template <class V>
DEVICE void swap_if(bool condition, V& a, V& b) {
    const V first = a, second = b;
    a = condition ? second : first;
    b = condition ? first : second;
}

// The power of 2 that brings a size near 1, and its inverse. Both are normal numbers.
struct Scale {
    R down, up;
    DEVICE explicit Scale(R size) {
        if constexpr (IS_SINGLE) {
            const int exponent = min(max(__float_as_int(size) >> 23 & 255, 1), 253);
            down = __int_as_float((254 - exponent) << 23), up = __int_as_float(exponent << 23);
        } else {
            const i64 exponent = min(max(int(__double_as_longlong(size) >> 52) & 2047, 1), 2045);
            down = __longlong_as_double((2046 - exponent) << 52), up = __longlong_as_double(exponent << 52);
        }
    }
};

// Divides many numbers by one, of any size. The correction makes a real quotient exact where it can be, so equal rows
// cancel. Dividing by zero changes nothing.
struct Divisor {
    T divisor, inverse;
    R scale;
    Divisor() = default;
    DEVICE explicit Divisor(T x) {
        if (x == T(0)) x = T(1);
        // A small divisor stays below 1, so that the dividend does not overflow before the quotient does.
        const R size = size_of(x);
        scale = Scale(size < 1 ? 2 * size : size).down;
        divisor = x * scale;
        inverse = reciprocal(divisor);
    }
    DEVICE T operator()(T x) const {
        const T dividend = x * scale, quotient = dividend * inverse;
        return plus_product(quotient, minus_product(dividend, quotient, divisor), inverse);
    }
};

// A product that neither overflows nor underflows on the way.
struct Determinant {
    T mantissa = T(1);
    int exponent = 0;

    DEVICE T normalised(T x) {
        int own = 0;
        if (is_finite(size_of(x))) frexp(size_of(x), &own);
        exponent += own;
        return shifted(x, -own);
    }
    DEVICE void multiply(T factor) { mantissa = normalised(mantissa * normalised(factor)); }

    // The value, or with `logarithm` its sign and the logarithm of its magnitude.
    DEVICE void store(T* value, R* logarithm, i64 matrix) const {
        if (!logarithm) {
            value[matrix] = shifted(mantissa, exponent) + T(0);
            return;
        }
        const R length = sqrt(norm_sqr(mantissa));
        if constexpr (sizeof(T) == sizeof(R)) {
            value[matrix] = T(length > 0 ? copysign(R(1), real(mantissa)) : length);
        } else {
            value[matrix] = length == 0 ? T(0) : mantissa * (1 / length);
        }
        logarithm[matrix] = fma(R(exponent - 1), R(0.693147180559945309417), log(2 * length));
    }
};

template <class V>
struct Matrix {
    V* data;
    i64 row, column;
    DEVICE V& operator()(i64 i, i64 j) const { return data[i * row + j * column]; }
};

// In elements.
struct Strides {
    i64 matrix, row, column;
    template <class V>
    DEVICE Matrix<V> of(V* data, i64 number) const { return {data + number * matrix, row, column}; }
};

enum Part { WHOLE, LOWER, UPPER };

DEVICE bool holds(u32 part, i64 i, i64 j) { return part == WHOLE || (part == LOWER ? j <= i : j >= i); }

// Of the matrices that fail in one way, the flag keeps the first. matrix_failure.rs reads it.
template <class P>
DEVICE void report(const P& p, i64 matrix, bool is_not_finite = false) {
    if (!p.flag) return;
    const u64 old = atomicCAS(&p.flag->operation, 0ull, u64(p.failure));
    const u64 word = u64(matrix) << 8 | p.operation << 1 | is_not_finite;
    if (old == 0 || old == p.failure) atomicMax(reinterpret_cast<u64*>(&p.flag->index), ~word);
}

DEVICE R from_lane(u32 mask, R x, int lane, int width) { return __shfl_sync(mask, x, lane, width); }
DEVICE C from_lane(u32 mask, C x, int lane, int width) {
    return C(from_lane(mask, x.re, lane, width), from_lane(mask, x.im, lane, width));
}
DEVICE int across(u32 mask, int x, int bit) { return __shfl_xor_sync(mask, x, bit); }
DEVICE R across(u32 mask, R x, int bit) { return __shfl_xor_sync(mask, x, bit); }
DEVICE C across(u32 mask, C x, int bit) { return C(across(mask, x.re, bit), across(mask, x.im, bit)); }
