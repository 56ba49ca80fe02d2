// What the kernels for matrix products share.

DEVICE Sum to_sum(Element x) { return BOOLEAN ? Sum(!(widen(x) == widen(Element(0)))) : Sum(widen(x)); }

// Booleans are 0 or 1, and counting them could wrap round to 0.
template <class T>
DEVICE T add(T a, T b) { return a + b; }
DEVICE u32 add(u32 a, u32 b) { return BOOLEAN ? a | b : a + b; }

// Our kernels are compiled with no contraction, so this one is spelled out.
template <class T>
DEVICE T multiply_add(T a, T b, T sum) {
    return T(multiply_add(a.re, b.re, multiply_add(-a.im, b.im, sum.re)),
             multiply_add(a.re, b.im, multiply_add(a.im, b.re, sum.im)));
}
template <> DEVICE f32 multiply_add(f32 a, f32 b, f32 sum) { return fmaf(a, b, sum); }
template <> DEVICE f64 multiply_add(f64 a, f64 b, f64 sum) { return fma(a, b, sum); }
template <> DEVICE u32 multiply_add(u32 a, u32 b, u32 sum) { return add(sum, a * b); }
template <> DEVICE u64 multiply_add(u64 a, u64 b, u64 sum) { return sum + a * b; }

struct BatchAxis {
    i64 extent, left, right;
};

// A rectangle of one result, and where its rows of the left factor and its columns of the right one start.
struct Tile {
    i64 left, right, result;
    int rows, columns;
};

template <int ROWS, int COLUMNS, class P>
DEVICE i64 count_tiles(const P& p) { return p.matrices * ((p.m + ROWS - 1) / ROWS) * ((p.n + COLUMNS - 1) / COLUMNS); }

template <int ROWS, int COLUMNS, class P>
DEVICE Tile find_tile(const P& p, i64 number) {
    const i64 down = (p.m + ROWS - 1) / ROWS, across = (p.n + COLUMNS - 1) / COLUMNS;
    const i64 column = number % across * COLUMNS, row = number / across % down * ROWS;
    i64 matrix = number / across / down;
    Tile tile = {row * p.left_across, column * p.right_across, (matrix * p.m + row) * p.n + column,
                 int(smaller<i64>(ROWS, p.m - row)), int(smaller<i64>(COLUMNS, p.n - column))};
#pragma unroll
    for (int axis = 0; axis < int(sizeof(p.batch) / sizeof(BatchAxis)); axis++) {
        tile.left += matrix % p.batch[axis].extent * p.batch[axis].left;
        tile.right += matrix % p.batch[axis].extent * p.batch[axis].right;
        matrix /= p.batch[axis].extent;
    }
    return tile;
}
