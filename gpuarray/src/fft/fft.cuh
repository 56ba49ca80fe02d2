// The discrete Fourier transform of a line in registers, by Stockham's algorithm: each pass transforms columns in single
// threads, and the exchange after it leaves the line in order at the end.

namespace fft {

template <class T>
DEVICE T fused(T a, T b, T c) {
#ifdef __CUDA_EMU__
    return a * b + c;  // There `fma` is a call.
#else
    return fma(a, b, c);
#endif
}

// a * b + c
template <class T>
DEVICE Complex<T> times_plus(Complex<T> a, Complex<T> b, Complex<T> c) {
    return Complex<T>(fused(a.re, b.re, fused(-a.im, b.im, c.re)), fused(a.re, b.im, fused(a.im, b.re, c.im)));
}

template <class T>
DEVICE Complex<T> times(Complex<T> a, Complex<T> b) {
    return Complex<T>(fused(a.re, b.re, -a.im * b.im), fused(a.re, b.im, a.im * b.re));
}

// exp(-2 pi i k / N), from the compiler.
template <class T, int N>
struct Circle {
    T re[N], im[N];

    __device__ constexpr Circle() : re(), im() {
        for (int k = 0; k < N; k++) {
            // Taylor's series about the nearest quarter turn.
            const int quarter = (8 * k + N) / (2 * N);
            const double x = 1.5707963267948966192 * (4 * k - quarter * N) / N;
            double c = 1, s = 1;
            for (int term = 20; term > 0; term -= 2) {
                c = 1 - c * x * x / (term * (term - 1));
                s = 1 - s * x * x / (term * (term + 1));
            }
            const double cycle[4] = {c, -s * x, -c, s * x};
            re[k] = T(cycle[quarter % 4]);
            im[k] = T(cycle[(quarter + 1) % 4]);
        }
    }
};

template <class T, int N>
DEVICE Complex<T> root(int k) {
    constexpr Circle<T, N> circle;
    return Complex<T>(circle.re[k], circle.im[k]);
}

// z times root k, which is known once loops are unrolled.
template <int N, class T>
DEVICE Complex<T> turn(Complex<T> z, int k) {
    if (k == 0) return z;
    if (2 * k == N) return -z;
    if (4 * k == N) return Complex<T>(z.im, -z.re);
    if (4 * k == 3 * N) return Complex<T>(-z.im, z.re);
    return times(z, root<T, N>(k));
}

__device__ constexpr int first_factor(int n) {
    int factor = n % 4 == 0 && n > 4 ? 4 : 2;
    while (n % factor != 0) factor++;
    return factor;
}

// The transform of R values, in place.
template <int R, class T>
DEVICE void butterfly(Complex<T>* x) {
    typedef Complex<T> C;
    if constexpr (R == 1) {
    } else if constexpr (R == 2) {
        const C sum = x[0] + x[1];
        x[1] = x[0] - x[1];
        x[0] = sum;
    } else if constexpr (first_factor(R) < R) {
        constexpr int A = first_factor(R), B = R / A;
        C rows[A][B];
#pragma unroll
        for (int b = 0; b < B; b++) {
            C column[A];
#pragma unroll
            for (int a = 0; a < A; a++) column[a] = x[a * B + b];
            butterfly<A>(column);
#pragma unroll
            for (int a = 0; a < A; a++) rows[a][b] = turn<R>(column[a], a * b);
        }
#pragma unroll
        for (int a = 0; a < A; a++) {
            butterfly<B>(rows[a]);
#pragma unroll
            for (int b = 0; b < B; b++) x[a + A * b] = rows[a][b];
        }
    } else {
        // An odd prime. Values j and R - j share their cosines and sines, and so do results k and R - k.
        constexpr int HALF = R / 2;
        const C first = x[0];
        C sums[HALF], differences[HALF];
#pragma unroll
        for (int j = 1; j <= HALF; j++) {
            sums[j - 1] = x[j] + x[R - j];
            differences[j - 1] = x[j] - x[R - j];
            x[0] = x[0] + sums[j - 1];
        }
#pragma unroll
        for (int k = 1; k <= HALF; k++) {
            C even = first, odd(0, 0);
#pragma unroll
            for (int j = 1; j <= HALF; j++) {
                const C w = root<T, R>(j * k % R), sum = sums[j - 1], difference = differences[j - 1];
                even = C(fused(w.re, sum.re, even.re), fused(w.re, sum.im, even.im));
                odd = C(fused(-w.im, difference.im, odd.re), fused(w.im, difference.re, odd.im));
            }
            x[k] = even + odd;
            x[R - k] = even - odd;
        }
    }
}

// Multiplies value r by w^r. The table has rows of w, w^2, w^3, w^4, w^8 and w^12, and the others are one product away.
template <int R, int WIDTH, class C>
DEVICE void twiddle(C* x, const C* table) {
#pragma unroll
    for (int r = 1; r < R; r++) {
        const int low = (r % 4 - 1) * WIDTH, high = (2 + r / 4) * WIDTH;
        x[r] = times(x[r], r < 4 ? table[low] : r % 4 == 0 ? table[high] : times(table[low], table[high]));
    }
}

template <int FIRST, int... REST>
struct Radices {
    static constexpr int first = FIRST;
};

// The passes of radix R and REST, after those whose product is DONE.
template <int N, int DONE, int R, int... REST, class C>
DEVICE void passes(const C* table, const C* in, C* out, Seat own, Seat later) {
    typedef Holding<N / R, R> Own;
    C held[Own::SLOTS];
#pragma unroll
    for (int round = 0; round < Own::ROUNDS; round++) {
        C x[R];
#pragma unroll
        for (int r = 0; r < R; r++) x[r] = in[round + r * Own::ROUNDS];
        if constexpr (DONE > 1) twiddle<R, DONE>(x, table + u32(Own::column(own.thread, round)) % DONE);
        butterfly<R>(x);
#pragma unroll
        for (int r = 0; r < R; r++) (sizeof...(REST) ? held : out)[round + r * Own::ROUNDS] = x[r];
    }
    if constexpr (sizeof...(REST) > 0) {
        typedef Holding<N / Radices<REST...>::first, Radices<REST...>::first> Next;
        // A warp writes runs of DONE elements. A gap after each group of R sends the next run to other banks.
        constexpr int GROUP = DONE * R, GAP = R % 2 == 0 && R > 2 && DONE < 32 ? DONE : 0;
        const auto to = [&](int slot) {
            const u32 column = Own::column(own.thread, slot % Own::ROUNDS);
            return int(column / DONE * (GROUP + GAP) + column % DONE) + slot / Own::ROUNDS * DONE;
        };
        const auto from = [&](int slot) {
            const u32 column = Next::column(later.thread, slot % Next::ROUNDS);
            return int(column + column / GROUP * GAP) + slot / Next::ROUNDS * (Next::SPAN / GROUP * (GROUP + GAP));
        };
        C next[Next::SLOTS];
        exchange<Own, Next::SLOTS>(own, held, to, later, next, from);
        constexpr int ROWS = DONE == 1 ? 0 : (R < 4 ? R - 1 : 3) + (R - 1) / 4;
        passes<N, GROUP, REST...>(table + ROWS * DONE, next, out, later, later);
    }
}

template <class T>
DEVICE Complex<T> swapped(Complex<T> z) { return Complex<T>(z.im, z.re); }

// Of N complex numbers, with no scaling. `Table::get()` gives the twiddles of each pass but the first.
template <class T, class Table, bool INVERSE, int N, int LAST, int FIRST, int... REST>
struct Plain {
    typedef Complex<T> In, Out;
    typedef Holding<N / FIRST, FIRST> Before;
    typedef Holding<N / LAST, LAST> After;
    static constexpr int LENGTH = N, RADIX_BEFORE = FIRST, RADIX_AFTER = LAST;

    // The inverse is the same transform with the parts swapped before and after.
    static DEVICE void run(const In* in, Out* out, Seat given, Seat wanted) {
        In x[Before::SLOTS];
#pragma unroll
        for (int slot = 0; slot < Before::SLOTS; slot++) x[slot] = INVERSE ? swapped(in[slot]) : in[slot];
        passes<N, 1, FIRST, REST...>(Table::get(), x, out, given, wanted);
#pragma unroll
        for (int slot = 0; INVERSE && slot < After::SLOTS; slot++) out[slot] = swapped(out[slot]);
    }
};

// Of 2 N real numbers, as N complex ones. Elements k and N - k of that spectrum give element k of the real one.
// `Table::get()` gives -i/2 exp(-pi i k / N) for the first row.
template <class T, class Table, class Half>
struct FromReal {
    typedef T In;
    typedef Complex<T> Out, C;
    typedef typename Half::After Held;
    typedef Holding<Half::Before::SPAN, Half::RADIX_BEFORE, 2> Before;
    typedef Holding<Held::SPAN, Half::RADIX_AFTER, 1, 1> After;

    static DEVICE void run(const In* in, Out* out, Seat given, Seat own) {
        C pairs[Before::SLOTS], z[Held::SLOTS], mirrored[Held::SLOTS];
#pragma unroll
        for (int slot = 0; slot < Before::SLOTS; slot++) pairs[slot] = C(in[2 * slot], in[2 * slot + 1]);
        Half::run(pairs, z, given, own);
        const auto to = [&](int slot) { return Held::place(own.thread, slot); };
        const auto from = [&](int slot) { return slot == 0 && own.thread == 0 ? 0 : Half::LENGTH - to(slot); };
        exchange<Held, Held::SLOTS>(own, z, to, own, mirrored, from);
#pragma unroll
        for (int slot = 0; slot < Held::SLOTS; slot++) {
            const C a = z[slot], b(mirrored[slot].re, -mirrored[slot].im), sum = a + b;
            const C w = Table::get()[Held::column(own.thread, slot % Held::ROUNDS)];
            const C rest = times(turn<2 * Half::RADIX_AFTER>(w, slot / Held::ROUNDS), a - b);
            out[slot] = C(fused(T(0.5), sum.re, rest.re), fused(T(0.5), sum.im, rest.im));
        }
        if (own.thread == 0) out[0] = C(z[0].re + z[0].im, 0);
        out[Held::SLOTS] = C(z[0].re - z[0].im, 0);
    }
};

// The way back, from N + 1 complex numbers, of which the first and the last count as real.
// `Table::get()` gives i exp(pi i k / N) for the first row.
template <class T, class Table, class Half>
struct ToReal {
    typedef Complex<T> In, C;
    typedef T Out;
    typedef typename Half::Before Held;
    typedef Holding<Held::SPAN, Half::RADIX_BEFORE, 1, 1> Before;
    typedef Holding<Half::After::SPAN, Half::RADIX_AFTER, 2> After;

    static DEVICE void run(const In* in, Out* out, Seat own, Seat wanted) {
        constexpr int TURN = 2 * Half::RADIX_BEFORE;
        C mirrored[Held::SLOTS], z[Held::SLOTS], pairs[After::SLOTS];
        const auto to = [&](int slot) { return Before::place(own.thread, slot); };
        exchange<Before, Held::SLOTS>(own, in, to, own, mirrored, [&](int slot) { return Half::LENGTH - to(slot); });
#pragma unroll
        for (int slot = 0; slot < Held::SLOTS; slot++) {
            const C a = in[slot], b(mirrored[slot].re, -mirrored[slot].im);
            const C w = Table::get()[Held::column(own.thread, slot % Held::ROUNDS)];
            z[slot] = times_plus(turn<TURN>(w, (TURN - slot / Held::ROUNDS) % TURN), a - b, a + b);
        }
        if (own.thread == 0) z[0] = C(in[0].re + mirrored[0].re, in[0].re - mirrored[0].re);
        Half::run(z, pairs, own, wanted);
#pragma unroll
        for (int slot = 0; slot < After::SLOTS; slot++) out[2 * slot] = pairs[slot].re, out[2 * slot + 1] = pairs[slot].im;
    }
};

// The transform across each COUNT neighbouring lines. A thread works out its own line's share, one part at a time.
template <int COUNT, bool INVERSE, class Held, class T>
DEVICE void across(const Complex<T>* in, Complex<T>* out, Seat own) {
    typedef Complex<T> C;
    const u32 k = own.line % COUNT;
    const auto room = [&](u32 line) { return reinterpret_cast<T*>(room_of(own.line - k + line)); };
#pragma unroll
    for (int part = 0; part < 2; part++) {
        __syncthreads();
#pragma unroll
        for (int slot = 0; slot < Held::SLOTS; slot++) {
            if (Held::holds(own.thread, slot)) room(k)[Held::place(own.thread, slot)] = part ? in[slot].im : in[slot].re;
            if (part == 0) out[slot] = C(0, 0);
        }
        __syncthreads();
#pragma unroll
        for (int line = 0; line < COUNT; line++) {
            C w(1, 0);
#pragma unroll
            for (int j = 1; j < COUNT; j++) {
                if (j == k) w = root<T, COUNT>((INVERSE ? COUNT - j : j) * line % COUNT);
            }
            if (part) w = C(-w.im, w.re);
#pragma unroll
            for (int slot = 0; slot < Held::SLOTS; slot++) {
                const T x = room(line)[Held::place(own.thread, slot)];
                out[slot] = C(fused(x, w.re, out[slot].re), fused(x, w.im, out[slot].im));
            }
        }
    }
    __syncthreads();
}

// A transform of lines, with a short one across them on the side of the spectrum.
template <class Line, int COUNT, bool INVERSE>
struct Bundled : Line {
    static DEVICE void run(const typename Line::In* in, typename Line::Out* out, Seat given, Seat wanted) {
        if constexpr (INVERSE) {
            typename Line::In between[Line::Before::SLOTS];
            across<COUNT, true, typename Line::Before>(in, between, given);
            Line::run(between, out, given, wanted);
        } else {
            typename Line::Out between[Line::After::SLOTS];
            Line::run(in, between, given, wanted);
            across<COUNT, false, typename Line::After>(between, out, wanted);
        }
    }
};

}  // namespace fft
