// Additions at indices. A block adds its span of them to a table in shared memory, and that to the output. A DENSE table
// has a sum for every element of the output. Any other gives each slot to the first element that hashes to it.
// `Combine` may take minima or maxima in place of sums.

DEVICE u64 shuffle_up(u64 word) { return __shfl_up_sync(~0u, word, 1); }

// Adds up each run of neighbouring threads that have the same target, in its first thread. The others get no target.
DEVICE void combine_runs(Bin*& to, Bin& value) {
    constexpr int WORDS = (sizeof(Bin) + 3) / 4;
    const u32 lane = threadIdx.x % 32;
    const u32 starts = __ballot_sync(~0u, shuffle_up(u64(to)) != u64(to)) | 1;
    if (starts == ~0u) return;
    const u32 later = starts >> lane >> 1, followers = later ? __ffs(later) - 1 : 31 - lane;
#pragma unroll
    for (u32 distance = 1; distance < 32; distance *= 2) {
        Pack<u32, WORDS> words = {};
        memcpy(&words, &value, sizeof(Bin));
#pragma unroll
        for (int i = 0; i < WORDS; i++) words.lane[i] = __shfl_down_sync(~0u, words.lane[i], distance);
        if (distance <= followers) value = Combine::of(value, bit_cast<Bin>(words));
    }
    if (!(starts >> lane & 1)) to = nullptr;
}

DEVICE void run(const Params& p) {
    __shared__ __align__(16) Bin sums[CAPACITY];
    __shared__ u64 owners[DENSE ? 1 : CAPACITY];
    for (int slot = threadIdx.x; slot < p.slots; slot += THREADS) {
        sums[slot] = Combine::neutral<Bin>();
        if constexpr (!DENSE) owners[slot] = 0;
    }
    __syncthreads();
    begin();

    const Index start = Index(blockIdx.x) * p.span, end = start + smaller(p.span, p.rows - start);
#pragma unroll 1
    for (Index round = start; round < end; round += THREADS * UNROLL) {
        const Index first = round + Index(threadIdx.x);
        Index at[UNROLL][RANK];
        Inputs<1> in[UNROLL];
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            // Spare threads read the last element, and stay for the shuffles.
            locate<RANK>(p.axes, smaller(first + u * THREADS, end - 1), at[u]);
            load<1>(p, at[u], in[u]);
        }
#pragma unroll
        for (int u = 0; u < UNROLL; u++) gather<1>(p, at[u], in[u]);
#pragma unroll
        for (int u = 0; u < UNROLL; u++) {
            const Outputs<1> out = compute<1>(p, at[u], in[u], Given());
            Bin value = out.y0.lane[0];
            const bool counts = first + u * THREADS < end && out.index0 >= 0;
            Bin* to = counts ? target(p, at[u], out.index0, DENSE ? sums : output(p)) : nullptr;
            if constexpr (COMBINES_RUNS) combine_runs(to, value);
            if constexpr (DENSE) {
                if (COMBINES_RUNS ? to != nullptr : counts) Combine::into_shared(target(p, at[u], out.index0, sums), value);
            } else if (to) {
                const u32 slot = u32(u64(to) / sizeof(Bin)) * 0x9e3779b1u / u32((1ull << 32) / CAPACITY);
                u64 owner = *static_cast<volatile u64*>(&owners[slot]);
                if (owner == 0) owner = atomicCAS(&owners[slot], 0ull, u64(to));
                if (owner == 0 || owner == u64(to)) {
                    Combine::into_shared(&sums[slot], value);
                } else {
                    Combine::into(to, value);
                }
            }
        }
    }
    __syncthreads();
    // What lies between the elements of a strided output stays neutral, and is not touched.
    for (int slot = threadIdx.x; slot < p.slots; slot += THREADS) {
        Bin* to = DENSE ? output(p) + slot : reinterpret_cast<Bin*>(owners[DENSE ? 0 : slot]);
        if (!(sums[slot] == Combine::neutral<Bin>())) Combine::into(to, sums[slot]);
    }
}
