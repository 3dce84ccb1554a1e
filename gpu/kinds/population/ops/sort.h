/* Putting mutations in order of birth, which is that of their ids. */
#pragma once

#include "gpu/kinds/population/ops/span.h"

typedef struct {
    mutation_list from; /* its ids are overwritten */
    mutation_list to;
    int64_t count;
    int slots;
} sort_plan;

/* Copies all but the id. */
PORTABLE void gather_mutation(const sort_plan *plan, int64_t place, int64_t rank)
{
    for (int slot = 0; slot < plan->slots; slot++) {
        plan->to.copies[slot * plan->to.capacity + rank] =
            plan->from.copies[slot * plan->from.capacity + place];
    }
    if (plan->from.selections != NULL && plan->to.selections != NULL) {
        plan->to.selections[rank] = plan->from.selections[place];
    }
}
