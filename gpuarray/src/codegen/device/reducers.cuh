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

// A product of floats as `value` times 2^(STEP * steps). Grouped as a tree, plain partial products would overflow where
// a loop's do not, and then make NaN of a zero. T is R, or a complex number of them.
template <class T, class R>
struct ScaledProduct {
    struct State {
        T value;
        R steps;
    };
    static constexpr bool SYMMETRIC = true;
    static constexpr int STEP = sizeof(R) == 4 ? 86 : 690;

    template <class F> static DEVICE R each(R x, F change) { return change(x); }
    template <class C, class F> static DEVICE C each(C z, F change) { return C(change(z.re), change(z.im)); }
    static DEVICE R size_of(R x) { return fabs(x); }
    template <class C> static DEVICE R size_of(C z) { return fmax(fabs(z.re), fabs(z.im)); }

    // One step brings any number so near to 1 that the product of two such is normal.
    static DEVICE State centred(T value, R steps) {
        constexpr R HALF_STEP = R(sizeof(R) == 4 ? 0x1p43 : 0x1p345);
        const bool is_large = size_of(value) > HALF_STEP, is_small = size_of(value) < 1 / HALF_STEP;
        const R factor = is_large ? 1 / (HALF_STEP * HALF_STEP) : is_small ? HALF_STEP * HALF_STEP : R(1);
        return {each(value, [=](R x) { return x * factor; }), is_large ? steps + 1 : is_small ? steps - 1 : steps};
    }

    static DEVICE State identity() { return {T(1), R(0)}; }
    static DEVICE State lift(T value) { return centred(value, R(0)); }
    static DEVICE State merge(State a, State b) { return centred(a.value * b.value, a.steps + b.steps); }
    static DEVICE T result(State state) {
        if (state.steps == 0) return state.value;
        return each(state.value, [=](R x) { return ldexp(x, STEP * int(fmin(fmax(state.steps, R(-4)), R(4)))); });
    }
};

template <> struct Product<f32> : ScaledProduct<f32, f32> {};
template <> struct Product<f64> : ScaledProduct<f64, f64> {};
template <template <class> class Complex, class R> struct Product<Complex<R>> : ScaledProduct<Complex<R>, R> {};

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
