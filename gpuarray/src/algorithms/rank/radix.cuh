// Radix selection. From the highest digit down, a pass counts the digits of the keys that share the prefix found so far,
// and the digit in which the rank falls joins the prefix.
//
// A team that has a whole row runs every pass, on keys in registers if IS_HELD. A row in parts takes a launch for each
// pass: teams add their counts to the row's, and the last of them to arrive finds the digit.

constexpr int BINS = 1 << DIGIT_BITS, OWN_BINS = BINS / TEAM;
constexpr int PASSES = (8 * BYTES + DIGIT_BITS - 1) / DIGIT_BITS;
typedef Unsigned<IN_PARTS ? 8 : 4>::Bits Count;

// Of a row in parts. It starts as zeros.
struct Progress {
    u64 prefix, skipped, inverted_above, has_nan, arrived;
    u64 counts[BINS];
};
static_assert(!IN_PARTS || sizeof(Progress) <= PROGRESS_BYTES, "the plan allocates it");

struct alignas(16) Shared {
    u32 counts[BINS];
    Count warp_totals[WARPS], below;
    Key warp_above[WARPS], warp_largest[WARPS];
    u32 digit, next_digit, is_last;
};

// Leaves in `shared` the digits of `rank` and of the rank after it, and how many keys lie below the first.
DEVICE void find_digit(Shared& shared, const Count (&counts)[OWN_BINS], Count rank) {
    const u32 member = threadIdx.x % TEAM;
    Count own = 0;
#pragma unroll 8
    for (int k = 0; k < OWN_BINS; k++) own += counts[k];
    Count end = own;
#pragma unroll
    for (int step = 1; step < LANES; step *= 2) {
        const Count other = __shfl_up_sync(~0u, end, step);
        end += member % LANES >= step ? other : 0;
    }
    if (member % LANES == LANES - 1) shared.warp_totals[member / LANES] = end;
    if (member == 0) shared.next_digit = BINS;
    meet();
#pragma unroll
    for (int warp = 0; warp < WARPS - 1; warp++) end += warp < member / LANES ? shared.warp_totals[warp] : 0;
    Count below = end - own;
    if (below <= rank + WITH_NEXT && rank < end) {
#pragma unroll 8
        for (int k = 0; k < OWN_BINS; below += counts[k++]) {
            if (rank - below < counts[k]) shared.digit = member * OWN_BINS + k, shared.below = below;
            if (WITH_NEXT && rank + 1 - below < counts[k]) shared.next_digit = member * OWN_BINS + k;
        }
    }
    meet();
}

extern "C" __global__ void __launch_bounds__(THREADS) select_radix(const Params p) {
    __shared__ Shared of_teams[TEAMS];
    Shared& shared = of_teams[threadIdx.x / TEAM];
    const u32 member = threadIdx.x % TEAM;
    const i64 row = IN_PARTS ? blockIdx.x / p.parts : own_team(), first = IN_PARTS ? blockIdx.x % p.parts * p.span : 0;
    begin();
    if (row >= p.rows) return;

    const u32 count = larger(smaller(p.length - first, p.span), 0ll);
    const Bits* from = row_at(p, row) + IS_DENSE * first;
    const auto load = [&](u32 at) { return from[IS_DENSE ? i64(at) : offset_of(Count(first + at), p.lengths, p.strides)]; };
    Key keys[ROUNDS];
    if constexpr (IS_HELD) {
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) keys[r] = key_of(load(smaller(r * TEAM + member, count - 1)));
    }

    Progress* progress = reinterpret_cast<Progress*>(static_cast<u8*>(p.progress) + IN_PARTS * row * PROGRESS_BYTES);
    const i64 wanted = rank_in(p, row);
    Key prefix = IN_PARTS ? progress->prefix : 0;
    Count skipped = IN_PARTS ? progress->skipped : 0;
#pragma unroll 1
    for (int pass = p.pass;; pass++) {
        const int shift = larger(8 * BYTES - (pass + 1) * DIGIT_BITS, 0);
        const Key range = ONES >> pass * DIGIT_BITS;
#pragma unroll 8
        for (int k = 0; k < OWN_BINS; k++) shared.counts[k * TEAM + member] = 0;
        meet();

        // The smallest key beyond the range, and the largest of all.
        Key above = ONES, largest = 0;
        const auto tally = [&](Key key) {
            if (Key(key - prefix) <= range) {
                if constexpr (TEAM > 1) atomicAdd(&shared.counts[(key - prefix) >> shift], 1u);
                if constexpr (TEAM == 1) shared.counts[(key - prefix) >> shift]++;
            }
            if (WITH_NEXT) above = key > prefix + range ? smaller(above, key) : above;
            if (MANTISSA > 0) largest = larger(largest, key);
        };
        if constexpr (IS_HELD) {
#pragma unroll
            for (int r = 0; r < ROUNDS; r++) {
                if (r * TEAM + member < count) tally(keys[r]);
            }
        } else {
            u32 at = member;
            for (; at + (ROUNDS - 1) * TEAM < count; at += ROUNDS * TEAM) {
#pragma unroll
                for (int r = 0; r < ROUNDS; r++) keys[r] = IS_DENSE ? (from + at)[r * TEAM] : load(at + r * TEAM);
#pragma unroll
                for (int r = 0; r < ROUNDS; r++) tally(key_of(keys[r]));
            }
#pragma unroll 4
            for (; at < count; at += TEAM) tally(key_of(load(at)));
        }
        const bool is_final = pass == PASSES - 1;
        if (is_final) {
            if (WITH_NEXT) above = across_lanes(above, smaller<Key>);
            if (MANTISSA > 0) largest = across_lanes(largest, larger<Key>);
            if (member % LANES == 0) shared.warp_above[member / LANES] = above, shared.warp_largest[member / LANES] = largest;
        }
        meet();
        if (is_final) {
#pragma unroll
            for (int warp = 0; warp < WARPS; warp++) {
                above = smaller(above, shared.warp_above[warp]);
                largest = larger(largest, shared.warp_largest[warp]);
            }
        }

        bool has_nan = largest == ONES;
        Count counts[OWN_BINS];
        if constexpr (IN_PARTS) {
            for (int bin = member; bin < BINS; bin += TEAM) {
                if (shared.counts[bin]) atomicAdd(&progress->counts[bin], u64(shared.counts[bin]));
            }
            if (is_final && member == 0) {
                atomicMax(&progress->inverted_above, ~u64(above));
                if (has_nan) atomicMax(&progress->has_nan, 1ull);
            }
            __threadfence();
            meet();
            if (member == 0) shared.is_last = atomicAdd(&progress->arrived, 1ull) + 1 == u64(pass + 1) * p.parts;
            meet();
            if (!shared.is_last) return;
            __threadfence();
#pragma unroll 8
            for (int k = 0; k < OWN_BINS; k++) counts[k] = atomicExch(&progress->counts[member * OWN_BINS + k], 0ull);
            above = ~__ldcg(&progress->inverted_above);
            has_nan = __ldcg(&progress->has_nan);
        } else {
#pragma unroll 8
            for (int k = 0; k < OWN_BINS; k++) counts[k] = shared.counts[member * OWN_BINS + k];
        }
        find_digit(shared, counts, wanted - skipped);

        // The digit is stale if a graph on another thread has written to the operand since the last pass.
        const Key found = prefix + (Key(shared.digit) << shift & range);
        if (is_final) {
            const Key next = wanted + 1 == p.length ? found : shared.next_digit < BINS ? prefix + shared.next_digit : above;
            if (member == 0) store(p, row, found, next, has_nan);
            return;
        }
        prefix = found;
        skipped += shared.below;
        if constexpr (IN_PARTS) {
            if (member == 0) progress->prefix = prefix, progress->skipped = skipped;
            return;
        }
    }
}
