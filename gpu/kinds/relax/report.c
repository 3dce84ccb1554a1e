#include "gpu/kinds/relax/report.h"

#include "gpu/kinds/relax/fields.h"
#include "gpu/runtime/picture_file.h"
#include "protocol/formats/npy.h"

#include <stdlib.h>

enum {
    VALUES_AT_A_TIME = 1 << 20
};

static json_t *number_or_null(double number)
{
    return isfinite(number) ? json_real(number + 0.0) : json_null(); /* and never -0 */
}

static void set_number(json_t *result, const char *key, double number)
{
    json_object_set_new(result, key, number_or_null(number));
}

static void add_statistics(relax_problem *problem, relax_tally summary, json_t *result)
{
    const grid_box *const box = &problem->spec->grid.box;
    const double cells = (double)shape_cells(box->shape);
    const double mean = summary.sums[SUM_OF_VALUES] / cells;
    const relax_tally about_mean =
        problem_tally(problem, task_summarise(box->shape, problem->solution, NULL, mean));
    set_number(result, "min", -summary.peaks[NEGATED_LOWEST_VALUE]);
    set_number(result, "max", summary.peaks[HIGHEST_VALUE]);
    set_number(result, "mean", mean);
    set_number(result, "stddev", sqrt(about_mean.sums[SUM_OF_SQUARES] / cells));
    set_number(result, "integral", mean * box->size[0] * box->size[1] * box->size[2]);
}

static bool add_error(relax_problem *problem, json_t *result)
{
    const grid_field *const exact = &problem->spec->fields[FIELD_EXACT];
    if (exact->form == FIELD_ABSENT) {
        return true;
    }
    if (!fields_load_cells(problem, exact, problem->spare)) {
        return false;
    }
    if (problem->is_centred) {
        problem_centre(problem, problem->spare);
    }
    const relax_task subtracting = task_summarise(problem->level.shape, problem->solution, problem->spare, 0);
    set_number(result, "max_error", summary_magnitude(problem_tally(problem, subtracting)));
    return true;
}

static bool add_probes(relax_problem *problem, json_t *result)
{
    const relax_spec *const spec = problem->spec;
    const size_t count = (size_t)spec->grid.point_count;
    if (spec->grid.probes.origin == ABSENT) {
        return true;
    }
    json_t *const list = json_array();
    json_object_set_new(result, "probes", list);
    if (count == 0) {
        return true;
    }
    const double *const points =
        problem_copy_of(problem, spec->grid.points, count * sizeof *spec->grid.points);
    double *const on_device = problem_allocate(problem, count * sizeof *on_device);
    problem_run(problem, task_probe(&problem->level, on_device, problem->solution, &problem->walls, points,
                                    spec->grid.point_count, spec->grid.interpolation.value == GRID_NEAREST));
    double *const values = run_allocate(problem->run, spec->grid.point_count, sizeof *values);
    const bool read = values != NULL && on_device != NULL &&
                      device_read(problem->run->stream, values, on_device, count * sizeof *values);
    for (size_t i = 0; read && i < count; i++) {
        json_array_append_new(list, number_or_null(values[i]));
    }
    run_free(problem->run, values);
    return read;
}

static bool write_picture(relax_problem *problem, relax_tally summary)
{
    const grid_shape shape = problem->level.shape;
    const picture_size size =
        picture_size_of(shape.cells[0], shape.cells[1], problem->spec->grid.image_size.value);
    uint8_t *const on_device = problem_allocate(problem, (size_t)(size.width * size.height));
    const int64_t rows = divide_up(PICTURE_PIXELS_AT_A_TIME, size.width);
    for (int64_t top = 0; top < size.height; top += rows) {
        if (on_device == NULL || !run_keep_going(problem->run)) {
            return false;
        }
        problem_run(problem, task_draw(shape, on_device, size, (int)top, (int)lesser(top + rows, size.height),
                                       problem->solution, -summary.peaks[NEGATED_LOWEST_VALUE],
                                       summary.peaks[HIGHEST_VALUE]));
    }
    picture_palette palette;
    picture_fill_uniform_palette(&palette);
    return run_write_picture(problem->run, RELAX_SOLUTION_PNG, on_device, size, &palette);
}

/* Writes the values from index `first` up to `end`, leaving out the padding. */
static void write_values(FILE *file, grid_shape shape, size_t width, const char *values, int64_t first,
                         int64_t end)
{
    for (int64_t row = first - first % shape.pitch; row < end; row += shape.pitch) {
        const int64_t from = greater(row, first);
        const int64_t count = greater(lesser(row + shape.cells[0], end) - from, 0);
        fwrite(values + (size_t)(from - first) * width, width, (size_t)count, file);
    }
}

static bool write_field(relax_problem *problem)
{
    job_run *const run = problem->run;
    const grid_shape shape = problem->level.shape;
    const size_t width = grid_value_bytes(&problem->spec->grid);
    const int64_t total = shape_values(shape);
    FILE *const file = run_output(run, RELAX_SOLUTION_NPY);
    char *const values = file != NULL ? run_allocate(run, lesser(total, VALUES_AT_A_TIME), width) : NULL;
    if (values == NULL) {
        return false;
    }
    /* Kernels differ in the sign that they give a zero, and adding 0 takes that away. */
    problem_run(problem, task_combine(shape, problem->solution, 1, problem->solution, 0, NULL, 0));

    const int dimensions = problem->spec->grid.box.dimensions;
    const int64_t sides[AXES] = {shape.cells[2], shape.cells[1], shape.cells[0]};
    npy_write_header(file, width == sizeof(float) ? "<f4" : "<f8", sides + AXES - dimensions, dimensions);

    bool is_going = true;
    for (int64_t first = 0; first < total && is_going; first += VALUES_AT_A_TIME) {
        const int64_t end = lesser(first + VALUES_AT_A_TIME, total);
        const char *const on_device = (const char *)problem->solution + (size_t)first * width;
        is_going =
            device_read(run->stream, values, on_device, (size_t)(end - first) * width) && run_keep_going(run);
        write_values(file, shape, width, values, first, end);
    }
    run_free(run, values);
    return is_going;
}

bool relax_report(relax_problem *problem, json_t *result)
{
    if (problem->is_centred) {
        problem_centre(problem, problem->solution);
    }
    const relax_tally left =
        problem_tally(problem, task_residual(&problem->level, NULL, problem->solution, problem->load));
    set_number(result, "residual", left.peaks[LARGEST_RESIDUAL]);
    const relax_tally summary =
        problem_tally(problem, task_summarise(problem->level.shape, problem->solution, NULL, 0));
    add_statistics(problem, summary, result);
    if (!add_error(problem, result) || !add_probes(problem, result)) {
        return false;
    }
    if (problem->is_centred) {
        set_number(result, "mean_removed", problem->mean_removed);
    }
    return (!run_wants(problem->run, RELAX_SOLUTION_PNG) || write_picture(problem, summary)) &&
           (!run_wants(problem->run, RELAX_SOLUTION_NPY) || write_field(problem)) &&
           problem_is_sound(problem);
}
