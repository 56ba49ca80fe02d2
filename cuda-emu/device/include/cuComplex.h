// Complex numbers as `float2` and `double2`.
#pragma once
#pragma GCC system_header

typedef float2 cuFloatComplex, cuComplex;
typedef double2 cuDoubleComplex;

#define __COMPLEX(Z, T, f)                                                                      \
    inline Z make_##Z(T x, T y) { return {x, y}; }                                              \
    inline T cuCreal##f(Z z) { return z.x; }                                                    \
    inline T cuCimag##f(Z z) { return z.y; }                                                    \
    inline T cuCabs##f(Z z) { return __builtin_hypot##f(z.x, z.y); }                            \
    inline Z cuConj##f(Z z) { return {z.x, -z.y}; }                                             \
    inline Z cuCadd##f(Z a, Z b) { return {a.x + b.x, a.y + b.y}; }                             \
    inline Z cuCsub##f(Z a, Z b) { return {a.x - b.x, a.y - b.y}; }                             \
    inline Z cuCmul##f(Z a, Z b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }     \
    inline Z cuCfma##f(Z a, Z b, Z c) { return cuCadd##f(cuCmul##f(a, b), c); }                 \
    inline Z cuCdiv##f(Z a, Z b) {                                                              \
        T size = __builtin_fabs##f(b.x) + __builtin_fabs##f(b.y);                               \
        Z unit = {b.x / size, -b.y / size}, top = cuCmul##f({a.x / size, a.y / size}, unit);    \
        T bottom = unit.x * unit.x + unit.y * unit.y;                                           \
        return {top.x / bottom, top.y / bottom};                                                \
    }
__COMPLEX(cuFloatComplex, float, f)
__COMPLEX(cuDoubleComplex, double, )
#undef __COMPLEX

inline cuComplex make_cuComplex(float x, float y) { return {x, y}; }
inline cuDoubleComplex cuComplexFloatToDouble(cuFloatComplex z) { return {z.x, z.y}; }
inline cuFloatComplex cuComplexDoubleToFloat(cuDoubleComplex z) { return {float(z.x), float(z.y)}; }
