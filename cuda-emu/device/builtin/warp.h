// Barriers with a result, and the operations of a warp.

namespace __emu {

inline unsigned lane() { return thread_rank() % 32; }

template <class T> inline u64 widen(T value) {
    static_assert(sizeof(T) <= 8, "a warp operation takes at most 8 bytes");
    u64 word = 0;
    __builtin_memcpy(&word, &value, sizeof value);
    return word;
}

// The caller's place in the source, as a default argument.
struct Site {
    const char *file;
    unsigned line;
    Site(const char *file = __builtin_FILE(), unsigned line = __builtin_LINE()) : file(file), line(line) {}
};

__attribute__((cold, noinline)) static void warn_of_shuffle(Site site) {
    static __thread unsigned last;
    if (last != site.line) block->warn("a shuffle that reads a lane outside its mask", site.file, last = site.line);
}

template <class T> inline T shuffle(unsigned mask, T value, unsigned source, Site site) {
    if (!(mask >> source & 1)) warn_of_shuffle(site);
    u64 word = wait(SHUFFLE, mask, widen(value), source);
    __builtin_memcpy(&value, &word, sizeof value);
    return value;
}

// The low half holds the lanes that voted yes, the high half all that voted.
inline u64 vote(unsigned mask, int predicate) { return wait(BALLOT, mask, predicate != 0); }

} // namespace __emu

inline int __syncthreads_count(int predicate) { return __emu::wait(__emu::BARRIER, 0, predicate != 0); }
inline int __syncthreads_or(int predicate) { return __syncthreads_count(predicate) != 0; }
inline int __syncthreads_and(int predicate) { return __syncthreads_count(!predicate) == 0; }

inline void __syncwarp(unsigned mask = ~0u) { __emu::vote(mask, 0); }
inline unsigned __ballot_sync(unsigned mask, int predicate) { return __emu::vote(mask, predicate); }
inline int __any_sync(unsigned mask, int predicate) { return __ballot_sync(mask, predicate) != 0; }
inline int __all_sync(unsigned mask, int predicate) { return __ballot_sync(mask, !predicate) == 0; }
inline int __uni_sync(unsigned mask, int predicate) {
    __emu::u64 votes = __emu::vote(mask, predicate);
    return unsigned(votes) == 0 || unsigned(votes) == votes >> 32;
}
inline unsigned __activemask(unsigned line = __builtin_LINE()) { return __emu::wait(__emu::CONVERGE, 0, line); }

template <class T>
inline T __shfl_sync(unsigned mask, T value, int source, int width = 32, __emu::Site site = {}) {
    return __emu::shuffle(mask, value, (__emu::lane() & -width) | (source & (width - 1)), site);
}
template <class T>
inline T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = 32, __emu::Site site = {}) {
    unsigned self = __emu::lane();
    delta &= 31;
    return __emu::shuffle(mask, value, (self & (width - 1)) >= delta ? self - delta : self, site);
}
template <class T>
inline T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = 32, __emu::Site site = {}) {
    unsigned self = __emu::lane();
    delta &= 31;
    return __emu::shuffle(mask, value, (self & (width - 1)) + delta < unsigned(width) ? self + delta : self, site);
}
template <class T>
inline T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = 32, __emu::Site site = {}) {
    unsigned self = __emu::lane(), source = self ^ (flipped & 31);
    return __emu::shuffle(mask, value, source <= (self | (width - 1)) ? source : self, site);
}

template <class T> inline unsigned __match_any_sync(unsigned mask, T value) {
    return __emu::wait(__emu::MATCH, mask, __emu::widen(value));
}
template <class T> inline unsigned __match_all_sync(unsigned mask, T value, int *agreed) {
    __emu::u64 lanes = __emu::wait(__emu::MATCH, mask, __emu::widen(value));
    *agreed = unsigned(lanes) == lanes >> 32;
    return *agreed ? mask : 0;
}
