// Reports a failure unless a condition holds.

extern "C" __global__ void __launch_bounds__(1) require(const Params p) {
    begin();
    if (!*p.holds) indices::report(p.flag, p.failure, p.detail ? *p.detail : 0, 0);
    *p.zero = 0;
}
