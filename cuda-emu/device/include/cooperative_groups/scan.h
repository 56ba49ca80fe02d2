#pragma once
#pragma GCC system_header
#include <cooperative_groups/reduce.h>

namespace cooperative_groups {

template <class Group, class T, class Operator = plus<T>>
T inclusive_scan(const Group &group, T value, Operator combine = {}) {
    for (unsigned step = 1; step < group.size(); step *= 2) {
        T other = group.shfl_up(value, step);
        if (group.thread_rank() >= step) value = combine(other, value);
    }
    return value;
}

template <class Group, class T, class Operator = plus<T>>
T exclusive_scan(const Group &group, T value, Operator combine = {}) {
    T before = group.shfl_up(inclusive_scan(group, value, combine), 1);
    return group.thread_rank() ? before : T{};
}

} // namespace cooperative_groups
