// One step of elimination with partial pivoting, on an m by n matrix. Returns the row that changed places with row k.
DEVICE int eliminate(Columns a, int m, int n, int k) {
    R own = -1;
    int at = 0;
    BY_THREADS(i, k, m) {
        const R next = merit(a(i, k));
        if (next > own) own = next, at = i;
    }
    const int from = -max_of<TEAM>(own == max_of<TEAM>(own) ? -at : -m);
    const Divisor divide(a(from, k));
    meet<TEAM>();
    BY_THREADS(j, 0, n) swap_if(true, a(k, j), a(from, j));
    meet<TEAM>();
    BY_THREADS(i, k + 1, m) a(i, k) = divide(a(i, k));
    meet<TEAM>();
    BY_GROUPS(j, k + 1, n) {
        const T above = a(k, j);
        IN_GROUP(i, k + 1, m) a(i, j) = minus_product(a(i, j), a(i, k), above);
    }
    meet<TEAM>();
    return from;
}
