// The order of elements, as the order of unsigned keys. Elements move as their Bits, so no zero or NaN changes.

template <int BYTES> struct Unsigned { typedef u64 Bits; typedef u64 Key; };
template <> struct Unsigned<4> { typedef u32 Bits; typedef u32 Key; };
template <> struct Unsigned<2> { typedef u16 Bits; typedef u32 Key; };
template <> struct Unsigned<1> { typedef u8 Bits; typedef u32 Key; };
typedef Unsigned<BYTES>::Bits Bits;
typedef Unsigned<BYTES>::Key Key;

constexpr Key SIGN = Key(1) << (8 * BYTES - 1), ONES = SIGN | (SIGN - 1);
[[maybe_unused]] constexpr Key INFINITE = (SIGN - 1) >> MANTISSA << MANTISSA;
// Nothing sorts after this element.
[[maybe_unused]] constexpr Bits LAST = !IS_DESCENDING ? (IS_SIGNED ? SIGN - 1 : ONES)
                                       : MANTISSA > 0 ? SIGN | INFINITE
                                                      : IS_SIGNED * SIGN;

// Both zeros have one key, and every NaN has the largest.
DEVICE Key rising_key(Key bits) {
#if __CUDA_ARCH__ >= 800
    if constexpr (MANTISSA == 23) {
        // On a GPU, adding zero turns -0 into 0 and every NaN into 0x7fffffff, which spares the integer units.
        const i32 plain = __float_as_int(__fadd_rn(__uint_as_float(bits), 0.0f));
        return plain ^ (plain >> 31 | SIGN);
    }
#endif
    if constexpr (MANTISSA > 0) {
        const Key magnitude = bits & (SIGN - 1), key = bits & SIGN ? SIGN - magnitude : SIGN + magnitude;
        return magnitude > INFINITE ? ONES : key;
    } else {
        return IS_BOOL ? bits != 0 : IS_SIGNED ? bits ^ SIGN : bits;
    }
}

// An element that has this rising key.
DEVICE Bits element_of(Key key) {
#if __CUDA_ARCH__ >= 800
    if constexpr (MANTISSA == 23) return key & SIGN ? key - SIGN : ~key;
#endif
    if constexpr (MANTISSA > 0) return key & SIGN ? key - SIGN : SIGN | (SIGN - key);
    return IS_SIGNED ? key ^ SIGN : key;
}

DEVICE Key key_of(Key bits) { return IS_DESCENDING ? rising_key(bits) ^ ONES : rising_key(bits); }
