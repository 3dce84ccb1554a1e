/* Specs of `evolve` with random grids, walls, methods and formulas, whose fields stay small and well
 * conditioned. */
#pragma once

#include <stdbool.h>

typedef struct {
    int cells[3];   /* 0 for a small random side; the third is then sometimes left out */
    bool is_flat;   /* always leave it out */
    bool is_single; /* fp32 */
    bool is_rough; /* with floor, mod, comparisons and the like, which turn a rounding into a large difference
                    */
    int steps;
} model_recipe;

/* JSON with ' for ". The numbers come from random_between. It has two measures and a probe in each corner. */
const char *random_model(model_recipe recipe);
