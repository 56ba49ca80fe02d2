// Adds up the parts of sums that were split between blocks, always in the same order.

extern "C" __global__ void matmul_merge(const Params p) {
    const i64 at = i64(blockIdx.x) * blockDim.x + threadIdx.x;
    begin();
    if (at >= p.count) return;
    Sum sum = p.partials[at];
    for (i64 part = 1; part < p.parts; part++) sum = add(sum, p.partials[part * p.count + at]);
    finish(p, find_tile<1, 1>(p, at), 0, 0, sum);
}
