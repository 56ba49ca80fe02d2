// One pass of a radix sort for a device whose threads work best alone. A thread takes one part of a row.
//
// If rows have several parts, a first launch stores how often each digit occurs in each part.

constexpr int DIGITS = 256;
typedef Unsigned<COUNT_BYTES>::Bits Count;

extern "C" __global__ void sort_serial(const Params p) {
    const i64 row_start = i64(blockIdx.x) * p.length;
    const i64 first = blockIdx.y * p.span, end = smaller(first + p.span, p.length);
    const Bits* from = static_cast<const Bits*>(p.from) + row_start;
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
    for (i64 at = first; at < end; at++) {
        const Bits bits = from[at];
        const i64 place = row_start + next[digit_of(bits)]++;
        // Only if a graph on another thread has written to the operand since it was counted.
        if (place >= row_start + p.length) continue;
        const Count origin = p.origins_from ? static_cast<const Count*>(p.origins_from)[row_start + at] : at;
        if (p.to) static_cast<Bits*>(p.to)[place] = bits;
        if (p.origins_to) static_cast<Count*>(p.origins_to)[place] = origin;
        if (p.indices) p.indices[place] = origin;
    }
}
