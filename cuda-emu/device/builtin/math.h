// The functions that the C library has too. Each name also stands for its `float` form, with an `f` after it.

#define __EMU_UNARY(name)                             \
    extern "C" double name(double) noexcept;          \
    extern "C" float name##f(float) noexcept;         \
    inline float name(float x) { return name##f(x); } \
    template <class T, class = decltype(T() % 1)> inline double name(T x) { return name(double(x)); }

#define __EMU_BINARY(name)                                        \
    extern "C" double name(double, double) noexcept;              \
    extern "C" float name##f(float, float) noexcept;              \
    inline float name(float x, float y) { return name##f(x, y); } \
    __EMU_MIXED(name)

#define __EMU_MIXED(name)                                                   \
    template <class T, class U, class = decltype(__emu::number(T(), U()))> \
    inline double name(T x, U y) { return name(double(x), double(y)); }

#define __EMU_OTHER(result, name, doubles, floats, arguments) \
    extern "C" result(double) name doubles noexcept;          \
    extern "C" result(float) name##f floats noexcept;         \
    inline result(float) name floats { return name##f arguments; }
#define __EMU_REAL(T) T
#define __EMU_INT(T) int
#define __EMU_LONG(T) long
#define __EMU_LONG_LONG(T) long long
#define __EMU_VOID(T) void

namespace __emu {
void number(double, double);
}

__EMU_UNARY(sqrt) __EMU_UNARY(cbrt) __EMU_UNARY(fabs) __EMU_UNARY(logb)
__EMU_UNARY(exp) __EMU_UNARY(exp2) __EMU_UNARY(exp10) __EMU_UNARY(expm1)
__EMU_UNARY(log) __EMU_UNARY(log2) __EMU_UNARY(log10) __EMU_UNARY(log1p)
__EMU_UNARY(sin) __EMU_UNARY(cos) __EMU_UNARY(tan) __EMU_UNARY(asin) __EMU_UNARY(acos) __EMU_UNARY(atan)
__EMU_UNARY(sinh) __EMU_UNARY(cosh) __EMU_UNARY(tanh) __EMU_UNARY(asinh) __EMU_UNARY(acosh) __EMU_UNARY(atanh)
__EMU_UNARY(erf) __EMU_UNARY(erfc) __EMU_UNARY(tgamma) __EMU_UNARY(lgamma)
__EMU_UNARY(floor) __EMU_UNARY(ceil) __EMU_UNARY(trunc) __EMU_UNARY(round) __EMU_UNARY(rint) __EMU_UNARY(nearbyint)
__EMU_BINARY(pow) __EMU_BINARY(atan2) __EMU_BINARY(hypot) __EMU_BINARY(fmod) __EMU_BINARY(remainder)
__EMU_BINARY(copysign) __EMU_BINARY(nextafter) __EMU_BINARY(fdim)
__EMU_OTHER(__EMU_REAL, fma, (double, double, double), (float x, float y, float z), (x, y, z))
__EMU_OTHER(__EMU_REAL, frexp, (double, int *), (float x, int *y), (x, y))
__EMU_OTHER(__EMU_REAL, ldexp, (double, int), (float x, int y), (x, y))
__EMU_OTHER(__EMU_REAL, scalbn, (double, int), (float x, int y), (x, y))
__EMU_OTHER(__EMU_REAL, modf, (double, double *), (float x, float *y), (x, y))
__EMU_OTHER(__EMU_REAL, remquo, (double, double, int *), (float x, float y, int *z), (x, y, z))
__EMU_OTHER(__EMU_VOID, sincos, (double, double *, double *), (float x, float *y, float *z), (x, y, z))
__EMU_OTHER(__EMU_INT, ilogb, (double), (float x), (x))
__EMU_OTHER(__EMU_LONG, lrint, (double), (float x), (x))
__EMU_OTHER(__EMU_LONG, lround, (double), (float x), (x))
__EMU_OTHER(__EMU_LONG_LONG, llrint, (double), (float x), (x))
__EMU_OTHER(__EMU_LONG_LONG, llround, (double), (float x), (x))

inline float pow(float x, int y) { return pow(double(x), double(y)); }
inline double nan(const char *) { return __builtin_nan(""); }
inline float nanf(const char *) { return __builtin_nanf(""); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline float rsqrt(float x) { return rsqrtf(x); }
inline float fdividef(float x, float y) { return x / y; }

// As on a GPU, a NaN loses and -0 is less than +0.
#define __EMU_EXTREMES(T, least, greatest)                                                                \
    inline T least(T x, T y) { return x < y || y != y || (x == y && __builtin_signbit(x)) ? x : y; }      \
    inline T greatest(T x, T y) { return x > y || y != y || (x == y && __builtin_signbit(y)) ? x : y; }
__EMU_EXTREMES(float, fminf, fmaxf) __EMU_EXTREMES(float, fmin, fmax) __EMU_EXTREMES(double, fmin, fmax)
__EMU_MIXED(fmin) __EMU_MIXED(fmax)

#define __EMU_CLASSIFY(name)                               \
    inline bool name(float x) { return __builtin_##name(x); } \
    inline bool name(double x) { return __builtin_##name(x); }
__EMU_CLASSIFY(isnan) __EMU_CLASSIFY(isinf) __EMU_CLASSIFY(isfinite) __EMU_CLASSIFY(signbit)

inline float abs(float x) { return __builtin_fabsf(x); }
inline double abs(double x) { return __builtin_fabs(x); }
inline int abs(int x) { return x < 0 ? -x : x; }
inline long abs(long x) { return x < 0 ? -x : x; }
inline long long abs(long long x) { return x < 0 ? -x : x; }
inline long labs(long x) { return abs(x); }
inline long long llabs(long long x) { return abs(x); }

#define __EMU_ORDER(R, T, U, least, greatest)                 \
    inline R least(T x, U y) { return (R)x < (R)y ? x : y; } \
    inline R greatest(T x, U y) { return (R)x > (R)y ? x : y; }
#define __EMU_ORDERS(T, least, greatest)                                                                   \
    __EMU_ORDER(T, T, T, least, greatest) __EMU_ORDER(unsigned T, unsigned T, unsigned T, least, greatest) \
    __EMU_ORDER(unsigned T, T, unsigned T, least, greatest) __EMU_ORDER(unsigned T, unsigned T, T, least, greatest)
__EMU_ORDERS(int, min, max) __EMU_ORDERS(long, min, max) __EMU_ORDERS(long long, min, max)
__EMU_ORDER(unsigned, unsigned, unsigned, umin, umax)
__EMU_ORDER(long long, long long, long long, llmin, llmax)
__EMU_ORDER(__emu::u64, __emu::u64, __emu::u64, ullmin, ullmax)
__EMU_EXTREMES(float, min, max) __EMU_EXTREMES(double, min, max)
inline double min(float x, double y) { return fmin(double(x), y); }
inline double min(double x, float y) { return fmin(x, double(y)); }
inline double max(float x, double y) { return fmax(double(x), y); }
inline double max(double x, float y) { return fmax(x, double(y)); }
