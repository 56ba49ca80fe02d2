// The little of `std` that NVRTC has built in.

namespace std {

template <class T> struct __unreferenced { typedef T type; };
template <class T> struct __unreferenced<T &> { typedef T type; };
template <class T> struct __unreferenced<T &&> { typedef T type; };

template <class T> constexpr typename __unreferenced<T>::type &&move(T &&x) noexcept {
    return static_cast<typename __unreferenced<T>::type &&>(x);
}
template <class T> constexpr T &&forward(typename __unreferenced<T>::type &x) noexcept { return static_cast<T &&>(x); }
template <class T> constexpr T &&forward(typename __unreferenced<T>::type &&x) noexcept { return static_cast<T &&>(x); }

template <class T> class initializer_list {
    const T *first = nullptr;
    size_t count = 0;
    constexpr initializer_list(const T *first, size_t count) : first(first), count(count) {}

  public:
    constexpr initializer_list() = default;
    constexpr size_t size() const { return count; }
    constexpr const T *begin() const { return first; }
    constexpr const T *end() const { return first + count; }
};

} // namespace std
