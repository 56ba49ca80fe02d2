// Integer intrinsics, bit casts, and loads and stores with a cache hint.

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(__emu::u64 x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __brev(unsigned x) {
    x = (x & 0x55555555) << 1 | (x >> 1 & 0x55555555);
    x = (x & 0x33333333) << 2 | (x >> 2 & 0x33333333);
    return __builtin_bswap32((x & 0x0f0f0f0f) << 4 | (x >> 4 & 0x0f0f0f0f));
}
inline __emu::u64 __brevll(__emu::u64 x) { return __emu::u64(__brev(x)) << 32 | __brev(x >> 32); }
inline unsigned __byte_perm(unsigned x, unsigned y, unsigned picks) {
    unsigned result = 0;
    for (int i = 0; i < 4; i++) result |= ((__emu::u64(y) << 32 | x) >> 8 * (picks >> 4 * i & 7) & 255) << 8 * i;
    return result;
}
inline unsigned __funnelshift_lc(unsigned x, unsigned y, unsigned n) {
    return (__emu::u64(y) << 32 | x) << (n < 32 ? n : 32) >> 32;
}
inline unsigned __funnelshift_rc(unsigned x, unsigned y, unsigned n) {
    return (__emu::u64(y) << 32 | x) >> (n < 32 ? n : 32);
}
inline unsigned __funnelshift_l(unsigned x, unsigned y, unsigned n) { return __funnelshift_lc(x, y, n & 31); }
inline unsigned __funnelshift_r(unsigned x, unsigned y, unsigned n) { return __funnelshift_rc(x, y, n & 31); }

inline int __mulhi(int x, int y) { return (long long)x * y >> 32; }
inline unsigned __umulhi(unsigned x, unsigned y) { return __emu::u64(x) * y >> 32; }
inline long long __mul64hi(long long x, long long y) { return (__int128)x * y >> 64; }
inline __emu::u64 __umul64hi(__emu::u64 x, __emu::u64 y) { return (unsigned __int128)x * y >> 64; }
inline int __mul24(int x, int y) { return (long long)(int(unsigned(x) << 8) >> 8) * (int(unsigned(y) << 8) >> 8); }
inline unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
inline int __hadd(int x, int y) { return ((long long)x + y) >> 1; }
inline int __rhadd(int x, int y) { return ((long long)x + y + 1) >> 1; }
inline unsigned __uhadd(unsigned x, unsigned y) { return (__emu::u64(x) + y) >> 1; }
inline unsigned __urhadd(unsigned x, unsigned y) { return (__emu::u64(x) + y + 1) >> 1; }
inline unsigned __sad(int x, int y, unsigned z) { return z + (x > y ? unsigned(x) - y : unsigned(y) - x); }
inline unsigned __usad(unsigned x, unsigned y, unsigned z) { return z + (x > y ? x - y : y - x); }
inline int __dp4a(int x, int y, int z) {
    for (int i = 0; i < 32; i += 8) z += (signed char)(x >> i) * (signed char)(y >> i);
    return z;
}
inline unsigned __dp4a(unsigned x, unsigned y, unsigned z) {
    for (int i = 0; i < 32; i += 8) z += (x >> i & 255) * (y >> i & 255);
    return z;
}

inline int __float_as_int(float x) { return __emu::bits<int>(x); }
inline unsigned __float_as_uint(float x) { return __emu::bits<unsigned>(x); }
inline float __int_as_float(int x) { return __emu::bits<float>(x); }
inline float __uint_as_float(unsigned x) { return __emu::bits<float>(x); }
inline long long __double_as_longlong(double x) { return __emu::bits<long long>(x); }
inline double __longlong_as_double(long long x) { return __emu::bits<double>(x); }
inline int __double2hiint(double x) { return __double_as_longlong(x) >> 32; }
inline int __double2loint(double x) { return __double_as_longlong(x); }
inline double __hiloint2double(int x, int y) { return __emu::bits<double>(__emu::u64(x) << 32 | unsigned(y)); }

template <class T> inline T __ldg(const T *p) { return *p; }
template <class T> inline T __ldca(const T *p) { return *p; }
template <class T> inline T __ldcs(const T *p) { return *p; }
template <class T> inline T __ldlu(const T *p) { return *p; }
// These two are used to read what other blocks write, so they must not be hoisted out of a loop.
template <class T> inline T __ldcg(const T *p) { return __threadfence_block(), *p; }
template <class T> inline T __ldcv(const T *p) { return __threadfence_block(), *p; }
template <class T> inline void __stwb(T *p, __emu::Same<T> x) { *p = x; }
template <class T> inline void __stcg(T *p, __emu::Same<T> x) { *p = x; }
template <class T> inline void __stcs(T *p, __emu::Same<T> x) { *p = x; }
template <class T> inline void __stwt(T *p, __emu::Same<T> x) { *p = x; }
