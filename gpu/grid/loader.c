#include "gpu/grid/loader.h"

#include "gpu/grid/fill_ops.h"
#include "gpu/grid/hoisting.h"
#include "protocol/formats/image.h"

/* Nodes of a formula for each processor in one launch: some milliseconds' worth. */
static const int64_t NODES_AT_A_TIME[DEVICE_BACKENDS] = {[BACKEND_CUDA] = 1 << 24, [BACKEND_CPU] = 1 << 22};

static void (*const FILLS[DEVICE_BACKENDS])(device_stream *, const grid_fill *) = {
#ifdef GPUSIM_CUDA
    [BACKEND_CUDA] = grid_fill_on_cuda,
#endif
    [BACKEND_CPU] = grid_fill_on_cpu,
};

static bool is_ok(const grid_loader *self)
{
    return self->run->stream->fault.code == FAIL_NONE;
}

static void run_fill(const grid_loader *self, const grid_fill *fill)
{
    if (is_ok(self)) {
        FILLS[self->run->stream->owner->type](self->run->stream, fill);
    }
}

static bool copy_samples(void *context, const image_part *part, failure *why)
{
    const grid_loader *const self = context;
    const size_t width = image_sample_bytes(self->pixels.layout.type);
    device_write(self->run->stream, (char *)self->pixels.samples + (size_t)part->first * width, part->samples,
                 (size_t)part->count * width);
    if (!is_ok(self)) {
        *why = self->run->stream->fault;
    }
    return is_ok(self);
}

static bool read_pixels(grid_loader *self)
{
    if (self->pixels.samples != NULL) {
        return true;
    }
    const image_layout *const layout = &self->grid->image_layout;
    const size_t bytes = (size_t)image_sample_count(layout) * image_sample_bytes(layout->type);
    self->pixels = (grid_pixels){device_allocate(self->run->stream, bytes), *layout};
    const source_location location = job_input(self->run->inputs, &self->grid->image);
    return self->pixels.samples != NULL &&
           (image_read(&location, (image_visitor){copy_samples, self}, &self->run->why) ||
            blame(&self->run->why, "image"));
}

void grid_loader_release(grid_loader *self)
{
    device_release(self->run->stream, self->pixels.samples);
    self->pixels.samples = NULL;
}

static double fetch_pixel(const grid_loader *self, grid_cell cell)
{
    const image_layout *const layout = &self->pixels.layout;
    const size_t width = image_sample_bytes(layout->type);
    union {
        uint8_t bytes[sizeof(double)];
        double aligned;
    } sample = {{0}};
    device_read(self->run->stream, &sample,
                (char *)self->pixels.samples + (size_t)sample_index(layout, cell) * width, width);
    return sample_value(&sample, layout->type, 0);
}

static bool refuse_formula(const grid_loader *self, const grid_field *field, const grid_fill *fill,
                           int64_t place)
{
    const grid_cell cell = shape_cell_at(fill->to.shape, place, false);
    double at[GRID_VARIABLES] = {0};
    find_position(fill, cell, at);
    at[VARIABLE_PIXEL] = fill->pixels.samples != NULL ? fetch_pixel(self, cell) : 0;
    phrase where;
    if (fill->box.dimensions == 2) {
        snprintf(where.text, sizeof where.text, " at [y, x] = [%d, %d], where x = %g and y = %g", cell.at[1],
                 cell.at[0], at[0], at[1]);
    } else {
        snprintf(where.text, sizeof where.text,
                 " at [z, y, x] = [%d, %d, %d], where x = %g, y = %g and z = %g", cell.at[2], cell.at[1],
                 cell.at[0], at[0], at[1], at[2]);
    }
    return grid_field_refuse_value(field, formula_evaluate(&field->formula.program, at), where.text,
                                   &self->run->why);
}

/* A band is short enough for the job to be cancelled soon. */
static bool fill_in_bands(const grid_loader *self, const grid_field *field, grid_fill fill)
{
    device_stream *const stream = self->run->stream;
    const bool is_surface = fill.source == FILL_SURFACE;
    const int64_t nodes_each = (int64_t)fill.node_count * (is_surface ? BISECTIONS : FILL_GROUP_CELLS);
    const int64_t band = divide_up(NODES_AT_A_TIME[stream->owner->type] * stream->processors, nodes_each);
    const int64_t items = shape_cells(is_surface ? fill.to.shape : fill_groups_of(fill.to.shape));
    for (; fill.first < items; fill.first += band) {
        fill.count = lesser(band, items - fill.first);
        run_fill(self, &fill);
        uint64_t first_bad = NO_BAD_PLACE;
        const bool is_checked = fill.first_bad != NULL;
        if ((is_checked && !device_read(stream, &first_bad, fill.first_bad, sizeof first_bad)) ||
            !run_keep_going(self->run)) {
            return false;
        }
        if (first_bad != NO_BAD_PLACE) {
            return refuse_formula(self, field, &fill, (int64_t)first_bad);
        }
    }
    return is_ok(self);
}

static bool run_program(const grid_loader *self, const grid_field *field, const formula *program,
                        grid_fill fill)
{
    device_stream *const stream = self->run->stream;
    formula_node *const nodes =
        device_copy_of(stream, program->nodes, (size_t)program->count * sizeof *nodes);
    fill.nodes = nodes;
    fill.node_count = program->count;
    fill.stack_size = program->stack_size;
    const bool is_filled = is_ok(self) && fill_in_bands(self, field, fill);
    device_release(stream, nodes);
    return is_filled;
}

/* A table may hold any value, as the whole formula may never use it: if(x > 0, log(x), 0) * y. */
static bool fill_table(const grid_loader *self, const grid_field *field, const axis_table *table,
                       void *values, grid_fill fill)
{
    grid_shape line = {{1, 1, 1}, 0};
    line.cells[table->axis] = fill.to.shape.cells[table->axis];
    line.pitch = line.cells[0];
    fill.to.values = values;
    fill.to.is_single = false;
    fill.to.shape = line;
    fill.first_bad = NULL;
    return run_program(self, field, &table->part, fill);
}

static bool run_hoisted(const grid_loader *self, const grid_field *field, grid_fill fill)
{
    device_stream *const stream = self->run->stream;
    hoisted_formula hoisted = hoist_invariants(&field->formula.program, fill.to.shape);
    const size_t table_bytes = (size_t)hoisted.table_values * sizeof(double);
    double *const tables = table_bytes > 0 ? device_allocate(stream, table_bytes) : NULL;
    bool is_filled = is_ok(self);
    for (int k = 0; k < hoisted.table_count && is_filled; k++) {
        const axis_table *const table = &hoisted.tables[k];
        is_filled = fill_table(self, field, table, tables + table->first_value, fill);
    }
    fill.tables = tables;
    is_filled = is_filled && run_program(self, field, &hoisted.rest, fill);
    device_release(stream, tables);
    formula_free(&hoisted.rest);
    return is_filled;
}

/* `fill` has its source and its array. */
static bool run_formula(grid_loader *self, const grid_field *field, grid_fill fill)
{
    device_stream *const stream = self->run->stream;
    const formula *const program = &field->formula.program;
    if (formula_uses(program, VARIABLE_PIXEL)) {
        if (!read_pixels(self)) {
            return false;
        }
        fill.pixels = self->pixels;
    }
    fill.range = field->range;
    fill.box = self->grid->box;
    for (int axis = 0; axis < AXES; axis++) {
        fill.spacing[axis] = box_spacing(&fill.box, axis);
    }
    fill.first_bad = device_copy_of(stream, &(uint64_t){NO_BAD_PLACE}, sizeof(uint64_t));

    /* A surface is sought between the cells' centres, where tables have no values. */
    const bool is_filled = fill.source == FILL_SURFACE ? run_program(self, field, program, fill)
                                                       : run_hoisted(self, field, fill);
    device_release(stream, fill.first_bad);
    return is_filled;
}

typedef struct {
    const grid_loader *loader;
    grid_array to;
    double *staging;
} array_upload;

static void upload_part(void *context, const grid_field_part *part)
{
    const array_upload *const self = context;
    device_write(self->loader->run->stream, self->staging, part->values,
                 (size_t)part->count * sizeof(double));
    run_fill(self->loader, &(grid_fill){FILL_VALUES, self->to, part->first, part->count, self->staging,
                                        .fortran_order = part->fortran_order});
}

static bool upload_file(const grid_loader *self, const grid_field *field, int across, grid_array to)
{
    job_run *const run = self->run;
    const size_t staged = (size_t)lesser(shape_cells(to.shape), FIELD_PART_VALUES);
    array_upload upload = {self, to, device_allocate(run->stream, staged * sizeof(double))};
    const bool is_read =
        upload.staging != NULL && grid_field_visit(field, run->inputs, &self->grid->box, across,
                                                   (grid_field_visitor){upload_part, &upload}, &run->why);
    device_release(run->stream, upload.staging);
    return is_read;
}

bool grid_check_uniform(grid_loader *self, const grid_field *field)
{
    const double value = formula_constant_value(&field->formula.program);
    return range_holds(field->range, value) || grid_field_refuse_value(field, value, "", &self->run->why);
}

/* `offset` is that of the first value along the axis `across`, which may be NO_AXIS. */
static grid_array array_of(const grid_loader *self, void *values, grid_shape shape, int across, double offset)
{
    grid_array array = {values, self->grid->precision.value == GRID_FP32, shape, {0.5, 0.5, 0.5}};
    if (across != NO_AXIS) {
        array.offset[across] = offset;
    }
    return array;
}

static bool load(grid_loader *self, const grid_field *field, int across, grid_array to)
{
    if (!is_ok(self) || (grid_field_is_uniform(field) && !grid_check_uniform(self, field))) {
        return false;
    }
    return field->form == FIELD_ARRAY ? upload_file(self, field, across, to)
                                      : run_formula(self, field, (grid_fill){FILL_FORMULA, .to = to});
}

bool grid_load_cells(grid_loader *self, const grid_field *field, void *to)
{
    return load(self, field, NO_AXIS, array_of(self, to, self->grid->box.shape, NO_AXIS, 0));
}

bool grid_load_faces(grid_loader *self, const grid_field *field, int axis, void *to)
{
    return load(self, field, axis, array_of(self, to, shape_of_faces(self->grid->box.shape, axis), axis, 0));
}

bool grid_load_wall(grid_loader *self, const grid_field *field, int axis, int side, void *to)
{
    const grid_shape cells = self->grid->box.shape;
    return load(self, field, axis,
                array_of(self, to, shape_of_wall(cells, axis), axis, side * cells.cells[axis]));
}

bool grid_scale_faces_at_surface(grid_loader *self, const grid_field *where, const uint8_t *regions,
                                 int region, int axis, void *faces)
{
    const grid_array to = array_of(self, faces, shape_of_faces(self->grid->box.shape, axis), axis, 0);
    return run_formula(self, where,
                       (grid_fill){FILL_SURFACE, to, .regions = regions, .region = region, .axis = axis});
}
