// The names start with an underscore to keep clear of macros such as `N` and `T`.
#ifndef __CS_TYPE_TRAITS
#define __CS_TYPE_TRAITS

namespace std {

template <class _T, _T _V> struct integral_constant {
    static constexpr _T value = _V;
    using value_type = _T;
    using type = integral_constant;
    __device__ constexpr operator _T() const noexcept { return _V; }
    __device__ constexpr _T operator()() const noexcept { return _V; }
};
template <bool _V> using bool_constant = integral_constant<bool, _V>;
using true_type = bool_constant<true>;
using false_type = bool_constant<false>;
template <class...> using void_t = void;
template <class _T> __device__ _T &&declval() noexcept;

template <bool, class _T = void> struct enable_if {};
template <class _T> struct enable_if<true, _T> { using type = _T; };
template <bool, class _T, class> struct conditional { using type = _T; };
template <class _T, class _U> struct conditional<false, _T, _U> { using type = _U; };
template <bool _V, class _T = void> using enable_if_t = typename enable_if<_V, _T>::type;
template <bool _V, class _T, class _U> using conditional_t = typename conditional<_V, _T, _U>::type;

template <class _T> struct remove_const { using type = _T; };
template <class _T> struct remove_const<const _T> { using type = _T; };
template <class _T> struct remove_volatile { using type = _T; };
template <class _T> struct remove_volatile<volatile _T> { using type = _T; };
template <class _T> struct remove_cv : remove_const<typename remove_volatile<_T>::type> {};
template <class _T> struct remove_reference { using type = _T; };
template <class _T> struct remove_reference<_T &> { using type = _T; };
template <class _T> struct remove_reference<_T &&> { using type = _T; };
template <class _T> struct remove_cvref : remove_cv<typename remove_reference<_T>::type> {};
template <class _T> struct remove_extent { using type = _T; };
template <class _T> struct remove_extent<_T[]> { using type = _T; };
template <class _T, ::size_t _N> struct remove_extent<_T[_N]> { using type = _T; };
template <class _T> struct add_const { using type = const _T; };
template <class _T> struct add_pointer { using type = typename remove_reference<_T>::type *; };
template <class _T, class> struct __cs_pointee { using type = _T; };
template <class _T, class _U> struct __cs_pointee<_T, _U *> { using type = _U; };
template <class _T> struct remove_pointer : __cs_pointee<_T, typename remove_cv<_T>::type> {};

template <class, class> struct is_same : false_type {};
template <class _T> struct is_same<_T, _T> : true_type {};
template <class...> struct conjunction : true_type {};
template <class _T, class... _Us> struct conjunction<_T, _Us...> : conditional_t<bool(_T::value), conjunction<_Us...>, _T> {};
template <class...> struct disjunction : false_type {};
template <class _T, class... _Us> struct disjunction<_T, _Us...> : conditional_t<bool(_T::value), _T, disjunction<_Us...>> {};
template <class _T> struct negation : bool_constant<!_T::value> {};

template <class _T, class... _Us> struct __cs_among : disjunction<is_same<typename remove_cv<_T>::type, _Us>...> {};
template <class _T> struct is_void : __cs_among<_T, void> {};
template <class _T> struct is_floating_point : __cs_among<_T, float, double, long double> {};
template <class _T>
struct is_integral : __cs_among<_T, bool, char, wchar_t, char16_t, char32_t, signed char, unsigned char, short,
                                unsigned short, int, unsigned, long, unsigned long, long long, unsigned long long> {};
template <class _T> struct is_arithmetic : disjunction<is_integral<_T>, is_floating_point<_T>> {};
template <class _T> struct __cs_has_sign : bool_constant<(_T(-1) <= _T(0))> {};
template <class _T> struct is_signed : conjunction<is_arithmetic<_T>, __cs_has_sign<_T>> {};
template <class _T> struct is_unsigned : conjunction<is_arithmetic<_T>, negation<is_signed<_T>>> {};
template <class _T> struct is_const : negation<is_same<_T, typename remove_const<_T>::type>> {};
template <class _T> struct is_pointer : negation<is_same<_T, typename remove_pointer<_T>::type>> {};
template <class _T> struct is_reference : negation<is_same<_T, typename remove_reference<_T>::type>> {};
template <class _T> struct is_array : negation<is_same<_T, typename remove_extent<_T>::type>> {};
template <class _T> struct is_class : bool_constant<__is_class(_T)> {};
template <class _T> struct is_enum : bool_constant<__is_enum(_T)> {};
template <class _T> struct is_empty : bool_constant<__is_empty(_T)> {};
template <class _T> struct is_trivial : bool_constant<__is_trivial(_T)> {};
template <class _T> struct is_trivially_copyable : bool_constant<__is_trivially_copyable(_T)> {};
template <class _T> struct is_standard_layout : bool_constant<__is_standard_layout(_T)> {};
template <class _T, class _U> struct is_base_of : bool_constant<__is_base_of(_T, _U)> {};
template <class _T> struct alignment_of : integral_constant<::size_t, alignof(_T)> {};
template <class _T> __device__ void __cs_take(_T);
template <class _T, class _U, class = void> struct is_convertible : conjunction<is_void<_T>, is_void<_U>> {};
template <class _T, class _U> struct is_convertible<_T, _U, decltype(std::__cs_take<_U>(std::declval<_T>()))> : true_type {};

template <class _T> struct decay {
    using type = conditional_t<is_array<typename remove_reference<_T>::type>::value,
                               typename remove_extent<typename remove_reference<_T>::type>::type *,
                               typename remove_cvref<_T>::type>;
};
template <class _T, class...> struct common_type : decay<_T> {};
template <class _T, class _U, class... _Us>
struct common_type<_T, _U, _Us...> : common_type<decltype(true ? std::declval<_T>() : std::declval<_U>()), _Us...> {};
template <class _T> struct underlying_type { using type = __underlying_type(_T); };
template <class _T, class Char, class Short, class Int, class Long, class LongLong> struct __cs_of_size {
    using __cs_wide = conditional_t<sizeof(_T) == sizeof(long) && !__cs_among<_T, long long, unsigned long long>::value,
                                    Long, LongLong>;
    using __cs_word = conditional_t<sizeof(_T) == 4 && !__cs_among<_T, long, unsigned long>::value, Int, __cs_wide>;
    using __cs_any = conditional_t<sizeof(_T) == 1, Char, conditional_t<sizeof(_T) == 2, Short, __cs_word>>;
    using type = conditional_t<is_const<_T>::value, const __cs_any, __cs_any>;
};
template <class _T> struct make_signed : __cs_of_size<_T, signed char, short, int, long, long long> {};
template <class _T>
struct make_unsigned : __cs_of_size<_T, unsigned char, unsigned short, unsigned, unsigned long, unsigned long long> {};

template <class _T> using remove_const_t = typename remove_const<_T>::type;
template <class _T> using remove_volatile_t = typename remove_volatile<_T>::type;
template <class _T> using remove_cv_t = typename remove_cv<_T>::type;
template <class _T> using remove_reference_t = typename remove_reference<_T>::type;
template <class _T> using remove_cvref_t = typename remove_cvref<_T>::type;
template <class _T> using remove_extent_t = typename remove_extent<_T>::type;
template <class _T> using remove_pointer_t = typename remove_pointer<_T>::type;
template <class _T> using add_const_t = typename add_const<_T>::type;
template <class _T> using add_pointer_t = typename add_pointer<_T>::type;
template <class _T> using decay_t = typename decay<_T>::type;
template <class _T> using underlying_type_t = typename underlying_type<_T>::type;
template <class _T> using make_signed_t = typename make_signed<_T>::type;
template <class _T> using make_unsigned_t = typename make_unsigned<_T>::type;
template <class... _Us> using common_type_t = typename common_type<_Us...>::type;

#if __cplusplus >= 201402L
template <class _T> constexpr bool negation_v = negation<_T>::value;
template <class _T> constexpr bool is_void_v = is_void<_T>::value;
template <class _T> constexpr bool is_floating_point_v = is_floating_point<_T>::value;
template <class _T> constexpr bool is_integral_v = is_integral<_T>::value;
template <class _T> constexpr bool is_arithmetic_v = is_arithmetic<_T>::value;
template <class _T> constexpr bool is_signed_v = is_signed<_T>::value;
template <class _T> constexpr bool is_unsigned_v = is_unsigned<_T>::value;
template <class _T> constexpr bool is_const_v = is_const<_T>::value;
template <class _T> constexpr bool is_pointer_v = is_pointer<_T>::value;
template <class _T> constexpr bool is_reference_v = is_reference<_T>::value;
template <class _T> constexpr bool is_array_v = is_array<_T>::value;
template <class _T> constexpr bool is_class_v = is_class<_T>::value;
template <class _T> constexpr bool is_enum_v = is_enum<_T>::value;
template <class _T> constexpr bool is_empty_v = is_empty<_T>::value;
template <class _T> constexpr bool is_trivial_v = is_trivial<_T>::value;
template <class _T> constexpr bool is_trivially_copyable_v = is_trivially_copyable<_T>::value;
template <class _T> constexpr bool is_standard_layout_v = is_standard_layout<_T>::value;
template <class _T, class _U> constexpr bool is_same_v = is_same<_T, _U>::value;
template <class _T, class _U> constexpr bool is_base_of_v = is_base_of<_T, _U>::value;
template <class _T, class _U> constexpr bool is_convertible_v = is_convertible<_T, _U>::value;
template <class... _Us> constexpr bool conjunction_v = conjunction<_Us...>::value;
template <class... _Us> constexpr bool disjunction_v = disjunction<_Us...>::value;
#endif

} // namespace std

#endif
