// Lines that stay in registers through STEPS algorithms, with a section of elementwise work before each and after the last.
//
// `Chain<K>::Step` has the element types `In` and `Out`, the holdings `Before` and `After`, and
// `run(const In*, Out*, Seat given, Seat wanted)`. `Chain<K>::Section` is generated, and so is `roll`, which gives the
// last section's index. The last axis is that of the line.

// Loads in flight at once, in bytes for each thread. The first section has all the registers to itself.
constexpr int FIRST_BYTES = 352, LATER_BYTES = 64;

// Runs section K on each element that the thread holds, and gives `take` its number, its index and its outputs.
template <int K, class Held, class T, class Take>
DEVICE void run_section(const Params& p, const Index* line, u32 thread, const T* held, Take take) {
    typedef typename Chain<K>::Section S;
    constexpr int V = S::LANES, PACKS = Held::SLOTS * Held::RUN / V;
    constexpr int FIT = (K == 0 ? FIRST_BYTES : LATER_BYTES) / sizeof(typename S::In), BATCH = FIT < 1 ? 1 : FIT;
    Index at[PACKS][RANK];
    bool counts[PACKS];
    typename S::In in[PACKS];
#pragma unroll
    for (int first = 0; first < PACKS; first += BATCH) {
#pragma unroll
        for (int u = first; u < first + BATCH && u < PACKS; u++) {
#pragma unroll
            for (int axis = 0; axis < RANK - 1; axis++) at[u][axis] = line[axis];
            Index place = Held::place(thread, u * V / Held::RUN) * Held::RUN + u * V % Held::RUN;
            counts[u] = Held::holds(thread, u * V / Held::RUN);
            if constexpr (K == STEPS && CROPPED) {
                place -= p.start;
                if (Unsigned(place) >= Unsigned(p.length)) counts[u] = false, place = 0;
            }
            at[u][RANK - 1] = place;
            if constexpr (K == STEPS) roll(p, at[u]);
            S::fetch(p, at[u], in[u]);
        }
#pragma unroll
        for (int u = first; u < first + BATCH && u < PACKS; u++) {
            typename S::Handed given;
            if constexpr (K > 0) given.held = load_each<V>(held + u * V);
            take(u, at[u], counts[u], S::work(p, at[u], in[u], given));
        }
    }
}

// From the results of step K - 1, if there is one, to the outputs of the last section, which only a team whose line
// `counts` runs.
template <int K, class Held, class T, class Take>
DEVICE void run_from(const Params& p, const Index* loaded, const Index* stored, bool counts, const T* held, Take take) {
    const Seat wanted = seat<STORES_ACROSS>(), given = K == 0 ? seat<LOADS_ACROSS>() : wanted;
    if constexpr (K == STEPS) {
        if (counts) run_section<K, Held>(p, stored, wanted.thread, held, take);
    } else {
        typedef typename Chain<K>::Step Step;
        constexpr int V = Chain<K>::Section::LANES;
        typename Step::In in[Step::Before::SLOTS * Step::Before::RUN];
        typename Step::Out out[Step::After::SLOTS * Step::After::RUN];
        const auto keep = [&](int u, Index*, bool, const typename Chain<K>::Section::Out& result) {
#pragma unroll
            for (int k = 0; k < V; k++) in[u * V + k] = result.lane[k];
        };
        run_section<K, typename Step::Before>(p, K == 0 ? loaded : stored, given.thread, held, keep);
        Step::run(in, out, given, wanted);
        run_from<K + 1, typename Step::After>(p, loaded, stored, counts, out, take);
    }
}

typedef Chain<STEPS>::Section Last;
typedef Chain<STEPS - 1>::Step::After LastHeld;

// A thread reduces what it holds, and leaves partial results for a later kernel. Along axis FOLDED, if that is not the
// last, its team takes every `parts`th line in turn. If FOLDS_LINE, all its slots go into one.
template <class S>
DEVICE void run_folds(const Params& p, Index* loaded, Index* stored, bool is_real) {
    constexpr int TOTALS = FOLDS_LINE ? 1 : LastHeld::SLOTS * LastHeld::RUN;
    constexpr bool LOOPS = FOLDED < RANK - 1;
    const u32 thread = seat<STORES_ACROSS>().thread;
    const Index part = LOOPS ? stored[FOLDED] : 0, parts = p.axes[LOOPS ? FOLDED : 0].extent;
    typename S::Out totals[TOTALS];
#pragma unroll
    for (int u = 0; u < TOTALS; u++) totals[u] = S::identity();
#pragma unroll 1
    for (Index first = 0; first < (LOOPS ? p.folded : 1); first += parts) {
        const bool is_there = first + part < p.folded;
        if constexpr (LOOPS) loaded[FOLDED] = stored[FOLDED] = is_there ? first + part : part;
        const auto add = [&](int u, Index*, bool counts, const typename S::Out& out) {
            if (counts || !FOLDS_LINE) totals[u % TOTALS] = S::merge(totals[u % TOTALS], out);
        };
        run_from<0, void>(p, loaded, stored, is_there, static_cast<const int*>(nullptr), add);
    }
    if constexpr (LOOPS) stored[FOLDED] = part;
#pragma unroll
    for (int u = 0; u < TOTALS; u++) {
        const Index place = LastHeld::place(thread, u / LastHeld::RUN) * LastHeld::RUN + u % LastHeld::RUN - p.start;
        const bool counts = LastHeld::holds(thread, u / LastHeld::RUN) && Unsigned(place) < Unsigned(p.length);
        stored[RANK - 1] = FOLDS_LINE ? Index(thread) : place;
        if (is_real && (counts || FOLDS_LINE)) S::put(p, stored, totals[u]);
    }
}

template <class S = Last>
DEVICE void run(const Params& p) {
    // Spare teams work on the last line, so that they meet every barrier.
    const Index first = Index(blockIdx.x) * LINES, own = first + seat<STORES_ACROSS>().line;
    Index loaded[RANK], stored[RANK];
    locate<RANK - 1>(p.axes, smaller(first + Index(seat<LOADS_ACROSS>().line), p.lines - 1), loaded);
    locate<RANK - 1>(p.axes, smaller(own, p.lines - 1), stored);
    begin();
    if constexpr (S::FOLDS) {
        run_folds<S>(p, loaded, stored, own < p.lines);
    } else {
        const auto put = [&](int, Index* at, bool counts, const typename S::Out& out) {
            if (counts) S::put(p, at, out);
        };
        run_from<0, void>(p, loaded, stored, own < p.lines, static_cast<const int*>(nullptr), put);
    }
}
