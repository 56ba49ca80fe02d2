// One pass of a radix sort for a device whose threads work best alone. A thread takes one part of a row.
//
// If rows have several parts, a first launch stores how often each digit occurs in each part.

constexpr int DIGITS = 256;

extern "C" __global__ void sort_serial(const Params p) {
    const i64 row_start = i64(blockIdx.x) * p.length;
    const i64 first = blockIdx.y * p.span, end = smaller(first + p.span, p.length);
    const Route route(p, (1u << BYTES) - 1);
    const Bits* from = route.from(p) + row_start;
    const auto digit_of = [shift = 8 * p.pass](Bits bits) { return u32(key_of(bits) >> shift) % DIGITS; };
    const auto counts_of = [&](u32 part) {
        return static_cast<Count*>(p.counts) + (i64(blockIdx.x) * gridDim.y + part) * DIGITS;
    };
    begin();

    Count next[DIGITS] = {};
    if (p.only_counts || gridDim.y == 1) {
        for (i64 at = first; at < end; at++) next[digit_of(from[at])]++;
    }
    if (p.only_counts) {
        memcpy(counts_of(blockIdx.y), next, sizeof(next));
        return;
    }

    Count before = 0;
    for (int digit = 0; digit < DIGITS; digit++) {
        for (u32 part = 0; part < gridDim.y; part++) {
            const Count count = gridDim.y == 1 ? next[digit] : counts_of(part)[digit];
            if (part == blockIdx.y) next[digit] = before;
            before += count;
        }
    }
    const bool gives_indices = p.origins0 && route.after == 0;
    const Count* origins_from = p.origins0 && route.before > 0 ? route.origins_from(p) : nullptr;
    Bits* to = gives_indices && !p.gives_values ? nullptr : route.to(p);
    Count* origins_to = gives_indices ? nullptr : route.origins_to(p);
    i64* indices = gives_indices ? route.indices(p) : nullptr;
    for (i64 at = first; at < end; at++) {
        const Bits bits = from[at];
        const i64 place = row_start + next[digit_of(bits)]++;
        // Only if a graph on another thread has written to the operand since it was counted.
        if (place >= row_start + p.length) continue;
        const Count origin = origins_from ? origins_from[row_start + at] : at;
        if (to) to[place] = bits;
        if (origins_to) origins_to[place] = origin;
        if (indices) indices[place] = origin;
    }
}
