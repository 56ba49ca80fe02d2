// A user's scan as the library's scan sees it. `scan_links.cuh` defines the two functions.

DEVICE __Total __combine(__Total a, __Total b);
DEVICE __Total __neutral();

struct Scanner {
    typedef Stored In;
    typedef __Total State;
    typedef Stored Out;
    static DEVICE State lift(In value) { return State(widen(value)); }
    static DEVICE State merge(State a, State b) { return __combine(a, b); }
    static DEVICE State identity() { return __neutral(); }
    static DEVICE Out result(State state) { return Out(state); }
};
