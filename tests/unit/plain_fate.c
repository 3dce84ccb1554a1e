#include "tests/unit/plain_fate.h"

#include "protocol/base/memory.h"
#include "tests/support/basics.h"

#include <inttypes.h>
#include <string.h>

typedef struct {
    size_t cells;
    uint8_t *states; /* of each generation */
    int *populations;
} chronicle;

static const uint8_t *generation_of(const chronicle *run, int generation)
{
    return run->states + (size_t)generation * run->cells;
}

static bool is_steady(const chronicle *run, int lifespan, int period, int patience)
{
    for (int g = lifespan; g <= lifespan + patience; g++) {
        if (run->populations[g] != run->populations[g + period]) {
            return false;
        }
    }
    return true;
}

/* Whether the job stops at this generation. The least lifespan, and so the longest period, is tried first. */
static bool find_period(soup_job job, const chronicle *run, plain_fate *fate)
{
    const bool repeats = strcmp(job.until, "repeat") == 0;
    const int span = fate->generations - (repeats ? 0 : job.patience);
    for (int lifespan = 0; lifespan < span; lifespan++) {
        const int period = span - lifespan;
        if (repeats ? memcmp(generation_of(run, lifespan), generation_of(run, span), run->cells) == 0
                    : period <= job.patience / 4 && is_steady(run, lifespan, period, job.patience)) {
            fate->lifespan = lifespan;
            fate->period = period;
            return true;
        }
    }
    return false;
}

plain_fate plain_fate_of(soup_job job, uint64_t seed)
{
    const plain_automaton world = plain_automaton_of(job.rule, job.width, job.height, job.torus);
    const size_t length = (size_t)job.generations + 1;
    const int cells = job.width * job.height;
    const chronicle run = {(size_t)cells, must_allocate(length * (size_t)cells),
                           must_allocate(length * sizeof(int))};
    plain_fate fate = {0};
    for (int g = 0;; g++) {
        fate = (plain_fate){.generations = g};
        for (int i = 0; i < cells; i++) {
            const uint8_t state =
                g == 0 ? plain_soup_cell((uint64_t)i, seed, 0.5)
                       : plain_next_state(&world, generation_of(&run, g - 1), i % job.width, i / job.width);
            run.states[(size_t)g * run.cells + (size_t)i] = state;
            fate.population += state != 0;
            fate.checksum += state * plain_mix((uint64_t)i);
        }
        run.populations[g] = fate.population;
        if ((job.until != NULL && find_period(job, &run, &fate)) || g == job.generations) {
            break;
        }
    }
    free(run.states);
    free(run.populations);
    return fate;
}

char *members_of(soup_job job, uint64_t seed)
{
    const char *const until = job.until != NULL ? text_of(",'until':'%s'", job.until) : "";
    const char *const patience = job.patience > 0 ? text_of(",'patience':%d", job.patience) : "";
    return text_of("'kind':'life','rule':'%s:%c%d,%d','seed':'%" PRIu64 "','generations':%d%s%s", job.rule,
                   job.torus ? 'T' : 'P', job.width, job.height, seed, job.generations, until, patience);
}

const char *any_rule(void)
{
    if (random_between(0, 1)) {
        return "B3/S23";
    }
    const rule_family family = (rule_family)random_between(0, RULE_FAMILIES - 1);
    return random_rule(family, random_states(), (int)random_between(1, 3));
}
