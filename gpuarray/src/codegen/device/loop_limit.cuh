// After a loop of launches: reports it if its condition still holds.

extern "C" __global__ void __launch_bounds__(1) loop_limit(const Params p) {
    begin();
    if (*p.holds) indices::report(p.flag, p.failure, p.limit, 0);
}
