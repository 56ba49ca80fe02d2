// The sum of squared distances from the mean in one pass, by Chan's rule for merging two samples.

namespace reduce {

// Of counts, so 2 ulp do no harm.
DEVICE f32 share(f32 part, f32 whole) { return __fdividef(part, whole); }
DEVICE f64 share(f64 part, f64 whole) { return part / whole; }

template <class T>
struct Deviations {
    // The mean is kept as its distance from one of the values, so that a large one costs no digits.
    struct State {
        T count, origin, mean, squares;
    };
    static constexpr bool SYMMETRIC = false;
    static DEVICE State identity() { return {T(0), T(0), T(0), T(0)}; }
    // A negative zero drops out of a sum when the kernel is compiled.
    static DEVICE State lift(T value) { return {T(1), value, T(-0.0), T(-0.0)}; }
    // An infinity among the values gives NaN.
    static DEVICE T result(State state) { return state.squares + (state.mean - state.mean); }

    static DEVICE State merge(State a, State b) {
        const T count = a.count + b.count, origin = a.count > 0 ? a.origin : b.origin;
        const T apart = (b.origin - origin) + (b.mean - a.mean), step = apart * share(b.count, larger(count, T(1)));
        return {count, origin, a.mean + step, a.squares + b.squares + step * a.count * apart};
    }
};

}  // namespace reduce
