// The derivatives of lgamma: order 0 is the digamma function.

namespace polygamma {

// For x >= 0: steps up until the asymptotic series in Bernoulli numbers is exact. Inlined and unrolled, its
// divisions would take over 30 s to compile.
template <class T>
__device__ __noinline__ T of_positive(T x, int order) {
    T factorial = 1, sum = 0;
#pragma unroll 1
    for (int k = 2; k <= order; k++) factorial *= k;
    const auto term = [=](T x) {
        T value = factorial;
#pragma unroll 1
        for (int k = 0; k <= order; k++) value /= x;
        return value;
    };
#pragma unroll 1
    for (; x < T(12 + order); x += 1) sum += term(x);
    const T bernoulli[] = {T(1. / 6), T(-1. / 30), T(1. / 42), T(-1. / 30), T(5. / 66), T(-691. / 2730), T(7. / 6)};
    T scale = term(x);
    sum += scale / 2;
    T leading = factorial / (order > 0 ? order : 1);
#pragma unroll 1
    for (int k = 0; k < order; k++) leading /= x;
    scale *= T(order + 1) / (2 * x);
#pragma unroll
    for (int k = 1; k <= 7; k++) {
        sum += bernoulli[k - 1] * scale;
        scale *= T((2 * k + order) * (2 * k + order + 1)) / (T((2 * k + 1) * (2 * k + 2)) * x * x);
    }
    sum += order > 0 ? leading : -log(x);
    return order % 2 ? sum : -sum;
}

// The difference between the values at x and at 1 - x has period 1.
template <class T>
DEVICE T of(T x, int order) {
    if (!(x < 0)) return of_positive(x, order);
    const T mirrored = of_positive(1 - x, order) - of_positive(floor(x) + 1 - x, order);
    return of_positive(x - floor(x), order) + (order % 2 ? -mirrored : mirrored);
}

}  // namespace polygamma
