// A kernel's faults go to the flags of all that it may write. A flag keeps the first.
#ifndef RUST_REPORT
#define RUST_REPORT

namespace rust {

DEVICE void report_to(Fault* flag, Fault fault) {
    if (fault.site && flag && !flag->site && !atomicCAS(&flag->site, 0ull, fault.site)) flag->a = fault.a, flag->b = fault.b;
}
template <class... Flags> DEVICE void report(Fault fault, Flags... flags) { (report_to(flags, fault), ...); }

DEVICE Fault first_fault() { return {}; }
template <class... Flags> DEVICE Fault first_fault(const Fault* flag, Flags... others) {
    return flag && flag->site ? *flag : first_fault(others...);
}

DEVICE bool is_first_thread() { return !(threadIdx.x | threadIdx.y | threadIdx.z | blockIdx.x | blockIdx.y | blockIdx.z); }

}  // namespace rust
#endif
