#include "protocol/kinds/relax/cost.h"

#include "protocol/kinds/relax/traits.h"

static const double MAX_USUAL_NPY_CELLS = 1 << 24;
static const double USUAL_E_FOLDS = 18.4; /* in a factor of 1e8 */

/* For each cell of a porous medium, by the box's dimensions. One that is random from cell to cell takes more.
 */
static const double AGGREGATE_BYTES[] = {[2] = 36, [3] = 22};

static double expected_iterations(const relax_spec *spec)
{
    if (spec->iterations.origin != ABSENT) {
        return (double)spec->iterations.value;
    }
    const double limit = spec->max_iterations.origin != ABSENT ? (double)spec->max_iterations.value : 0x1p53;
    return fmin(ceil(USUAL_E_FOLDS * spec->decay_iterations), limit);
}

static double records_of(const relax_spec *spec)
{
    if (spec->every.origin != ABSENT) {
        return 2 + floor((double)spec->iterations.value / (double)spec->every.value);
    }
    return spec->iterations.origin != ABSENT ? 2 : 20 * log(2 + expected_iterations(spec));
}

output_plan relax_plan_output(const void *typed, int output)
{
    const relax_spec *const spec = typed;
    const double cells = (double)shape_cells(spec->grid.box.shape);
    const double field_bytes = cells * (double)grid_value_bytes(&spec->grid);
    switch (output) {
    case RELAX_SOLUTION_PNG:
        return (output_plan){.usual = true, .bytes = grid_picture_bytes(&spec->grid)};
    case RELAX_SOLUTION_NPY:
        return (output_plan){
            .usual = true, .too_big_to_be_usual = cells > MAX_USUAL_NPY_CELLS, .bytes = 256 + field_bytes};
    case RELAX_FLUX_NPY:
        return (output_plan){.bytes = 256 + spec->grid.box.dimensions * field_bytes};
    case RELAX_SOLUTION_VTI:
        return (output_plan){.bytes = 1024 + (1 + AXES) * field_bytes};
    default:
        return (output_plan){.usual = spec->every.origin != ABSENT || spec->iterations.origin == ABSENT,
                             .bytes = 32 * records_of(spec)};
    }
}

/* The arrays of the finest grid that hold alpha and lambda. */
static double coefficient_fields(const relax_spec *spec)
{
    const grid_field *const lambda = &spec->fields[FIELD_LAMBDA];
    const bool has_regions = spec->fixed.count > 0;
    const bool has_lambdas = has_regions || !grid_field_is_uniform(lambda) ||
                             (relax_is_axisymmetric(spec) && !grid_field_is_zero(lambda));
    if (relax_keeps_alpha_by_cell(spec)) {
        return 1 + has_lambdas;
    }
    return relax_needs_faces(spec) * spec->grid.box.dimensions * (1 + has_regions) + has_lambdas;
}

/* A reference solution takes one more, which is reserved only where it is likely to be needed. */
static double working_fields(const relax_spec *spec, bool runs_multigrid)
{
    const bool is_multigrid = spec->method.value == RELAX_MULTIGRID;
    const bool seldom_verifies = is_multigrid && !relax_has_tolerance(spec) &&
                                 (relax_is_uniform(spec) || relax_keeps_alpha_by_cell(spec));
    const bool has_reference = spec->iterations.origin == ABSENT && !seldom_verifies;
    const bool has_load = !relax_keeps_alpha_by_cell(spec) || !grid_field_is_zero(&spec->fields[FIELD_RHS]);

    /* Conjugate gradients take a residual and a direction, and their fused sweeps in 2-D another spare. */
    const int for_krylov =
        runs_multigrid && !relax_is_uniform(spec) ? 2 + (spec->grid.box.dimensions == 2) : 0;
    return 2 + has_load + for_krylov + has_reference;
}

static double coarse_bytes(const relax_spec *spec)
{
    const grid_box *const box = &spec->grid.box;

    /*
     * A correction and a residual. Varying coefficients add a lambda and three more arrays: the alphas in
     * 3-D, or two alphas and the smoother's spare in 2-D.
     */
    const double fields = relax_is_uniform(spec) ? 2 : 6;
    double values = 0;
    for (grid_shape shape = box->shape; shape_cells(shape) > 1;) {
        shape = box_coarser_shape(box, shape);
        values += fields * (double)shape_values(shape);
    }
    const double for_blocks = values * (double)grid_value_bytes(&spec->grid);
    const double for_aggregates = AGGREGATE_BYTES[box->dimensions] * (double)shape_cells(box->shape);
    if (relax_keeps_alpha_by_cell(spec)) {
        return for_aggregates;
    }
    return relax_is_uniform(spec) ? for_blocks : fmax(for_blocks, for_aggregates);
}

static double device_bytes(const relax_spec *spec)
{
    const grid_box *const box = &spec->grid.box;
    const bool runs_multigrid = spec->method.value == RELAX_MULTIGRID || spec->iterations.origin == ABSENT;
    double values =
        (working_fields(spec, runs_multigrid) + coefficient_fields(spec)) * (double)shape_values(box->shape);

    /* A wall's data and film, and the one more face than there are cells. */
    for (int wall = 0; wall < 2 * box->dimensions; wall++) {
        const int arrays = !grid_field_is_zero(relax_wall_values(spec, wall / 2, wall % 2)) +
                           relax_needs_faces(spec) + 2 * relax_has_robin_wall(spec);
        values += arrays * (double)shape_values(shape_of_wall(box->shape, wall / 2));
    }
    const double roles = relax_needs_faces(spec) ? (double)shape_values(box->shape) : 0;
    return values * (double)grid_value_bytes(&spec->grid) + roles + (runs_multigrid ? coarse_bytes(spec) : 0);
}

/* Of the band of an output array that is on its way to the disk. */
static double band_bytes(const relax_spec *spec, output_set outputs)
{
    const bool has_flux = output_in(outputs, RELAX_FLUX_NPY) || output_in(outputs, RELAX_SOLUTION_VTI);
    const int components = has_flux ? AXES : output_in(outputs, RELAX_SOLUTION_NPY);
    const int64_t cells = lesser(shape_cells(spec->grid.box.shape), RELAX_BAND_CELLS);
    return (double)(components * cells) * (double)grid_value_bytes(&spec->grid);
}

/* They are freed before the solver starts, so they add to its memory only where that is small. */
static double pixel_bytes(const relax_spec *spec)
{
    const image_layout *const layout = &spec->grid.image_layout;
    const bool counts = spec->grid.image.origin != ABSENT && relax_is_uniform(spec);
    return counts ? (double)image_sample_count(layout) * (double)image_sample_bytes(layout->type) : 0;
}

job_cost relax_cost(const void *typed, output_set outputs)
{
    const relax_spec *const spec = typed;
    const bool is_multigrid = spec->method.value == RELAX_MULTIGRID;
    const double cells = (double)shape_cells(spec->grid.box.shape);
    const double sweeps =
        expected_iterations(spec) * (is_multigrid ? 30 : 1) * (relax_is_uniform(spec) ? 1 : 10);
    const double passes = 10 + records_of(spec); /* to set up, test and sum up */
    const double picture = output_in(outputs, RELAX_SOLUTION_PNG) ? grid_picture_bytes(&spec->grid) : 0;
    return (job_cost){
        .memory_bytes = 0x1p21 + device_bytes(spec) + pixel_bytes(spec) + band_bytes(spec, outputs) +
                        32.0 * spec->grid.point_count + picture,
        .host_bytes = band_bytes(spec, outputs),
        .seconds = {[BACKEND_CUDA] = sweeps * (5e-7 + cells / 5e11) + passes * (1e-5 + cells / 1e11),
                    [BACKEND_CPU] = (sweeps + 5 * passes) * (1e-7 + cells / 1e9)},
    };
}
