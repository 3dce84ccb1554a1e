/*
 * A round is two multiplications of 32 by 32 bits to 64. Compilers vectorise those with a dozen shuffles
 * each, so the AVX2 version is written out. It keeps each word in the low half of a 64-bit element, where the
 * multiplier takes it from, and ignores whatever collects in the high half.
 */
#include "gpu/device/philox_columns.h"

#ifdef __x86_64__
#include <immintrin.h>

enum {
    VECTOR_WORDS = 8,
    HALVES = 4 /* the even and the odd words of two vectors, which are enough to hide the latency */
};

/* Returns how many blocks it has done. */
__attribute__((target("avx2"))) static int run_with_avx2(uint32_t (*columns)[PHILOX_COLUMN_BLOCKS], int count,
                                                         const philox_keys *keys, int rounds)
{
    const __m256i multiplier0 = _mm256_set1_epi64x(PHILOX_MULTIPLIER_0);
    const __m256i multiplier2 = _mm256_set1_epi64x(PHILOX_MULTIPLIER_2);
    int first = 0;
    for (; first + 2 * VECTOR_WORDS <= count; first += 2 * VECTOR_WORDS) {
        __m256i c[HALVES][4];
        UNROLL
        for (int i = 0; i < 8; i++) {
            const int vector = i / 4;
            const __m256i words = _mm256_loadu_si256((void *)&columns[i % 4][first + vector * VECTOR_WORDS]);
            c[2 * vector][i % 4] = words;
            c[2 * vector + 1][i % 4] = _mm256_srli_epi64(words, 32);
        }
        for (int round = 0; round < rounds; round++) {
            const __m256i key0 = _mm256_set1_epi32((int)keys->of_round[round][0]);
            const __m256i key1 = _mm256_set1_epi32((int)keys->of_round[round][1]);
            UNROLL
            for (int half = 0; half < HALVES; half++) {
                const __m256i product0 = _mm256_mul_epu32(c[half][0], multiplier0);
                const __m256i product2 = _mm256_mul_epu32(c[half][2], multiplier2);
                c[half][0] = _mm256_srli_epi64(product2, 32) ^ c[half][1] ^ key0;
                c[half][1] = product2;
                c[half][2] = _mm256_srli_epi64(product0, 32) ^ c[half][3] ^ key1;
                c[half][3] = product0;
            }
        }
        UNROLL
        for (int i = 0; i < 8; i++) {
            const int vector = i / 4;
            const __m256i odd = _mm256_slli_epi64(c[2 * vector + 1][i % 4], 32);
            _mm256_storeu_si256((void *)&columns[i % 4][first + vector * VECTOR_WORDS],
                                _mm256_blend_epi32(c[2 * vector][i % 4], odd, 0xAA));
        }
    }
    return first;
}
#endif

void philox_of_columns(uint32_t (*columns)[PHILOX_COLUMN_BLOCKS], int count, const philox_keys *keys,
                       int rounds)
{
    int done = 0;
#ifdef __x86_64__
    done = __builtin_cpu_supports("avx2") ? run_with_avx2(columns, count, keys, rounds) : 0;
#endif
    for (int i = done; i < count; i++) {
        const philox_block block =
            philox_of_words(columns[0][i], columns[1][i], columns[2][i], columns[3][i], keys, rounds);
        for (int word = 0; word < 4; word++) {
            columns[word][i] = block.word[word];
        }
    }
}
