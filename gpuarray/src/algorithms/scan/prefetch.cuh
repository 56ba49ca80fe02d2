// Asks for BYTES near `from` to be brought into the L2 cache, for a block that starts later. It then waits less for its
// tile, and so do the blocks that wait for it. The array starts at a multiple of 16 bytes.
template <u32 BYTES>
DEVICE void prefetch(const void* from) {
#if __CUDA_ARCH__ >= 900
    const u64 aligned = __cvta_generic_to_global(from) & ~15ull;
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(aligned), "r"(BYTES / 16 * 16));
#endif
}
