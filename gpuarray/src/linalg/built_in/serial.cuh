// For the emulator: a thread computes a tile alone, in loops that a C++ compiler vectorises.

extern "C" __global__ void matmul_serial(const Params p) {
    begin();
    for (i64 number = blockIdx.x; number < count_tiles<ROWS, COLUMNS>(p); number += gridDim.x) {
        const Tile tile = find_tile<ROWS, COLUMNS>(p, number);
        Sum sums[ROWS][COLUMNS], b[COLUMNS];
        for (int j = 0; j < COLUMNS; j++) {
            b[j] = Sum(0);
            for (int i = 0; i < ROWS; i++) sums[i][j] = Sum(0);
        }
        for (i64 term = 0; term < p.k; term++) {
            const i64 left = tile.left + term * p.left_along, right = tile.right + term * p.right_along;
            for (int j = 0; j < tile.columns; j++) b[j] = to_sum(p.right[right + j * p.right_across]);
            for (int i = 0; i < tile.rows; i++) {
                const Sum a = to_sum(p.left[left + i * p.left_across]);
                for (int j = 0; j < COLUMNS; j++) sums[i][j] = add(sums[i][j], a * b[j]);
            }
        }
        for (int i = 0; i < tile.rows; i++) {
            for (int j = 0; j < tile.columns; j++) finish(p, tile, i, j, sums[i][j]);
        }
    }
}
