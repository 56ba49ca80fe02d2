// The methods of integers. The caller has checked for what would panic.
#ifndef RUST_INTEGER
#define RUST_INTEGER

namespace rust {
namespace integer {

template <class T> DEVICE T min(T a, T b) { return a < b ? a : b; }
template <class T> DEVICE T max(T a, T b) { return a > b ? a : b; }
template <class T> DEVICE T clamp(T x, T low, T high) { return x < low ? low : x > high ? high : x; }
template <class T> DEVICE bool is_negative(T x) { return IS_SIGNED<T> && x >> (BITS<T> - 1); }
template <class T> DEVICE bool is_positive(T x) { return x > 0; }
template <class T> DEVICE T signum(T x) { return T((x > 0) - (x < 0)); }
template <class T> DEVICE T abs(T x) { return is_negative(x) ? wrapping_neg(x) : x; }
template <class T> DEVICE T wrapping_abs(T x) { return abs(x); }
template <class T> DEVICE Bits<T> unsigned_abs(T x) { return Bits<T>(abs(x)); }
template <class T> DEVICE Bits<T> abs_diff(T a, T b) { return Bits<T>(wrapping_sub(max(a, b), min(a, b))); }

template <class T> DEVICE bool add_overflows(T a, T b) { return (wrapping_add(a, b) < a) != is_negative(b); }
template <class T> DEVICE bool sub_overflows(T a, T b) { return IS_SIGNED<T> ? (wrapping_sub(a, b) > a) != is_negative(b) : a < b; }
template <class T> DEVICE bool mul_overflows(T a, T b) {
    if constexpr (sizeof(T) < 8) return u64(a) * u64(b) != u64(wrapping_mul(a, b));
    else if constexpr (IS_SIGNED<T>) return __mul64hi(a, b) != wrapping_mul(a, b) >> 63;
    else return __umul64hi(a, b) != 0;
}
template <class T> DEVICE T saturating_add(T a, T b) {
    return !add_overflows(a, b) ? wrapping_add(a, b) : is_negative(b) ? LEAST<T> : GREATEST<T>;
}
template <class T> DEVICE T saturating_sub(T a, T b) {
    return !sub_overflows(a, b) ? wrapping_sub(a, b) : is_negative(b) ? GREATEST<T> : LEAST<T>;
}
template <class T> DEVICE T saturating_mul(T a, T b) {
    return !mul_overflows(a, b) ? wrapping_mul(a, b) : is_negative(a) != is_negative(b) ? LEAST<T> : GREATEST<T>;
}

template <class T> DEVICE T wrapping_div(T a, T b) { return IS_SIGNED<T> && b == T(-1) ? wrapping_neg(a) : T(a / b); }
template <class T> DEVICE T wrapping_rem(T a, T b) { return IS_SIGNED<T> && b == T(-1) ? T(0) : T(a % b); }
template <class T> DEVICE T div_euclid(T a, T b) { return T(a / b - (is_negative(T(a % b)) ? b > 0 ? 1 : -1 : 0)); }
template <class T> DEVICE T rem_euclid(T a, T b) { return is_negative(T(a % b)) ? wrapping_add(T(a % b), abs(b)) : T(a % b); }
template <class T> DEVICE T div_ceil(T a, T b) { return T(a / b + (a % b != 0)); }
template <class T> DEVICE T next_multiple_of(T a, T b) { return a % b ? T(a + (b - a % b)) : a; }
template <class T> DEVICE bool is_multiple_of(T a, T b) { return b ? a % b == 0 : a == 0; }

template <class T> DEVICE T pow(T base, u32 exponent) {
    T result = 1;
    for (; exponent; exponent /= 2, base = wrapping_mul(base, base)) {
        if (exponent & 1) result = wrapping_mul(result, base);
    }
    return result;
}
template <class T> DEVICE T wrapping_pow(T base, u32 exponent) { return pow(base, exponent); }
template <class T> DEVICE T isqrt(T x) {
    const u64 guess = min(u64(::sqrt(f64(x))), 0xffffffffull);
    return T(guess * guess > x ? guess - 1 : guess);
}

template <class T> DEVICE u32 count_ones(T x) { return sizeof(T) == 8 ? __popcll(x) : __popc(u32(Bits<T>(x))); }
template <class T> DEVICE u32 count_zeros(T x) { return BITS<T> - count_ones(x); }
template <class T> DEVICE u32 leading_zeros(T x) {
    return sizeof(T) == 8 ? __clzll(i64(x)) : __clz(i32(Bits<T>(x))) + BITS<T> - 32;
}
template <class T> DEVICE T reverse_bits(T x) {
    if constexpr (sizeof(T) == 8) return T(__brevll(x));
    else return T(__brev(x) >> (32 - BITS<T>));
}
template <class T> DEVICE u32 trailing_zeros(T x) { return leading_zeros(reverse_bits(x)); }
template <class T> DEVICE u32 leading_ones(T x) { return leading_zeros(T(~x)); }
template <class T> DEVICE u32 trailing_ones(T x) { return trailing_zeros(T(~x)); }
template <class T> DEVICE u32 ilog2(T x) { return BITS<T> - 1 - leading_zeros(x); }
template <class T> DEVICE bool is_power_of_two(T x) { return count_ones(x) == 1; }
template <class T> DEVICE T next_power_of_two(T x) { return x <= 1 ? T(1) : T((GREATEST<T> >> leading_zeros(T(x - 1))) + 1); }
template <class T> DEVICE T rotate_left(T x, u32 by) { return T(wrapping_shl(Bits<T>(x), by) | wrapping_shr(Bits<T>(x), 0 - by)); }
template <class T> DEVICE T rotate_right(T x, u32 by) { return rotate_left(x, 0 - by); }
template <class T> DEVICE T swap_bytes(T x) {
    Word<T> swapped = 0;
    for (u32 at = 0; at < BITS<T>; at += 8) swapped = swapped << 8 | (Word<T>(x) >> at & 255);
    return T(swapped);
}

}  // namespace integer
}  // namespace rust
#endif
