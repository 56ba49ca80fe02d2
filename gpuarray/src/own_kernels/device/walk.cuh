// The loops around a user's code. Block b takes elements b * span up to (b + 1) * span, and its threads take turns.

struct Space {
    i64 n, span;
    void *result, *partials;
    Pack<Axis, RANK> axes;
};

DEVICE i64 length(const Space& space) { return space.n; }

// Const numbers are read through the read-only cache, which lets the compiler start every load before the first store.
template <class T>
DEVICE T& element_at(T* address) { return *address; }
template <class T, char K = Kind<T>::letter, class = char[K == 'i' || K == 'u' || K == 'f' ? 1 : -1]>
DEVICE T element_at(const T* address) { return __ldg(address); }
// The byte may hold anything.
DEVICE bool element_at(const bool* address) { return __ldg(reinterpret_cast<const u8*>(address)) != 0; }

// What the user's code gets in place of a pointer, for a contiguous array that it only subscripts.
template <class T>
struct Dense {
    T* origin;

    DEVICE decltype(auto) operator[](i64 flat) const { return element_at(origin + flat); }
};

typedef Pack<i64, RANK> Strides;

// The same for any layout.
template <class T>
struct Strided {
    T* origin;
    Strides strides;
    Pack<Axis, RANK> axes;

    DEVICE decltype(auto) operator[](i64 flat) const {
        if constexpr (RANK == 1) return element_at(origin + flat * strides.lane[0]);
        Index at[RANK];
        locate<RANK>(axes.lane, Index(flat), at);
        i64 offset = 0;
#pragma unroll
        for (int k = 0; k < RANK; k++) offset += at[k] * strides.lane[k];
        return element_at(origin + offset);
    }
};

template <class T>
DEVICE Strided<T> strided(const Space& space, T* origin, Strides strides) { return {origin, strides, space.axes}; }

// `from`'s bits as another type, which need have no default constructor.
template <class To, class From>
DEVICE To same_bits(const From& from) {
    union Both {
        To to;
        DEVICE Both() {}
    } both;
    memcpy(&both.to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
    return both.to;
}

template <class Element>
DEVICE void for_each(const Space& space, Element element) {
    const i64 start = blockIdx.x * space.span, end = smaller(start + space.span, space.n);
    if (UNROLL > 1 && end - start == UNROLL * THREADS) {
        // With no branch between the elements, their loads can all be in flight at once.
#pragma unroll
        for (int k = 0; k < UNROLL; k++) element(start + threadIdx.x + k * THREADS);
    } else {
#pragma unroll 1
        for (i64 i = start + threadIdx.x; i < end; i += THREADS) element(i);
    }
}

template <class Result, class Element>
DEVICE void store_each(const Space& space, Element element) {
    Result* results = static_cast<Result*>(space.result);
    for_each(space, [&](i64 i) { results[i] = Result(element(i)); });
}
