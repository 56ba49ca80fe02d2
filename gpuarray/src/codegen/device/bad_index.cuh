// Indices that come from data. The first bad one is left in a flag for the host to find.

namespace indices {

struct Flag {
    u64 operation;  // 0 while every index was good
    i64 index, extent;
};

DEVICE void report(Flag* flag, u32 operation, i64 index, i64 extent) {
    if (flag->operation == 0 && atomicCAS(&flag->operation, 0ull, u64(operation)) == 0) {
        flag->index = index;
        flag->extent = extent;
    }
}

// The index counted from the front, or -1 after reporting it.
template <bool FROM_END>
DEVICE i64 resolve(Flag* flag, u32 operation, i64 index, i64 extent) {
    const i64 resolved = FROM_END && index < 0 ? index + extent : index;
    if (u64(resolved) < u64(extent)) return resolved;
    report(flag, operation, index, extent);
    return -1;
}

}  // namespace indices
