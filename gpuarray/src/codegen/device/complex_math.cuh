// The functions of complex numbers. Branch cuts, signed zeros, infinities and NaN are as in Annex G of C, and so NumPy.

namespace cx {

constexpr f64 LN_2 = 0.693147180559945309417, HALF_PI = 1.570796326794896619231;

// Next to a number past this, 1 is lost in rounding; its square still fits.
template <class T>
DEVICE T vast() { return T(sizeof(T) == 4 ? 0x1p26 : 0x1p55); }

template <class T>
DEVICE Complex<T> times_i(Complex<T> z) { return Complex<T>(-z.im, z.re); }
template <class T>
DEVICE Complex<T> over_i(Complex<T> z) { return Complex<T>(z.im, -z.re); }

template <class T>
DEVICE Complex<T> recip(Complex<T> z) {
    const Headroom<T> room(z);
    z = room(z);
    const bool flat = fabs(z.re) >= fabs(z.im);
    const T large = flat ? z.re : z.im, small = flat ? z.im : z.re;
    const T ratio = small / large, scale = large + small * ratio;
    return Complex<T>((flat ? T(1) : ratio) / scale * room.factor, -(flat ? ratio : T(1)) / scale * room.factor);
}

template <class T>
DEVICE Complex<T> sign(Complex<T> z) {
    if (isinf(z.re)) return isinf(z.im) ? Complex<T>(z.re * 0, z.im * 0) : Complex<T>(copysign(T(1), z.re), 0);
    if (isinf(z.im)) return Complex<T>(0, copysign(T(1), z.im));
    z = Headroom<T>(z)(z);
    const T size = hypot(z.re, z.im);
    return size == 0 ? Complex<T>(0, 0) : Complex<T>(z.re / size, z.im / size);
}

template <class T>
DEVICE Complex<T> sqrt(Complex<T> z) {
    if (isinf(z.im)) return Complex<T>(fabs(z.im), z.im);
    if (z.re == 0 && z.im == 0) return Complex<T>(0, z.im);
    const Headroom<T> room(z);
    const Complex<T> w = room(z);
    const T large = ::sqrt((fabs(w.re) + hypot(w.re, w.im)) * T(0.5)) * ::sqrt(room.inverse);
    const T small = fabs(z.im) / (2 * large);
    return z.re >= 0 ? Complex<T>(large, copysign(small, z.im)) : Complex<T>(small, copysign(large, z.im));
}

template <class T>
DEVICE Complex<T> cis(T angle) {
    Complex<T> z;
    sincos(angle, &z.im, &z.re);
    return z;
}

// The greatest whole number whose exponential is finite.
template <class T>
DEVICE T exp_limit() { return sizeof(T) == 4 ? 88 : 709; }

// z * weight * e^x, in steps, since the product can be finite where e^x is not.
template <class T>
DEVICE Complex<T> times_exp(Complex<T> z, T weight, T x) {
    const T step = T(sizeof(T) == 4 ? 1.6516362549940018555e38 : 8.2184074615549721892e307);
    for (int k = 0; k < 2 && x > exp_limit<T>(); k++, x -= exp_limit<T>(), weight = 1) {
        z = Complex<T>(z.re * (step * weight), z.im * (step * weight));
    }
    const T rest = ::exp(x) * weight;
    return Complex<T>(z.re * rest, z.im * rest);
}

template <class T>
DEVICE Complex<T> exp(Complex<T> z) {
    if (isinf(z.re) && !isfinite(z.im)) {
        return z.re < 0 ? Complex<T>(0, copysign(T(0), z.im)) : Complex<T>(z.re, z.im - z.im);
    }
    const Complex<T> w = times_exp(cis(z.im), T(1), z.re);
    return Complex<T>(w.re, z.im == 0 ? z.im : w.im);
}

// a + b, adding what rounding took to `lost`.
template <class T>
DEVICE T add_keeping(T a, T b, T& lost) {
    const T sum = a + b, part = sum - a;
    lost += (a - (sum - part)) + (b - part);
    return sum;
}

// |z|^2 - 1, from exact squares, so that it keeps its digits next to the unit circle.
template <class T>
DEVICE T norm_less_one(T large, T small) {
    const T first = large * large, second = small * small;
    T lost = 0;
    const T heads = add_keeping(add_keeping(first, T(-1), lost), second, lost);
    const T tails = add_keeping(fma(large, large, -first), fma(small, small, -second), lost);
    const T sum = add_keeping(heads, tails, lost);
    return sum + lost;
}

template <class T>
DEVICE T log_abs(Complex<T> z) {
    if (isinf(z.re) || isinf(z.im)) return Limits<T>::highest();
    const T large = larger(fabs(z.re), fabs(z.im)), small = smaller(fabs(z.re), fabs(z.im));
    const bool near_one = large >= T(0.5) && large <= 2;
    const T ratio = large == 0 ? T(0) : small / large;
    return ::log(near_one ? T(1) : large) + T(0.5) * log1p(near_one ? norm_less_one(large, small) : ratio * ratio);
}

template <class T>
DEVICE Complex<T> log(Complex<T> z) { return Complex<T>(log_abs(z), atan2(z.im, z.re)); }

template <class T>
DEVICE Complex<T> scaled_log(Complex<T> z, f64 factor) {
    const Complex<T> w = log(z);
    return Complex<T>(w.re * T(factor), w.im * T(factor));
}

template <class T>
DEVICE Complex<T> log_one_plus(Complex<T> z) {
    if (!(fabs(z.re) < T(0.5) && fabs(z.im) < T(0.5))) return log(Complex<T>(1 + z.re, z.im));
    return Complex<T>(T(0.5) * log1p(fma(z.re, 2 + z.re, z.im * z.im)), atan2(z.im, 1 + z.re));
}

// Near the imaginary axis, cos y - 1 comes from the sine of half the angle, which keeps its digits.
template <class T>
DEVICE Complex<T> exp_less_one(Complex<T> z) {
    const Complex<T> w = exp(z);
    if (!(fabs(z.re) < 1)) return Complex<T>(w.re - 1, w.im);
    const T half_sine = ::sin(T(0.5) * z.im), fall = 2 * half_sine * half_sine;
    return Complex<T>(fma(expm1(z.re), 1 - fall, -fall), w.im);
}

// The direction of an infinite number; of any other, the number with NaN parts as zeros.
template <class T>
DEVICE Complex<T> direction(Complex<T> z) {
    if (isinf(z.re) || isinf(z.im)) return Complex<T>(copysign(T(isinf(z.re)), z.re), copysign(T(isinf(z.im)), z.im));
    return Complex<T>(isnan(z.re) ? T(0) : z.re, isnan(z.im) ? T(0) : z.im);
}

// a * b, which stays infinite if a factor is.
template <class T>
DEVICE Complex<T> careful_product(Complex<T> a, Complex<T> b) {
    const Complex<T> plain = a * b;
    const bool infinite = isinf(a.re) || isinf(a.im) || isinf(b.re) || isinf(b.im);
    if (!(infinite && isnan(plain.re) && isnan(plain.im))) return plain;
    const Complex<T> way = direction(a) * direction(b);
    return Complex<T>(way.re * Limits<T>::highest(), way.im * Limits<T>::highest());
}

// Whole powers below 100 are products, as in NumPy, so that small cases such as i^2 are exact.
template <class T>
DEVICE Complex<T> pow(Complex<T> base, Complex<T> power) {
    if (power.re == 0 && power.im == 0) return Complex<T>(1, 0);
    if (base.re == 0 && base.im == 0) {
        const T part = power.re > 0 ? T(0) : T(__int_as_float(0x7fc00000));
        return Complex<T>(part, part);
    }
    if (power.im != 0 || !(fabs(power.re) < 100) || power.re != trunc(power.re)) {
        return exp(careful_product(power, log(base)));
    }
    if (power.re == 1) return base;
    if (power.re == 2) return base * base;
    if (power.re == 3) return base * (base * base);
    Complex<T> product(1, 0);
    for (int n = int(fabs(power.re)); n != 0; n >>= 1, base = base * base) {
        if (n & 1) product = product * base;
    }
    return power.re < 0 ? Complex<T>(1, 0) / product : product;
}

// sinh z if ODD, else cosh z.
template <bool ODD, class T>
DEVICE Complex<T> hyperbolic(Complex<T> z) {
    const T x = fabs(z.re), side = copysign(T(1), z.re), nan = z.im - z.im;
    if (!isfinite(z.im) && isinf(x)) return Complex<T>(x, nan);
    if (!isfinite(z.im) && x == 0) return ODD ? Complex<T>(z.re, nan) : Complex<T>(nan, 0);
    Complex<T> w = cis(z.im);
    if (x > exp_limit<T>()) {
        w = times_exp(w, T(0.5), x);
    } else {
        const T odd = ::sinh(x), even = ::cosh(x);
        w = Complex<T>(w.re * (ODD ? odd : even), w.im * (ODD ? even : odd));
    }
    if (z.im == 0) w.im = z.im;
    return ODD ? Complex<T>(w.re * side, w.im) : Complex<T>(w.re, w.im * side);
}

template <class T>
DEVICE Complex<T> sinh(Complex<T> z) { return hyperbolic<true>(z); }
template <class T>
DEVICE Complex<T> cosh(Complex<T> z) { return hyperbolic<false>(z); }

// (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y): nothing in it cancels, even at the poles.
template <class T>
DEVICE Complex<T> tanh(Complex<T> z) {
    if (isinf(z.re) && !isfinite(z.im)) return Complex<T>(copysign(T(1), z.re), copysign(T(0), z.im));
    const Complex<T> turn = cis(z.im);
    if (fabs(z.re) > 20 && isfinite(z.im)) {
        return Complex<T>(copysign(T(1), z.re), 4 * turn.re * turn.im * ::exp(-2 * fabs(z.re)));
    }
    const T odd = ::sinh(z.re), scale = fma(odd, odd, turn.re * turn.re);
    return Complex<T>(z.re == 0 ? z.re : odd * ::cosh(z.re) / scale, z.im == 0 ? z.im : turn.re * turn.im / scale);
}

template <class T>
DEVICE Complex<T> sin(Complex<T> z) { return over_i(sinh(times_i(z))); }
template <class T>
DEVICE Complex<T> cos(Complex<T> z) { return cosh(times_i(z)); }
template <class T>
DEVICE Complex<T> tan(Complex<T> z) { return over_i(tanh(times_i(z))); }

// asin z if SINE, else acos z, by Kahan's products of sqrt(1 - z) and sqrt(1 + z), whose terms never cancel.
template <bool SINE, class T>
DEVICE Complex<T> arc(Complex<T> z) {
    const T y = fabs(z.im);
    if (z.re == 0 && isnan(y)) return Complex<T>(SINE ? z.re : T(HALF_PI), y);
    T rise, run, height, turns = 1;
    if (fmax(fabs(z.re), y) > vast<T>()) {
        rise = SINE ? z.re : y;
        run = SINE ? y : z.re;
        height = log_abs(z) + T(LN_2);
    } else {
        const Complex<T> below = sqrt(Complex<T>(1 - z.re, y)), above = sqrt(Complex<T>(1 + z.re, y));
        rise = SINE ? z.re : below.re;
        run = SINE ? fma(below.re, above.re, below.im * above.im) : above.re;
        turns = SINE ? 1 : 2;
        height = ::asinh(fma(below.re, above.im, below.im * above.re));
    }
    height = copysign(height, z.im);
    return Complex<T>(turns * atan2(rise, run), SINE ? height : -height);
}

template <class T>
DEVICE Complex<T> asin(Complex<T> z) { return arc<true>(z); }
template <class T>
DEVICE Complex<T> acos(Complex<T> z) { return arc<false>(z); }
template <class T>
DEVICE Complex<T> asinh(Complex<T> z) { return over_i(asin(times_i(z))); }

template <class T>
DEVICE Complex<T> acosh(Complex<T> z) {
    const Complex<T> w = acos(z);
    return Complex<T>(fabs(w.im), copysign(w.re, z.im));
}

template <class T>
DEVICE Complex<T> atanh(Complex<T> z) {
    const T x = fabs(z.re), y = fabs(z.im);
    if (x == 0 && isnan(y)) return z;
    T re, im;
    if (fmax(x, y) > vast<T>()) {
        re = isinf(x) || isinf(y) ? T(0) : recip(Complex<T>(x, y)).re;
        im = isnan(y) || (isnan(x) && !isinf(y)) ? x + y : T(HALF_PI);
    } else {
        // At the branch point the square of y would underflow.
        const bool at_one = x == 1 && y < 1 / vast<T>();
        re = at_one ? T(0.5) * (T(LN_2) - ::log(y)) : T(0.25) * log1p(4 * x / fma(1 - x, 1 - x, y * y));
        im = T(0.5) * atan2(2 * y, 0 - norm_less_one(larger(x, y), smaller(x, y)));
    }
    return Complex<T>(copysign(re, z.re), copysign(im, z.im));
}

template <class T>
DEVICE Complex<T> atan(Complex<T> z) { return over_i(atanh(times_i(z))); }

}  // namespace cx
