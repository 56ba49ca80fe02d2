// A reduction whose grouping depends on `n` and the device alone, so that it repeats bit for bit.

// Pairwise, which keeps loads independent and float sums accurate.
template <int N, class Element, class Combine>
DEVICE auto pairwise(i64 first, Element element, Combine combine) {
    if constexpr (N == 1) {
        return element(first);
    } else {
        const auto front = pairwise<N / 2>(first, element, combine);
        return combine(front, pairwise<N / 2>(first + N / 2 * THREADS, element, combine));
    }
}

// Lane 0 gets the total of the first WIDTH lanes.
template <int WIDTH, class State, class Combine>
DEVICE State across_warp(State state, Combine combine) {
    constexpr int WORDS = (sizeof(State) + 3) / 4;
#pragma unroll 1
    for (int distance = 1; distance < WIDTH; distance *= 2) {
        Pack<u32, WORDS> words = {};
        memcpy(&words, &state, sizeof(State));
#pragma unroll
        for (int k = 0; k < WORDS; k++) words.lane[k] = __shfl_xor_sync(~0u, words.lane[k], distance);
        state = combine(state, same_bits<State>(words));
    }
    return state;
}

// A lone block stores the result. Several store a partial each, for a second launch to reduce.
template <class Result, class State, class Element, class Combine>
DEVICE void reduce_span(const Space& space, State total, Element element, Combine combine) {
    const i64 start = blockIdx.x * space.span, end = smaller(start + space.span, space.n);
    i64 i = start + threadIdx.x;
#pragma unroll 1
    for (; i + (UNROLL - 1) * THREADS < end; i += UNROLL * THREADS) {
        total = combine(total, pairwise<UNROLL>(i, element, combine));
    }
#pragma unroll 1
    for (; UNROLL > 1 && i < end; i += THREADS) total = combine(total, element(i));

    if constexpr (THREADS > 1) {
        constexpr int WARPS = (THREADS + 31) / 32;  // never 0, or compilers warn even where this is discarded
        __shared__ Pack<u32, (sizeof(State) + 3) / 4> of_warp[WARPS];
        total = across_warp<32>(total, combine);
        if (threadIdx.x % 32 == 0) memcpy(of_warp + threadIdx.x / 32, &total, sizeof(State));
        __syncthreads();
        if (threadIdx.x >= 32) return;
        total = across_warp<WARPS>(same_bits<State>(of_warp[threadIdx.x % WARPS]), combine);
    }
    if (threadIdx.x != 0) return;
    if (gridDim.x == 1) {
        *static_cast<Result*>(space.result) = Result(total);
    } else {
        static_cast<State*>(space.partials)[blockIdx.x] = total;
    }
}

template <class Result, class State, class Combine>
DEVICE void reduce_partials(const Space& space, State neutral, Combine combine) {
    reduce_span<Result>(space, neutral, [&](i64 i) { return static_cast<const State*>(space.partials)[i]; }, combine);
}
