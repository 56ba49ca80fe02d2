// Indices that can leave their axis by less than its length, or by more for Nearest, and the rules that bring them back.

namespace edge {

struct Nearest {
    template <class I>
    static DEVICE I inside(I at, I extent) { return smaller(larger(at, I(0)), extent - 1); }
};

struct Wrap {
    template <class I>
    static DEVICE I inside(I at, I extent) { return at < 0 ? at + extent : at >= extent ? at - extent : at; }
};

// REPEATS is 1 if the ends are visited twice.
template <int REPEATS>
struct Mirror {
    template <class I>
    static DEVICE I inside(I at, I extent) { return at < 0 ? -at - REPEATS : at >= extent ? 2 * extent - 2 + REPEATS - at : at; }
};
typedef Mirror<0> Reflect;
typedef Mirror<1> Symmetric;

// The pack at `first`, if that lies inside the line. If not, another, for `mend` to replace.
template <int V, class T, class I>
DEVICE Pack<T, V> load(const T* line, I first, I extent) {
    const T* from = line + larger(smaller(first, extent - V), I(0));
    if constexpr (V * sizeof(T) > 16) {
        return load_each<V>(from);
    } else {
        return ragged::load<V>(from);
    }
}

// The same for a pack that starts SKEW elements into an aligned one. The line holds two packs or more. As in
// `ragged::load`, it reads the aligned words that hold the first and the last element.
template <int V, int SKEW, class T, class I>
DEVICE Pack<T, V> load_skewed(const T* line, I first, I extent) {
    const T* from = line + (first >= 0 && first <= extent - V ? first : first & (V - 1));
    if constexpr (V == 1 || SKEW == 0) {
        return load_pack<V>(from);
    } else {
        const Pack<T, V> both[] = {load_pack<V>(from - SKEW), load_pack<V>(from - SKEW + V)};
        Pack<T, V> pack;
#pragma unroll
        for (int k = 0; k < V; k++) pack.lane[k] = both[(k + SKEW) / V].lane[(k + SKEW) % V];
        return pack;
    }
}

// Apart from `load`, so that no branch comes between the loads.
template <class Rule, int V, class T, class I>
DEVICE void mend(const T* line, I first, I extent, Pack<T, V>& pack) {
    if (first >= 0 && first <= extent - V) return;
#pragma unroll
    for (int k = 0; k < V; k++) pack.lane[k] = line[Rule::inside(first + k, extent)];
}

}  // namespace edge
