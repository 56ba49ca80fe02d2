// Scans every row of a dense array in one pass, however long or short the rows are.
//
// The array is cut into tiles with no regard for its rows. A block takes a tile, a warp ROUNDS rounds of it, and in a
// round each thread has LANES adjacent elements. An element's `depth` is how many of its row come before it.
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
    const State merged = scan_warp(state, counts ? entry - first : 0);
    if (counts && entry + 1 == own) *before = to_words(merged);
    if (counts && entry == own) {
        entries += u64(((gridDim.x - 1) >> 5 * level) + 1) * WORDS;
        post(entries + u64(own / 32) * WORDS, starts_a_row ? state : merged);
    }
}

// Where the lanes at `position` of the scan lie. A reversed scan starts in the padding of the last access.
DEVICE i64 address(const Params& p, i64 position) {
    return REVERSE ? p.count + p.padding - LANES - position : position;
}

DEVICE constexpr int lane_at(int k) { return REVERSE ? LANES - 1 - k : k; }

// Bit k is set if lane k starts a row, given the depth of lane 0.
DEVICE u32 row_starts(const Params& p, u32 depth) {
    const u32 first = depth == 0 ? 0 : p.period - depth;
    return first < LANES ? p.starts << first & ((1u << LANES) - 1) : 0;
}

DEVICE u32 next_round(const Params& p, u32 depth) {
    depth += p.round_step;
    return smaller(depth, depth - p.period);
}

DEVICE bool is_whole(const Params& p) {
    const i64 start = i64(blockIdx.x) * TILE;
    return start >= p.padding && start + TILE <= p.count + p.padding;
}

struct Shared {
    Words warp_totals[WARPS], level_totals[MAX_LEVELS];
    u32 warp_depths[WARPS];
};

// Scans and stores a tile whose first element has `true_depth`. With ONE_ROW, no row starts in the tile.
template <bool ONE_ROW>
DEVICE void scan_tile(const Params& p, Shared& shared, const Pack<In, LANES>* values, i64 true_depth) {
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, offset = warp * SPAN + lane * LANES;
    const i64 start = i64(blockIdx.x) * TILE;
    // Inside a tile, a row longer than `period` behaves as one of that length, which keeps depths in 32 bits.
    const u32 first_tile = (start - true_depth) / TILE;
    const u32 tile_depth = start < p.padding ? p.period - u32(p.padding) % p.period
                           : true_depth == 0 ? 0
                                             : p.period - u32(smaller(p.length - true_depth, i64(TILE)));
    const u32 first_depth = (tile_depth + offset) % p.period;
    // Whether an element of this depth has more than `distance` of its row before it.
    const auto exceeds = [](u32 depth, u32 distance) { return ONE_ROW || depth > distance; };

    // For each round, the part of this thread's first row that lies earlier in the warp.
    State earlier[ROUNDS], total = Scanner::lift(values[0].lane[0]);
    u32 depth = first_depth, last_depth = 0;
#pragma unroll
    for (int r = 0; r < ROUNDS; r++, depth = next_round(p, depth)) {
        const u32 starts = ONE_ROW ? 0 : row_starts(p, depth);
        State own = Scanner::lift(values[r].lane[lane_at(0)]);
#pragma unroll
        for (int k = 1; k < LANES; k++) {
            own = extend(!(starts >> k & 1), own, Scanner::lift(values[r].lane[lane_at(k)]));
        }
        last_depth = ONE_ROW ? TILE : starts ? __clz(starts) - (32 - LANES) : depth + LANES - 1;
        own = scan_warp(own, ONE_ROW ? lane : smaller(u32(lane), last_depth / LANES));
        own = extend(r > 0 && exceeds(last_depth / LANES, lane), total, own);
        const State neighbour = shuffle_up(own, 1);
        earlier[r] = lane == 0 ? total : neighbour;
        total = shuffle_from(own, 31);
    }
    if (lane == 31) {
        shared.warp_totals[warp] = to_words(total);
        shared.warp_depths[warp] = last_depth;
    }
    __syncthreads();

    const u32 end_depth = shared.warp_depths[lane % WARPS];
    const int reach = lane < WARPS ? smaller(u32(lane), end_depth / SPAN) : 0;
    const State through_warp = scan_warp(from_words(shared.warp_totals[lane % WARPS]), reach);
    const State before_warp = shuffle_from(through_warp, larger(warp - 1, 0));

    State before_tile = before_warp;
    if (p.tree) {
        if (threadIdx.x == WARPS - 1) post(p.tree + u64(blockIdx.x) * WORDS, through_warp);
        for (int level = warp; level < p.levels; level += WARPS) {
            look_back(p, level, first_tile, shared.warp_depths[WARPS - 1] < TILE, shared.level_totals + level);
        }
        __syncthreads();
        bool has_any = false;
        for (int level = p.levels - 1; level >= 0; level--) {
            if (!contributes(level, first_tile)) continue;
            before_tile = extend(has_any, before_tile, from_words(shared.level_totals[level]));
            has_any = true;
        }
    }

    Out* to = static_cast<Out*>(p.to);
    depth = first_depth;
#ifndef __CUDA_EMU__
    // Else the compiler keeps every flag of the first loop in registers for the second, and spills.
    if constexpr (!ONE_ROW) asm volatile("" : "+r"(depth));
#endif
#pragma unroll
    for (int r = 0; r < ROUNDS; r++, depth = next_round(p, depth)) {
        const u32 starts = ONE_ROW ? 0 : row_starts(p, depth);
        const u32 in_warp = lane * LANES + r * ROUND, in_tile = offset + r * ROUND;
        State running = earlier[r];
        if (r == 0 && lane == 0) {
            running = before_warp;
        } else {
            running = extend(warp > 0 && exceeds(depth, in_warp), before_warp, running);
        }
        // What came before the tile joins last, so that a large total costs each result one rounding.
        bool continues = ONE_ROW || (true_depth > 0 && depth > in_tile);
        Pack<Out, LANES> results;
#pragma unroll
        for (int k = 0; k < LANES; k++) {
            const bool starts_row = starts >> k & 1, opens_tile = r == 0 && k == 0 && threadIdx.x == 0;
            const State previous = running;
            running = extend(!starts_row && !opens_tile, running, Scanner::lift(values[r].lane[lane_at(k)]));
            continues &= !starts_row;
            if constexpr (EXCLUSIVE) {
                results.lane[lane_at(k)] = Scanner::result(starts_row   ? Scanner::identity()
                                                           : opens_tile ? before_tile
                                                                        : extend(continues, before_tile, previous));
            } else {
                results.lane[lane_at(k)] = Scanner::result(extend(continues, before_tile, running));
            }
        }
        const i64 at = address(p, start + in_tile);
        if (ONE_ROW || is_whole(p)) {
            store_pack<LANES>(to + at, results);
        } else {
#pragma unroll
            for (int k = 0; k < LANES; k++) {
                if (u64(at + k) < u64(p.count)) to[at + k] = results.lane[k];
            }
        }
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) scan_rows(const Params p) {
    __shared__ Shared shared;
    const int offset = threadIdx.x / 32 * SPAN + threadIdx.x % 32 * LANES;
    const i64 start = i64(blockIdx.x) * TILE;
    const In* from = static_cast<const In*>(p.from);
    begin();

    Pack<In, LANES> values[ROUNDS];
    if (is_whole(p)) {
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) values[r] = load_pack<LANES>(from + address(p, start + offset + r * ROUND));
    } else {
        // Past the ends, an element that exists stands in.
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) {
            const i64 at = address(p, start + offset + r * ROUND);
#pragma unroll
            for (int k = 0; k < LANES; k++) values[r].lane[k] = from[smaller(u64(at + k), u64(p.count - 1))];
        }
    }

    const i64 later = start + i64(p.ahead) * TILE;
    if (threadIdx.x == 0 && p.ahead && later + TILE <= p.count) {
        prefetch<TILE * sizeof(In)>(from + address(p, REVERSE ? later + TILE - LANES : later));
    }

    const i64 depth = start < p.padding ? 0 : u64(start - p.padding) % u64(p.length);
    if (depth > 0 && depth + TILE <= p.length) {
        scan_tile<true>(p, shared, values, depth);
    } else {
        scan_tile<false>(p, shared, values, depth);
    }
}
