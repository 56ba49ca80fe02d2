// Scans every row of a dense array in one pass, however long or short the rows are.
//
// The array is cut into tiles with no regard for its rows. A block takes a tile, a warp ROUNDS rounds of it, and in a
// round each thread has LANES adjacent elements. An element's `depth` is how many of its row come before it.

// Scans and stores a tile whose first element has `true_depth`. With ONE_ROW, no row starts in the tile.
template <bool ONE_ROW>
DEVICE void scan_tile(const Params& p, Shared& shared, const Pack<In, LANES>* values, i64 true_depth) {
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, offset = warp * SPAN + lane * LANES;
    const i64 start = i64(blockIdx.x) * TILE;
    const u32 first_tile = (start - true_depth) / TILE, first_depth = depth_in_tile(p, true_depth, offset);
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
        exchange_totals(p, shared, first_tile, through_warp);
        bool has_any = false;
        for (int level = p.levels - 1; level >= 0; level--) {
            if (!contributes(level, first_tile)) continue;
            before_tile = extend(has_any, before_tile, from_words(shared.level_totals[level]));
            has_any = true;
        }
    }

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
        store_results(p, ONE_ROW || is_whole(p), in_tile, results);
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
    if constexpr (NESTED) {
        scan_nested(p, shared, values, depth);
    } else if (depth > 0 && depth + TILE <= p.length) {
        scan_tile<true>(p, shared, values, depth);
    } else {
        scan_tile<false>(p, shared, values, depth);
    }
}
