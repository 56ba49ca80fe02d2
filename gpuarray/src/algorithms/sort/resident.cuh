// Sorts rows that fit in a block, with every pass in shared memory.
//
// A block takes several rows and sorts them as one. A last pass, whose digit is the row, parts them again.

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) sort_resident(const Params p) {
    __shared__ Partition partition;
    __shared__ Bits moved_bits[TILE];
    __shared__ u16 moved_origins[TILE];
    const i64 start = i64(blockIdx.x) * p.span;
    const u32 count = smaller(p.count - start, i64(p.span)), rounds = (count + THREADS - 1) / THREADS;
    const u32 warp = own_warp(), first = warp * 32 * rounds + threadIdx.x % 32;
    const bool has_rows = count > p.length, needs_origins = has_rows || p.indices;
    // Exact, since both numbers are below 2^16.
    const u32 reciprocal = ALL / p.length + 1;
    begin();

    Key bits[ROUNDS];
    u32 origins[ROUNDS];
#pragma unroll
    for (int r = 0; r < ROUNDS; r++) {
        origins[r] = first + r * 32;
        bits[r] = r < rounds && origins[r] < count ? static_cast<const Bits*>(p.from)[start + origins[r]] : LAST;
    }

#pragma unroll 1
    for (int pass = 0; pass < BYTES + has_rows; pass++) {
        // The digit rides above the origin, which spares a register.
        partition.clear(warp);
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) {
            if (r >= rounds) break;
            const u32 digit = pass < BYTES ? digit_of(bits[r], pass) : __umulhi(origins[r], reciprocal);
            partition.count(warp, digit);
            origins[r] |= digit << 16;
        }
        __syncthreads();
        partition.assign(partition.total());
        __syncthreads();
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) {
            if (r >= rounds) break;
            const u32 slot = partition.claim(warp, origins[r] >> 16);
            moved_bits[slot] = bits[r];
            if (needs_origins) moved_origins[slot] = origins[r];
        }
        __syncthreads();
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) {
            if (r >= rounds) break;
            bits[r] = moved_bits[first + r * 32];
            origins[r] = needs_origins ? moved_origins[first + r * 32] : 0;
        }
    }

#pragma unroll
    for (int r = 0; r < ROUNDS; r++) {
        const u32 slot = first + r * 32;
        if (r >= rounds || slot >= count) break;
        if (p.indices) p.indices[start + slot] = origins[r] - __umulhi(origins[r], reciprocal) * p.length;
        if (p.to) static_cast<Bits*>(p.to)[start + slot] = bits[r];
    }
}
