// Operations that need less work for a result of 16 bits.

namespace half_math {

template <class H> DEVICE H add(H a, H b) { return H(widen(a) + widen(b)); }
template <class H> DEVICE H subtract(H a, H b) { return H(widen(a) - widen(b)); }
template <class H> DEVICE H multiply(H a, H b) { return H(widen(a) * widen(b)); }

// An f32 has more than twice their digits, so rounding through it gives the same as these instructions do.
#if __CUDA_ARCH__ >= 800
DEVICE f16 add(f16 a, f16 b) { asm("add.rn.f16 %0, %0, %1;" : "+h"(a.bits) : "h"(b.bits)); return a; }
DEVICE f16 subtract(f16 a, f16 b) { asm("sub.rn.f16 %0, %0, %1;" : "+h"(a.bits) : "h"(b.bits)); return a; }
DEVICE f16 multiply(f16 a, f16 b) { asm("mul.rn.f16 %0, %0, %1;" : "+h"(a.bits) : "h"(b.bits)); return a; }
#endif
#if __CUDA_ARCH__ >= 900
DEVICE bf16 add(bf16 a, bf16 b) { asm("add.rn.bf16 %0, %0, %1;" : "+h"(a.bits) : "h"(b.bits)); return a; }
DEVICE bf16 subtract(bf16 a, bf16 b) { asm("sub.rn.bf16 %0, %0, %1;" : "+h"(a.bits) : "h"(b.bits)); return a; }
DEVICE bf16 multiply(bf16 a, bf16 b) { asm("mul.rn.bf16 %0, %0, %1;" : "+h"(a.bits) : "h"(b.bits)); return a; }
#endif

DEVICE constexpr bool has_wide_range(const f16* type) { return false; }
DEVICE constexpr bool has_wide_range(const bf16* type) { return true; }

// Close enough to round to the same H as the true quotient. It has no branch, and one divisor needs one reciprocal.
template <class H>
DEVICE f32 divide(f32 a, f32 b) {
    if (has_wide_range(static_cast<H*>(nullptr))) {
        const f32 scale = fabsf(b) < 0x1p-64f ? 0x1p64f : fabsf(b) > 0x1p64f ? 0x1p-64f : 1.0f;
        a *= scale;
        b *= scale;
    }
    const f32 reciprocal = __fdividef(1.0f, b), rough = a * reciprocal;
    const f32 better = fmaf(fmaf(-b, rough, a), reciprocal, rough);
    // The correction turns infinities into NaN, and loses the sign of a zero.
    return fabsf(better) > 0 ? better : rough;
}

// The product's rounding moves the result by less than a hundredth of a half's last place.
DEVICE f32 exp(f32 a) { return exp2f(a * 1.44269504f); }

template <class H>
DEVICE H next_after(H from, H towards) {
    const f32 a = widen(from), b = widen(towards);
    if (!(a < b || a > b)) return a != a ? from : towards;
    from.bits = a == 0 ? (towards.bits & 0x8000) | 1 : from.bits + ((a < b) == (a > 0) ? 1 : -1);
    return from;
}

}  // namespace half_math
