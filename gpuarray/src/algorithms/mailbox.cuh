// Words that one block posts and later blocks of the same launch poll. A word holds its own "ready" mark, so no fence
// is needed. Waiting is safe because blocks start in order: whoever is waited for is already running.

namespace mailbox {

#if __CUDA_ARCH__ >= 700 && !defined(__CUDA_EMU__)
DEVICE void post(u32* to, u32 word) { asm volatile("st.relaxed.gpu.u32 [%0], %1;" ::"l"(to), "r"(word) : "memory"); }
DEVICE void post(u64* to, u64 word) { asm volatile("st.relaxed.gpu.u64 [%0], %1;" ::"l"(to), "l"(word) : "memory"); }
DEVICE u32 peek(u32* from) {
    u32 word;
    asm volatile("ld.relaxed.gpu.u32 %0, [%1];" : "=r"(word) : "l"(from) : "memory");
    return word;
}
DEVICE u64 peek(u64* from) {
    u64 word;
    asm volatile("ld.relaxed.gpu.u64 %0, [%1];" : "=l"(word) : "l"(from) : "memory");
    return word;
}
#elif __CUDA_ARCH__ < 700
// Pascal has no scopes. Its volatile accesses go to the L2 cache, which all blocks share.
template <class W>
DEVICE void post(W* to, W word) { *static_cast<volatile W*>(to) = word; }
template <class W>
DEVICE W peek(W* from) { return *static_cast<volatile W*>(from); }
#else
template <class W>
DEVICE void post(W* to, W word) { atomicExch(to, word); }
template <class W>
DEVICE W peek(W* from) { return atomicOr(from, W(0)); }
#endif

// Between two polls.
DEVICE void pause() {
#if __CUDA_ARCH__ >= 700
    __nanosleep(20);
#endif
}

}  // namespace mailbox
