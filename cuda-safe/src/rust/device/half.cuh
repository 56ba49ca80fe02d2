// The two 16-bit floats. As in the half crate, arithmetic runs in `f32` and is rounded back.
#ifndef RUST_HALF
#define RUST_HALF

namespace rust {

template <bool IS_BRAIN> struct Half {
    u16 bits;

    static DEVICE Half from(f32 x) {
        if constexpr (IS_BRAIN) {
            const u32 bits = to_bits(x);
            return {u16(x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
        } else {
            u16 bits;
            asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
            return {bits};
        }
    }
};
typedef Half<false> f16;
typedef Half<true> bf16;

DEVICE f32 to_f32(bf16 x) { return from_bits<f32>(u32(x.bits) << 16); }
DEVICE f32 to_f32(f16 x) {
    f32 wide;
    asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
    return wide;
}

#define RUST_ARITHMETIC(symbol) \
    template <bool B> DEVICE Half<B> operator symbol(Half<B> a, Half<B> b) { return Half<B>::from(to_f32(a) symbol to_f32(b)); }
#define RUST_COMPARISON(symbol) \
    template <bool B> DEVICE bool operator symbol(Half<B> a, Half<B> b) { return to_f32(a) symbol to_f32(b); }
RUST_ARITHMETIC(+) RUST_ARITHMETIC(-) RUST_ARITHMETIC(*) RUST_ARITHMETIC(/)
RUST_COMPARISON(==) RUST_COMPARISON(!=) RUST_COMPARISON(<) RUST_COMPARISON(<=) RUST_COMPARISON(>) RUST_COMPARISON(>=)

template <bool B> DEVICE Half<B> operator-(Half<B> a) { return {u16(a.bits ^ 0x8000)}; }
template <bool B> DEVICE Half<B> rem(Half<B> a, Half<B> b) { return Half<B>::from(rem(to_f32(a), to_f32(b))); }

template <bool B> DEVICE Half<B> once(const Half<B>& x) { return {once(x.bits)}; }

}  // namespace rust
#endif
