// Starts a bad-index flag: as the first of some others that is set, or clear.

struct Params {
    const indices::Flag* from[FAN_IN];
    indices::Flag* to;
};

extern "C" __global__ void merge_flags(const Params p) {
    begin();
    indices::Flag flag = {};
    for (int i = FAN_IN - 1; i >= 0; i--) {
        if (p.from[i] && p.from[i]->operation != 0) flag = *p.from[i];
    }
    *p.to = flag;
}
