// One-sided rotations, which make the columns of a matrix orthogonal. A group has one pair.

// Whether it rotated them, and the same columns of `v`.
DEVICE bool orthogonalise(Pair at, Columns a, int m, Columns v, int v_rows) {
    R first = 0, second = 0, shift;
    T off = T(0);
    IN_GROUP(i, 0, m) {
        const T x = a(i, at.p), y = a(i, at.q);
        first += norm_sqr(x), second += norm_sqr(y), off = plus_product(off, conj(x), y);
    }
    first = sum_of<GROUP>(first), second = sum_of<GROUP>(second), off = sum_of<GROUP>(off);
    // The error of those sums grows as the root of their length.
    const Rotation rotate = annihilating(first, second, off, (m + 4) * EPSILON * EPSILON, shift);
    if (rotate.is_identity()) return false;
    IN_GROUP(i, 0, m) rotate(a(i, at.p), a(i, at.q));
    IN_GROUP(i, 0, v_rows) rotate(v(i, at.p), v(i, at.q));
    return true;
}

DEVICE R length_of(const T* x, int m) {
    R size = 0, sum = 0;
    IN_GROUP(i, 0, m) size = larger(size, size_of(x[i]));
    const Scale scale(max_of<GROUP>(size));
    IN_GROUP(i, 0, m) sum += norm_sqr(x[i] * scale.down);
    return sqrt(sum_of<GROUP>(sum)) * scale.up;
}
