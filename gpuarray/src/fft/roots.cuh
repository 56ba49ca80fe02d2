// Roots of unity whose order is not known when the kernel is compiled.

namespace roots {

// exp(2 pi i phase / 2^64). The product that gave the phase has wrapped, and its top bits are the nearest quarter turn, so
// Taylor's series needs no reduction. `sincospif` takes three times the instructions, and branches.
DEVICE c32 at_phase(u64 phase) {
    const u32 top = (phase + 0x80000000u) >> 32, quarter = (top + 0x20000000u) >> 30;
    const f32 x = f32(i32(top << 2)) * f32(1.5707963267948966 * 0x1p-32), y = x * x;
    const f32 odd = fmaf(fmaf(fmaf(y, 1.0f / 362880, -1.0f / 5040), y, 1.0f / 120), y, -1.0f / 6);
    const f32 even = fmaf(fmaf(fmaf(fmaf(y, -1.0f / 3628800, 1.0f / 40320), y, -1.0f / 720), y, 1.0f / 24), y, -0.5f);
    const f32 sine = fmaf(odd, x * y, x), cosine = fmaf(even, y, 1.0f);
    const f32 re = quarter & 1 ? -sine : cosine, im = quarter & 1 ? cosine : sine;
    return c32(quarter & 2 ? -re : re, quarter & 2 ? -im : im);
}

// exp(2 pi i k / order), for 0 <= k < |order|.
template <class C>
DEVICE C of_order(i64 k, i64 order) {
    const i64 whole = order < 0 ? -order : order;
    decltype(C::re) sine, cosine;
    sincospi(decltype(sine)(2 * (2 * k > whole ? k - whole : k)) / order, &sine, &cosine);
    return C(cosine, sine);
}

}  // namespace roots
