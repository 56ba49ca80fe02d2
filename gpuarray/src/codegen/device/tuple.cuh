// The results of a function in Rust that returns a tuple travel as one value.

namespace tuple {

template <class Part, int OFFSET, class Whole>
DEVICE Part part(const Whole& whole) {
    Part part;
    memcpy(&part, reinterpret_cast<const char*>(&whole) + OFFSET, sizeof part);
    return part;
}

}  // namespace tuple
