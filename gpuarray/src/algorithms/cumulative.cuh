// The built-in scans: a reducer's running state over elements of type T, as elements of type R.

template <class T, class R, class Reducer, bool IS_BOOL>
struct Cumulative : Reducer {
    typedef T In;
    typedef typename Reducer::State State;
    typedef R Out;
    typedef decltype(Reducer::result(Reducer::identity())) Value;

    static DEVICE State lift(T value) {
        if constexpr (IS_BOOL) {
            return Reducer::lift(Value(value != 0));
        } else {
            return Reducer::lift(Value(widen(value)));
        }
    }
    static DEVICE R result(State state) { return R(Reducer::result(state)); }
};
