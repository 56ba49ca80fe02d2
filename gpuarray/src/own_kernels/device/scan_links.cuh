// Follows the user's text, and hands its fold to `scanner.cuh`, which knows a struct only as bits.

namespace __gpuarray_scan {

using ::gpuarray::detail::same_bits;
using ::__gpuarray::__State;

__device__ __forceinline__ __Total __combine(__Total __a, __Total __b) {
    return same_bits<__Total>(::__gpuarray::__combine(same_bits<__State>(__a), same_bits<__State>(__b)));
}

__device__ __forceinline__ __Total __neutral() { return same_bits<__Total>(::__gpuarray::__neutral()); }

}  // namespace __gpuarray_scan
