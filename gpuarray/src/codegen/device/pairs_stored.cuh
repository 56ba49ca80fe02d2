// Pairs whose results are stored.

DEVICE void run(const Params& p) {
    Index corner[RANK];
    locate<RANK>(p.tiles, blockIdx.x, corner);
    corner[DOWN] *= HEIGHT;
    corner[LAST] *= WIDTH;
    begin();
    for_pairs(p, corner, p.axes[LAST].extent, [&](int, const Index* at, const Given& given) {
        store<1>(p, at, compute<1>(p, at, NoInputs(), given));
    });
}
