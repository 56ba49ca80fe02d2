// A block computes a square tile of a result, STEP terms of each sum at a time, through shared memory. While it
// multiplies one slab of each factor, the next is on its way into registers.

constexpr int THREADS = SIDE * SIDE, SHARE = TILE / SIDE, LOADS = TILE * STEP / THREADS;
// A thread's rows and columns come in runs, each of which is one load from shared memory.
constexpr int RUN = SHARE < 4 ? SHARE : 4;

// The padding spreads a transposed store over the banks, and keeps runs aligned.
struct alignas(16) Slab {
    Sum at[STEP][TILE + 4];
};

DEVICE int place_in_tile(int thread, int i) { return i / RUN * (SIDE * RUN) + thread * RUN + i % RUN; }

// One thread's part in copying a factor. A line is a row of the left factor, or a column of the right one.
// Its elements lie a fixed number of lines apart in any layout, so that finding them takes few registers.
struct Loader {
    static constexpr int LINES = THREADS / STEP;
    const Element* from;
    int line, term;
    Element loaded[LOADS];

    // Neighbouring threads go the way in which elements lie closer.
    DEVICE Loader(const Element* start, i64 across, i64 along) {
        const bool by_term = along * (along < 0 ? -1 : 1) <= across * (across < 0 ? -1 : 1);
        line = by_term ? threadIdx.x / STEP : threadIdx.x % LINES;
        term = by_term ? threadIdx.x % STEP : threadIdx.x / LINES;
        from = start + line * across + term * along;
    }

    DEVICE void load(i64 across, i64 along, int lines, int terms) {
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            loaded[i] = Element(0);
            if (line + i * LINES < lines && term < terms) loaded[i] = from[i * LINES * across];
        }
        from += STEP * along;
    }

    DEVICE void store(Slab& slab) const {
#pragma unroll
        for (int i = 0; i < LOADS; i++) slab.at[term][line + i * LINES] = to_sum(loaded[i]);
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, sizeof(Sum) < 16 ? 2 : 1) matmul_tiles(const Params p) {
    __shared__ Slab left_slab, right_slab;
    // In registers it would crowd out the sums.
    __shared__ Tile tile;
    const int x = threadIdx.x % SIDE, y = threadIdx.x / SIDE;
    const i64 first = blockIdx.y * p.part_length, tiles = count_tiles<TILE, TILE>(p);
    begin();
    for (i64 number = blockIdx.x; number < tiles; number += gridDim.x) {
        __syncthreads();
        if (threadIdx.x == 0) tile = find_tile<TILE, TILE>(p, number);
        __syncthreads();
        Loader left(p.left + tile.left + first * p.left_along, p.left_across, p.left_along);
        Loader right(p.right + tile.right + first * p.right_along, p.right_across, p.right_along);
        Sum sums[SHARE][SHARE];
#pragma unroll
        for (int i = 0; i < SHARE * SHARE; i++) sums[i / SHARE][i % SHARE] = Sum(0);

        i64 remaining = smaller(p.part_length, p.k - first);
        left.load(p.left_across, p.left_along, tile.rows, int(smaller<i64>(remaining, STEP)));
        right.load(p.right_across, p.right_along, tile.columns, int(smaller<i64>(remaining, STEP)));
        while (remaining > 0) {
            left.store(left_slab);
            right.store(right_slab);
            __syncthreads();
            remaining -= STEP;
            left.load(p.left_across, p.left_along, tile.rows, int(smaller<i64>(remaining, STEP)));
            right.load(p.right_across, p.right_along, tile.columns, int(smaller<i64>(remaining, STEP)));
            // Given all the terms at once, the assembler loads further ahead than the registers reach, except for Hopper.
#if __CUDA_ARCH__ != 900
#pragma unroll 2
#else
#pragma unroll
#endif
            for (int term = 0; term < STEP; term++) {
                Sum a[SHARE], b[SHARE];
#pragma unroll
                for (int i = 0; i < SHARE; i++) {
                    a[i] = left_slab.at[term][place_in_tile(y, i)];
                    b[i] = right_slab.at[term][place_in_tile(x, i)];
                }
#pragma unroll
                for (int i = 0; i < SHARE; i++) {
#pragma unroll
                    for (int j = 0; j < SHARE; j++) sums[i][j] = multiply_add(a[i], b[j], sums[i][j]);
                }
            }
            __syncthreads();
        }

#pragma unroll
        for (int i = 0; i < SHARE * SHARE; i++) {
            const int row = place_in_tile(y, i / SHARE), column = place_in_tile(x, i % SHARE);
            if (row >= tile.rows || column >= tile.columns) continue;
            if (p.partials) {
                p.partials[blockIdx.y * (p.matrices * p.m * p.n) + tile.position + row * p.n + column] = sums[i / SHARE][i % SHARE];
            } else {
                finish(p, tile, row, column, sums[i / SHARE][i % SHARE]);
            }
        }
    }
}
