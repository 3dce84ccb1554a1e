#include "gpu/kinds/evolve/files.h"

#include "gpu/grid/vti_image.h"
#include "gpu/kinds/evolve/arrays.h"
#include "protocol/formats/npy.h"

bool begin_stack(evolve_world *world, int output, int64_t count)
{
    const grid_box *const box = &world->model.box;
    int64_t sides[1 + AXES] = {count};
    for (int axis = 0; axis < box->dimensions; axis++) {
        sides[box->dimensions - axis] = box->shape.cells[axis];
    }
    FILE *const file = run_output(world->run, output);
    if (file != NULL) {
        npy_write_header(file, world->model.is_single ? "<f4" : "<f8", sides, 1 + box->dimensions);
    }
    return file != NULL;
}

bool add_to_stack(evolve_world *world, int output, int field)
{
    FILE *const file = run_output(world->run, output);
    return file != NULL && array_write(world, world_field(world, field), file);
}

bool write_final_npy(evolve_world *world)
{
    bool is_written = begin_stack(world, EVOLVE_FINAL_NPY, world->model.field_count);
    for (int field = 0; field < world->model.field_count && is_written; field++) {
        is_written = add_to_stack(world, EVOLVE_FINAL_NPY, field);
    }
    return is_written;
}

bool write_final_vti(evolve_world *world)
{
    const evolve_model *const model = &world->model;
    vti_array arrays[EVOLVE_MAX_FIELDS];
    for (int field = 0; field < model->field_count; field++) {
        arrays[field] =
            (vti_array){world->spec->names[field], model->is_single ? VTI_FLOAT32 : VTI_FLOAT64, 1};
    }
    const vti_image image = vti_image_of_box(&model->box, arrays, model->field_count);
    FILE *const file = run_output(world->run, EVOLVE_FINAL_VTI);
    if (file == NULL) {
        return false;
    }
    vti_write_header(file, &image);
    for (int field = 0; field < model->field_count; field++) {
        vti_begin_array(file, &image, field);
        if (!array_write(world, world_field(world, field), file)) {
            return false;
        }
    }
    vti_write_footer(file);
    return true;
}
