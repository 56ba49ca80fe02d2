// The copy is made at once, each thread taking a share.
#pragma once
#pragma GCC system_header
#include <cooperative_groups.h>

namespace cooperative_groups {

template <class Group, class T> void memcpy_async(const Group &group, T *to, const T *from, size_t bytes) {
    size_t first = bytes * group.thread_rank() / group.size(), end = bytes * (group.thread_rank() + 1) / group.size();
    __builtin_memcpy((char *)to + first, (const char *)from + first, end - first);
}
template <class Group, class T> void memcpy_async(const Group &group, T *to, size_t room, const T *from, size_t count) {
    memcpy_async(group, to, from, (room < count ? room : count) * sizeof(T));
}
template <class Group> void wait(const Group &group) { group.sync(); }
template <unsigned Stage, class Group> void wait_prior(const Group &group) { group.sync(); }

} // namespace cooperative_groups
