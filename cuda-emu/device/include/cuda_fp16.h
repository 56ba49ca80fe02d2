#pragma once
#pragma GCC system_header

#define __T __half
#define __T2 __half2
#define __RAW __half_raw
#define __FRACTION 10
#define __NAME(before, after) before##half##after
#include "__emu_float16.h"

typedef __half half;
typedef __half2 half2;
inline __half2 __half2half2(__half x) { return {x, x}; }
