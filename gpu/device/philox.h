/* Philox4x32-10 (Salmon et al., 2011): four random words as a pure function of a counter and a key. */
#pragma once

#include "protocol/base/portable.h"

typedef struct {
    uint32_t word[4];
} philox_block;

typedef struct {
    uint32_t low;
    uint32_t high;
} wide_product;

PORTABLE wide_product multiply_wide(uint32_t a, uint32_t b)
{
    wide_product product;
#ifdef __CUDA_ARCH__
    /* From the C below, nvcc 13 makes a 64-bit multiplication and spends an addition on its zeros. */
    asm("{ .reg .u64 wide; mul.wide.u32 wide, %2, %3; mov.b64 {%0, %1}, wide; }"
        : "=r"(product.low), "=r"(product.high)
        : "r"(a), "r"(b));
#else
    product.low = a * b;
    product.high = (uint32_t)((uint64_t)a * b >> 32);
#endif
    return product;
}

enum {
    PHILOX_ROUNDS = 10
};

/* Of the counter's words 0 and 2. */
#define PHILOX_MULTIPLIER_0 0xD2511F53U
#define PHILOX_MULTIPLIER_2 0xCD9E8D57U

/* The key of each round. A kernel that is handed these need not work them out for every block. */
typedef struct {
    uint32_t of_round[PHILOX_ROUNDS][2];
} philox_keys;

PORTABLE philox_keys philox_keys_of(uint64_t seed)
{
    philox_keys keys;
    UNROLL
    for (uint32_t round = 0; round < PHILOX_ROUNDS; round++) {
        keys.of_round[round][0] = (uint32_t)seed + round * 0x9E3779B9U;
        keys.of_round[round][1] = (uint32_t)(seed >> 32) + round * 0xBB67AE85U;
    }
    return keys;
}

PORTABLE philox_block philox_of_words(uint32_t c0, uint32_t c1, uint32_t c2, uint32_t c3,
                                      const philox_keys *keys, int rounds)
{
    UNROLL
    for (int round = 0; round < rounds; round++) {
        const wide_product product0 = multiply_wide(c0, PHILOX_MULTIPLIER_0);
        const wide_product product2 = multiply_wide(c2, PHILOX_MULTIPLIER_2);
        c0 = product2.high ^ c1 ^ keys->of_round[round][0];
        c1 = product2.low;
        c2 = product0.high ^ c3 ^ keys->of_round[round][1];
        c3 = product0.low;
    }
    const philox_block block = {{c0, c1, c2, c3}};
    return block;
}

PORTABLE philox_block philox(uint64_t counter, uint64_t seed)
{
    const philox_keys keys = philox_keys_of(seed);
    return philox_of_words((uint32_t)counter, (uint32_t)(counter >> 32), 0, 0, &keys, PHILOX_ROUNDS);
}
