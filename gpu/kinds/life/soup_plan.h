/* Which kernel runs a batch of soups on a GPU, and in what shape. */
#pragma once

#include "gpu/kinds/life/backend.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    life_kernel kernel; /* LIFE_NO_KERNEL for the general one, of cuda/soups_in_memory.cu */
    int words;          /* of 32 cells in a row, for whole and stacked soups */
    int slots_in_block;
    int block_threads;
    int band_rows;
} life_soup_plan;

/* `is_compiled` says whether the batch would get a module for the plan's kernel. */
life_soup_plan life_plan_soups(const life_batch *batch, bool is_compiled);

#ifdef __cplusplus
}
#endif
