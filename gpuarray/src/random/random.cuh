// Counter-based random numbers: each value is a pure function of a seed and its own number.
//
// That number comes in two parts, `base + index`. `base` is a multiple of 4, so that the compiler can see which
// neighbouring lanes share a Philox block, and need not compute it for each.

namespace rng {

// The third word of the counter. Each use has a sequence of its own, so no two values share bits.
enum Use : u32 { BITS_32, BITS_64, NORMAL_32, NORMAL_64, INTEGER, POISSON, PERMUTATION, GAMMA, BETA_FIRST, BETA_SECOND, BINOMIAL };

struct Block {
    u32 x, y, z, w;
    DEVICE u64 low() const { return u64(y) << 32 | x; }
    DEVICE u64 high() const { return u64(w) << 32 | z; }
};

// Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011).
DEVICE Block philox(u64 seed, u64 number, u32 use, u32 attempt = 0) {
    Block c = {u32(number), u32(number >> 32), use, attempt};
    u32 key0 = u32(seed), key1 = u32(seed >> 32);
#pragma unroll
    for (int round = 0; round < 10; round++) {
        const u64 first = u64(c.x) * 0xD2511F53u, second = u64(c.z) * 0xCD9E8D57u;
        c = {u32(second >> 32) ^ c.y ^ key0, u32(second), u32(first >> 32) ^ c.w ^ key1, u32(first)};
        key0 += 0x9E3779B9u;
        key1 += 0xBB67AE85u;
    }
    return c;
}

DEVICE u32 bits_32(u64 seed, u64 base, i64 index) {
    const Block block = philox(seed, base / 4 + (u64(index) >> 2), BITS_32);
    return index & 2 ? (index & 1 ? block.w : block.z) : (index & 1 ? block.y : block.x);
}

DEVICE u64 bits_64(u64 seed, u64 base, i64 index) {
    const Block block = philox(seed, base / 2 + (u64(index) >> 1), BITS_64);
    return index & 1 ? block.high() : block.low();
}

// In [0, 1), from as many of the top bits as the type holds exactly.
DEVICE f32 unit(u32 bits) { return f32(bits >> 8) * 0x1p-24f; }
DEVICE f64 unit(u64 bits) { return f64(i64(bits >> 11)) * 0x1p-53; }

// In (0, 1).
DEVICE f64 open_unit(u64 bits) { return f64(i64(bits >> 11 | 1)) * 0x1p-53; }

// Rounded towards zero to the precision of a half, since rounding to nearest could give 1.
template <int DIGITS>
DEVICE f32 truncated(f32 x) { return __uint_as_float(__float_as_uint(x) & ~0u << (24 - DIGITS)); }

// Box-Muller: two neighbours share a radius and an angle. The logarithm's argument is never 0.
DEVICE f32 normal_32(u64 seed, u64 base, i64 index) {
    const Block block = philox(seed, base / 4 + (u64(index) >> 2), NORMAL_32);
    const f32 radius = sqrtf(-2 * logf((f32(index & 2 ? block.z : block.x) + 0.5f) * 0x1p-32f));
    return radius * cospif(2 * unit(index & 2 ? block.w : block.y) - (index & 1 ? 0.5f : 0.0f));
}

DEVICE f64 normal_64(u64 seed, u64 base, i64 index) {
    const Block block = philox(seed, base / 2 + (u64(index) >> 1), NORMAL_64);
    return sqrt(-2 * log(open_unit(block.low()))) * cospi(2 * unit(block.high()) - (index & 1 ? 0.5 : 0.0));
}

// The normal quantile of a fraction of 2^64. Both tails are taken from the lower one, where floats are dense.
template <class T>
DEVICE T quantile(u64 fraction) {
    const bool upper = fraction >> 63;
    const u64 tail = upper ? ~fraction : fraction;
    // The second is `open_unit` rounded to f32, with no f64 on the way.
    const T x = sizeof(T) == 8 ? T(normcdfinv(open_unit(tail))) : T(normcdfinvf(f32(i64(tail >> 11 | 1)) * 0x1p-53f));
    return upper ? -x : x;
}

// Below `span`, where 0 stands for 2^64. It scales 128 bits, so the bias is under 2^-64 with no rejection.
DEVICE u64 below(u64 seed, u64 number, u64 span) {
    const Block block = philox(seed, number, INTEGER);
    const u64 middle = block.high() * span, carry = middle + __umul64hi(block.low(), span) < middle;
    return span == 0 ? block.high() : __umul64hi(block.high(), span) + carry;
}

// The logarithm of the Poisson probability of `k`. Stirling's series avoids the cancellation of huge terms.
template <class T>
DEVICE T log_poisson(T k, T rate) {
    if (k < 64) return k * log(rate) - rate - lgamma(k + 1);
    const T excess = k - rate, series = (1 - (1 - 2 / (7 * k * k)) / (30 * k * k)) / (12 * k);
    return excess - k * log1p(excess / rate) - log(6.283185307179586 * k) / 2 - series;
}

// NaN for a rate outside [0, 1e15]. A copy in each unrolled lane would take seconds to compile.
template <class T>
__device__ __noinline__ T poisson(u64 seed, u64 number, T rate) {
    if (!(rate >= 0 && rate <= 1e15)) return bit_cast<T>(0x7ff8ull << 48);
    if (rate < 10) {
        // Inversion. Rounding can leave the probabilities short of 1, so it also ends when they no longer matter.
        T left = unit(philox(seed, number, POISSON).low()), probability = exp(-rate), k = 0;
        while (left >= probability && probability > 0x1p-60) {
            left -= probability;
            k += 1;
            probability *= rate / k;
        }
        return k;
    }
    // Transformed rejection with a squeeze (Hormann, 1993).
    const T b = 0.931 + 2.53 * sqrt(rate), a = -0.059 + 0.02483 * b;
    const T scale = 1.1239 + 1.1328 / (b - 3.4), squeeze = 0.9277 - 3.6224 / (b - 2), whole = floor(rate);
    for (u32 attempt = 0;; attempt++) {
        const Block block = philox(seed, number, POISSON, attempt);
        const T u = open_unit(block.low()) - 0.5, v = open_unit(block.high()), edge = 0.5 - fabs(u);
        const T k = whole + floor((2 * a / edge + b) * u + (rate - whole) + 0.43);
        if (edge >= 0.07 && v <= squeeze) return k;
        if (k < 0 || (edge < 0.013 && v > edge)) continue;
        if (log(v * scale / (a / (edge * edge) + b)) <= log_poisson(k, rate)) return k;
    }
}

// The finaliser of SplitMix64.
DEVICE u64 mix(u64 x) {
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ull;
    x = (x ^ x >> 27) * 0x94D049BB133111EBull;
    return x ^ x >> 31;
}

// Where `index` goes in a permutation of `0..len`: a keyed Feistel network on the next power of two, applied again
// until the value is in range. Its rounds add, because XOR would give only even permutations, and it is at least 6 bits
// wide, because narrower ones are far from uniform.
template <class T>
__device__ __noinline__ T permuted(u64 seed, u64 number, T index, T len) {
    const Block key = philox(seed, number, PERMUTATION);
    const int bits = 64 - __clzll((len - 1) | 63), low_bits = bits / 2;
    const u32 low_mask = ~0u >> (32 - low_bits), high_mask = ~0u >> (32 - (bits - low_bits));
    // An index past the end, which a kernel may compute and discard, need not lie on a cycle that comes back.
    if (index >= len) return 0;
    do {
        u32 low = u32(index) & low_mask, high = u32(index >> low_bits);
        u64 round_key = key.low();
        for (int round = 0; round < 8; round++) {
            high = (high + u32(mix((round_key += key.high() | 1) ^ low))) & high_mask;
            low = (low + u32(mix((round_key += key.high() | 1) ^ high))) & low_mask;
        }
        index = T(u64(high) << low_bits | low);
    } while (index >= len);
    return index;
}

}  // namespace rng
