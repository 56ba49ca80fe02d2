// A binary search for each value. Its steps depend on the length alone, so it stays in bounds on unsorted data too.

extern "C" __global__ void __launch_bounds__(THREADS) search_sorted(const Params p) {
    const i64 at = i64(blockIdx.x) * THREADS + threadIdx.x;
    begin();
    if (at >= p.count) return;
    const Key key = key_of(static_cast<const Bits*>(p.values)[at]);
    // The answer is one of `places` from `first` on.
    i64 first = 0;
    for (i64 places = p.length + 1; places > 1; places -= places / 2) {
        const Key other = key_of(static_cast<const Bits*>(p.sorted)[first + places / 2 - 1]);
        first += (p.right ? other <= key : other < key) ? places / 2 : 0;
    }
    p.to[at] = first;
}
