#include "gpu/genetics/diffusion/component.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

/* Richardson's weights for spacings of 1/2, 1/3 and 1/4: without the errors in h^2 and h^4, and in h^2. */
static const double SIXTH_ORDER[RESOLUTIONS] = {4.0 / 15, -81.0 / 35, 64.0 / 21};
static const double FOURTH_ORDER[RESOLUTIONS] = {0, -9.0 / 7, 16.0 / 7};

/*
 * The two differ by about the error of the worse. The margin is for errors that are no even power of h, as at
 * the ends of an axis. There are more of those where the grid needs viscosity, which is therefore added to
 * it.
 */
static const double ERROR_MARGIN = 2;

spectrum_component *component_create(job_run *run, int64_t cells, double selection, int level)
{
    spectrum_component *const made =
        run_allocate(run, (int64_t)sizeof *made + 2 * cells * (int64_t)sizeof(double), 1);
    if (made != NULL) {
        made->selection = selection;
        made->level = level;
        made->cells = (double *)(made + 1);
        made->errors = made->cells + cells;
    }
    return made;
}

void component_destroy(job_run *run, spectrum_component *component)
{
    diffusion_program_free(&component->program);
    free(component->why);
    run_free(run, component);
}

void component_plan(spectrum_component *component, const diffusion_model *model)
{
    failure why;
    if (!diffusion_program_plan(model, component->history, component->selection, component->level,
                                &component->program, &why)) {
        diffusion_program_free(&component->program);
        component->why = must_allocate(sizeof why);
        *component->why = why;
    }
}

/* Overdominance makes the total exponential in what the grid gets wrong, so its logarithm is extrapolated. */
static void weigh_resolutions(const double *order, const double *totals, double *weights)
{
    double log_total = 0;
    for (int i = 0; i < RESOLUTIONS; i++) {
        log_total += order[i] * REPRODUCIBLE(log)(totals[i] / totals[RESOLUTIONS - 1]);
    }
    const double total = totals[RESOLUTIONS - 1] * REPRODUCIBLE(exp)(log_total);
    for (int i = 0; i < RESOLUTIONS; i++) {
        weights[i] = order[i] * (total / totals[i]);
    }
}

void component_extrapolate(spectrum_component *component, const double *spectra, int64_t cells)
{
    double totals[RESOLUTIONS] = {0};
    for (int i = 0; i < RESOLUTIONS; i++) {
        for (int64_t cell = 1; cell < cells - 1; cell++) {
            totals[i] += fabs(spectra[i * cells + cell]);
        }
    }
    double better[RESOLUTIONS];
    double worse[RESOLUTIONS];
    weigh_resolutions(SIXTH_ORDER, totals, better);
    weigh_resolutions(FOURTH_ORDER, totals, worse);

    const double margin = ERROR_MARGIN + component->program.spacing.viscosity;
    for (int64_t cell = 1; cell < cells - 1; cell++) {
        double sites = 0;
        double difference = 0;
        for (int i = 0; i < RESOLUTIONS; i++) {
            sites += better[i] * spectra[i * cells + cell];
            difference += (better[i] - worse[i]) * spectra[i * cells + cell];
        }
        component->cells[cell] = sites;
        component->errors[cell] = margin * difference;
    }
    diffusion_program_free(&component->program);
    component->is_solved = true;
}
