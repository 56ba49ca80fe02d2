#ifndef __CS_NUMERIC_LIMITS
#define __CS_NUMERIC_LIMITS

// NVRTC has no builtins for these constants, and the emulator's compiler does not fold a division by zero.
#ifdef __has_builtin
#if __has_builtin(__builtin_inff)
#define __CS_INFINITY __builtin_inff()
#define __CS_NAN __builtin_nanf("")
#endif
#endif
#ifndef __CS_INFINITY
#define __CS_INFINITY (1.0f / 0.0f)
#define __CS_NAN (0.0f / 0.0f)
#endif

namespace std {

template <class _CsT> struct numeric_limits { static constexpr bool is_specialized = false; };
template <class _CsT> struct numeric_limits<const _CsT> : numeric_limits<_CsT> {};
template <class _CsT> struct numeric_limits<volatile _CsT> : numeric_limits<_CsT> {};
template <class _CsT> struct numeric_limits<const volatile _CsT> : numeric_limits<_CsT> {};

// The brackets keep macros named `min` and `max` away.
#define __CS_VALUE(type, name, value) \
    __device__ static constexpr type(name)() noexcept { return type(value); }
#define __CS_INTEGER(type, bits)                                                                     \
    template <> struct numeric_limits<type> {                                                        \
        typedef type __cs_type;                                                                      \
        static constexpr bool is_specialized = true, is_integer = true, is_exact = true;             \
        static constexpr bool is_signed = __cs_type(-1) <= __cs_type(0), is_iec559 = false;          \
        static constexpr bool has_infinity = false, has_quiet_NaN = false, is_bounded = true;        \
        static constexpr int radix = 2, digits = bits - is_signed, digits10 = digits * 301 / 1000;   \
        __CS_VALUE(__cs_type, max, ~0ull >> (64 - digits))                                           \
        __CS_VALUE(__cs_type, min, is_signed ? -(long long)(max)() - 1 : 0)                          \
        __CS_VALUE(__cs_type, lowest, (min)())                                                       \
        __CS_VALUE(__cs_type, epsilon, 0) __CS_VALUE(__cs_type, denorm_min, 0)                       \
        __CS_VALUE(__cs_type, infinity, 0) __CS_VALUE(__cs_type, quiet_NaN, 0)                       \
    };
#define __CS_REAL(type, bits, exponent, least, greatest, step, tiny)                                 \
    template <> struct numeric_limits<type> {                                                        \
        static constexpr bool is_specialized = true, is_integer = false, is_exact = false;           \
        static constexpr bool is_signed = true, is_iec559 = true;                                    \
        static constexpr bool has_infinity = true, has_quiet_NaN = true, is_bounded = true;          \
        static constexpr int radix = 2, digits = bits, digits10 = (bits - 1) * 301 / 1000;           \
        static constexpr int max_digits10 = bits * 301 / 1000 + 2;                                   \
        static constexpr int max_exponent = exponent, min_exponent = 3 - exponent;                   \
        __CS_VALUE(type, max, greatest) __CS_VALUE(type, min, least)                                 \
        __CS_VALUE(type, lowest, -greatest) __CS_VALUE(type, round_error, 0.5)                       \
        __CS_VALUE(type, epsilon, step) __CS_VALUE(type, denorm_min, tiny)                           \
        __CS_VALUE(type, infinity, __CS_INFINITY) __CS_VALUE(type, quiet_NaN, __CS_NAN)              \
    };

__CS_INTEGER(bool, 1) __CS_INTEGER(char, 8) __CS_INTEGER(signed char, 8) __CS_INTEGER(unsigned char, 8)
__CS_INTEGER(short, 16) __CS_INTEGER(unsigned short, 16) __CS_INTEGER(int, 32) __CS_INTEGER(unsigned, 32)
__CS_INTEGER(long, 8 * sizeof(long)) __CS_INTEGER(unsigned long, 8 * sizeof(long))
__CS_INTEGER(long long, 64) __CS_INTEGER(unsigned long long, 64)
__CS_REAL(float, 24, 128, 1.1754943508222875e-38f, 3.4028234663852886e38f, 1.1920928955078125e-7f,
          1.401298464324817e-45f)
__CS_REAL(double, 53, 1024, 2.2250738585072014e-308, 1.7976931348623157e308, 2.220446049250313e-16,
          4.9406564584124654e-324)

} // namespace std

#endif
