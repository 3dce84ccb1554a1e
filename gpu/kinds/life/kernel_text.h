/* Kernels that are compiled for a job's rule: the text for each, and when that is worth it. */
#pragma once

#include "gpu/kinds/life/backend.h"
#include "gpu/runtime/compile.h"

extern const asset LIFE_KERNEL_HEADERS[];

typedef struct {
    life_kernel kernel;
    const life_compiled_rule *rule;
    bool torus; /* for strips */
    int words;  /* for soups, as in their life_soup_plan */
} life_kernel_order;

/* Nothing of the rule's but numbers goes into it. The caller frees it. */
char *life_kernel_text(const life_kernel_order *order);

/*
 * As run_compile, for a job of so many cell updates. It gives no module on the CPU, or where the rule's
 * circuit is built in.
 */
bool life_compile_kernel(job_run *run, const life_kernel_order *order, double updates,
                         kernel_module **module);
