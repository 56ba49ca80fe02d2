// The scanner of s[i] = factor[i] * s[i - 1] + term[i]. A state is such a map, and merging composes two.

template <class Pair, class T>
struct Recurrence {
    struct State {
        T factor, term;
    };
    typedef Pair In;
    typedef T Out;
    static DEVICE State lift(In both) { return {tuple::part<T, 0>(both), tuple::part<T, sizeof(T)>(both)}; }
    static DEVICE State merge(State a, State b) {
        // A product of many factors may have overflowed.
        return {a.factor * b.factor, a.term == T(0) ? b.term : b.factor * a.term + b.term};
    }
    static DEVICE State identity() { return {T(1), T(0)}; }
    static DEVICE Out result(State state) { return state.term; }
};
