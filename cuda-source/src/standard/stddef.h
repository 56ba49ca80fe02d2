namespace std {
using ::size_t;
using ::ptrdiff_t;
}
