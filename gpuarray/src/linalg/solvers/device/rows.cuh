// An M by N matrix in the registers of LANES threads. Row i belongs to lane i % LANES.

constexpr int ROWS = (M + LANES - 1) / LANES;

DEVICE int own_lane() { return threadIdx.x % LANES; }
DEVICE int own_row(int r) { return r * LANES + own_lane(); }
DEVICE bool has_row(int r) { return M % LANES == 0 || own_row(r) < M; }

template <class V>
DEVICE V broadcast(V x, int lane) {
    if constexpr (LANES == 1) {
        return x;
    } else {
        return from_lane(~0u, x, lane, LANES);
    }
}
