// Where Rust would panic, a function calls `fail` and returns zeros, and so does each of its callers.
#ifndef RUST_FAULT
#define RUST_FAULT
#ifndef RUST_FLAGS
#define RUST_FLAGS 1
#endif

namespace rust {

// A site's number or 0, and two values for its message. It keeps the first fault.
struct Flag { u64 site, a, b; };
struct Zeros { template <class T> DEVICE operator T() const { return {}; } };

DEVICE void report(Flag* flag, Flag fault) {
    if (flag && !flag->site && !atomicCAS(&flag->site, 0ull, fault.site)) flag->a = fault.a, flag->b = fault.b;
}

// A thread's state: the flags of all that it may write, and whether it has failed.
struct Fault {
    Array<Flag*, RUST_FLAGS> flags;
    bool is_set;
};

// Out of line, so that a check costs a comparison and a branch.
static __device__ __noinline__ void report_all(Array<Flag*, RUST_FLAGS> flags, Flag fault) {
    for (Flag* flag : flags.at) report(flag, fault);
}

DEVICE Zeros fail(Fault& fault, u64 site, u64 a = 0, u64 b = 0) {
    report_all(fault.flags, {site, a, b});
#if defined(RUST_KERNEL) && !defined(__CUDA_EMU__)
    // With no way back to the other paths, the compiler need not keep the warp together for this one.
    asm volatile("exit;");
    __builtin_unreachable();
#endif
    return fault.is_set = true, Zeros{};
}

// The first thread passes a fault of an argument on.
DEVICE void inherit(Fault& fault, const Flag* from) {
    const bool is_first = !(threadIdx.x | threadIdx.y | threadIdx.z | blockIdx.x | blockIdx.y | blockIdx.z);
    if (is_first && from && from->site) report_all(fault.flags, *from);
}

}  // namespace rust
#endif
