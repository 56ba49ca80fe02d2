// Stands for <thrust/complex.h>, which needs the host's library.
#ifndef __CS_THRUST_COMPLEX_H
#define __CS_THRUST_COMPLEX_H

namespace thrust {

using gpuarray::complex;

// Each call finds the class's friend, which is a better match than the template.
#define __CS_FORWARD(result, name) \
    template <class _T> __device__ result name(const complex<_T> &z) { return name(z); }
__CS_FORWARD(_T, abs) __CS_FORWARD(_T, arg) __CS_FORWARD(_T, norm) __CS_FORWARD(complex<_T>, conj)
__CS_FORWARD(complex<_T>, sqrt) __CS_FORWARD(complex<_T>, exp) __CS_FORWARD(complex<_T>, log)
__CS_FORWARD(complex<_T>, sin) __CS_FORWARD(complex<_T>, cos) __CS_FORWARD(complex<_T>, tan)
__CS_FORWARD(complex<_T>, sinh) __CS_FORWARD(complex<_T>, cosh) __CS_FORWARD(complex<_T>, tanh)

template <class _T, class _U> __device__ complex<_T> pow(const complex<_T> &z, const _U &exponent) {
    return pow(z, complex<_T>(exponent));
}
template <class _T> __device__ complex<_T> polar(_T size, _T angle = 0) {
    return {size * ::cos(angle), size * ::sin(angle)};
}

} // namespace thrust

#endif
