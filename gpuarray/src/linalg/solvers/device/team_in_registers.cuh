// Dense matrices of one small size, a thread to each. Every loop unrolls, so the workspace is registers.

#define START                                     \
    __shared__ Pack<uint4, TILE_BYTES / 16> room; \
    constexpr int m = M, n = N, width = WIDTH;    \
    T registers[WORKSPACE];                       \
    begin();                                      \
    Workspace work = {registers};

template <int ROWS, int COLUMNS, class F>
DEVICE void read_elements(const Params& p, void* room, F take) {
    auto& tile = *static_cast<Tile<T, ROWS, COLUMNS>*>(room);
    tile.load(p.a, p.matrices);
    __syncthreads();
    const bool is_present = own_matrix() < p.matrices;
    IN_TURN(i, 0, ROWS) IN_TURN(j, 0, COLUMNS) take(i, j, is_present ? tile(i, j) : T(0));
}

template <int ROWS, int COLUMNS, class V, class F>
DEVICE void write_elements(const Params& p, void* room, V* to, F value) {
    if constexpr (ROWS * COLUMNS > 0) {
        static_assert(sizeof(Tile<V, ROWS, COLUMNS>) <= TILE_BYTES, "");
        auto& tile = *static_cast<Tile<V, ROWS, COLUMNS>*>(room);
        __syncthreads();
        IN_TURN(i, 0, ROWS) IN_TURN(j, 0, COLUMNS) tile(i, j) = value(i, j);
        __syncthreads();
        tile.store(to, p.matrices);
    }
}

#define READ(take) read_elements<m, n>(p, &room, take)
#define WRITE(name, rows, columns, value) write_elements<rows, columns>(p, &room, p.name, value)
