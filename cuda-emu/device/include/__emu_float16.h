// Defines one 16-bit float type and its pair type. cuda_fp16.h and cuda_bf16.h say which, with these macros:
// __T and __T2 (the types), __FRACTION (bits), and __NAME(before, after), which spells a function's name.
// Arithmetic in `double` rounds as if done directly in 16 bits.

struct alignas(2) __RAW {
    unsigned short x;
};

struct alignas(2) __T {
    unsigned short __x;
    __T() = default;
    __T(__RAW raw) : __x(raw.x) {}
    template <class N, class = char[!__is_class(N)]> __T(N value) : __x(__emu_narrow<__FRACTION>(double(value))) {}
    __T(float value) : __x(__emu_narrow_float<__FRACTION>(value)) {}
    operator float() const { return __emu_widen<__FRACTION>(__x); }
    operator __RAW() const { return {__x}; }
};

struct alignas(4) __T2 {
    __T x, y;
    __T2() = default;
    __T2(__T x, __T y) : x(x), y(y) {}
};

inline __T __NAME(__float2, )(float x) { return x; }
inline __T __NAME(__float2, _rn)(float x) { return x; }
inline __T __NAME(__double2, )(double x) { return x; }
inline __T __NAME(__int2, _rn)(int x) { return x; }
inline __T __NAME(__uint2, _rn)(unsigned x) { return x; }
inline __T __NAME(__ushort_as_, )(unsigned short x) { return __RAW{x}; }
inline __T __NAME(__short_as_, )(short x) { return __RAW{(unsigned short)x}; }
inline float __NAME(__, 2float)(__T x) { return x; }
inline int __NAME(__, 2int_rn)(__T x) { return __float2int_rn(x); }
inline int __NAME(__, 2int_rz)(__T x) { return __float2int_rz(x); }
inline unsigned short __NAME(__, _as_ushort)(__T x) { return x.__x; }
inline short __NAME(__, _as_short)(__T x) { return x.__x; }

inline __T2 __NAME(make_, 2)(__T x, __T y) { return {x, y}; }
inline __T2 __NAME(__halves2, 2)(__T x, __T y) { return {x, y}; }
inline __T2 __NAME(__floats2, 2_rn)(float x, float y) { return {x, y}; }
inline __T2 __NAME(__float2, 2_rn)(float x) { return {x, x}; }
inline __T2 __NAME(__float22, 2_rn)(float2 v) { return {v.x, v.y}; }
inline float2 __NAME(__, 22float2)(__T2 v) { return {v.x, v.y}; }
inline __T __NAME(__low2, )(__T2 v) { return v.x; }
inline __T __NAME(__high2, )(__T2 v) { return v.y; }
inline float __low2float(__T2 v) { return v.x; }
inline float __high2float(__T2 v) { return v.y; }

#define __ARITHMETIC(name, op)                                                 \
    inline __T name(__T x, __T y) { return double(float(x)) op float(y); }     \
    inline __T2 name##2(__T2 a, __T2 b) { return {name(a.x, b.x), name(a.y, b.y)}; } \
    inline __T operator op(__T x, __T y) { return name(x, y); }                \
    inline __T2 operator op(__T2 a, __T2 b) { return name##2(a, b); }          \
    inline __T &operator op##=(__T &x, __T y) { return x = x op y; }           \
    inline __T2 &operator op##=(__T2 &a, __T2 b) { return a = a op b; }
__ARITHMETIC(__hadd, +) __ARITHMETIC(__hsub, -) __ARITHMETIC(__hmul, *) __ARITHMETIC(__hdiv, /)
#undef __ARITHMETIC

#define __COMPARISON(name, op) \
    inline bool name(__T x, __T y) { return float(x) op float(y); } \
    inline bool operator op(__T x, __T y) { return name(x, y); }
__COMPARISON(__heq, ==) __COMPARISON(__hneu, !=) __COMPARISON(__hlt, <) __COMPARISON(__hle, <=)
__COMPARISON(__hgt, >) __COMPARISON(__hge, >=)
#undef __COMPARISON
inline bool __hne(__T x, __T y) { return x < y || x > y; }

#define __FUNCTION(name, in_float)                        \
    inline __T h##name(__T x) { return in_float(float(x)); } \
    inline __T2 h2##name(__T2 v) { return {h##name(v.x), h##name(v.y)}; }
__FUNCTION(sqrt, sqrtf) __FUNCTION(rsqrt, rsqrtf) __FUNCTION(rcp, 1 /) __FUNCTION(sin, sinf) __FUNCTION(cos, cosf)
__FUNCTION(exp, expf) __FUNCTION(exp2, exp2f) __FUNCTION(exp10, exp10f) __FUNCTION(tanh, tanhf)
__FUNCTION(log, logf) __FUNCTION(log2, log2f) __FUNCTION(log10, log10f)
__FUNCTION(floor, floorf) __FUNCTION(ceil, ceilf) __FUNCTION(trunc, truncf) __FUNCTION(rint, rintf)
#undef __FUNCTION

inline __T __hfma(__T x, __T y, __T z) { return double(float(x)) * float(y) + float(z); }
inline __T __hneg(__T x) { return -float(x); }
inline __T __habs(__T x) { return fabsf(x); }
inline __T __hmin(__T x, __T y) { return fminf(x, y); }
inline __T __hmax(__T x, __T y) { return fmaxf(x, y); }
inline bool __hisnan(__T x) { return isnan(float(x)); }
inline int __hisinf(__T x) { return isinf(float(x)) ? float(x) < 0 ? -1 : 1 : 0; }
inline __T operator-(__T x) { return __hneg(x); }
inline __T operator+(__T x) { return x; }

inline __T2 __hfma2(__T2 a, __T2 b, __T2 c) { return {__hfma(a.x, b.x, c.x), __hfma(a.y, b.y, c.y)}; }
inline __T2 __h2div(__T2 a, __T2 b) { return a / b; }
inline __T2 __hneg2(__T2 v) { return {-v.x, -v.y}; }
inline __T2 __habs2(__T2 v) { return {__habs(v.x), __habs(v.y)}; }
inline __T2 __hmin2(__T2 a, __T2 b) { return {__hmin(a.x, b.x), __hmin(a.y, b.y)}; }
inline __T2 __hmax2(__T2 a, __T2 b) { return {__hmax(a.x, b.x), __hmax(a.y, b.y)}; }
inline __T2 operator-(__T2 v) { return __hneg2(v); }

#undef __T
#undef __T2
#undef __RAW
#undef __FRACTION
#undef __NAME
