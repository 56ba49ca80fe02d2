// Functions that are quicker here than in CUDA's library, within the same error.

namespace special {

// With the coefficients in rising order.
DEVICE f32 polynomial(f32, f32 last) { return last; }
template <class... Rest>
DEVICE f32 polynomial(f32 x, f32 first, Rest... rest) { return fmaf(polynomial(x, rest...), x, first); }

// For a result that is added to 1, so a subnormal one may be 0.
DEVICE f32 small_exp2(f32 x) {
#if __CUDA_ARCH__ >= 800
    asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    return exp2f(x);
#endif
}

// Minimax fits of erf(x) / x - 1 up to 0.9375, and of log2(erfc(x)) / x from there. Evaluating both takes a third
// fewer instructions than choosing each coefficient does.
DEVICE f32 error_function(f32 x) {
    const f32 size = fabsf(x);
    const f32 near = polynomial(x * x, 0.128379151f, -0.376124799f, 0.112816177f, -0.0267585646f, 0.00498068752f,
                                -0.000592512486f);
    const f32 far = polynomial(size, -1.62831509f, -0.916250229f, -0.153399095f, 0.0343951099f, -0.00530884368f,
                               0.00047898991f, -1.75330406e-05f);
    const f32 inner = fmaf(near, x, x), outer = copysignf(1.0f - small_exp2(far * size), x);
    return size < 0.9375f ? inner : outer;
}
DEVICE f64 error_function(f64 x) { return erf(x); }

}  // namespace special
