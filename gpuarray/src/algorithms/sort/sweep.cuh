// One pass of a radix sort of long rows, which reads and writes each element once.
//
// A block partitions a tile by digit. For each digit it posts its own count at once, and where the digit's elements
// end in the row as soon as it knows. It learns that by adding up the counts of earlier tiles, back to a posted end.

// The top two bits of a posted word are its stage. Stages go on counting, modulo 4, from one pass to the next, so the
// ends that a pass leaves behind read as "nothing yet" in the next, and the words are cleared only once. Here `pass`
// counts only those that run.
enum Stage { NOTHING, OWN_COUNT, END };
constexpr int STAGE_SHIFT = 8 * COUNT_BYTES - 2;
constexpr Count VALUE = ~Count(0) >> 2;

DEVICE Count posted(int pass, Stage stage, Count value) {
    return Count(2 * pass + stage) << STAGE_SHIFT | (value & VALUE);
}

// Where the elements of this thread's digit start in the row. `own` is its word, and `tile` is not the row's first.
DEVICE Count look_back(Count* own, u32 tile, int pass) {
    Count sum = 0;
    for (u32 back = 1;;) {
        Count words[WINDOW];
#pragma unroll
        for (int k = 0; k < WINDOW; k++) words[k] = mailbox::peek(own - i64(smaller(back + k, tile)) * DIGITS);
#pragma unroll
        for (int k = 0; k < WINDOW; k++) {
            const Count word = words[k] - posted(pass, NOTHING, 0);
            if (word >> STAGE_SHIFT == NOTHING) {
                mailbox::pause();
                break;
            }
            sum += word & VALUE;
            if (word >> STAGE_SHIFT == END) return sum;
            back++;
        }
    }
}

template <class Visit>
DEVICE void for_own_slots(u32 count, Visit visit) {
    if (count == TILE) {
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) visit(r * THREADS + threadIdx.x);
    } else {
#pragma unroll 1
        for (u32 slot = threadIdx.x; slot < count; slot += THREADS) visit(slot);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) sort_sweep(const Params p) {
    __shared__ Partition partition;
    __shared__ Bits moved_bits[TILE];
    __shared__ Count moved_origins[WITH_ORIGINS ? TILE : 1];
    // What to add to a slot of the tile to get its place in the row.
    __shared__ Count shifts[DIGITS], warp_sums[DIGITS / 32];
    const u32 row = blockIdx.x / p.tiles, tile = blockIdx.x % p.tiles;
    const i64 row_start = row * p.length, in_row = i64(tile) * TILE;
    const u32 count = smaller(p.length - in_row, i64(TILE));
    const u32 warp = own_warp(), warp_first = warp * 32 * ROUNDS, first = warp_first + threadIdx.x % 32;
    const bool has_digit = threadIdx.x < DIGITS, has_elements = warp_first < count;
    partition.clear(warp);
    begin();

    // A byte that is the same throughout each row needs no pass, like the high bytes of small integers. If all are, one
    // pass still has to make the result.
    const u32 passes = larger(*p.varying, 1u);
    if (!(passes >> p.pass & 1)) return;
    const Route route(p, passes);

    // Padding sorts after the tile's elements, and no tile follows that would read its counts.
    Key bits[ROUNDS];
    const Bits* from = route.from(p) + row_start + in_row + first;
    if (count == TILE) {
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) bits[r] = from[r * 32];
    } else {
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) bits[r] = first + r * 32 < count ? from[r * 32] : LAST;
    }
    const Count* histogram = static_cast<const Count*>(p.histograms) + (i64(row) * BYTES + p.pass) * DIGITS;
    const Count in_whole_row = tile == 0 ? histogram[threadIdx.x % DIGITS] : 0;
    Count* own = static_cast<Count*>(p.posts) + i64(blockIdx.x) * DIGITS + threadIdx.x % DIGITS;

    const auto origin = [&](int r) {
        if (!WITH_ORIGINS || route.before == 0 || first + r * 32 >= count) return Count(in_row + first + r * 32);
        return (route.origins_from(p) + row_start + in_row + first)[r * 32];
    };

    // Four to a register.
    u32 digits[(ROUNDS + 3) / 4] = {};
    if (has_elements) {
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) {
            const u32 digit = digit_of(bits[r], p.pass);
            partition.count(warp, digit);
            digits[r / 4] += digit << 8 * (r % 4);
        }
    }
    Count origins[ROUNDS];
#pragma unroll
    for (int r = 0; r < ROUNDS; r++) origins[r] = origin(r);
    __syncthreads();

    const u32 total = partition.total();
    Count start = tile == 0 ? sum_before(in_whole_row, warp_sums) : 0;
    if (has_digit) mailbox::post(own, posted(route.before, tile == 0 ? END : OWN_COUNT, start + total));
    const u32 first_slot = partition.assign(total);
    __syncthreads();

    // With these rounds and the stores in loops, the kernel compiles in 0.6 of the time but runs 5% slower on an H200.
    if (has_elements) {
#pragma unroll
        for (int r = 0; r < ROUNDS; r++) {
            const u32 slot = partition.claim(warp, byte_of(digits[r / 4], r % 4));
            moved_bits[slot] = bits[r];
            if constexpr (WITH_ORIGINS) moved_origins[slot] = origins[r];
        }
    }
    if (has_digit) {
        if (tile > 0) {
            start = look_back(own, tile, route.before);
            mailbox::post(own, posted(route.before, END, start + total));
        }
        shifts[threadIdx.x] = start - first_slot;
    }
    __syncthreads();

    const auto place_of = [&](u32 slot, Bits moved) {
        // It can be too large if a graph on another thread has written to the operand since the histogram was taken.
        return smaller(Count(shifts[digit_of(moved, p.pass)] + slot), Count(p.length - 1));
    };
    if (WITH_ORIGINS && route.after == 0) {
        i64* indices = route.indices(p) + row_start;
        for_own_slots(count, [&](u32 slot) {
            const Bits moved = moved_bits[slot];
            const Count place = place_of(slot, moved);
            indices[place] = moved_origins[slot];
            if (p.gives_values) route.to(p)[row_start + place] = moved;
        });
    } else {
        Bits* to = route.to(p) + row_start;
        Count* origins_to = WITH_ORIGINS ? route.origins_to(p) + row_start : nullptr;
        for_own_slots(count, [&](u32 slot) {
            const Bits moved = moved_bits[slot];
            const Count place = place_of(slot, moved);
            to[place] = moved;
            if constexpr (WITH_ORIGINS) origins_to[place] = moved_origins[slot];
        });
    }
}
