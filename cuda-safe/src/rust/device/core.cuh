// Rust's types and operators. Nothing here needs a toolkit header.
#ifndef RUST_CORE
#define RUST_CORE
#define DEVICE __device__ __forceinline__

namespace rust {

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
// Memory may hold any byte where a `bool` should be.
typedef u8 boolean;

struct Unit {};
template <class T, u64 N> struct Array { T at[N]; };
template <class T> using Reference = T*;
template <class T> struct Slice { T* data; u64 len; };
// A negative stride wraps.
template <class T, u64 N> struct NdSlice { T* data; Array<u64, N> shape, strides; };

template <class T, u64 N> DEVICE Array<T, N> repeat(T element) {
    Array<T, N> array;
    for (u64 i = 0; i < N; i++) array.at[i] = element;
    return array;
}
template <class T, u64 N> DEVICE Slice<T> as_slice(Array<T, N>* array) { return {array->at, N}; }
template <class T, u64 N> DEVICE Slice<const T> as_slice(const Array<T, N>* array) { return {array->at, N}; }
template <class T> DEVICE Slice<T> subslice(Slice<T> all, u64 start, u64 end) { return {all.data + start, end - start}; }
template <class T> DEVICE const T* read_only(T* x) { return x; }
template <class T> DEVICE Slice<const T> read_only(Slice<T> x) { return {x.data, x.len}; }
template <class T, u64 N> DEVICE NdSlice<const T, N> read_only(NdSlice<T, N> x) { return {x.data, x.shape, x.strides}; }
template <class T, u64 N> DEVICE u64 len(NdSlice<T, N> x) {
    u64 len = 1;
    for (u64 axis = 0; axis < N; axis++) len *= x.shape.at[axis];
    return len;
}

// C may assume that a loop with no side effect ends.
DEVICE void may_not_end() { asm volatile(""); }

// The unsigned type of a size, and the one that its arithmetic wraps in.
template <int BYTES> struct Integer;
template <> struct Integer<1> { typedef u8 Bits; typedef u32 Word; };
template <> struct Integer<2> { typedef u16 Bits; typedef u32 Word; };
template <> struct Integer<4> { typedef u32 Bits; typedef u32 Word; };
template <> struct Integer<8> { typedef u64 Bits; typedef u64 Word; };
template <class T> using Bits = typename Integer<sizeof(T)>::Bits;
template <class T> using Word = typename Integer<sizeof(T)>::Word;
template <class T> constexpr u32 BITS = 8 * sizeof(T);
template <class T> constexpr bool IS_SIGNED = T(-1) < T(0);
template <class T> constexpr T GREATEST = T(~0ull >> (64 - BITS<T> + IS_SIGNED<T>));
template <class T> constexpr T LEAST = T(~GREATEST<T>);

template <class T> DEVICE T wrapping_add(T a, T b) { return T(Word<T>(a) + Word<T>(b)); }
template <class T> DEVICE T wrapping_sub(T a, T b) { return T(Word<T>(a) - Word<T>(b)); }
template <class T> DEVICE T wrapping_mul(T a, T b) { return T(Word<T>(a) * Word<T>(b)); }
template <class T> DEVICE T wrapping_neg(T a) { return T(0 - Word<T>(a)); }
template <class T> DEVICE T wrapping_shl(T a, u32 by) { return T(Word<T>(a) << by % BITS<T>); }
template <class T> DEVICE T wrapping_shr(T a, u32 by) { return T(a >> by % BITS<T>); }
template <class T> DEVICE bool is_least(T a) { return a == LEAST<T>; }
DEVICE f32 rem(f32 a, f32 b) { return fmodf(a, b); }
DEVICE f64 rem(f64 a, f64 b) { return fmod(a, b); }

// C's own `bool` must be 0 or 1, whatever byte it is made from.
template <class To> DEVICE void copy_bits(To& to, const void* from) { memcpy(&to, from, sizeof to); }
DEVICE void copy_bits(bool& to, const void* from) { to = *(const u8*)from != 0; }
template <class To, class From> DEVICE To from_bits(From from) {
    static_assert(sizeof(To) == sizeof(From), "a bit cast keeps the size");
    To to;
    copy_bits(to, &from);
    return to;
}
template <class T> DEVICE Bits<T> to_bits(T x) { return from_bits<Bits<T>>(x); }

template <class To, class From> DEVICE To saturating_cast(From x) {
    if constexpr (sizeof(To) == 4 && sizeof(From) == 4) {
        return IS_SIGNED<To> ? To(__float2int_rz(x)) : To(__float2uint_rz(x));
    } else {
        return x != x ? To(0) : x <= From(LEAST<To>) ? LEAST<To> : x >= From(GREATEST<To>) ? GREATEST<To> : To(x);
    }
}

// A range with `rev` or `step_by`. It never steps past `last`, so nothing overflows.
template <class T> struct Steps {
    T at, last;
    u64 step;
    bool descends, has_more;

    DEVICE Bits<T> left() const { return Bits<T>(descends ? wrapping_sub(at, last) : wrapping_sub(last, at)); }
    DEVICE T after(u64 distance) const { return descends ? wrapping_sub(at, T(distance)) : wrapping_add(at, T(distance)); }
    DEVICE Steps rev() const { return {after(left() - left() % step), at, step, !descends, has_more}; }
    DEVICE Steps step_by(u64 by) const { return {at, last, by, descends, has_more}; }
    DEVICE void advance() { has_more = left() >= step, at = after(step); }
};
template <class T> DEVICE Steps<T> through(T first, T last) { return {first, last, 1, false, first <= last}; }
template <class T> DEVICE Steps<T> until(T first, T end) { return {first, wrapping_sub(end, T(1)), 1, false, first < end}; }

}  // namespace rust
#endif
