// Atomic minima and maxima for every ordered type, as the rule of a scatter. NaN beats every number.

namespace atomic {

template <bool IS_MAX>
struct Extreme {
    template <class T>
    static DEVICE T neutral() {
        typedef Limits<decltype(widen(T()))> Ends;
        return T(IS_MAX ? Ends::lowest() : Ends::highest());
    }

    template <class T>
    static DEVICE bool beats(T value, T old) {
        const auto a = widen(value), b = widen(old);
        return b == b && !(IS_MAX ? a <= b : a >= b);
    }

    template <class T>
    static DEVICE T of(T a, T b) { return beats(b, a) ? b : a; }

    template <class T>
    static DEVICE void offer(T* to, T value) {
        if constexpr (sizeof(T) < 4) {
            update_narrow(to, [=](T old) { return of(old, value); });
        } else if constexpr (IS_MAX) {
            atomicMax(to, value);
        } else {
            atomicMin(to, value);
        }
    }

    // The bits of floats rise with them as signed integers where the sign is clear, and else fall as unsigned ones.
    // A NaN becomes the one that lies at the winning end of both orders.
    template <class Signed, class Unsigned, class T>
    static DEVICE void offer_float(T* to, T value) {
        const Signed bits = value == value ? bit_cast<Signed>(value) : IS_MAX ? Limits<Signed>::highest() : Signed(-1);
        if (bits >= 0) {
            offer(reinterpret_cast<Signed*>(to), bits);
        } else {
            Extreme<!IS_MAX>::offer(reinterpret_cast<Unsigned*>(to), Unsigned(bits));
        }
    }
    static DEVICE void offer(f32* to, f32 value) { offer_float<i32, u32>(to, value); }
    static DEVICE void offer(f64* to, f64 value) { offer_float<i64, u64>(to, value); }

    // Most values lose to what is there, which a plain load shows even if it is stale. It also keeps a NaN that was there
    // from the start, whatever its sign.
    template <class T>
    static DEVICE void into(T* to, T value) {
        if (beats(value, *to)) offer(to, value);
    }

    template <class T>
    static DEVICE void into_shared(T* to, T value) { offer(to, value); }
};

}  // namespace atomic
