// Roots of unity whose order is not known when the kernel is compiled.

namespace roots {

// exp(2 pi i phase / 2^64). The product that gave the phase has wrapped, so no division reduces it.
DEVICE c32 at_phase(u64 phase) {
    f32 sine, cosine;
    sincospif(f32(i32((phase + 0x80000000u) >> 32)) * 0x1p-31f, &sine, &cosine);
    return c32(cosine, sine);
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
