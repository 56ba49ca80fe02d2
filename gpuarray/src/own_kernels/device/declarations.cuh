// Types that `describe` knows by name. They are defined only where the user's code needs them.

struct __half;
struct __nv_bfloat16;

namespace gpuarray {

namespace detail {
struct f16;
struct bf16;
}  // namespace detail

template <class Bits>
struct Half;
typedef Half<detail::f16> f16;
typedef Half<detail::bf16> bf16;

template <class T>
struct complex;

}  // namespace gpuarray
