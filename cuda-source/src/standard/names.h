// What nvcc has with no include, or with the usual ones. A source gets each paragraph that defines a name which it uses
// and does not define. The other stand-ins' macros, and the C library's names in `std`, count too.

#if __has_builtin(__builtin_inff)
#define INFINITY __builtin_inff()
#else
#define INFINITY (1.0f / 0.0f)
#endif

#if __has_builtin(__builtin_inff)
#define NAN __builtin_nanf("")
#else
#define NAN (0.0f / 0.0f)
#endif

#if __has_builtin(__builtin_offsetof)
#define offsetof(type, member) __builtin_offsetof(type, member)
#else
#define offsetof(type, member) ((::size_t)__INTADDR__(&((type *)0)->member))
#endif

#ifdef __LP64__
#define LONG_MAX 9223372036854775807l
#else
#define LONG_MAX 2147483647l
#endif

#ifdef __LP64__
#define RAND_MAX 2147483647
#else
#define RAND_MAX 32767
#endif

#define CUDA_VERSION CUDART_VERSION

#define EXIT_SUCCESS 0

#define EXIT_FAILURE 1

#define MAXFLOAT 3.4028234663852886e38f

typedef unsigned int uint;

typedef unsigned short ushort;

typedef unsigned long ulong;

typedef unsigned char u_char;

typedef unsigned short u_short;

typedef unsigned int u_int;

typedef unsigned long u_long;

typedef ptrdiff_t ssize_t;

typedef unsigned long long CUtexObject;

typedef unsigned long long CUsurfObject;

typedef unsigned long long CUdeviceptr;

typedef struct alignas(__CUDACC_VER_MAJOR__ < 13 ? 64 : 128) CUtensorMap_st {
    unsigned long long opaque[16];
} CUtensorMap;

typedef struct CUstream_st *CUstream;

typedef struct CUevent_st *CUevent;

typedef struct CUctx_st *CUcontext;

typedef struct CUmod_st *CUmodule;

typedef struct CUfunc_st *CUfunction;

typedef struct cublasContext *cublasHandle_t;

typedef struct cusparseContext *cusparseHandle_t;

typedef struct curandGenerator_st *curandGenerator_t;

typedef int cufftHandle;

typedef unsigned int GLuint;

typedef float cufftReal;

typedef double cufftDoubleReal;

typedef float2 cufftComplex;

typedef double2 cufftDoubleComplex;

namespace std { typedef decltype(nullptr) nullptr_t; }

namespace std { template <class _T> __device__ constexpr const _T &min(const _T &a, const _T &b) { return b < a ? b : a; } }

namespace std { template <class _T> __device__ constexpr const _T &max(const _T &a, const _T &b) { return a < b ? b : a; } }

namespace std {
template <class _T> __device__ constexpr const _T &clamp(const _T &x, const _T &low, const _T &high) {
    return x < low ? low : high < x ? high : x;
}
}

namespace std {
template <class _T> __device__ void swap(_T &a, _T &b) {
    _T first = static_cast<_T &&>(a);
    a = static_cast<_T &&>(b);
    b = static_cast<_T &&>(first);
}
}

namespace std {
template <class _T, ::size_t _N> struct array {
    using value_type = _T;
    _T __elements[_N ? _N : 1];
    __device__ constexpr ::size_t size() const { return _N; }
    __device__ constexpr _T &operator[](::size_t i) { return __elements[i]; }
    __device__ constexpr const _T &operator[](::size_t i) const { return __elements[i]; }
    __device__ constexpr _T *data() { return __elements; }
    __device__ constexpr const _T *data() const { return __elements; }
    __device__ constexpr _T *begin() { return __elements; }
    __device__ constexpr const _T *begin() const { return __elements; }
    __device__ constexpr _T *end() { return __elements + _N; }
    __device__ constexpr const _T *end() const { return __elements + _N; }
};
}

namespace std {
template <class _T, class _U> struct pair {
    _T first;
    _U second;
    __device__ constexpr pair() : first(), second() {}
    __device__ constexpr pair(const _T &a, const _U &b) : first(a), second(b) {}
};
template <class _T, class _U> __device__ constexpr pair<_T, _U> make_pair(_T a, _U b) { return {a, b}; }
}
