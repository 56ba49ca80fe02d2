// Operations on real numbers that take more than a line. None traps or is undefined for any input.

namespace num {

// The two divisions that C leaves undefined: by 0, and of the most negative integer by -1.
template <class T>
DEVICE T divide(T a, T b) {
    if (b == 0) return 0;
    return Limits<T>::is_signed && b == T(-1) ? T(0u - wrap(a)) : T(a / b);
}

template <class T>
DEVICE T remainder(T a, T b) { return b == 0 || (Limits<T>::is_signed && b == T(-1)) ? T(0) : T(a % b); }

template <class T>
DEVICE T integer_floor_div(T a, T b) { return divide(a, b) - T(remainder(a, b) != 0 && (a < 0) != (b < 0)); }

template <class T>
DEVICE T integer_floor_mod(T a, T b) {
    const T left = remainder(a, b);
    return left != 0 && (left < 0) != (b < 0) ? T(left + b) : left;
}

template <class T>
DEVICE T integer_pow(T base, T exponent) {
    if (exponent < 0) return base == 1 || base == T(-1) ? (exponent & 1 ? base : T(1)) : T(0);
    auto result = wrap(T(1)), square = wrap(base);
    for (; exponent != 0; exponent >>= 1, square *= square) {
        if (exponent & 1) result *= square;
    }
    return T(result);
}

// Squares and small odd multiples of a half, as in a force law, take a fraction of the time of `pow`. The root's error
// and that of each product are carried along, so the result is within an ulp.
template <class T>
DEVICE T power(T base, T exponent) {
    constexpr T LARGE = sizeof(T) == 4 ? 1e8 : 1e64;
    if (exponent == 2) return base * base;
    const T steps = fabs(exponent);
    const bool is_half = (steps == T(0.5)) | (steps == T(1.5)) | (steps == T(2.5));
    if (!(is_half & (base > 1 / LARGE) & (base < LARGE))) return pow(base, exponent);
    const T root = rsqrt(base), product = base * root, error = fma(-fma(base, root, -product), root, fma(-product, root, T(1)));
    const T factor = exponent < 0 ? root : base;
    T high = root, low = 0;
    for (int left = exponent < 0 ? 2 * steps - 1 : steps + T(0.5); left > 0; left--) {
        const T next = high * factor;
        low = fma(low, factor, fma(high, factor, -next));
        high = next;
    }
    return high + fma(high, (exponent < 0 ? steps : T(0.5)) * error, low);
}

// A count that is negative, or not below the width, shifts every bit out.
template <class T>
DEVICE T shift_left(T a, T count) { return wrap(count) < 8 * sizeof(T) ? T(wrap(a) << count) : T(0); }

template <class T>
DEVICE T shift_right(T a, T count) { return wrap(count) < 8 * sizeof(T) ? T(a >> count) : T(a < 0 ? -1 : 0); }

template <class T>
DEVICE T floor_mod(T a, T b) {
    const T left = fmod(a, b);
    if (left == 0) return copysign(T(0), b);
    return (left < 0) != (b < 0) ? left + b : left;
}

// From the exact remainder, since the rounded quotient can already have reached the next integer.
template <class T>
DEVICE T floor_div(T a, T b) {
    if (b == 0) return a / b;
    const T left = fmod(a, b);
    const T quotient = (a - left) / b - T(left != 0 && (left < 0) != (b < 0));
    if (quotient == 0) return copysign(T(0), a / b);
    const T below = floor(quotient);
    return quotient - below > T(0.5) ? below + 1 : below;
}

// R is the result's type. For a half it rounds to odd, so that rounding again to 16 bits rounds only once in effect.
template <class R, class T>
DEVICE T mul_add(T a, T b, T c) {
    if constexpr (sizeof(R) == sizeof(T)) {
        return fma(a, b, c);
    } else {
        const f32 below = __fmaf_rd(a, b, c);
        return __float_as_uint(below) & 1 ? below : __fmaf_ru(a, b, c);
    }
}

// Where one side is lost in rounding, CUDA's hypot can still be a last bit high, which turns the largest f64 infinite.
template <class T>
DEVICE T magnitude(T a, T b) {
    const T x = fabs(a), y = fabs(b), lost = T(sizeof(T) == 4 ? 0x1p-13 : 0x1p-27);
    return y <= x * lost ? x : x <= y * lost ? y : hypot(a, b);
}

template <class T>
DEVICE T logaddexp(T a, T b) {
    if (a == b) return a + T(0.693147180559945309417);
    return larger(a, b) + log1p(exp(-fabs(a - b)));
}

template <class T>
DEVICE T sigmoid(T a) {
    const T small = exp(-fabs(a));
    return (a < 0 ? small : T(1)) / (T(1) + small);
}

// `sinpi` needs no rounded π, so whole numbers give zeros. A subnormal would lose digits in it.
template <class T>
DEVICE T sinc(T a) { return fabs(a) < T(0x1p-30) ? T(1) : sinpi(a) / a * T(0.318309886183790671538); }

template <class T>
DEVICE T mantissa(T a) {
    int exponent;
    return frexp(a, &exponent);
}

template <class T>
DEVICE int exponent(T a) {
    int exponent;
    frexp(a, &exponent);
    return isfinite(a) ? exponent : 0;
}

// Float to integer as Rust's `as` does it.
template <class R, class T>
DEVICE R saturate(T a) {
    if (a >= T(Limits<R>::highest())) return Limits<R>::highest();
    if (a <= T(Limits<R>::lowest())) return Limits<R>::lowest();
    return a == a ? R(a) : R(0);
}

// `index` modulo `period`. It is nearly always within a period of its place, which spares the division.
DEVICE i64 wrap_index(i64 index, i64 period) {
    const i64 near = index < 0 ? index + period : index >= period ? index - period : index;
    return u64(near) < u64(period) ? near : integer_floor_mod(near, period);
}

// Walks up the axis and back down, in `period` steps. `repeats` is 1 if the ends are visited twice.
DEVICE i64 mirror_index(i64 index, i64 extent, i64 period, i64 repeats) {
    const i64 phase = wrap_index(index, larger(period, 1ll));
    return phase < extent ? phase : period - repeats - phase;
}

}  // namespace num
