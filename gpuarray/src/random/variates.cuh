// Distributions with parameters. One that rejects numbers its attempts, so a value still takes a single counter.

namespace variate {

template <class T>
DEVICE T not_a_number() { return T(__int_as_float(0x7fc00000)); }

// In (0, 1), and as fine near 0 as 32 bits allow.
DEVICE f32 open_unit(u32 bits) { return fminf((f32(bits) + 0.5f) * 0x1p-32f, 0x1.fffffep-1f); }

DEVICE f32 exponential(u32 bits) { return -logf(open_unit(bits)); }
DEVICE f64 exponential(u64 bits) { return -log(rng::open_unit(bits)); }

// Four values in (0, 1).
DEVICE void uniforms(u64 seed, u64 number, u32 use, u32 attempt, f32* u) {
    const rng::Block block = rng::philox(seed, number, use, attempt);
    u[0] = open_unit(block.x), u[1] = open_unit(block.y), u[2] = open_unit(block.z), u[3] = open_unit(block.w);
}
DEVICE void uniforms(u64 seed, u64 number, u32 use, u32 attempt, f64* u) {
    const rng::Block first = rng::philox(seed, number, use, 2 * attempt), second = rng::philox(seed, number, use, 2 * attempt + 1);
    u[0] = rng::open_unit(first.low()), u[1] = rng::open_unit(first.high());
    u[2] = rng::open_unit(second.low()), u[3] = rng::open_unit(second.high());
}

// The value is `body * exp(shrink / alpha)`, which can underflow where a ratio of two does not.
template <class T>
struct Gamma {
    T body, shrink;
};

// Marsaglia and Tsang (2000), for a finite `alpha` of 0 or more. Below 1 it draws for `alpha + 1`, and shrinks that.
template <class T>
__device__ __noinline__ Gamma<T> gamma_parts(u64 seed, u64 number, u32 use, T alpha) {
    const T d = (alpha < 1 ? alpha + 1 : alpha) - T(1) / 3, c = rsqrt(d) / 3;
    for (u32 attempt = 0;; attempt++) {
        T u[4];
        uniforms(seed, number, use, attempt, u);
        const T z = sqrt(-2 * log(u[0])) * cospi(2 * u[1]), t = c * z, root = 1 + t;
        if (root <= 0) continue;
        if (u[2] >= 1 - T(0.0331) * (z * z) * (z * z)) {
            // The logarithm of the chance to accept is 3d times what log(1 + t) has beyond its cubic term.
            const bool is_small = fabs(t) < T(sizeof(T) == 4 ? 0x1p-4 : 0x1p-10);
            const T series = (t * t) * (t * t) * (T(-0.25) + t * (T(0.2) + t * (t / 7 - T(1) / 6)));
            if (log(u[2]) >= 3 * (d * (is_small ? series : log1p(t) - t * (1 + t * (t / 3 - T(0.5)))))) continue;
        }
        const T body = t > T(-0.25) ? fma(d, t * (3 + t * (3 + t)), d) : d * root * root * root;
        return {body, alpha < 1 ? log(u[3]) : T(0)};
    }
}

template <class T>
DEVICE T gamma(u64 seed, u64 number, T alpha) {
    if (!(alpha > 0 && isfinite(alpha))) return alpha == 0 ? T(0) : not_a_number<T>();
    const Gamma<T> x = gamma_parts(seed, number, rng::GAMMA, alpha);
    return alpha < 1 ? x.body * exp(x.shrink / alpha) : x.body;
}

// x / (x + y), for two gamma variates.
template <class T>
DEVICE T beta(u64 seed, u64 number, T a, T b) {
    if (!(a > 0 && b > 0 && isfinite(a) && isfinite(b))) return not_a_number<T>();
    const Gamma<T> x = gamma_parts(seed, number, rng::BETA_FIRST, a), y = gamma_parts(seed, number, rng::BETA_SECOND, b);
    const T least = fmin(a, b);
    return 1 / (1 + y.body / x.body * exp((y.shrink * (least / b) - x.shrink * (least / a)) / least));
}

// For a chance of at most a half.
template <class T>
DEVICE T rare_successes(u64 seed, u64 number, T trials, T chance) {
    const T mean = trials * chance;
    if (mean < 10) {
        // Inversion, which ends as that of `rng::poisson` does.
        const T odds = chance / (1 - chance);
        T left = rng::unit(rng::philox(seed, number, rng::BINOMIAL).low()), probability = exp(trials * log1p(-chance)), k = 0;
        while (left >= probability && probability > 0x1p-60 && k < trials) {
            left -= probability;
            k += 1;
            probability *= (trials - k + 1) / k * odds;
        }
        return k;
    }
    // Transformed rejection with a squeeze (Hormann, 1993).
    const T deviation = sqrt(mean * (1 - chance)), b = 1.15 + 2.53 * deviation, a = -0.0873 + 0.0248 * b + 0.01 * chance;
    const T scale = (2.83 + 5.1 / b) * deviation, squeeze = 0.92 - 4.2 / b, whole = floor(mean), mode = floor(mean + chance);
    // Up to a constant, the probability is that of two Poisson counts, which have no huge terms to cancel.
    const auto log_probability = [=](T k) { return rng::log_poisson(k, mean) + rng::log_poisson(trials - k, trials - mean); };
    for (u32 attempt = 0;; attempt++) {
        const rng::Block block = rng::philox(seed, number, rng::BINOMIAL, attempt);
        const T u = rng::open_unit(block.low()) - 0.5, v = rng::open_unit(block.high()), edge = 0.5 - fabs(u);
        const T k = whole + floor((2 * a / edge + b) * u + (mean - whole) + 0.5);
        if (k < 0 || k > trials) continue;
        if (edge >= 0.07 && v <= squeeze) return k;
        if (log(v * scale / (a / (edge * edge) + b)) <= log_probability(k) - log_probability(mode)) return k;
    }
}

// NaN unless `trials` is a whole number in [0, 1e15], and `chance` in [0, 1].
template <class T>
__device__ __noinline__ T binomial(u64 seed, u64 number, T trials, T chance) {
    if (!(trials >= 0 && trials <= 1e15 && trials == floor(trials) && chance >= 0 && chance <= 1)) return not_a_number<T>();
    const T rare = rare_successes(seed, number, trials, fmin(chance, 1 - chance));
    return chance > 0.5 ? trials - rare : rare;
}

}  // namespace variate
