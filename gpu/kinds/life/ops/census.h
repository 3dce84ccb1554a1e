/* Where a stepper adds up populations as it goes, so that a record costs no launch and no pass over memory.
 */
#pragma once

#include "protocol/base/portable.h"

typedef struct {
    uint64_t *populations; /* of the next record and those after it; NULL if nothing is to be counted */
    int every;
    int since; /* generations since the last record */
} life_census;

/* Where the population after this many more generations is added; NULL if that is no record. */
PORTABLE uint64_t *life_census_entry(life_census census, int generations)
{
    const int since = census.since + generations;
    const bool is_record = census.populations != NULL && since % census.every == 0;
    return is_record ? census.populations + since / census.every - 1 : NULL;
}

PORTABLE life_census life_census_after(life_census census, int generations)
{
    if (census.populations != NULL) {
        census.populations += (census.since + generations) / census.every;
        census.since = (census.since + generations) % census.every;
    }
    return census;
}
