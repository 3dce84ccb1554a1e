#include "protocol/kinds/kinds.h"

#include "protocol/base/memory.h"
#include "protocol/kinds/evolve/spec.h"
#include "protocol/kinds/fit/spec.h"
#include "protocol/kinds/life/spec.h"
#include "protocol/kinds/pi/spec.h"
#include "protocol/kinds/population/spec.h"
#include "protocol/kinds/relax/spec.h"
#include "protocol/kinds/spectrum/spec.h"
#include "protocol/kinds/tree/spec.h"

#include <assert.h>

const job_kind *const KINDS[] = {&PI_KIND,       &LIFE_KIND, &POPULATION_KIND,
                                 &SPECTRUM_KIND, &FIT_KIND,  &RELAX_KIND,
                                 &EVOLVE_KIND,   &TREE_KIND, NULL};

static_assert(COUNT_OF(KINDS) - 1 <= MAX_KINDS, "raise MAX_KINDS");

int kind_index(const job_kind *kind)
{
    int index = 0;
    while (KINDS[index] != kind) {
        index++;
    }
    return index;
}

const job_kind *kind_named(const char *name)
{
    return kind_find(KINDS, name);
}

bool spec_read(job_spec *spec, const json_t *document, failure *why)
{
    return spec_read_among(spec, KINDS, document, why);
}
