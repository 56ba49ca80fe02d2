// The types are those of the toolkit's <cuda/std/cstdint>, so that both can be included.
#ifndef __CS_STDINT_H
#define __CS_STDINT_H

#define __CS_INTEGERS(name, type)                                  \
    typedef signed type int##name##_t;                             \
    typedef unsigned type uint##name##_t;                          \
    namespace std { using ::int##name##_t; using ::uint##name##_t; }
#define __CS_WIDTH(bits, type) \
    __CS_INTEGERS(bits, type) __CS_INTEGERS(_least##bits, type) __CS_INTEGERS(_fast##bits, type)
__CS_WIDTH(8, char)
__CS_WIDTH(16, short)
__CS_WIDTH(32, int)
__CS_WIDTH(64, long long)
__CS_INTEGERS(ptr, long long)
__CS_INTEGERS(max, long long)

#ifndef INT8_MAX
#define INT8_MAX 127
#define INT8_MIN (-128)
#define UINT8_MAX 255
#define INT16_MAX 32767
#define INT16_MIN (-32768)
#define UINT16_MAX 65535
#define INT32_MAX 2147483647
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 4294967295u
#define INT64_MAX 9223372036854775807ll
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 18446744073709551615ull
#define INTPTR_MAX INT64_MAX
#define INTPTR_MIN INT64_MIN
#define UINTPTR_MAX UINT64_MAX
#define SIZE_MAX UINT64_MAX
#define INT8_C(value) value
#define UINT8_C(value) value
#define INT16_C(value) value
#define UINT16_C(value) value
#define INT32_C(value) value
#define UINT32_C(value) value##u
#define INT64_C(value) value##ll
#define UINT64_C(value) value##ull
#endif

#endif
