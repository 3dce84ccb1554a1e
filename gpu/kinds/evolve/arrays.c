#include "gpu/kinds/evolve/arrays.h"

/* Takes `count` values that follow each other in a file, from this place in it. False ends the reading. */
typedef bool value_consumer(void *context, const void *values, int64_t place, int64_t count);

/* Closes up a band's rows in place, and returns how many cells it has. */
static int64_t drop_padding(char *band, size_t width, grid_shape shape, int64_t first, int64_t length)
{
    if (shape.pitch == shape.cells[0]) {
        return length;
    }
    int64_t kept = 0;
    for (int64_t index = 0; index < length;) {
        const int64_t column = (first + index) % shape.pitch;
        const int64_t cells = greater(lesser(shape.cells[0] - column, length - index), 0);
        memmove(band + (size_t)kept * width, band + (size_t)index * width, (size_t)cells * width);
        kept += cells;
        index += shape.pitch - column;
    }
    return kept;
}

static bool read_array(evolve_world *world, const void *array, grid_shape shape, value_consumer *consume,
                       void *context)
{
    job_run *const run = world->run;
    const size_t width = grid_value_bytes(&world->spec->grid);
    const int64_t values = shape_values(shape);
    const int64_t band = lesser(values, EVOLVE_BAND_BYTES / (int64_t)width);
    char *const on_host = run_allocate(run, band, width);
    bool is_read = on_host != NULL;
    bool wants_more = true;
    for (int64_t first = 0, place = 0; first < values && is_read && wants_more; first += band) {
        const int64_t length = lesser(band, values - first);
        is_read = device_read(run->stream, on_host, (const char *)array + (size_t)first * width,
                              (size_t)length * width) &&
                  run_keep_going(run);
        const int64_t cells = drop_padding(on_host, width, shape, first, length);
        wants_more = is_read && consume(context, on_host, place, cells);
        place += cells;
    }
    run_free(run, on_host);
    return is_read;
}

typedef struct {
    FILE *file;
    size_t width;
} array_writer;

static bool write_values(void *context, const void *values, int64_t place, int64_t count)
{
    (void)place;
    const array_writer *const writer = context;
    fwrite(values, writer->width, (size_t)count, writer->file);
    return true;
}

bool array_write(evolve_world *world, const void *array, FILE *file)
{
    array_writer writer = {file, grid_value_bytes(&world->spec->grid)};
    return read_array(world, array, world->model.box.shape, write_values, &writer);
}

typedef struct {
    grid_shape shape;
    bool is_single;
    bad_value *found;
} bad_value_search;

static bool search_values(void *context, const void *values, int64_t place, int64_t count)
{
    const bad_value_search *const search = context;
    for (int64_t k = 0; k < count; k++) {
        const double value = search->is_single ? ((const float *)values)[k] : ((const double *)values)[k];
        if (!isfinite(value)) {
            *search->found =
                (bad_value){true, shape_cell_at(search->shape, place + k, false), isnan(value) ? NAN : value};
            return false;
        }
    }
    return true;
}

bool array_find_bad_value(evolve_world *world, const void *array, grid_shape shape, bad_value *found)
{
    bad_value_search search = {shape, world->model.is_single, found};
    *found = (bad_value){0};
    return read_array(world, array, shape, search_values, &search);
}
