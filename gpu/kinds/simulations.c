#include "gpu/kinds/simulations.h"

#include "gpu/kinds/evolve/evolve.h"
#include "gpu/kinds/fit/fit.h"
#include "gpu/kinds/life/life.h"
#include "gpu/kinds/pi/pi.h"
#include "gpu/kinds/population/population.h"
#include "gpu/kinds/relax/relax.h"
#include "gpu/kinds/spectrum/spectrum.h"
#include "gpu/kinds/tree/tree.h"

const simulation *simulation_for(const job_kind *kind)
{
    static const simulation *const SIMULATIONS[] = {
        &PI_SIMULATION,       &LIFE_SIMULATION, &POPULATION_SIMULATION,
        &SPECTRUM_SIMULATION, &FIT_SIMULATION,  &RELAX_SIMULATION,
        &EVOLVE_SIMULATION,   &TREE_SIMULATION, NULL};
    const simulation *const *found = SIMULATIONS;
    while (*found != NULL && (*found)->kind != kind) {
        found++;
    }
    return *found;
}
