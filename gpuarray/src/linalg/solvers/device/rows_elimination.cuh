// Gaussian elimination with partial pivoting on a small matrix beside K right-hand sides.

// As `Elimination` in registers.rs.
enum { SOLVE, INVERT, FACTOR, DETERMINANT, SOLVE_UPPER, SOLVE_LOWER };

constexpr int WIDTH = N + K, STEPS = M < N ? M : N;
constexpr bool IS_TRIANGULAR = JOB == SOLVE_UPPER || JOB == SOLVE_LOWER, HAS_SIDES = JOB == SOLVE || IS_TRIANGULAR;

// A lower triangle is an upper one with its rows and columns reversed.
DEVICE int stored(int index) { return JOB == SOLVE_LOWER ? N - 1 - index : index; }

struct System {
    T a[ROWS][WIDTH];
    // Rows stay in their lanes. This is where exchanges would have taken each, or -1 for a row past the last.
    int place[ROWS];
    // The row of the operand.
    int origin[ROWS];
    // The lane that has the row in each place.
    int holder[STEPS];
    bool is_odd = false;

    DEVICE T entry(int k, int j) const {
        T x = a[0][j];
#pragma unroll
        for (int r = 1; r < ROWS; r++) x = choose(place[r] == k, a[r][j], x);
        return broadcast(x, holder[k]);
    }

    // Brings the best row to place k.
    DEVICE void pivot(int k) {
        R best = -1;
        int chosen = 0;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const R own = merit(a[r][k]);
            const int key = place[r] * LANES + own_lane();
            const bool wins = (place[r] >= k) & ((own > best) | ((LANES > 1) & (own == best) & (key < chosen)));
            best = wins ? own : best, chosen = wins ? key : chosen;
        }
#pragma unroll
        for (int bit = 1; bit < LANES; bit *= 2) {
            const R other = across(~0u, best, bit);
            const int key = across(~0u, chosen, bit);
            const bool wins = (other > best) | ((other == best) & (key < chosen));
            best = wins ? other : best, chosen = wins ? key : chosen;
        }
        const int from = u32(chosen) / LANES;
        holder[k] = u32(chosen) % LANES;
        is_odd ^= from != k;
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            if constexpr (LANES > 1) {
                place[r] = place[r] == from ? k : place[r] == k ? from : place[r];
            } else if (r > k) {
                // A thread that has every row does exchange them, and then all places are constants.
                swap_if(from == r, origin[k], origin[r]);
#pragma unroll
                for (int j = 0; j < WIDTH; j++) swap_if(from == r, a[k][j], a[r][j]);
            }
        }
    }

    // Subtracts `factors` times `x` from column j, in the rows that `is_changed`. The others have a factor of 0.
    template <class F>
    DEVICE void subtract(int j, const T (&factors)[ROWS], T x, F is_changed) {
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            if (LANES > 1 || is_changed(r)) a[r][j] = minus_product(a[r][j], factors[r], x);
        }
    }

    // Leaves the multipliers in column k, and returns the pivot.
    DEVICE T eliminate(int k) {
        const auto is_below = [&](int r) { return place[r] > k; };
        const T diagonal = entry(k, k);
        const Divisor divide(diagonal);
        T factors[ROWS];
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            factors[r] = choose(is_below(r), divide(a[r][k]), T(0));
            a[r][k] = choose(is_below(r), factors[r], a[r][k]);
        }
#pragma unroll
        for (int j = k + 1; j < WIDTH; j++) subtract(j, factors, entry(k, j), is_below);
        return diagonal;
    }

    // Turns the sides into the solutions, and says whether the matrix is singular.
    DEVICE bool substitute() {
        bool is_singular = false;
#pragma unroll
        for (int k = STEPS - 1; k >= 0; k--) {
            const auto is_above = [&](int r) { return place[r] < k; };
            const T diagonal = UNIT ? T(1) : entry(k, k);
            const Divisor divide(diagonal);
            is_singular |= diagonal == T(0);
            T factors[ROWS];
#pragma unroll
            for (int r = 0; r < ROWS; r++) factors[r] = choose(is_above(r), a[r][k], T(0));
#pragma unroll
            for (int j = N; j < WIDTH; j++) {
                const T x = UNIT ? entry(k, j) : divide(entry(k, j));
                subtract(j, factors, x, is_above);
#pragma unroll
                for (int r = 0; r < ROWS; r++) a[r][j] = choose(place[r] == k, x, a[r][j]);
            }
        }
        return is_singular;
    }
};

// Stores COLUMNS columns from `first` on, with each row in its place.
template <int HEIGHT, int COLUMNS>
DEVICE void store_rows(const Params& p, const System& s, Tile<T, HEIGHT, COLUMNS>& tile, int first, bool failed) {
    if (LANES > 1) __syncwarp();
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
#pragma unroll
        for (int j = 0; j < COLUMNS; j++) {
            if (has_row(r)) tile(stored(s.place[r]), j) = nan_if(failed, s.a[r][first + j]);
        }
    }
    __syncthreads();
    tile.store(p.x, p.matrices);
}

extern "C" __global__ void __launch_bounds__(THREADS) small_elimination(const Params p) {
    __shared__ Tile<T, M, N> square;
    __shared__ Tile<T, HAS_SIDES ? M : 1, HAS_SIDES ? K : 1> sides;
    begin();
    square.load(p.a, p.matrices);
    if (HAS_SIDES) sides.load(p.b, p.matrices);
    __syncthreads();

    System s;
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        const int i = has_row(r) ? own_row(r) : 0;
        s.place[r] = s.origin[r] = has_row(r) ? i : -1;
#pragma unroll
        for (int j = 0; j < N; j++) s.a[r][j] = square(stored(i), stored(j));
#pragma unroll
        for (int j = 0; j < K; j++) s.a[r][N + j] = HAS_SIDES ? sides(stored(i), j) : T(R(i == j));
    }
    Determinant determinant;
#pragma unroll
    for (int k = 0; k < STEPS; k++) {
        s.holder[k] = k % LANES;
        if (IS_TRIANGULAR) continue;
        s.pivot(k);
        const T diagonal = s.eliminate(k);
        if (JOB == DETERMINANT) determinant.multiply(diagonal);
    }

    const i64 matrix = own_matrix();
    const bool speaks = own_lane() == 0 && matrix < p.matrices;
    if (JOB == DETERMINANT) {
        if (s.is_odd) determinant.mantissa = -determinant.mantissa;
        if (speaks) determinant.store(p.x, p.logarithms, matrix);
    } else if (JOB == FACTOR) {
#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            if (has_row(r) && matrix < p.matrices) p.order[matrix * M + s.place[r]] = s.origin[r];
        }
        store_rows(p, s, square, 0, false);
    } else {
        const bool failed = s.substitute();
        if (failed && speaks) report(p, matrix);
        if (JOB == INVERT) store_rows(p, s, square, N, failed);
        if (HAS_SIDES) store_rows(p, s, sides, N, failed);
    }
}
