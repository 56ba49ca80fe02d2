// The vector types, with the alignments that they have on a GPU.

#define __EMU_VECTORS(T, one, two, three, four, make_one, make_two, make_three, make_four) \
    struct one { T x; };                                                                   \
    struct alignas(2 * sizeof(T)) two { T x, y; };                                         \
    struct three { T x, y, z; };                                                           \
    struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) four { T x, y, z, w; };             \
    inline one make_one(T x) { return {x}; }                                               \
    inline two make_two(T x, T y) { return {x, y}; }                                       \
    inline three make_three(T x, T y, T z) { return {x, y, z}; }                           \
    inline four make_four(T x, T y, T z, T w) { return {x, y, z, w}; }

__EMU_VECTORS(signed char, char1, char2, char3, char4, make_char1, make_char2, make_char3, make_char4)
__EMU_VECTORS(unsigned char, uchar1, uchar2, uchar3, uchar4, make_uchar1, make_uchar2, make_uchar3, make_uchar4)
__EMU_VECTORS(short, short1, short2, short3, short4, make_short1, make_short2, make_short3, make_short4)
__EMU_VECTORS(unsigned short, ushort1, ushort2, ushort3, ushort4, make_ushort1, make_ushort2, make_ushort3,
              make_ushort4)
__EMU_VECTORS(int, int1, int2, int3, int4, make_int1, make_int2, make_int3, make_int4)
__EMU_VECTORS(unsigned, uint1, uint2, __emu_uint3, uint4, make_uint1, make_uint2, __emu_make_uint3, make_uint4)
__EMU_VECTORS(long, long1, long2, long3, long4, make_long1, make_long2, make_long3, make_long4)
__EMU_VECTORS(unsigned long, ulong1, ulong2, ulong3, ulong4, make_ulong1, make_ulong2, make_ulong3, make_ulong4)
__EMU_VECTORS(long long, longlong1, longlong2, longlong3, longlong4, make_longlong1, make_longlong2, make_longlong3,
              make_longlong4)
__EMU_VECTORS(unsigned long long, ulonglong1, ulonglong2, ulonglong3, ulonglong4, make_ulonglong1, make_ulonglong2,
              make_ulonglong3, make_ulonglong4)
__EMU_VECTORS(float, float1, float2, float3, float4, make_float1, make_float2, make_float3, make_float4)
__EMU_VECTORS(double, double1, double2, double3, double4, make_double1, make_double2, make_double3, make_double4)

// `uint3` is in core.h, as the type of `threadIdx`.
inline uint3 make_uint3(unsigned x, unsigned y, unsigned z) { return {x, y, z}; }
