// Folds over all pairs of two sets. A block takes a tile of axis DOWN by the last axis, STEP terms at a time through
// shared memory, and a thread keeps the folds of ROWS by COLUMNS pairs in registers. `p.tiles` counts tiles.

constexpr int LAST = RANK - 1, TALL = THREADS / ACROSS, HEIGHT = TALL * ROWS, WIDTH = ACROSS * COLUMNS;

// STEP terms of one side. Its lines go round `TEAM` threads, each of which reads its SHARE of them in whole packs.
template <class Side, int TEAM, int SHARE>
struct Slab {
    static constexpr int LINES = TEAM * SHARE, PACK = 16 / sizeof(Side), RUN = PACK < SHARE ? PACK : SHARE;
    // The padding spreads the terms of a line over the banks.
    alignas(16) Side sides[STEP][LINES + PACK];

    // Past an end it reads the end, so that no branch comes between the loads.
    template <int AXIS, bool ALONG_TERMS>
    DEVICE void fill(const Params& p, const Index* corner, Index first) {
        constexpr int ROUNDS = (LINES * STEP + THREADS - 1) / THREADS;
        const u32 self = threadIdx.y * ACROSS + threadIdx.x;
        const auto line = [=](int n) { return (ALONG_TERMS ? (self + n * THREADS) / STEP : self + n * THREADS) % LINES; };
        const auto term = [=](int n) { return (ALONG_TERMS ? self + n * THREADS : (self + n * THREADS) / LINES) % STEP; };
        Index at[RANK];
#pragma unroll
        for (int axis = 0; axis < RANK; axis++) at[axis] = corner[axis];
        Side loaded[ROUNDS];
#pragma unroll
        for (int n = 0; n < ROUNDS; n++) {
            at[AXIS] = smaller(corner[AXIS] + Index(line(n)), p.axes[AXIS].extent - 1);
            loaded[n] = Side::load(p, at, smaller(first + Index(term(n)), p.terms - 1));
        }
#pragma unroll
        for (int n = 0; n < ROUNDS; n++) {
            const u32 own = line(n) / TEAM, slot = own / RUN * (TEAM * RUN) + line(n) % TEAM * RUN + own % RUN;
            if (self + n * THREADS < LINES * STEP) sides[term(n)][slot] = loaded[n];
        }
    }

    DEVICE Pack<Side, SHARE> share(int term, u32 thread) const {
        Pack<Pack<Side, RUN>, SHARE / RUN> runs;
#pragma unroll
        for (int n = 0; n < SHARE / RUN; n++) runs.lane[n] = load_pack<RUN>(&sides[term][(n * TEAM + thread) * RUN]);
        return bit_cast<Pack<Side, SHARE>>(runs);
    }
};

DEVICE void fold_tile(const Params& p, const Index* corner, Folds (&folds)[ROWS][COLUMNS]) {
    __shared__ Slab<Side0, TALL, ROWS> left;
    __shared__ Slab<Side1, ACROSS, COLUMNS> right;
#pragma unroll
    for (int n = 0; n < ROWS * COLUMNS; n++) folds[n / COLUMNS][n % COLUMNS] = Folds::identity();
#pragma unroll 1
    for (Index first = 0; first < p.terms; first += STEP) {
        left.fill<DOWN, LEFT_ALONG_TERMS>(p, corner, first);
        right.fill<LAST, RIGHT_ALONG_TERMS>(p, corner, first);
        __syncthreads();
        const int terms = smaller(Index(STEP), p.terms - first);
#pragma unroll 4
        for (int term = 0; term < terms; term++) {
            const auto a = left.share(term, threadIdx.y);
            const auto b = right.share(term, threadIdx.x);
#pragma unroll
            for (int n = 0; n < ROWS * COLUMNS; n++) {
                folds[n / COLUMNS][n % COLUMNS].append(p, corner, a.lane[n / COLUMNS], b.lane[n % COLUMNS]);
            }
        }
        __syncthreads();
    }
}

// Calls `visit(row, at, given)` for each of this thread's pairs that lies inside, by rising column.
template <class Visit>
DEVICE void for_pairs(const Params& p, const Index* corner, Index end, Visit visit) {
    Folds folds[ROWS][COLUMNS];
    fold_tile(p, corner, folds);
    Index at[RANK];
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) at[axis] = corner[axis];
#pragma unroll
    for (int n = 0; n < ROWS * COLUMNS; n++) {
        at[DOWN] = corner[DOWN] + Index(threadIdx.y) + n / COLUMNS * TALL;
        at[LAST] = corner[LAST] + Index(threadIdx.x) + n % COLUMNS * ACROSS;
        if (at[DOWN] < p.axes[DOWN].extent && at[LAST] < end) visit(n / COLUMNS, at, folds[n / COLUMNS][n % COLUMNS].results());
    }
}
