#include "gpu/life/life.h"
#include "gpu/pi/pi.h"
#include "gpu/population/population.h"
#include "gpu/relax/relax.h"
#include "gpu/tree/tree.h"

const simulation *simulation_for(const job_kind *kind)
{
    static const simulation *const SIMULATIONS[] = {
        &PI_SIMULATION, &LIFE_SIMULATION, &POPULATION_SIMULATION, &RELAX_SIMULATION, &TREE_SIMULATION, NULL};
    const simulation *const *found = SIMULATIONS;
    while (*found != NULL && (*found)->kind != kind) {
        found++;
    }
    return *found;
}
