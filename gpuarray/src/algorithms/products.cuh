// Sums of products of Values, which add up as Sums.

DEVICE Sum term_of(Value value) { return Sum(widen(value)); }

template <class T>
DEVICE T multiply_add(T a, T b, T sum) { return a * b + sum; }
DEVICE f32 multiply_add(f32 a, f32 b, f32 sum) { return fmaf(a, b, sum); }
DEVICE f64 multiply_add(f64 a, f64 b, f64 sum) { return fma(a, b, sum); }
