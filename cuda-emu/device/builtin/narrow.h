// Conversions of the two 16-bit float formats, which differ in how many bits the fraction has.

// Rounds once, to nearest even. A NaN becomes 0x7fff, as on a GPU.
template <int Fraction> inline unsigned short __emu_narrow(double x) {
    constexpr int bias = (1 << (14 - Fraction)) - 1;
    constexpr __emu::u64 one = 1, infinity = __emu::u64(2 * bias + 1) << Fraction;
    if (x != x) return 0x7fff;
    __emu::u64 sign = __emu::bits<__emu::u64>(x) >> 48 & 0x8000, size = __emu::bits<__emu::u64>(__builtin_fabs(x));
    if (size < __emu::u64(1024 - bias) << 52) {
        // Adding a number whose last place is the smallest subnormal lets the hardware round.
        constexpr __emu::u64 shifter = __emu::u64(1023 + 53 - bias - Fraction) << 52;
        return sign | (__emu::bits<__emu::u64>(__builtin_fabs(x) + __emu::bits<double>(shifter)) - shifter);
    }
    size -= __emu::u64(1023 - bias) << 52;
    size = (size + (one << (51 - Fraction)) - 1 + (size >> (52 - Fraction) & 1)) >> (52 - Fraction);
    return sign | (size < infinity ? size : infinity);
}

template <int Fraction> inline unsigned short __emu_narrow_float(float x) {
#ifdef __F16C__
    typedef float Floats __attribute__((vector_size(16)));
    if (Fraction == 10) return x != x ? 0x7fff : __builtin_ia32_vcvtps2ph(Floats{x}, 0)[0];
#endif
    return __emu_narrow<Fraction>(x);
}

template <int Fraction> inline float __emu_widen(unsigned short x) {
    if (Fraction == 7) return __emu::bits<float>(unsigned(x) << 16);
#if __has_builtin(__builtin_ia32_vcvtph2ps) && defined(__F16C__)
    typedef short Halves __attribute__((vector_size(16)));
    return __builtin_ia32_vcvtph2ps(Halves{short(x)})[0];
#endif
    unsigned size = (x & 0x7fff) << 13;
    size = size >= 0x7c00 << 13 ? size | 0x7f800000 : __emu::bits<unsigned>(__emu::bits<float>(size) * 0x1p112f);
    return __emu::bits<float>(size | unsigned(x & 0x8000) << 16);
}
