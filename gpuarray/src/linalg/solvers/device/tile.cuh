// A block's small matrices in shared memory, on their way between dense arrays and the registers of LANES threads each.

constexpr int MATRICES = THREADS / LANES;

DEVICE i64 own_matrix() { return i64(blockIdx.x) * MATRICES + threadIdx.x / LANES; }

// The padding puts the threads of a warp, which have a row each, in different banks. `tile_bytes` in registers.rs agrees.
template <class V, int ROWS, int COLUMNS>
struct Tile {
    static constexpr int PITCH = LANES == 1 ? COLUMNS : COLUMNS | 1;
    static constexpr int STRIDE = ((ROWS * PITCH + LANES - 1) / LANES | 1) * LANES;
    static constexpr int AREA = ROWS * COLUMNS, COUNT = MATRICES * AREA;
    static constexpr int PACK = COUNT % (16 / sizeof(V)) == 0 ? 16 / sizeof(V) : 1;
    static constexpr int TURNS = (COUNT / PACK + THREADS - 1) / THREADS;

    V cells[MATRICES * STRIDE];

    // In the calling thread's matrix.
    DEVICE V& operator()(int i, int j) { return cells[threadIdx.x / LANES * STRIDE + i * PITCH + j]; }

    DEVICE V& element(u32 at) { return cells[at / AREA * STRIDE + at % AREA / COLUMNS * PITCH + at % COLUMNS]; }
    // The lane of a pack, which seldom needs a division of its own.
    DEVICE V& element(u32 at, int lane) {
        return (PITCH == COLUMNS ? AREA : COLUMNS) % PACK == 0 ? (&element(at))[lane] : element(at + lane);
    }

    static DEVICE int present(i64 matrices) {
        return int(min(matrices - i64(blockIdx.x) * MATRICES, i64(MATRICES))) * AREA;
    }

    // Matrices past the last hold anything.
    DEVICE void load(const V* from, i64 matrices) {
        from += i64(blockIdx.x) * COUNT;
        const u32 count = present(matrices), packed = count / PACK * PACK;
        Pack<V, PACK> packs[TURNS];
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++) {
            const u32 at = (turn * THREADS + threadIdx.x) * PACK;
            if (at < packed) packs[turn] = load_pack<PACK>(from + at);
        }
        if (const u32 at = packed + threadIdx.x; AREA % PACK != 0 && at < count) element(at) = from[at];
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++) {
            const u32 at = (turn * THREADS + threadIdx.x) * PACK;
#pragma unroll
            for (int lane = 0; lane < PACK; lane++) {
                if (at < packed) element(at, lane) = packs[turn].lane[lane];
            }
        }
    }

    DEVICE void store(V* to, i64 matrices) {
        to += i64(blockIdx.x) * COUNT;
        const u32 count = present(matrices), packed = count / PACK * PACK;
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++) {
            const u32 at = (turn * THREADS + threadIdx.x) * PACK;
            if (at >= packed) break;
            Pack<V, PACK> pack;
#pragma unroll
            for (int lane = 0; lane < PACK; lane++) pack.lane[lane] = element(at, lane);
            store_pack<PACK>(to + at, pack);
        }
        if (const u32 at = packed + threadIdx.x; AREA % PACK != 0 && at < count) to[at] = element(at);
    }
};
