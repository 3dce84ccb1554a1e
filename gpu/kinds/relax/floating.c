#include "gpu/kinds/relax/floating.h"

#include "gpu/kinds/relax/amg/aggregates.h"

void floating_centre(relax_problem *problem, void *field)
{
    const grid_shape shape = problem->level.shape;
    if (problem->has_floating_pieces) {
        aggregates_remove_means(problem, field, BY_VOLUME, EQUALLY, NULL);
        return;
    }
    const double sum = problem_reduce(problem, task_summarise(shape, field, NULL, 0)).sums[SUM_OF_VALUES];
    if (sum != 0) {
        problem_run(problem,
                    task_combine(shape, field, 1, field, 0, NULL, -sum / (double)shape_cells(shape)));
    }
}
