// One stable pass of a radix sort inside a block.
//
// A warp holds a stretch of the tile, 32 adjacent elements a round. First each warp counts its digits. Sums over the
// warps and the digits turn the counts into first slots. Then the warps go through their rounds again and claim slots.

constexpr int WARPS = THREADS / 32, TILE = THREADS * ROUNDS, DIGITS = 256;
constexpr u32 ALL = 0xffffffff;
static_assert(THREADS >= DIGITS, "each digit has a thread");

DEVICE u32 byte_of(u32 word, int byte) { return __byte_perm(word, 0, 0x4440 + byte); }
DEVICE u32 byte_of(u64 word, int byte) { return byte_of(u32(byte < 4 ? word : word >> 32), byte % 4); }
DEVICE u32 digit_of(Key bits, int pass) { return byte_of(key_of(bits), pass); }

// By way of a shuffle, which tells the compiler that the lanes agree on it.
DEVICE u32 own_warp() { return __shfl_sync(ALL, threadIdx.x / 32, 0); }

// The sum of the counts of smaller digits, in thread `digit`. The whole block calls it.
template <class N>
DEVICE N sum_before(N count, N* warp_sums) {
    const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    N sum = count;
    if (threadIdx.x < DIGITS) {
#pragma unroll
        for (int distance = 1; distance < 32; distance *= 2) {
            const N other = __shfl_up_sync(ALL, sum, distance);
            if (lane >= distance) sum += other;
        }
        if (lane == 31) warp_sums[warp] = sum;
    }
    __syncthreads();
#pragma unroll
    for (int other = 0; other < DIGITS / 32 - 1; other++) sum += other < warp ? warp_sums[other] : 0;
    return sum - count;
}

// The lanes of the warp whose digits have the same `bit` as this lane's.
DEVICE u32 lanes_that_agree(u32 digit, u32 bit) {
    u32 lanes;
#if __CUDA_ARCH__ >= 800
    // The C below compiles to six instructions for the integer units, the busiest. Here a multiplier inverts the
    // votes, by a -1 that the compiler cannot see through: 2^27 f32 on an H200 take 2,224 us, and 2,353 with a plain not.
    asm volatile(
        "{ .reg .pred set; .reg .b32 masked; and.b32 masked, %1, %2; setp.ne.u32 set, masked, 0;"
        "  vote.sync.ballot.b32 %0, set, -1; @!set mad.lo.s32 %0, %0, %3, %3; }"
        : "=r"(lanes)
        : "r"(digit), "r"(bit), "r"(-int(gridDim.z)));
#else
    lanes = __ballot_sync(ALL, digit & bit);
    if (!(digit & bit)) lanes = ~lanes;
#endif
    return lanes;
}

// The compiler would spend two instructions on it, and a sort 2 to 4% longer.
DEVICE u32 in_all(u32 a, u32 b, u32 c) {
#if __CUDA_ARCH__ >= 800
    asm("lop3.b32 %0, %0, %1, %2, 0x80;" : "+r"(a) : "r"(b), "r"(c));
    return a;
#else
    return a & b & c;
#endif
}

// The lanes of the warp that hold this digit.
DEVICE u32 lanes_with(u32 digit) {
    static_assert(MATCHED_BITS % 2 == 0, "votes come in pairs");
    u32 lanes = ALL;
#if __CUDA_ARCH__ >= 700
    if constexpr (MATCHED_BITS > 0) lanes = __match_any_sync(ALL, digit >> (8 - MATCHED_BITS));
#else
    static_assert(MATCHED_BITS == 0, "Pascal can only vote");
#endif
#pragma unroll
    for (int bit = 0; bit < 8 - MATCHED_BITS; bit += 2) {
        lanes = in_all(lanes, lanes_that_agree(digit, 1 << bit), lanes_that_agree(digit, 2 << bit));
    }
    return lanes;
}

// It lies in shared memory. The steps come in this order, with a barrier after `count` and after `assign`.
struct Partition {
    u32 table[WARPS][DIGITS];
    u32 warp_sums[DIGITS / 32];

    DEVICE void clear(u32 warp) {
#pragma unroll
        for (int i = 0; i < DIGITS / 32; i++) table[warp][i * 32 + threadIdx.x % 32] = 0;
        __syncwarp();
    }

    DEVICE void count(u32 warp, u32 digit) { atomicAdd(&table[warp][digit], 1u); }

    // How often the thread's own digit occurs.
    DEVICE u32 total() const {
        u32 total = 0;
        if (threadIdx.x < DIGITS) {
#pragma unroll
            for (int warp = 0; warp < WARPS; warp++) total += table[warp][threadIdx.x];
        }
        return total;
    }

    // Returns the first slot of the thread's own digit.
    DEVICE u32 assign(u32 total) {
        const u32 first = sum_before(total, warp_sums);
        if (threadIdx.x < DIGITS) {
            u32 next = first;
#pragma unroll
            for (int warp = 0; warp < WARPS; warp++) {
                const u32 count = table[warp][threadIdx.x];
                table[warp][threadIdx.x] = next;
                next += count;
            }
        }
        return first;
    }

    // The slot of this lane's element. The last lane with each digit claims for all of them.
    DEVICE u32 claim(u32 warp, u32 digit) {
        const u32 lane = threadIdx.x % 32, peers = lanes_with(digit);
        u32& next = table[warp][digit];
        const u32 slot = next + __popc(peers & ((1u << lane) - 1));
        __syncwarp();
        if (!(peers & ~1u << lane)) next = slot + 1;
        __syncwarp();
        return slot;
    }
};
