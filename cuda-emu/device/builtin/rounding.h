// Floating-point intrinsics: explicit rounding, saturating conversions and the fast approximations.

namespace __emu {

// Hides a value from the optimiser, so that it is not contracted into a fused multiply-add.
template <class T> inline T rounded(T x) {
#ifdef __EMU_FMAD
    asm("" : "+m"(x));
#endif
    return x;
}

// A NaN gives 0 from a `float` to 32 bits, and the sign bit alone otherwise.
template <class To, class From> inline To saturate(From x) {
    constexpr To sign = To(u64(1) << (8 * sizeof(To) - 1)), least = sign < 0 ? sign : 0, greatest = ~least;
    if (x != x) return sizeof(To) + sizeof(From) == 8 ? 0 : sign;
    return x <= From(least) ? least : x >= From(greatest) ? greatest : To(x);
}

// `direction` is 0 towards zero, 1 up and -1 down.
template <class To, class From> inline To directed(From x, int direction) {
    To near = To(x);
    long double exact = x;
    if (!direction) direction = x < 0 ? 1 : -1;
    if (direction > 0 ? !(near < exact) : !(near > exact)) return near;
    if constexpr (sizeof(To) == 4) return __builtin_nextafterf(near, direction * __builtin_inff());
    else return __builtin_nextafter(near, direction * __builtin_inf());
}

extern "C" int set_rounding(int) noexcept asm("fesetround");
#ifdef __aarch64__
enum Rounding { TO_ZERO = 0xc00000, UPWARD = 0x400000, DOWNWARD = 0x800000 };
#else
enum Rounding { TO_ZERO = 0xc00, UPWARD = 0x800, DOWNWARD = 0x400 };
#endif

// The empty statements keep the optimiser from moving the arithmetic out of that mode.
template <class T, class Operation> inline T in_mode(Rounding mode, T x, T y, T z, Operation operation) {
    set_rounding(mode);
    asm volatile("" : "+m"(x), "+m"(y), "+m"(z) : : "memory");
    T result = operation(x, y, z);
    asm volatile("" : "+m"(result) : : "memory");
    set_rounding(0);
    return result;
}

} // namespace __emu

#define __EMU_ARITHMETIC(T, add, sub, mul, div, rcp, root, fused, suffix) \
    inline T add(T x, T y) { return __emu::rounded(x) + __emu::rounded(y); } \
    inline T sub(T x, T y) { return __emu::rounded(x) - __emu::rounded(y); } \
    inline T mul(T x, T y) { return __emu::rounded(x * y); }              \
    inline T div(T x, T y) { return x / y; }                              \
    inline T rcp(T x) { return 1 / x; }                                   \
    inline T root(T x) { return __builtin_sqrt##suffix(x); }              \
    inline T fused(T x, T y, T z) { return __builtin_fma##suffix(x, y, z); }
__EMU_ARITHMETIC(float, __fadd_rn, __fsub_rn, __fmul_rn, __fdiv_rn, __frcp_rn, __fsqrt_rn, __fmaf_rn, f)
__EMU_ARITHMETIC(double, __dadd_rn, __dsub_rn, __dmul_rn, __ddiv_rn, __drcp_rn, __dsqrt_rn, __fma_rn, )

namespace __emu {

// A double holds the product exactly. Its sum is moved off an even neighbour by what rounding lost, which keeps it on
// the right side of every float.
inline float directed_fma(float x, float y, float z, int direction) {
    const double product = rounded(double(x) * y), sum = product + z, part = sum - product;
    const double lost = (product - (sum - part)) + (z - part);
    if (sum == 0) return direction < 0 ? -(-product - z) : sum;
    u64 bits;
    __builtin_memcpy(&bits, &sum, 8);
    const bool moves = (lost > 0 || lost < 0) && bits % 2 == 0;
    return directed<float>(moves ? __builtin_nextafter(sum, lost * __builtin_inf()) : sum, direction);
}

} // namespace __emu

inline float __fmaf_rz(float x, float y, float z) { return __emu::directed_fma(x, y, z, 0); }
inline float __fmaf_ru(float x, float y, float z) { return __emu::directed_fma(x, y, z, 1); }
inline float __fmaf_rd(float x, float y, float z) { return __emu::directed_fma(x, y, z, -1); }
inline float __frsqrt_rn(float x) { return 1 / __builtin_sqrt(x); }

#define __EMU_MODE(T, name, parameters, mode, result)                                          \
    inline T name parameters {                                                                 \
        return __emu::in_mode<T>(__emu::mode, x, y, z, [](T x, T y, T z) { return result; });  \
    }
#define __EMU_MODES(T, name, parameters, result)              \
    __EMU_MODE(T, name##_rz, parameters, TO_ZERO, result)     \
    __EMU_MODE(T, name##_ru, parameters, UPWARD, result)      \
    __EMU_MODE(T, name##_rd, parameters, DOWNWARD, result)
#define __EMU_DIRECTED(T, add, sub, mul, div, rcp, root, suffix)                                              \
    __EMU_MODES(T, add, (T x, T y, T z = 0), x + y) __EMU_MODES(T, sub, (T x, T y, T z = 0), x - y)           \
    __EMU_MODES(T, mul, (T x, T y, T z = 0), x * y) __EMU_MODES(T, div, (T x, T y, T z = 0), x / y)           \
    __EMU_MODES(T, rcp, (T x, T y = 0, T z = 0), 1 / x)                                                       \
    __EMU_MODES(T, root, (T x, T y = 0, T z = 0), __builtin_sqrt##suffix(x))
#define __EMU_DIRECTED_FMA(name) __EMU_MODES(double, name, (double x, double y, double z), __builtin_fma(x, y, z))

// From here on, each name also stands for its forms that end in _rz, _ru and _rd.
__EMU_DIRECTED(float, __fadd, __fsub, __fmul, __fdiv, __frcp, __fsqrt, f)
__EMU_DIRECTED(double, __dadd, __dsub, __dmul, __ddiv, __drcp, __dsqrt, )
__EMU_DIRECTED_FMA(__fma)

#define __EMU_TO_INTEGER(name, From, To)                                          \
    inline To name##_rn(From x) { return __emu::saturate<To>(From(__builtin_rint(x))); } \
    inline To name##_rz(From x) { return __emu::saturate<To>(x); }                \
    inline To name##_ru(From x) { return __emu::saturate<To>(From(__builtin_ceil(x))); } \
    inline To name##_rd(From x) { return __emu::saturate<To>(From(__builtin_floor(x))); }
#define __EMU_TO_FLOAT(name, From, To)                                 \
    inline To name##_rn(From x) { return To(x); }                      \
    inline To name##_rz(From x) { return __emu::directed<To>(x, 0); }  \
    inline To name##_ru(From x) { return __emu::directed<To>(x, 1); }  \
    inline To name##_rd(From x) { return __emu::directed<To>(x, -1); }
#define __EMU_CONVERT(Real, Integer, to_integer, to_real) \
    __EMU_TO_INTEGER(to_integer, Real, Integer) __EMU_TO_FLOAT(to_real, Integer, Real)

__EMU_CONVERT(float, int, __float2int, __int2float)
__EMU_CONVERT(float, unsigned, __float2uint, __uint2float)
__EMU_CONVERT(float, long long, __float2ll, __ll2float)
__EMU_CONVERT(float, __emu::u64, __float2ull, __ull2float)
__EMU_CONVERT(double, int, __double2int, __int2double)
__EMU_CONVERT(double, unsigned, __double2uint, __uint2double)
__EMU_CONVERT(double, long long, __double2ll, __ll2double)
__EMU_CONVERT(double, __emu::u64, __double2ull, __ull2double)
__EMU_TO_FLOAT(__double2float, double, float)

inline int __isnanf(float x) { return __builtin_isnan(x); }
inline int __isinff(float x) { return __builtin_isinf(x) != 0; }
inline int __finitef(float x) { return __builtin_isfinite(x); }
inline int __signbitf(float x) { return __builtin_signbit(x) != 0; }
inline float __saturatef(float x) { return x > 0 ? x < 1 ? x : 1 : 0; }
inline float __fdividef(float x, float y) { return x / y; }
inline float __expf(float x) { return __builtin_expf(x); }
inline float __exp10f(float x) { return __builtin_powf(10, x); }
inline float __logf(float x) { return __builtin_logf(x); }
inline float __log2f(float x) { return __builtin_log2f(x); }
inline float __log10f(float x) { return __builtin_log10f(x); }
inline float __powf(float x, float y) { return __builtin_exp2f(y * __builtin_log2f(x)); }
inline float __sinf(float x) { return __builtin_sinf(x); }
inline float __cosf(float x) { return __builtin_cosf(x); }
inline float __tanf(float x) { return __builtin_tanf(x); }
inline float __tanhf(float x) { return __builtin_tanhf(x); }
inline void __sincosf(float x, float *y, float *z) { *y = __sinf(x), *z = __cosf(x); }
