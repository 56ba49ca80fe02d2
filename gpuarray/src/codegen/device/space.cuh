// From a flat index to one index for each axis, with no division instruction.

struct Axis {
    Index extent;
    Unsigned magic, shift;
};

DEVICE u32 high_product(u32 a, u32 b) { return __umulhi(a, b); }
DEVICE u64 high_product(u64 a, u64 b) { return __umul64hi(a, b); }

template <int N>
DEVICE void locate(const Axis* axes, Index flat, Index* at) {
#pragma unroll
    for (int k = N - 1; k > 0; k--) {
        const Index outer = (high_product(Unsigned(flat), axes[k].magic) + Unsigned(flat)) >> axes[k].shift;
        at[k] = flat - outer * axes[k].extent;
        flat = outer;
    }
    at[0] = flat;
}

// What a row's outputs get in place of preloaded inputs.
struct NoInputs {};
