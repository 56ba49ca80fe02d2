// Tells the host what each type of the parameter list is, whatever typedef or macro spells it. `types.rs` reads it.

template <class T> struct Kind { static constexpr char letter = __is_enum(T) ? 'e' : 's'; };
template <class T> struct Kind<const T> : Kind<T> {};
template <class T> struct Kind<volatile T> : Kind<T> {};
template <class T> struct Kind<const volatile T> : Kind<T> {};
template <class T> struct Kind<T*> { static constexpr char letter = 'p'; };
template <class T> struct Kind<T&> : Kind<T*> {};
template <class T> struct Kind<::gpuarray::complex<T>> { static constexpr char letter = 'z'; };

#define KIND(type, code) \
    template <> struct Kind<type> { static constexpr char letter = code; };
KIND(bool, 'b')
KIND(char, 'e')  // its sign depends on the platform
KIND(i8, 'i') KIND(i16, 'i') KIND(i32, 'i') KIND(long, 'i') KIND(i64, 'i')
KIND(u8, 'u') KIND(u16, 'u') KIND(u32, 'u') KIND(unsigned long, 'u') KIND(u64, 'u')
KIND(f32, 'f') KIND(f64, 'f')
KIND(::gpuarray::f16, 'h') KIND(::__half, 'h')
KIND(::gpuarray::bf16, 'B') KIND(::__nv_bfloat16, 'B')
KIND(::float2, 'z') KIND(::double2, 'z')
#undef KIND

template <class... T>
DEVICE void describe(u32* to) {
    ((*to++ = Kind<T>::letter, *to++ = sizeof(T), *to++ = alignof(T)), ...);
}
