/* A deme's genetic load: 1 less the mean fitness, summed over mutations in integers, and so in any order. */
#pragma once

#include "gpu/kinds/population/ops/step.h"

enum {
    LOAD_BITS = 30 /* in each of a term's two parts, so that 2^32 terms fit in a sum */
};

/* In two's complement. */
typedef struct {
    uint64_t whole;
    uint64_t fraction;
} load_sum;

typedef struct {
    mutation_list from;
    int slot;
    double chromosomes;
    deme_forces forces;
    dominance_lookup dominance;
    double scale; /* a power of two that keeps any term within 2^LOAD_BITS */
    load_sum *sum;
} load_plan;

PORTABLE void add_load(const load_plan *plan, int64_t place, load_sum *sum)
{
    const double own = plan->from.selections != NULL ? plan->from.selections[place] : 0;
    const deme_forces forces = plan->forces;
    const double h = own_dominance(&plan->dominance, plan->slot, dominance_piece_of(&plan->dominance, own),
                                   own, forces.dominance);
    const double x = plan->from.copies[plan->slot * plan->from.capacity + place] / plan->chromosomes;
    const double s = at_least(fma(forces.slope, x, forces.selection + own), -1);
    const double carriers = x * fma(forces.inbreeding, 1 - x, x);
    const double hybrids = 2 * x * (1 - x) * (1 - forces.inbreeding);

    const double term = -plan->scale * fma(carriers, s, hybrids * at_least(h * s, -1));
    const int64_t whole = (int64_t)term;
    sum->whole += (uint64_t)whole;
    sum->fraction += (uint64_t)(int64_t)((term - (double)whole) * (1 << LOAD_BITS));
}
