/*
 * Compilers gather one coefficient at a time, which takes longer than all the arithmetic of a draw. So the
 * AVX2 version is written out: it loads whole pieces, and transposes them.
 */
#include "gpu/kinds/population/cpu/normal_columns.h"

#ifdef __x86_64__
#include <immintrin.h>

enum {
    VECTOR_FLOATS = 8
};

/* Returns how many pieces it has done. */
__attribute__((target("avx2"))) static int gather_with_avx2(const normal_piece *table,
                                                            const uint32_t *indices, int count,
                                                            float (*columns)[PHILOX_COLUMN_BLOCKS])
{
    int first = 0;
    for (; first + VECTOR_FLOATS <= count; first += VECTOR_FLOATS) {
        __m256 rows[4];
        UNROLL
        for (int i = 0; i < 4; i++) {
            rows[i] = _mm256_loadu2_m128(&table[indices[first + 4 + i]].c0, &table[indices[first + i]].c0);
        }
        const __m256 low01 = _mm256_unpacklo_ps(rows[0], rows[1]);
        const __m256 low23 = _mm256_unpacklo_ps(rows[2], rows[3]);
        const __m256 high01 = _mm256_unpackhi_ps(rows[0], rows[1]);
        const __m256 high23 = _mm256_unpackhi_ps(rows[2], rows[3]);
        _mm256_storeu_ps(&columns[0][first], _mm256_shuffle_ps(low01, low23, _MM_SHUFFLE(1, 0, 1, 0)));
        _mm256_storeu_ps(&columns[1][first], _mm256_shuffle_ps(low01, low23, _MM_SHUFFLE(3, 2, 3, 2)));
        _mm256_storeu_ps(&columns[2][first], _mm256_shuffle_ps(high01, high23, _MM_SHUFFLE(1, 0, 1, 0)));
        _mm256_storeu_ps(&columns[3][first], _mm256_shuffle_ps(high01, high23, _MM_SHUFFLE(3, 2, 3, 2)));
    }
    return first;
}
#endif

void normal_columns_gather(const normal_piece *table, const uint32_t *indices, int count,
                           float (*columns)[PHILOX_COLUMN_BLOCKS])
{
    int done = 0;
#ifdef __x86_64__
    done = __builtin_cpu_supports("avx2") ? gather_with_avx2(table, indices, count, columns) : 0;
#endif
    for (int i = done; i < count; i++) {
        const normal_piece piece = table[indices[i]];
        columns[0][i] = piece.c0;
        columns[1][i] = piece.c1;
        columns[2][i] = piece.c2;
        columns[3][i] = piece.c3;
    }
}
