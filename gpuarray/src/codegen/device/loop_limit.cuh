// After a loop of launches: reports it if its condition still held at the limit. Guarded steps may have gone on.

extern "C" __global__ void __launch_bounds__(1) loop_limit(const Params p) {
    begin();
    if (*p.holds || *p.done > p.limit) indices::report(p.flag, p.failure, p.limit, 0);
}
