#include "gpu/kinds/relax/files.h"

#include "gpu/grid/vti_image.h"
#include "gpu/runtime/picture_file.h"
#include "protocol/formats/npy.h"

enum {
    EXCLUDED_GREY = 128
};

static bool write_picture(relax_problem *problem, solved_field field, double lowest, double highest)
{
    const grid_shape shape = problem->level.shape;
    const picture_size size =
        picture_size_of(shape.cells[0], shape.cells[1], problem->spec->grid.image_size.value);
    const colour_scale scale = {lowest, highest, problem->excluded > 0 ? UINT8_MAX - 1 : UINT8_MAX};
    uint8_t *const on_device = problem_allocate(problem, (size_t)(size.width * size.height));
    const int64_t rows = divide_up(PICTURE_PIXELS_AT_A_TIME, size.width);
    for (int64_t top = 0; top < size.height; top += rows) {
        if (on_device == NULL || !run_keep_going(problem->run)) {
            return false;
        }
        problem_run(problem,
                    task_draw(field, on_device, size, (int)top, (int)lesser(top + rows, size.height), scale));
    }
    picture_palette palette;
    picture_fill_uniform_palette(&palette);
    palette.scale = (picture_scale){"u", lowest, highest, scale.last_shade};
    if (problem->excluded > 0) {
        memset(palette.rgb[UINT8_MAX], EXCLUDED_GREY, sizeof palette.rgb[UINT8_MAX]);
    }
    return run_write_picture(problem->run, RELAX_SOLUTION_PNG, on_device, size, &palette);
}

/* Writes u if `flux_components` is 0, and else the flux. */
static bool write_values(relax_problem *problem, solved_field field, int flux_components, FILE *file)
{
    job_run *const run = problem->run;
    const int64_t cells = shape_cells(problem->level.shape);
    const size_t cell_bytes = (size_t)greater(flux_components, 1) * grid_value_bytes(&problem->spec->grid);
    const int64_t band = lesser(cells, RELAX_BAND_CELLS);
    void *const on_device = device_allocate(run->stream, (size_t)band * cell_bytes);
    void *const on_host = run_allocate(run, band, cell_bytes);
    bool is_going = on_device != NULL && on_host != NULL;
    for (int64_t first = 0; first < cells && is_going; first += band) {
        const int count = (int)lesser(band, cells - first);
        problem_run(problem, flux_components > 0
                                 ? task_pack_flux(field, on_device, first, count, flux_components)
                                 : task_pack_solution(field, on_device, first, count));
        is_going =
            device_read(run->stream, on_host, on_device, (size_t)count * cell_bytes) && run_keep_going(run);
        fwrite(on_host, cell_bytes, (size_t)count, file);
    }
    run_free(run, on_host);
    device_release(run->stream, on_device);
    return is_going;
}

static bool is_single(const relax_problem *problem)
{
    return problem->spec->grid.precision.value == GRID_FP32;
}

static bool write_npy(relax_problem *problem, solved_field field, int output)
{
    const grid_box *const box = &problem->spec->grid.box;
    const bool is_flux = output == RELAX_FLUX_NPY;
    const int64_t sides[] = {box->shape.cells[2], box->shape.cells[1], box->shape.cells[0], box->dimensions};
    FILE *const file = run_output(problem->run, output);
    if (file == NULL) {
        return false;
    }
    npy_write_header(file, is_single(problem) ? "<f4" : "<f8", sides + AXES - box->dimensions,
                     box->dimensions + is_flux);
    return write_values(problem, field, is_flux ? box->dimensions : 0, file);
}

static bool write_vti(relax_problem *problem, solved_field field)
{
    const grid_box *const box = &problem->spec->grid.box;
    const vti_type type = is_single(problem) ? VTI_FLOAT32 : VTI_FLOAT64;
    const vti_array arrays[] = {{"u", type, 1}, {"flux", type, AXES}};
    const vti_image image = vti_image_of_box(box, arrays, 2);
    FILE *const file = run_output(problem->run, RELAX_SOLUTION_VTI);
    if (file == NULL) {
        return false;
    }
    vti_write_header(file, &image);
    for (int index = 0; index < image.array_count; index++) {
        vti_begin_array(file, &image, index);
        if (!write_values(problem, field, index == 0 ? 0 : AXES, file)) {
            return false;
        }
    }
    vti_write_footer(file);
    return true;
}

/* The picture comes last, so that it is compressed while the disk takes the arrays. */
bool relax_write_files(relax_problem *problem, solved_field field, double lowest, double highest)
{
    const job_run *const run = problem->run;
    return (!run_wants(run, RELAX_SOLUTION_NPY) || write_npy(problem, field, RELAX_SOLUTION_NPY)) &&
           (!run_wants(run, RELAX_FLUX_NPY) || write_npy(problem, field, RELAX_FLUX_NPY)) &&
           (!run_wants(run, RELAX_SOLUTION_VTI) || write_vti(problem, field)) &&
           (!run_wants(run, RELAX_SOLUTION_PNG) || write_picture(problem, field, lowest, highest));
}
