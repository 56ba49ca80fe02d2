// Blocks, tiles, coalesced threads, and the grid of a cooperative launch.
#pragma once
#pragma GCC system_header

namespace cooperative_groups {

// A block, a tile of several warps, or some lanes of a warp.
class thread_group {
  protected:
    // Both are 0 for a block.
    unsigned __lanes, __span;

    unsigned __lane_of(unsigned rank) const {
        unsigned rest = __lanes;
        while (rank--) rest &= rest - 1;
        return __ffs(rest) - 1;
    }
    unsigned __by_rank(unsigned lanes) const {
        unsigned ranks = 0;
        for (unsigned rank = 0; rank < size(); rank++) ranks |= (lanes >> __lane_of(rank) & 1) << rank;
        return ranks;
    }

  public:
    explicit thread_group(unsigned lanes, unsigned span = 0) : __lanes(lanes), __span(span) {}
    unsigned size() const { return __lanes ? __popc(__lanes) : __span ? __span : blockDim.x * blockDim.y * blockDim.z; }
    unsigned num_threads() const { return size(); }
    unsigned thread_rank() const {
        return __lanes ? __popc(__lanes & ((1u << __emu::lane()) - 1)) : __emu::thread_rank() & (__span - 1);
    }
    void sync() const { __lanes ? __syncwarp(__lanes) : __span ? void(__across(0, 0)) : __syncthreads(); }

    // The value of the thread with this rank, or the sum of all if there is none.
    unsigned __across(unsigned value, unsigned rank) const { return __emu::wait(__emu::TILE, __span, value, rank); }

    thread_group __tile(unsigned threads) const {
        if (threads == 0 || threads > (__lanes ? 32 : 1024) || threads & (threads - 1)) __trap();
        if (threads > 32) return thread_group(0, threads);
        if (!__lanes) return thread_group(~0u >> (32 - threads) << (__emu::lane() & -threads));
        unsigned first = thread_rank() & -threads, lanes = 0;
        for (unsigned rank = first; rank < first + threads && rank < size(); rank++) lanes |= 1u << __lane_of(rank);
        return thread_group(lanes);
    }
};

struct thread_block : thread_group {
    thread_block() : thread_group(0) {}
    static dim3 group_index() { return blockIdx; }
    static dim3 thread_index() { return threadIdx; }
    static dim3 group_dim() { return blockDim; }
    static dim3 dim_threads() { return blockDim; }
};

class coalesced_group : public thread_group {
    unsigned __rank, __count;

    template <class T> T __from(T value, unsigned rank) const {
        unsigned words[(sizeof(T) + 3) / 4] = {}, source = rank < size() ? rank : thread_rank();
        __builtin_memcpy(words, &value, sizeof value);
        for (unsigned &word : words) word = __span ? __across(word, source) : __shfl_sync(__lanes, word, __lane_of(source));
        __builtin_memcpy(&value, words, sizeof value);
        return value;
    }

  public:
    explicit coalesced_group(thread_group lanes, unsigned rank = 0, unsigned count = 1)
        : thread_group(lanes), __rank(rank), __count(count) {}
    unsigned meta_group_rank() const { return __rank; }
    unsigned meta_group_size() const { return __count; }
    template <class T> T shfl(T value, unsigned rank) const { return __from(value, rank % size()); }
    template <class T> T shfl_up(T value, unsigned delta) const { return __from(value, thread_rank() - delta); }
    template <class T> T shfl_down(T value, unsigned delta) const { return __from(value, thread_rank() + delta); }
    template <class T> T shfl_xor(T value, unsigned flipped) const { return __from(value, thread_rank() ^ flipped); }
    template <class T> unsigned match_any(T value) const { return __by_rank(__match_any_sync(__lanes, value)); }
    unsigned ballot(int predicate) const { return __by_rank(__ballot_sync(__lanes, predicate)); }
    int any(int predicate) const { return __span ? __across(!!predicate, ~0u) != 0 : __any_sync(__lanes, predicate); }
    int all(int predicate) const { return !any(!predicate); }
    template <class T> unsigned match_all(T value, int &agreed) const {
        return __by_rank(__match_all_sync(__lanes, value, &agreed));
    }

    // The threads with the same label. The parts are numbered by their first lanes.
    template <class T> coalesced_group __part(T label) const {
        unsigned same = __match_any_sync(__lanes, label), first = same & -same;
        unsigned firsts = __ballot_sync(__lanes, first == 1u << __emu::lane());
        return coalesced_group(thread_group(same), __popc(firsts & (first - 1)), __popc(firsts));
    }
};

template <unsigned Size, class Parent = void> class thread_block_tile : public coalesced_group {
  public:
    explicit thread_block_tile(const thread_group &parent)
        : coalesced_group(parent.__tile(Size), parent.thread_rank() / Size, (parent.size() + Size - 1) / Size) {}
    template <class Other>
    thread_block_tile(const thread_block_tile<Size, Other> &tile) : coalesced_group((const coalesced_group &)tile) {}
    static constexpr unsigned size() { return Size; }
    static constexpr unsigned num_threads() { return Size; }
};

struct grid_group {
    static bool is_valid() { return __emu::block->grid_barrier; }
    static unsigned long long num_blocks() { return 1ull * gridDim.x * gridDim.y * gridDim.z; }
    static unsigned long long block_rank() { return __emu::block->index; }
    static unsigned long long size() { return num_blocks() * thread_block().size(); }
    static unsigned long long num_threads() { return size(); }
    static unsigned long long thread_rank() { return block_rank() * thread_block().size() + __emu::thread_rank(); }
    static dim3 block_index() { return blockIdx; }
    static dim3 group_dim() { return gridDim; }
    static dim3 dim_blocks() { return gridDim; }
    static void sync() {
        if (!is_valid()) __emu::fail(__emu::LAUNCH_FAILED, "a grid barrier needs a cooperative launch", nullptr, 0);
        __syncthreads();
        if (__emu::thread_rank() == 0) {
            unsigned *arrived = __emu::block->grid_barrier, blocks = num_blocks();
            unsigned goal = (atomicAdd(arrived, 1u) / blocks + 1) * blocks;
            while (atomicAdd(arrived, 0u) < goal) __nanosleep(0);
        }
        __syncthreads();
    }
};

// A GPU before compute capability 8.0 needs this memory for tiles of several warps.
template <unsigned Threads = 1024> struct block_tile_memory {};

inline thread_block this_thread_block() { return {}; }
template <unsigned Threads> thread_block this_thread_block(block_tile_memory<Threads> &) { return {}; }
inline thread_block_tile<1> this_thread() { return thread_block_tile<1>(thread_block()); }
inline grid_group this_grid() { return {}; }
inline coalesced_group coalesced_threads(unsigned line = __builtin_LINE()) {
    return coalesced_group(thread_group(__activemask(line)));
}
inline thread_group tiled_partition(const thread_group &parent, unsigned threads) { return parent.__tile(threads); }
template <unsigned Size, class Parent> thread_block_tile<Size, Parent> tiled_partition(const Parent &parent) {
    return thread_block_tile<Size, Parent>(parent);
}
inline coalesced_group tiled_partition(const coalesced_group &parent, unsigned threads) {
    return coalesced_group(parent.__tile(threads), parent.thread_rank() / threads, (parent.size() - 1) / threads + 1);
}
template <class T> coalesced_group labeled_partition(const coalesced_group &parent, T label) {
    return parent.__part(label);
}
inline coalesced_group binary_partition(const coalesced_group &parent, bool side) {
    return coalesced_group(parent.__part(int(side)), side, 2);
}
template <class Group> auto thread_rank(const Group &group) { return group.thread_rank(); }
template <class Group> auto group_size(const Group &group) { return group.size(); }
template <class Group> void sync(const Group &group) { group.sync(); }

} // namespace cooperative_groups
