/* What lets one header of arithmetic compile as C for the CPU and as CUDA for the GPU. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define PORTABLE static __host__ __device__ __forceinline__
#elif !defined(__OPTIMIZE__) || defined(__SANITIZE_ADDRESS__) /* or it takes minutes to compile */
#define PORTABLE static inline __attribute__((unused))
#else
/* Always inlined, so that each is vectorised for the instruction set of its caller. */
#define PORTABLE static inline __attribute__((always_inline, unused))
#endif

/* For a function whose result is also an argument of a template. */
#ifdef __cplusplus
#define CONSTEXPR constexpr
#else
#define CONSTEXPR
#endif

#if defined(__CUDA_ARCH__)
#define UNROLL _Pragma("unroll")
#elif defined(__CUDACC__) || defined(__SANITIZE_ADDRESS__)
#define UNROLL
#else
#define UNROLL _Pragma("GCC unroll 32")
#endif

/* For a loop with a long body, whose index only a GPU needs to have constant. */
#ifdef __CUDACC__
#define UNROLL_ON_GPU UNROLL
#else
#define UNROLL_ON_GPU
#endif

/*
 * Compiles a CPU function once for each vector width; the loader picks the widest that runs. A build for
 * debugging gains nothing by that, and the loader would pick before ThreadSanitizer is ready.
 */
#if defined(__x86_64__) && defined(__OPTIMIZE__) && !defined(__SANITIZE_THREAD__) && \
    !defined(__SANITIZE_ADDRESS__)
#if __GNUC__ >= 12
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#define VECTORISED_WITH_FMA __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED __attribute__((target_clones("avx512f", "avx2", "default")))
#define VECTORISED_WITH_FMA __attribute__((target_clones("avx512f", "fma", "default")))
#endif

/* The same with and without an instruction for fma, which is otherwise a call. */
#define WITH_FMA __attribute__((target_clones("fma", "default")))
#else
#define VECTORISED
#define VECTORISED_WITH_FMA
#define WITH_FMA
#endif

PORTABLE uint32_t bits_of_float(float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

PORTABLE float float_of_bits(uint32_t bits)
{
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

PORTABLE uint64_t bits_of_double(double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

PORTABLE double double_of_bits(uint64_t bits)
{
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

PORTABLE int count_bits(uint64_t word)
{
#ifdef __CUDA_ARCH__
    return __popcll(word);
#else
    return __builtin_popcountll(word);
#endif
}

/* The word must not be 0. */
PORTABLE int lowest_bit(uint64_t word)
{
#ifdef __CUDA_ARCH__
    return __ffsll((long long)word) - 1;
#else
    return __builtin_ctzll(word);
#endif
}

/* The word must not be 0. */
PORTABLE int highest_bit(uint64_t word)
{
#ifdef __CUDA_ARCH__
    return 63 - __clzll((long long)word);
#else
    return 63 - __builtin_clzll(word);
#endif
}

/* A word with its lowest `count` bits set, for any count. */
PORTABLE uint64_t low_bits(int64_t count)
{
    if (count <= 0) {
        return 0;
    }
    return count >= 64 ? UINT64_MAX : (UINT64_C(1) << count) - 1;
}

/* The upper half of the product. */
PORTABLE uint64_t multiply_high(uint64_t a, uint64_t b)
{
#ifdef __CUDA_ARCH__
    return __umul64hi(a, b);
#else
    return (uint64_t)((__uint128_t)a * b >> 64);
#endif
}

/* Returns what was there before. */
// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes through it
PORTABLE uint64_t add_atomically(uint64_t *total, uint64_t value)
{
#ifdef __CUDA_ARCH__
    return atomicAdd((unsigned long long *)total, (unsigned long long)value);
#else
    return __atomic_fetch_add(total, value, __ATOMIC_RELAXED);
#endif
}

/* Adds 1, and returns what was there before. */
// NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes through it
PORTABLE int count_atomically(int *counter)
{
#ifdef __CUDA_ARCH__
    return atomicAdd(counter, 1);
#else
    return __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
#endif
}

/* On a GPU, into L2, which lets far more loads be in flight than registers do. */
PORTABLE void prefetch(const void *address)
{
#ifdef __CUDA_ARCH__
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#else
    __builtin_prefetch(address);
#endif
}

PORTABLE uint64_t splitmix64(uint64_t index)
{
    uint64_t z = (index + 1) * UINT64_C(0x9E3779B97F4A7C15);
    z = (z ^ z >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    z = (z ^ z >> 27) * UINT64_C(0x94D049BB133111EB);
    return z ^ z >> 31;
}

PORTABLE int64_t divide_up(int64_t dividend, int64_t divisor)
{
    return (dividend + divisor - 1) / divisor;
}

PORTABLE int64_t lesser(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

PORTABLE int64_t greater(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* The place of `index` on a ring of `length` places, for negative indices too. */
PORTABLE int wrap(int index, int length)
{
    const int remainder = index % length;
    return remainder < 0 ? remainder + length : remainder;
}
