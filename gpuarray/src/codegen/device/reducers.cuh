// Ways to combine values. Each has a State, which `merge` combines in any order, and a `result`.
// If it is SYMMETRIC, swapping the operands of `merge` does not change the rounding.

namespace reduce {

template <class T>
struct OfValues {
    typedef T State;
    static constexpr bool SYMMETRIC = true;
    static DEVICE T lift(T value) { return value; }
    static DEVICE T result(T state) { return state; }
};

template <class T>
struct Sum : OfValues<T> {
    static DEVICE T identity() { return T(0); }
    static DEVICE T merge(T a, T b) { return a + b; }
};

template <class T>
struct Product : OfValues<T> {
    static DEVICE T identity() { return T(1); }
    static DEVICE T merge(T a, T b) { return a * b; }
};

template <class T>
struct Min : OfValues<T> {
    static DEVICE T identity() { return Limits<T>::highest(); }
    static DEVICE T merge(T a, T b) { return smaller(a, b); }
};

template <class T>
struct Max : OfValues<T> {
    static DEVICE T identity() { return Limits<T>::lowest(); }
    static DEVICE T merge(T a, T b) { return larger(a, b); }
};

#if __CUDA_ARCH__ >= 800
// One instruction in place of three.
template <>
DEVICE f32 Min<f32>::merge(f32 a, f32 b) {
    asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
template <>
DEVICE f32 Max<f32>::merge(f32 a, f32 b) {
    asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
    return a;
}
#endif

template <class T>
struct NanMin : OfValues<T> {
    static DEVICE T identity() { return __int_as_float(0x7fc00000); }
    static DEVICE T merge(T a, T b) { return (a < b) | (b != b) ? a : b; }
};

template <class T>
struct NanMax : NanMin<T> {
    static DEVICE T merge(T a, T b) { return (a > b) | (b != b) ? a : b; }
};

// The first position of the least value, or of the greatest. NaN beats every number, or else loses to all.
template <class T, bool LEAST, bool NAN_WINS>
struct Position {
    struct State {
        T value;
        Index position;
    };
    static constexpr bool SYMMETRIC = true;
    static DEVICE State identity() {
        if constexpr (NAN_WINS) {
            return {LEAST ? Limits<T>::highest() : Limits<T>::lowest(), Limits<Index>::highest()};
        } else {
            return {NanMin<T>::identity(), Limits<Index>::highest()};
        }
    }
    static DEVICE State lift(T value, i64 position) { return {value, Index(position)}; }
    // If nothing beat the identity, all values are equal to it.
    static DEVICE i64 result(State state) { return state.position == Limits<Index>::highest() ? 0 : state.position; }

    static DEVICE bool beats(T a, T b) {
        const bool no_better = LEAST ? a >= b : a <= b;
        return !no_better & (NAN_WINS ? b == b : a == a);
    }

    // `merge`, where `b` comes after `a`.
    static DEVICE State append(State a, State b) {
        const bool takes_b = beats(b.value, a.value);
        return {takes_b ? b.value : a.value, takes_b ? b.position : a.position};
    }

    static DEVICE State merge(State a, State b) {
        const bool takes_b = beats(b.value, a.value) | ((b.position < a.position) & !beats(a.value, b.value));
        return {takes_b ? b.value : a.value, takes_b ? b.position : a.position};
    }
};

template <class T> using ArgMin = Position<T, true, true>;
template <class T> using ArgMax = Position<T, false, true>;
template <class T> using NanArgMin = Position<T, true, false>;
template <class T> using NanArgMax = Position<T, false, false>;

}  // namespace reduce
