// Merges the states of the blockDim.x threads that share a row, in a fixed order. Each of them gets the result.
// blockDim.x is a power of two up to 32, or a multiple of 32, and a block is whole warps.

template <class S>
DEVICE typename S::State across_warp(typename S::State state, int width) {
    typedef typename S::State State;
    constexpr int WORDS = (sizeof(State) + 3) / 4;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        if (distance >= width) break;
        Pack<u32, WORDS> words = {};
        memcpy(&words, &state, sizeof(State));
#pragma unroll
        for (int i = 0; i < WORDS; i++) words.lane[i] = __shfl_xor_sync(~0u, words.lane[i], distance);
        const State other = bit_cast<State>(words);
        // Both threads of a pair must get the same bits.
        const bool swaps = !S::SYMMETRIC && threadIdx.x & distance;
        state = S::merge(swaps ? other : state, swaps ? state : other);
    }
    return state;
}

template <class S>
DEVICE typename S::State across_row(typename S::State state) {
    if (blockDim.x < 32) return across_warp<S>(state, blockDim.x);
    state = across_warp<S>(state, 32);
    if (blockDim.x == 32) return state;

    __shared__ typename S::State of_warp[THREADS / 32];
    const u32 warps = blockDim.x / 32, lane = threadIdx.x % 32;
    if (lane == 0) of_warp[threadIdx.y * warps + threadIdx.x / 32] = state;
    __syncthreads();
    constexpr int MOST = THREADS / 32;
    return across_warp<S>(lane % MOST < warps ? of_warp[threadIdx.y * warps + lane % MOST] : S::identity(), MOST);
}
