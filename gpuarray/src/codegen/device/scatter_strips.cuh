// Additions at indices, where neighbouring threads have different targets. A thread goes down a strip of axis DOWN, and
// adds up each run of equal targets before it writes. `p.axes` counts strips along that axis.

DEVICE void run(const Params& p) {
    const Index strip = Index(blockIdx.x) * THREADS + Index(threadIdx.x);
    begin();
    if (strip >= p.strips) return;
    Index at[UNROLL][RANK];
#pragma unroll
    for (int u = 0; u < UNROLL; u++) locate<RANK>(p.axes, strip, at[u]);
    const Index start = at[0][DOWN] * p.span, end = start + smaller(p.span, p.height - start);
    Bin* pending = nullptr;
    Bin sum = Bin(0);
#pragma unroll 1
    for (Index first = start; first < end; first += UNROLL) {
        Inputs<1> in[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            at[u][DOWN] = smaller(first + u, end - 1);
            load<1>(p, at[u], in[u]);
        }
#pragma unroll
        for (int u = 0; u < UNROLL; u++) gather<1>(p, at[u], in[u]);
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            const Outputs<1> out = compute<1>(p, at[u], in[u], Given());
            if (first + u >= end || out.index0 < 0) continue;
            Bin* const to = target(p, at[u], out.index0, output(p));
            if (to != pending && pending) Combine::into(pending, sum);
            sum = to == pending ? Combine::of(sum, out.y0.lane[0]) : out.y0.lane[0];
            pending = to;
        }
    }
    if (pending) Combine::into(pending, sum);
}
