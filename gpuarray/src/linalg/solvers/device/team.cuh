// TEAM threads work on one matrix, in groups of GROUP that share a column. A team is one thread, part of a warp or a block.

constexpr int GROUPS = TEAM / GROUP;

DEVICE int rank() { return threadIdx.x % TEAM; }

// The WIDTH lanes that the caller is among.
template <int WIDTH>
DEVICE u32 lanes() { return WIDTH >= 32 ? ~0u : ((1u << WIDTH % 32) - 1) << (threadIdx.x % 32 / WIDTH * WIDTH); }

template <int WIDTH>
DEVICE void meet() {
    if constexpr (WIDTH > 32) {
        __syncthreads();
    } else if constexpr (WIDTH > 1) {
        __syncwarp(lanes<WIDTH>());
    }
}

// All WIDTH threads get the same bits.
template <int WIDTH, class V, class F>
DEVICE V fold(V x, F join) {
#pragma unroll
    for (int bit = 1; bit < (WIDTH < 32 ? WIDTH : 32); bit *= 2) x = join(x, across(lanes<WIDTH>(), x, bit));
    if constexpr (WIDTH > 32) {
        __shared__ V partials[WIDTH / 32];
        if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = x;
        __syncthreads();
        x = partials[0];
        for (int warp = 1; warp < WIDTH / 32; warp++) x = join(x, partials[warp]);
        __syncthreads();
    }
    return x;
}

template <int WIDTH, class V>
DEVICE V sum_of(V x) { return fold<WIDTH>(x, [](V a, V b) { return a + b; }); }
template <int WIDTH, class V>
DEVICE V max_of(V x) { return fold<WIDTH>(x, [](V a, V b) { return larger(a, b); }); }

// Loops over first..end, shared out among a team's threads, its groups or a group's threads, or not at all.
#define STRIDED(i, first, end, own, step) _Pragma("unroll") for (int i = (first) + (own); i < (end); i += (step))
#define BY_THREADS(i, first, end) STRIDED(i, first, end, rank(), TEAM)
#define BY_GROUPS(i, first, end) STRIDED(i, first, end, rank() / GROUP, GROUPS)
#define IN_GROUP(i, first, end) STRIDED(i, first, end, int(threadIdx.x % GROUP), GROUP)
#define IN_TURN(i, first, end) STRIDED(i, first, end, 0, 1)

// A column-major matrix in a team's workspace.
struct Columns {
    T* data;
    Offset pitch;
    DEVICE T* column(int j) const { return data + j * pitch; }
    DEVICE T& operator()(int i, int j) const { return column(j)[i]; }
};

// `Task::workspace` in teams.rs adds up what each kernel takes.
struct Workspace {
    T* rest;
    DEVICE T* vector(Offset length) { return (rest += length) - length; }
    // An odd pitch spreads a row over the banks.
    DEVICE Columns matrix(int rows, int columns) {
        const Offset pitch = rows | int(TEAM > 1);
        return {vector(pitch * columns), pitch};
    }
};
