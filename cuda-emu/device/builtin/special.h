// CUDA's additions to the math library. The `float` forms round the result of the `double` forms.

#define __EMU_NARROW(name)                                    \
    inline float name##f(float x) { return name(double(x)); } \
    inline float name(float x) { return name(double(x)); }

extern "C" double j0(double) noexcept, j1(double) noexcept, jn(int, double) noexcept;
extern "C" double y0(double) noexcept, y1(double) noexcept, yn(int, double) noexcept;
extern "C" float j0f(float) noexcept, j1f(float) noexcept, jnf(int, float) noexcept;
extern "C" float y0f(float) noexcept, y1f(float) noexcept, ynf(int, float) noexcept;

// Reducing by quarter turns first is exact, so the zeros and ones are too.
inline void sincospi(double x, double *sine, double *cosine) {
    double turn = __builtin_fabs(x) < 2 ? x : fmod(x, 2.0), quarters = rint(2 * turn), s, c;
    sincos(3.14159265358979323846 * (turn - quarters / 2), &s, &c);
    int quadrant = quarters == quarters ? int(quarters) & 3 : 0;
    *sine = quadrant == 0 ? s : quadrant == 1 ? c : quadrant == 2 ? -s : -c;
    *cosine = (quadrant == 0 ? c : quadrant == 1 ? -s : quadrant == 2 ? -c : s) + 0.0;
    if (*sine == 0) *sine = copysign(0.0, x);
}
inline void sincospif(float x, float *sine, float *cosine) {
    double s, c;
    sincospi(double(x), &s, &c);
    *sine = s, *cosine = c;
}
inline void sincospi(float x, float *sine, float *cosine) { sincospif(x, sine, cosine); }
inline double sinpi(double x) {
    double s, c;
    sincospi(x, &s, &c);
    return s;
}
inline double cospi(double x) {
    double s, c;
    sincospi(x, &s, &c);
    return c;
}

inline double erfcx(double x) {
    if (!(x > 25)) {
        double square = x * x;
        return x < -27 ? __builtin_inf() : exp(square) * (1 + fma(x, x, -square)) * erfc(x);
    }
    double sum = 1, term = 1;
    for (int k = 1; k < 9; k++) sum += term *= (1 - 2 * k) / (2 * x * x);
    return sum * 0.56418958354775628695 / x;
}

// Newton's method: on erf near zero, and on the logarithm of erfc in the tail.
inline double erfcinv(double x);
inline double erfinv(double x) {
    if (!(fabs(x) <= 0.5)) return copysign(erfcinv(1 - fabs(x)), x);
    double root = x * 0.88622692545275801365;
    for (int k = 0; k < 5 && x != 0; k++) root -= (erf(root) - x) * 0.88622692545275801365 * exp(root * root);
    return root;
}
inline double erfcinv(double x) {
    if (x > 1.5) return -erfcinv(2 - x);
    if (x >= 0.5) return erfinv(1 - x);
    double target = log(x), root = sqrt(-target);
    for (int k = 0; k < 7 && x > 0; k++) {
        double scaled = erfcx(root);
        root += (log(scaled) - root * root - target) * 0.88622692545275801365 * scaled;
    }
    return root;
}
inline double normcdf(double x) { return erfc(x * -0.70710678118654752440) / 2; }
inline double normcdfinv(double x) { return erfcinv(2 * x) * -1.41421356237309504880; }
inline double rcbrt(double x) { return 1 / cbrt(x); }

__EMU_NARROW(sinpi) __EMU_NARROW(cospi) __EMU_NARROW(erfcx) __EMU_NARROW(erfinv) __EMU_NARROW(erfcinv)
__EMU_NARROW(normcdf) __EMU_NARROW(normcdfinv) __EMU_NARROW(rcbrt)

inline double rhypot(double x, double y) { return 1 / hypot(x, y); }
inline double norm3d(double x, double y, double z) { return hypot(hypot(x, y), z); }
inline double norm4d(double x, double y, double z, double w) { return hypot(hypot(x, y), hypot(z, w)); }
inline double rnorm3d(double x, double y, double z) { return 1 / norm3d(x, y, z); }
inline double rnorm4d(double x, double y, double z, double w) { return 1 / norm4d(x, y, z, w); }
inline float rhypotf(float x, float y) { return rhypot(x, y); }
inline float norm3df(float x, float y, float z) { return norm3d(x, y, z); }
inline float norm4df(float x, float y, float z, float w) { return norm4d(x, y, z, w); }
inline float rnorm3df(float x, float y, float z) { return rnorm3d(x, y, z); }
inline float rnorm4df(float x, float y, float z, float w) { return rnorm4d(x, y, z, w); }
