// Orders the indices of each row by how their elements compare with the row's pivot, and is stable.
//
// Each warp takes a piece of a row. It counts the keys below the pivot and at it, and then, knowing the counts of all
// pieces, gives each element its place. A row in several parts is counted in a launch of its own.

constexpr int ROUNDS = 8;

DEVICE u32 votes(bool is_true) {
    if constexpr (LANES == 1) return is_true;
    return __ballot_sync(~0u, is_true);
}

template <class T>
DEVICE T sum_of_lanes(T value) { return across_lanes(value, [](T a, T b) { return a + b; }); }

// All lanes go round together. `visit` gets an index, which may be past the end, and the key there.
template <class Visit>
DEVICE void for_each(const Bits* from, u32 count, Visit visit) {
    const u32 lane = threadIdx.x % LANES;
    for (u32 start = 0; start < count; start += ROUNDS * LANES) {
        Bits bits[ROUNDS];
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) bits[r] = from[smaller(start + r * LANES + lane, count - 1)];
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) {
            if (start + r * LANES < count) visit(start + r * LANES + lane, key_of(bits[r]));
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) split_at_pivot(const Params p) {
    __shared__ uint2 in_block[TEAMS][WARPS];
    const u32 lane = threadIdx.x % LANES, pieces = p.parts * WARPS;
    const i64 row = u64(own_team()) / p.parts;
    const u32 piece = (own_team() - row * p.parts) * WARPS + threadIdx.x % TEAM / LANES;
    begin();
    if (row >= p.rows) return;

    const i64 first = smaller(piece * p.span, p.length);
    const u32 count = smaller(p.length - first, p.span);
    const Bits* from = static_cast<const Bits*>(p.from) + row * p.length + first;
    const Key pivot = key_of(static_cast<const Bits*>(p.pivots)[row]);

    uint2* counts = p.counts ? p.counts + row * pieces : in_block[threadIdx.x / TEAM];
    if (p.only_counts || !p.counts) {
        u32 below = 0, equal = 0;
        for_each(from, count, [&](u32 at, Key key) { below += at < count && key < pivot, equal += at < count && key == pivot; });
        const uint2 both = make_uint2(sum_of_lanes(below), sum_of_lanes(equal));
        if (lane == 0) counts[piece] = both;
        if (p.only_counts) return;
        meet();
    }

    // How many keys are below the pivot and at it: in the row, and before the next element of this piece.
    i64 all_below = 0, all_equal = 0, below = 0, equal = 0;
    for (u32 other = p.counts ? lane : 0; other < pieces; other += p.counts ? LANES : 1) {
        const uint2 both = counts[other];
        all_below += both.x, all_equal += both.y;
        if (other < piece) below += both.x, equal += both.y;
    }
    if (p.counts) {
        all_below = sum_of_lanes(all_below), all_equal = sum_of_lanes(all_equal);
        below = sum_of_lanes(below), equal = sum_of_lanes(equal);
    }

    const u32 earlier = (1u << lane) - 1;
    i64* to = p.to + row * p.kept;
    for_each(from, count, [&](u32 at, Key key) {
        const u32 are_below = votes(at < count && key < pivot), are_equal = votes(at < count && key == pivot);
        if (KEEPS_ORDER && !(are_below | are_equal)) return;
        const i64 own_below = below + __popc(are_below & earlier), own_equal = equal + __popc(are_equal & earlier);
        below += __popc(are_below), equal += __popc(are_equal);
        i64 place = -1;
        if constexpr (KEEPS_ORDER) {
            const i64 room = p.kept - all_below;
            if (key < pivot || (key == pivot && own_equal < room)) place = own_below + smaller(own_equal, room);
        } else {
            const i64 own_above = first + at - own_below - own_equal;
            place = key < pivot ? own_below : all_below + (key == pivot ? own_equal : all_equal + own_above);
        }
        // The test of the place also holds if a graph on another thread has written to the operand since it was counted.
        if (at < count && u64(place) < u64(p.kept)) to[place] = first + at;
    });
}
