/* Kernels that are compiled for a job's rule: the text for each, and when that is worth it. */
#pragma once

#include "gpu/kinds/life/backend.h"
#include "gpu/runtime/compile.h"

extern const asset LIFE_KERNEL_HEADERS[];

typedef struct {
    life_kernel kernel;
    const life_compiled_rule *rule;
    bool torus; /* for strips */
    int side;   /* for soups: life_square_side and life_square_is_whole */
    bool is_whole;
} life_kernel_order;

typedef struct {
    char characters[4096]; /* the longest takes under half of that */
} life_text;

/* Nothing of the rule's but numbers goes into it. False if no short circuit is found. */
bool life_kernel_text(const life_kernel_order *order, life_text *text);

/*
 * As run_compile, for a job that would otherwise take about so long on the device. It gives no module on the
 * CPU, or for B3/S23, whose circuit is built in.
 */
bool life_compile_kernel(job_run *run, const life_kernel_order *order, double seconds,
                         kernel_module **module);
