// The 16-bit floats for a user's code, with no toolkit header. They convert to and from `float`, in which they compute.

template <class Bits>
struct Half {
    Bits bits;
    Half() = default;
    DEVICE Half(float x) : bits(x) {}
    DEVICE operator float() const { return detail::widen(bits); }
    DEVICE Half& operator+=(float x) { return *this = float(*this) + x; }
    DEVICE Half& operator-=(float x) { return *this = float(*this) - x; }
    DEVICE Half& operator*=(float x) { return *this = float(*this) * x; }
    DEVICE Half& operator/=(float x) { return *this = float(*this) / x; }
};
