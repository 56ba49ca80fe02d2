#pragma once
#pragma GCC system_header
#include <cooperative_groups.h>

namespace cooperative_groups {

#define __OPERATOR(name, result) \
    template <class T> struct name { T operator()(T x, T y) const { return result; } };
__OPERATOR(plus, x + y) __OPERATOR(less, y < x ? y : x) __OPERATOR(greater, x < y ? y : x)
__OPERATOR(bit_and, x & y) __OPERATOR(bit_or, x | y) __OPERATOR(bit_xor, x ^ y)
#undef __OPERATOR

template <class Group, class T, class Operator> T reduce(const Group &group, T value, Operator combine) {
    for (unsigned step = 512; step; step /= 2) {
        if (step >= group.size()) continue;
        T other = group.shfl_down(value, step);
        if (group.thread_rank() + step < group.size()) value = combine(value, other);
    }
    return group.shfl(value, 0);
}

} // namespace cooperative_groups
