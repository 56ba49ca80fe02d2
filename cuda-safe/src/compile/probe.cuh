// Appended to a user's source. It spells each parameter of a kernel as a number in a template argument list, which the
// host reads from the mangled name. The odd names keep clear of the user's macros.
//
// Bits 0-4: the scalar kind (`Scalar` in element.rs). Bit 5: a pointer to it. From bit 6: its size, or 0 if it has none.

struct __half;
struct __half2;
struct __nv_bfloat16;
struct __nv_bfloat162;

template <class _CsT> struct __cs_kind { static const unsigned __cs_value = __is_enum(_CsT) ? 3 : 0; };
template <class _CsT> struct __cs_kind<_CsT *> { static const unsigned __cs_value = 2; };

#define __CS_KIND(type, code) \
    template <> struct __cs_kind<type> { static const unsigned __cs_value = code; };
#define __CS_VECTORS(stem, code) __CS_KIND(::stem##2, code) __CS_KIND(::stem##3, code) __CS_KIND(::stem##4, code)
__CS_KIND(void, 1)
__CS_KIND(bool, 4)
__CS_KIND(char, 5)
__CS_KIND(signed char, 6) __CS_VECTORS(char, 6)
__CS_KIND(unsigned char, 7) __CS_VECTORS(uchar, 7)
__CS_KIND(short, 8) __CS_VECTORS(short, 8)
__CS_KIND(unsigned short, 9) __CS_VECTORS(ushort, 9)
__CS_KIND(int, 10) __CS_VECTORS(int, 10)
__CS_KIND(unsigned, 11) __CS_VECTORS(uint, 11)
__CS_KIND(long, (sizeof(long) == 8 ? 12 : 10))
__CS_KIND(unsigned long, (sizeof(long) == 8 ? 13 : 11))
// The four-lane 64-bit vectors are left out: naming them draws a deprecation warning. They match by size.
__CS_KIND(long long, 12) __CS_KIND(::longlong2, 12) __CS_KIND(::longlong3, 12)
__CS_KIND(unsigned long long, 13) __CS_KIND(::ulonglong2, 13) __CS_KIND(::ulonglong3, 13)
__CS_KIND(::__half, 14) __CS_KIND(::__half2, 14)
__CS_KIND(::__nv_bfloat16, 15) __CS_KIND(::__nv_bfloat162, 15)
__CS_KIND(float, 16) __CS_VECTORS(float, 16)
__CS_KIND(double, 17) __CS_KIND(::double2, 17) __CS_KIND(::double3, 17)

template <class _CsT, class = void> struct __cs_size { static const unsigned __cs_value = 0; };
template <class _CsT> struct __cs_size<_CsT, decltype(void(sizeof(_CsT)))> {
    static const unsigned __cs_value = sizeof(_CsT) < (1u << 26) ? unsigned(sizeof(_CsT)) : 0;
};

// Qualifiers do not count, and a pointer to an array is one to its elements.
template <class _CsT> struct __cs_unqualified { typedef _CsT __cs_type; };
template <class _CsT> struct __cs_unqualified<const _CsT> { typedef _CsT __cs_type; };
template <class _CsT> struct __cs_unqualified<volatile _CsT> { typedef _CsT __cs_type; };
template <class _CsT> struct __cs_unqualified<const volatile _CsT> { typedef _CsT __cs_type; };
template <class _CsT> struct __cs_element {
    static const unsigned __cs_value = __cs_kind<_CsT>::__cs_value | __cs_size<_CsT>::__cs_value << 6;
};
template <class _CsT, decltype(sizeof(0)) _CsN> struct __cs_element<_CsT[_CsN]> : __cs_element<_CsT> {};
template <class _CsT> struct __cs_element<_CsT[]> : __cs_element<_CsT> {};

template <class _CsT> struct __cs_code : __cs_element<_CsT> {};
template <class _CsT> struct __cs_code<_CsT *> {
    static const unsigned __cs_value = __cs_element<typename __cs_unqualified<_CsT>::__cs_type>::__cs_value | 32;
};
template <class _CsT> struct __cs_code<_CsT &> : __cs_code<_CsT *> {};

template <unsigned...> struct __cs_list {};
// The address of a variable gives one code, for a pointer to it.
template <class _CsT> struct __cs_codes { typedef __cs_list<__cs_code<_CsT>::__cs_value> __cs_type; };
template <class... _CsT> struct __cs_codes<void (*)(_CsT...)> {
    typedef __cs_list<__cs_code<_CsT>::__cs_value...> __cs_type;
};
#ifdef __cpp_noexcept_function_type
template <class... _CsT> struct __cs_codes<void (*)(_CsT...) noexcept> : __cs_codes<void (*)(_CsT...)> {};
#endif

// Picks the kernel from functions of one name, as when it is called `norm` like a function of the math library.
template <class... _CsT> __device__ auto __cs_kernel(void (*)(_CsT...)) -> void (*)(_CsT...);

template <class _CsList> __device__ char __cs_signature;
