// Types and helpers that every kernel uses. Nothing here needs a toolkit header.

#define DEVICE __device__ __forceinline__

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

// Every kernel starts with this. It may be launched while the one before it still runs.
DEVICE void begin() {
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

template <class To, class From>
DEVICE To bit_cast(const From& from) {
    To to;
    memcpy(&to, &from, sizeof(To));
    return to;
}

// The type that arithmetic runs in. Halves overload it.
template <class T>
DEVICE T widen(T x) { return x; }

// An integer as an unsigned one of at least 32 bits, in which overflow is defined.
template <class T>
DEVICE u32 wrap(T x) { return u32(x); }
DEVICE u64 wrap(i64 x) { return u64(x); }
DEVICE u64 wrap(u64 x) { return x; }

// Either NaN is passed on.
template <class T>
DEVICE T smaller(T a, T b) { return (a < b) | (a != a) ? a : b; }
template <class T>
DEVICE T larger(T a, T b) { return (a > b) | (a != a) ? a : b; }

// The ends of an ordered type: infinities for floats.
template <class T>
struct Limits {
    static constexpr bool is_signed = T(-1) < T(0);
    static DEVICE T highest() { return T(~0ull >> (64 - 8 * sizeof(T) + is_signed)); }
    static DEVICE T lowest() { return is_signed ? T(-highest() - 1) : T(0); }
};
template <>
struct Limits<f32> {
    static DEVICE f32 highest() { return __int_as_float(0x7f800000); }
    static DEVICE f32 lowest() { return -highest(); }
};
template <>
struct Limits<f64> {
    static DEVICE f64 highest() { return Limits<f32>::highest(); }
    static DEVICE f64 lowest() { return -highest(); }
};

template <class T, int N>
struct Pack {
    T lane[N];
};

// What one load or store instruction moves.
template <int BYTES>
struct Word;
template <> struct Word<1> { typedef u8 Type; };
template <> struct Word<2> { typedef u16 Type; };
template <> struct Word<4> { typedef u32 Type; };
template <> struct Word<8> { typedef uint2 Type; };
template <> struct Word<16> { typedef uint4 Type; };

// N elements from an address that is a multiple of WIDTH bytes, which divides their size.
template <int N, int WIDTH, class T>
DEVICE Pack<T, N> load_words(const T* from) {
    typedef typename Word<WIDTH>::Type W;
    Pack<W, N * sizeof(T) / WIDTH> words;
#pragma unroll
    for (int i = 0; i < int(N * sizeof(T) / WIDTH); i++) words.lane[i] = reinterpret_cast<const W*>(from)[i];
    return bit_cast<Pack<T, N>>(words);
}

// N elements from an address that is aligned to their size, or to 16 bytes.
template <int N, class T>
DEVICE Pack<T, N> load_pack(const T* from) {
    if constexpr (N == 1) {
        return {{*from}};
    } else {
        return load_words<N, (N * sizeof(T) < 16 ? N * sizeof(T) : 16)>(from);
    }
}

// From any address.
template <int V, class T>
DEVICE Pack<T, V> load_each(const T* from) {
    Pack<T, V> pack;
#pragma unroll
    for (int k = 0; k < V; k++) pack.lane[k] = from[k];
    return pack;
}

template <int N, class T>
DEVICE void store_pack(T* to, const Pack<T, N>& pack) {
    if constexpr (N == 1) {
        *to = pack.lane[0];
    } else {
        constexpr int WIDTH = N * sizeof(T) < 16 ? N * sizeof(T) : 16, WORDS = N * sizeof(T) / WIDTH;
        typedef typename Word<WIDTH>::Type W;
        const Pack<W, WORDS> words = bit_cast<Pack<W, WORDS>>(pack);
#pragma unroll
        for (int i = 0; i < WORDS; i++) reinterpret_cast<W*>(to)[i] = words.lane[i];
    }
}
