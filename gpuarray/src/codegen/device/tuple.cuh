// The results of a function in Rust that returns a tuple travel as one value.

namespace tuple {

// A `bool` must be 0 or 1, whatever byte it is made from.
template <class Part> DEVICE void copy_bits(Part& part, const char* from) { memcpy(&part, from, sizeof part); }
DEVICE void copy_bits(bool& part, const char* from) { part = *from != 0; }

template <class Part, int OFFSET, class Whole>
DEVICE Part part(const Whole& whole) {
    Part part;
    copy_bits(part, reinterpret_cast<const char*>(&whole) + OFFSET);
    return part;
}

template <class Whole, class Part>
DEVICE Whole pair(Part first, Part second) {
    const Part parts[] = {first, second};
    Whole whole;
    memcpy(&whole, parts, sizeof whole);
    return whole;
}

}  // namespace tuple
