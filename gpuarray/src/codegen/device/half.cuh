// The two 16-bit floats. Arithmetic on them gives what f32 would, rounded.

#if __CUDA_ARCH__ >= 800
// The compiler shares equal calls of these, but never inline PTX.
extern "C" __device__ u16 __nv_float2half_rn(f32);
extern "C" __device__ f32 __nv_half2float(u16);
#endif

namespace half {

// To f32 with the last bit set if anything was lost, so that rounding again to 16 bits rounds only once in effect.
DEVICE f32 round_to_odd(f32 x) { return x; }
DEVICE f32 round_to_odd(f64 x) {
    const f32 nearest = f32(x);
    if (f64(nearest) == x || x != x) return nearest;
    return __uint_as_float((__float_as_uint(nearest) - (fabs(f64(nearest)) > fabs(x))) | 1);
}
// Integers avoid f64, which most cards run 32 or 64 times slower than f32.
DEVICE f32 odd_one(f32 below, f32 above) { return __float_as_uint(below) & 1 ? below : above; }
DEVICE f32 round_to_odd(u64 x) { return odd_one(__ull2float_rd(x), __ull2float_ru(x)); }
DEVICE f32 round_to_odd(i64 x) { return odd_one(__ll2float_rd(x), __ll2float_ru(x)); }
DEVICE f32 round_to_odd(u32 x) { return odd_one(__uint2float_rd(x), __uint2float_ru(x)); }
DEVICE f32 round_to_odd(i32 x) { return odd_one(__int2float_rd(x), __int2float_ru(x)); }
template <class T>
DEVICE f32 round_to_odd(T x) { return sizeof(T) < 4 ? f32(x) : round_to_odd(f64(x)); }

#if __CUDA_ARCH__ >= 800
DEVICE u16 to_f16(f32 x) { return __nv_float2half_rn(x); }
DEVICE f32 from_f16(u16 bits) { return __nv_half2float(bits); }
#else
DEVICE u16 to_f16(f32 x) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
}
DEVICE f32 from_f16(u16 bits) {
    f32 x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
    return x;
}
#endif

DEVICE u16 to_bf16(f32 x) {
#if __CUDA_ARCH__ >= 800
    u16 bits;
    asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return bits;
#else
    const u32 bits = __float_as_uint(x);
    return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
#endif
}

}  // namespace half

struct f16 {
    u16 bits;
    f16() = default;
    template <class T>
    DEVICE explicit f16(T x) : bits(half::to_f16(half::round_to_odd(x))) {}
};

struct bf16 {
    u16 bits;
    bf16() = default;
    template <class T>
    DEVICE explicit bf16(T x) : bits(half::to_bf16(half::round_to_odd(x))) {}
};

DEVICE f32 widen(f16 x) { return half::from_f16(x.bits); }
DEVICE f32 widen(bf16 x) { return __uint_as_float(u32(x.bits) << 16); }
