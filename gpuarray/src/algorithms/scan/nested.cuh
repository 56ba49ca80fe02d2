// A tile of a NESTED scan. Every element keeps its own state, and the total before each group that it lies in is merged
// into that: halves of the warp, rounds, warps, and then the levels of the tree.

static_assert(!NESTED || ROUNDS * LANES <= 32, "a thread has a bit for each element");

struct Elements {
    State own[ROUNDS][LANES];
    // Bit r * LANES + k is set if that element's row starts before the warp, or before the tile.
    u32 past_warp, past_tile;
    u32 last_depth;
};

// Adding -0 changes nothing. One such choice takes fewer instructions than a second condition on each element.
template <class Sum>
DEVICE Sum or_nothing(bool counts, const Sum& total) {
    if constexpr (NESTED) {
        const Sum zero = Scanner::identity();
        if (!counts) return -zero;
    }
    return total;
}

DEVICE void prepend(u32 lanes, const State& total, State* states) {
#pragma unroll
    for (int k = 0; k < LANES; k++) states[k] = extend(lanes >> k & 1, total, states[k]);
}

// With ONE_ROW, no row starts in the warp after its first element.
template <bool ONE_ROW>
DEVICE void scan_within_warp(const Params& p, const Pack<In, LANES>* values, u32 depth, Elements& thread) {
    const u32 lane = threadIdx.x % 32, offset = threadIdx.x / 32 * SPAN + lane * LANES;
    auto& own = thread.own;
    thread.past_warp = ONE_ROW && depth > lane * LANES ? ~0u : 0;
    thread.past_tile = ONE_ROW && depth > offset ? ~0u : 0;
    thread.last_depth = depth + (ROUNDS - 1) * ROUND + LANES - 1;
#pragma unroll
    for (int r = 0; r < ROUNDS; r++, depth = next_round(p, depth)) {
        // `open` has the lanes before the first that starts a row.
        const u32 starts = ONE_ROW ? 0 : row_starts(p, depth), open = ~starts & (starts - 1) & ((1u << LANES) - 1);
#pragma unroll
        for (int k = 0; k < LANES; k++) {
            const State value = Scanner::lift(values[r].lane[lane_at(k)]);
            own[r][k] = k == 0 ? value : extend(!(starts >> k & 1), own[r][larger(k - 1, 0)], value);
        }
#pragma unroll
        for (int half = 1; half < 32; half *= 2) {
            const State left = shuffle_from(own[r][LANES - 1], (lane & -2 * half) + half - 1);
            if constexpr (ONE_ROW) {
                if (lane & half) prepend(open, left, own[r]);
            } else {
                prepend(open, or_nothing(depth > (lane & half ? lane % half * LANES : ~0u), left), own[r]);
            }
        }
        if (r > 0) {
            const State rounds = shuffle_from(own[larger(r - 1, 0)][LANES - 1], 31);
            prepend(open, or_nothing(ONE_ROW || depth > lane * LANES, rounds), own[r]);
        }
        if constexpr (!ONE_ROW) {
            thread.past_warp |= (depth > lane * LANES + r * ROUND ? open : 0) << r * LANES % 32;
            thread.past_tile |= (depth > offset + r * ROUND ? open : 0) << r * LANES % 32;
            thread.last_depth = starts ? __clz(starts) - (32 - LANES) : depth + LANES - 1;
        }
    }
}

DEVICE void scan_nested(const Params& p, Shared& shared, const Pack<In, LANES>* values, i64 true_depth) {
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, offset = warp * SPAN + lane * LANES;
    const i64 start = i64(blockIdx.x) * TILE;
    const u32 first_tile = (start - true_depth) / TILE, first_depth = depth_in_tile(p, true_depth, offset);
    // Row starts past the end are ignored, so that the last tile, which sets a short vector's time, is quick.
    const bool is_in_last_row = start >= p.padding && start - p.padding - true_depth + p.length == p.count;
    const u32 warp_depth = __shfl_sync(ALL, first_depth, 0);
    const bool is_one_row = is_in_last_row || warp_depth + SPAN <= p.period;

    Elements thread;
    auto& own = thread.own;
    if (is_one_row) {
        scan_within_warp<true>(p, values, warp_depth + lane * LANES, thread);
    } else {
        scan_within_warp<false>(p, values, first_depth, thread);
    }
    const auto prepend_to = [&](u32 chosen, const State& total) {
        if (chosen >> LANES == 0) {
            prepend(chosen, total, own[0]);
        } else if (is_one_row) {
#pragma unroll
            for (int r = 0; r < ROUNDS; r++) prepend(~0u, total, own[r]);
        } else {
#pragma unroll
            for (int r = 0; r < ROUNDS; r++) prepend(chosen >> r * LANES % 32, total, own[r]);
        }
    };
    if (lane == 31) {
        shared.warp_totals[warp] = to_words(own[ROUNDS - 1][LANES - 1]);
        shared.warp_depths[warp] = thread.last_depth;
    }
    __syncthreads();

    const int reach = lane < WARPS ? smaller(u32(lane), shared.warp_depths[lane % WARPS] / SPAN) : 0;
    const State through_warp = scan_warp_in_order<WARPS>(from_words(shared.warp_totals[lane % WARPS]), reach);
    // The result just before the warp's first.
    State before = shuffle_from(through_warp, larger(warp - 1, 0));
    if (warp == 0) {
        before = Scanner::identity();
    } else {
        prepend_to(thread.past_warp, before);
    }
    if (p.tree) {
        exchange_totals(p, shared, first_tile, through_warp);
        bool has_before = warp > 0;
#pragma unroll 1
        for (int level = 0; level < p.levels; level++) {
            if (!contributes(level, first_tile)) continue;
            const State total = from_words(shared.level_totals[level]);
            prepend_to(thread.past_tile, total);
            before = has_before ? extend(thread.past_tile & 1, total, before) : total;
            has_before = true;
        }
    }

    u32 depth = first_depth;
#pragma unroll
    for (int r = 0; r < ROUNDS; r++, depth = next_round(p, depth)) {
        Pack<Out, LANES> results;
        State previous = before;
        if constexpr (EXCLUSIVE) {
            const State neighbour = shuffle_up(own[r][LANES - 1], 1);
            if (lane > 0) previous = neighbour;
            before = shuffle_from(own[r][LANES - 1], 31);
        }
#pragma unroll
        for (int k = 0; k < LANES; previous = own[r][k++]) {
            const bool starts_row = row_starts(p, depth) >> k & 1;
            results.lane[lane_at(k)] = Scanner::result(!EXCLUSIVE ? own[r][k] : starts_row ? Scanner::identity() : previous);
        }
        store_results(p, is_whole(p), offset + r * ROUND, results);
    }
}
