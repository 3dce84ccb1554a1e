#include "protocol/kinds/evolve/cost.h"

#include "protocol/kinds/evolve/traits.h"

enum {
    MAX_USUAL_VALUES = 1 << 24,
    COLUMN_BYTES = 25,   /* of series.csv */
    HEADER_BYTES = 8192, /* of any file */
    KEPT_PIXEL_BYTES = 2,

    /* Of the lowered programs, for each addition's worth of a formula. */
    PROGRAM_BYTES = 200
};

/* The sums, tables and buffers whose size does not follow the job's. */
static const double FIXED_BYTES = 0x1p22;

static double field_bytes(const evolve_spec *spec)
{
    return (double)shape_cells(spec->grid.box.shape) * (double)grid_value_bytes(&spec->grid);
}

static double kept_frame_bytes(const evolve_spec *spec)
{
    const picture_size size = evolve_kept_frame_size(spec);
    return (double)(KEPT_PIXEL_BYTES * size.width * size.height);
}

output_plan evolve_plan_output(const void *typed, int output)
{
    const evolve_spec *const spec = typed;
    const bool has_every = spec->every.origin != ABSENT;
    const char *const lacks_every = has_every ? NULL : "it has a frame for each record, and so needs every";
    const double records = (double)evolve_record_count(spec);
    const double columns = 2.0 + 3 * spec->field_count + (double)spec->measure.count;
    const double picture = grid_picture_bytes(&spec->grid);
    switch (output) {
    case EVOLVE_FINAL_PNG:
        return (output_plan){.usual = true, .bytes = HEADER_BYTES + picture};
    case EVOLVE_FINAL_NPY:
        return (output_plan){.usual = true,
                             .too_big_to_be_usual =
                                 spec->field_count * shape_cells(spec->grid.box.shape) > MAX_USUAL_VALUES,
                             .bytes = HEADER_BYTES + spec->field_count * field_bytes(spec)};
    case EVOLVE_SERIES_CSV:
        return (output_plan){.usual = has_every, .bytes = HEADER_BYTES + records * columns * COLUMN_BYTES};
    case EVOLVE_FRAMES_NPY:
        return (output_plan){.impossible = lacks_every, .bytes = HEADER_BYTES + records * field_bytes(spec)};
    case EVOLVE_ANIMATION_GIF:
        return (output_plan){.impossible = lacks_every,
                             .bytes = HEADER_BYTES + records * (picture / 2 + kept_frame_bytes(spec))};
    default:
        return (output_plan){.bytes = HEADER_BYTES + spec->field_count * field_bytes(spec)};
    }
}

/* Roughly, in additions. */
static double work_of_node(const formula_node *node)
{
    switch (node->operation) {
    case FORMULA_NUMBER:
    case FORMULA_CONSTANT:
        return 0;
    case FORMULA_VARIABLE:
        return node->index == VARIABLE_RANDOM || node->index == VARIABLE_NORMAL ? 40 : 1;
    case FORMULA_LAPLACE:
    case FORMULA_DIVIDE:
    case FORMULA_POWER:
    case FORMULA_SQRT:
        return 6;
    case FORMULA_DIFFUSE:
        return 50;
    default:
        return node->operation >= FORMULA_SIN && node->operation <= FORMULA_ERFC ? 15 : 1;
    }
}

static double work_of(const formula_field *field)
{
    double work = 0;
    for (int i = 0; field != NULL && i < field->program.count; i++) {
        work += work_of_node(&field->program.nodes[i]);
    }
    return work;
}

/* For each cell, or of a wall for each of its faces. */
typedef struct {
    double start;
    double step;
    double record;
    double walls;
} cell_work;

static cell_work work_of_job(const evolve_spec *spec)
{
    enum {
        MEMORY_WORK = 4, /* to load and store a value */
        SUM_WORK = 10
    };
    cell_work work = {0};
    for (int index = 0; index < spec->field_count; index++) {
        const evolve_field *const field = evolve_field_at(spec, index);
        work.start += MEMORY_WORK + work_of(&field->initial.formula);
        work.step += evolve_stages(spec) * (MEMORY_WORK + work_of(field->rule));
        work.record += SUM_WORK + (field->role == ROLE_VALUE ? work_of(field->rule) : 0);
        for (int wall = 0; wall < 2 * spec->grid.box.dimensions; wall++) {
            work.walls += work_of(&field->walls[wall / 2][wall % 2].values->formula);
        }
    }
    for (size_t index = 0; index < spec->measure.count; index++) {
        work.record += SUM_WORK + work_of(evolve_measure_at(spec, index));
    }
    return work;
}

static double array_bytes(const evolve_spec *spec)
{
    const grid_box *const box = &spec->grid.box;
    const bool has_pixels = evolve_names(spec, VARIABLE_PIXEL);
    int arrays = 0;
    double wall_values = 0;
    for (int index = 0; index < spec->field_count; index++) {
        arrays += evolve_copies(spec, index);
        for (int wall = 0; wall < 2 * box->dimensions; wall++) {
            const bool varies = evolve_wall_varies(&evolve_field_at(spec, index)->walls[wall / 2][wall % 2]);
            wall_values += varies ? (double)shape_values(shape_of_wall(box->shape, wall / 2)) : 0;
        }
    }
    /* A measure borrows the array that a step writes, if there is one. */
    arrays += has_pixels + (arrays == spec->field_count && spec->measure.count > 0);

    const image_layout *const image = &spec->grid.image_layout;
    const double samples =
        has_pixels ? (double)image_sample_count(image) * (double)image_sample_bytes(image->type) : 0;
    return (arrays * (double)shape_values(box->shape) + wall_values) * (double)grid_value_bytes(&spec->grid) +
           samples;
}

job_cost evolve_cost(const void *typed, output_set outputs)
{
    const evolve_spec *const spec = typed;
    const cell_work work = work_of_job(spec);
    const double cells = (double)shape_cells(spec->grid.box.shape);
    const double steps = (double)spec->step_count;
    const double records = 2 + (spec->every.origin != ABSENT ? (double)evolve_record_count(spec) : 0);
    const double each_cell = work.start + steps * work.step + records * work.record;
    const double launches =
        steps * evolve_stages(spec) + 2 * records * (spec->field_count + (double)spec->measure.count);

    const double picture = grid_picture_bytes(&spec->grid);
    const bool has_animation = output_in(outputs, EVOLVE_ANIMATION_GIF);
    const double each_frame = kept_frame_bytes(spec) + 5 * picture;
    const double frames = fmax(each_frame, fmin(fmin(records, 64) * each_frame, ANIMATION_BATCH_BYTES));
    const double pictures =
        (output_in(outputs, EVOLVE_FINAL_PNG) ? picture : 0) + (has_animation ? kept_frame_bytes(spec) : 0);
    const double programs = PROGRAM_BYTES * (work.start + work.step + work.record + work.walls);
    return (job_cost){
        .memory_bytes =
            FIXED_BYTES + array_bytes(spec) + cells / 256 + pictures + 32.0 * spec->grid.point_count,
        .host_bytes =
            fmin(field_bytes(spec), EVOLVE_BAND_BYTES) + pictures + (has_animation ? frames : 0) + programs,
        .seconds = {[BACKEND_CUDA] = launches * 2e-6 + each_cell * (cells / 1e13 + 2e-9),
                    [BACKEND_CPU] = launches * 2e-7 + each_cell * (cells / 5e10 + 1e-8)},
    };
}
