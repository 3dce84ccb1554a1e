/*
 * NVRTC has no C library. This comes before every text that it compiles, and has what the project's portable
 * headers take from that library; their #includes of it find empty files. The mathematical functions and
 * memcpy are built in.
 */
#pragma once

typedef signed char int8_t;
typedef unsigned char uint8_t;
typedef short int16_t;
typedef unsigned short uint16_t;
typedef int int32_t;
typedef unsigned uint32_t;
typedef long int64_t;
typedef unsigned long uint64_t;
typedef unsigned long uintptr_t;

#define INT32_C(digits) digits
#define UINT32_C(digits) digits##U
#define INT64_C(digits) digits##L
#define UINT64_C(digits) digits##UL

#define UINT8_MAX 0xFF
#define UINT16_MAX 0xFFFF
#define INT32_MAX 0x7FFFFFFF
#define INT32_MIN (-INT32_MAX - 1)
#define UINT32_MAX 0xFFFFFFFFU
#define INT64_MAX 0x7FFFFFFFFFFFFFFFL
#define INT64_MIN (-INT64_MAX - 1)
#define UINT64_MAX 0xFFFFFFFFFFFFFFFFUL

#define FLT_MIN 0x1p-126F
#define FLT_MAX 0x1.FFFFFEp127F
#define FLT_EPSILON 0x1p-23F
#define DBL_MIN 0x1p-1022
#define DBL_MAX 0x1.FFFFFFFFFFFFFp1023
#define DBL_EPSILON 0x1p-52

#define INFINITY __int_as_float(0x7F800000)
#define NAN __int_as_float(0x7FC00000)

#ifndef NULL
#define NULL nullptr
#endif
