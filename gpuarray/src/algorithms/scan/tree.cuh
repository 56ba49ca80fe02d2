// How the tiles of a scan along rows learn what lies before them.
//
// Tiles post their totals to a tree in which 32 entries make one of the level above. What lies before a tile is a
// fixed set of entries, merged in a fixed order, so timing cannot change a bit of the result.

constexpr int WARPS = THREADS / 32, ROUND = 32 * LANES, SPAN = ROUNDS * ROUND, TILE = WARPS * SPAN;
constexpr int MAX_LEVELS = 7;
constexpr u32 ALL = 0xffffffff;

DEVICE State shuffle_up(const State& state, int distance) {
    Words words = to_words(state);
#pragma unroll
    for (int i = 0; i < WORDS; i++) words.lane[i] = __shfl_up_sync(ALL, words.lane[i], distance);
    return from_words(words);
}

DEVICE State shuffle_from(const State& state, int lane) {
    Words words = to_words(state);
#pragma unroll
    for (int i = 0; i < WORDS; i++) words.lane[i] = __shfl_sync(ALL, words.lane[i], lane);
    return from_words(words);
}

// Each lane's state, joined to those of the `reach` lanes before it.
DEVICE State scan_warp(State state, int reach) {
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        state = extend(reach >= distance, shuffle_up(state, distance), state);
    }
    return state;
}

// The same for the first COUNT lanes, from left to right.
template <int COUNT>
DEVICE State scan_warp_in_order(const State& state, int reach) {
    const int lane = threadIdx.x % 32;
    State total = state;
#pragma unroll
    for (int from = 0; from < COUNT; from++) {
        const State other = shuffle_from(state, from);
        if (from <= lane) total = extend(from > lane - reach, total, other);
    }
    return total;
}

DEVICE void post(u64* entry, const State& state) {
    const Words words = to_words(state);
#pragma unroll
    for (int i = 0; i < WORDS; i++) mailbox::post(entry + i, 1ull << 32 | words.lane[i]);
}

DEVICE State await(u64* entry) {
    for (;; mailbox::pause()) {
        Words words;
        u32 ready = 1;
#pragma unroll
        for (int i = 0; i < WORDS; i++) {
            const u64 word = mailbox::peek(entry + i);
            words.lane[i] = u32(word);
            ready &= u32(word >> 32);
        }
        if (ready) return from_words(words);
    }
}

// Whether a level has entries between the tile in which the row starts and this one.
DEVICE bool contributes(int level, u32 first_tile) {
    const u32 own = blockIdx.x >> 5 * level;
    return own % 32 != 0 && first_tile >> 5 * level < own;
}

// One warp merges those entries into `before`. The last tile of a group also posts the group's total a level up.
DEVICE void look_back(const Params& p, int level, u32 first_tile, bool starts_a_row, Words* before) {
    const u32 own = blockIdx.x >> 5 * level, group = own & ~31u, first = larger(first_tile >> 5 * level, group);
    const bool closes = level + 1 < p.levels && (blockIdx.x + 1) % (32u << 5 * level) == 0;
    if (!closes && first == own) return;

    u64* entries = p.tree;
    for (int below = 0; below < level; below++) entries += u64(((gridDim.x - 1) >> 5 * below) + 1) * WORDS;
    const u32 entry = group + threadIdx.x % 32;
    const bool counts = entry >= first && entry < own + closes;
    State state = from_words({});
    if (counts) state = await(entries + u64(entry) * WORDS);
    __syncwarp();
    const int reach = counts ? entry - first : 0;
    const State merged = NESTED ? scan_warp_in_order<32>(state, reach) : scan_warp(state, reach);
    if (counts && entry + 1 == own) *before = to_words(merged);
    if (counts && entry == own) {
        entries += u64(((gridDim.x - 1) >> 5 * level) + 1) * WORDS;
        post(entries + u64(own / 32) * WORDS, starts_a_row ? state : merged);
    }
}

