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
    i64 extent, left, right, result, addend;
};

// A rectangle of one result, and where its rows of the left factor and its columns of the right one start.
struct Tile {
    i64 left, right, result, addend;
    // Of its first element, in row-major order of all results.
    i64 position;
    int rows, columns;
};

template <int ROWS, int COLUMNS, class P>
DEVICE i64 count_tiles(const P& p) { return p.matrices * ((p.m + ROWS - 1) / ROWS) * ((p.n + COLUMNS - 1) / COLUMNS); }

template <int ROWS, int COLUMNS, class P>
DEVICE Tile find_tile(const P& p, i64 number) {
    const i64 down = (p.m + ROWS - 1) / ROWS, across = (p.n + COLUMNS - 1) / COLUMNS;
    const i64 column = number % across * COLUMNS, row = number / across % down * ROWS;
    i64 matrix = number / across / down;
    Tile tile = {row * p.left_across, column * p.right_across, row * p.result_down + column * p.result_across,
                 row * p.addend_down + column * p.addend_across, (matrix * p.m + row) * p.n + column,
                 int(smaller<i64>(ROWS, p.m - row)), int(smaller<i64>(COLUMNS, p.n - column))};
#pragma unroll
    for (int axis = 0; axis < int(sizeof(p.batch) / sizeof(BatchAxis)); axis++) {
        tile.left += matrix % p.batch[axis].extent * p.batch[axis].left;
        tile.right += matrix % p.batch[axis].extent * p.batch[axis].right;
        tile.result += matrix % p.batch[axis].extent * p.batch[axis].result;
        tile.addend += matrix % p.batch[axis].extent * p.batch[axis].addend;
        matrix /= p.batch[axis].extent;
    }
    return tile;
}

DEVICE Sum scaled(Sum value, bool has_scale, Element scale, bool negates) {
    if (has_scale) value = value * to_sum(scale);
    return negates ? -value : value;
}

// Only floats are ever rectified.
template <class T>
DEVICE T rectified(T value) { return value; }
DEVICE f32 rectified(f32 value) { return larger(value, 0.0f); }
DEVICE f64 rectified(f64 value) { return larger(value, 0.0); }

// Applies the epilogue to one sum of a tile, and stores it.
template <class P>
DEVICE void finish(const P& p, const Tile& tile, int row, int column, Sum sum) {
    if constexpr (HAS_EPILOGUE) {
        sum = scaled(sum, p.has_scale, p.scale, p.negates_scale);
        if (p.addend) {
            const Sum addend = to_sum(p.addend[tile.addend + row * p.addend_down + column * p.addend_across]);
            sum = sum + scaled(addend, p.has_addend_scale, p.addend_scale, p.negates_addend_scale);
        }
        if (p.rectifies) sum = rectified(sum);
    }
    p.result[tile.result + row * p.result_down + column * p.result_across] = Element(sum);
}
