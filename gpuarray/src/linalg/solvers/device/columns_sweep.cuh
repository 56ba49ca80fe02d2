// One sweep of one-sided rotations. Blocks take the pairs in the tournament's order, so whatever a pair waits for is
// already with a block that runs. `progress` counts the rounds that each column has been through.

extern "C" __global__ void __launch_bounds__(THREADS) rotate_columns(const Params p) {
    __shared__ u64 taken;
    const i64 matrix = own_matrix(p);
    const Columns a = columns_of(p.a, p.a_strides, matrix), v = {a.data + p.m, a.pitch};
    const int pairs = pairs_among(p.n), rounds = rounds_among(p.n);
    u32* const progress = p.progress + matrix * p.n;
    begin();
    if (p.rotated_before && !p.rotated_before[matrix]) return;
    while (true) {
        if (rank() == 0) taken = atomicAdd(p.tickets + matrix, 1ull);
        meet<TEAM>();
        const u64 ticket = taken;
        if (ticket >= u64(pairs) * rounds) return;
        const int round = ticket / pairs;
        const u32 done = p.sweep * rounds + round;
        const Pair at(p.n, round, ticket % pairs);
        await(progress + at.p, done);
        if (at.q < p.n) {
            await(progress + at.q, done);
            if (orthogonalise(at, a, p.m, v, p.v_rows) && rank() == 0) p.rotated[matrix] = 1;
            announce(progress + at.q, done + 1);
        }
        announce(progress + at.p, done + 1);
    }
}
