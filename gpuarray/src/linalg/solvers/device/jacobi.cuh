// Jacobi's rotations, on a matrix whose largest element is near 1.

// An off-diagonal element whose square is smaller changes nothing. Without a floor, the noise in a singular matrix would
// be chased until it underflows.
constexpr R NEGLIGIBLE = EPSILON * EPSILON * EPSILON * EPSILON * EPSILON;

// A round-robin tournament among n columns: the pairs of a round are disjoint. If n is odd, pair 0 has column n as `q`.
DEVICE int pairs_among(int n) { return (n + 1) / 2; }
DEVICE int rounds_among(int n) { return 2 * pairs_among(n) - 1; }

struct Pair {
    int p, q;
    DEVICE Pair(int n, int round, int number) {
        const int last = rounds_among(n);
        p = round + number < last ? round + number : round + number - last;
        q = number == 0 ? last : round >= number ? round - number : round - number + last;
    }
};

// The cosine is kept as its distance from 1. Rounded to 1 itself, many small rotations would all lengthen the vectors.
struct Rotation {
    T sine;
    R versine;

    DEVICE bool is_identity() const { return sine == T(0); }
    DEVICE Rotation conjugate() const { return {conj(sine), versine}; }
    DEVICE void operator()(T& x, T& y) const {
        const T first = x, second = y;
        x = first - plus_product(first * versine, conj(sine), second);
        y = second - minus_product(second * versine, sine, first);
    }
};

// Makes [first, off; conj(off), second] diagonal, by moving `shift` from the first to the second. It is the identity
// if the square of `off` is within `tolerance` of their product.
DEVICE Rotation annihilating(R first, R second, T off, R tolerance, R& shift) {
    const R square = norm_sqr(off), half = (second - first) / 2;
    shift = 0;
    if (!(square > NEGLIGIBLE && square > tolerance * fabs(first * second))) return {T(0), 0};
    const R ratio = 1 / (half + copysign(sqrt(fma(half, half, square)), half));
    const T tangent = off * ratio;
    const R cosine = 1 / sqrt(1 + norm_sqr(tangent));
    const T sine = tangent * cosine;
    shift = square * ratio;
    return {sine, norm_sqr(sine) / (1 + cosine)};
}

// Scales a matrix, or clears one that is not finite. Returns its largest element.
DEVICE R equilibrate(Columns a, int m, int n, u32 part) {
    R size = 0;
    BY_GROUPS(j, 0, n) IN_GROUP(i, part == LOWER ? j : 0, m) size = larger(size, size_of(a(i, j)));
    size = max_of<TEAM>(size);
    const Scale scale(size);
    BY_GROUPS(j, 0, n) IN_GROUP(i, part == LOWER ? j : 0, m) a(i, j) = is_finite(size) ? a(i, j) * scale.down : T(0);
    return size;
}

DEVICE void set_identity(Columns v, int n) { BY_GROUPS(j, 0, n) IN_GROUP(i, 0, n) v(i, j) = T(R(i == j)); }

// Odd-even transposition sort of `keys` and of the columns that go with them. Its indices do not depend on the data.
DEVICE void sort_columns(T* keys, int n, bool rising, Columns a, int a_rows, Columns b, int b_rows) {
    IN_TURN(round, 0, n) {
        BY_GROUPS(pair, 0, (n - round % 2) / 2) {
            const int j = 2 * pair + round % 2;
            const bool swaps = rising ? real(keys[j]) > real(keys[j + 1]) : real(keys[j]) < real(keys[j + 1]);
            meet<GROUP>();
            if (threadIdx.x % GROUP == 0) swap_if(swaps, keys[j], keys[j + 1]);
            IN_GROUP(i, 0, a_rows) swap_if(swaps, a(i, j), a(i, j + 1));
            IN_GROUP(i, 0, b_rows) swap_if(swaps, b(i, j), b(i, j + 1));
        }
        meet<TEAM>();
    }
}
