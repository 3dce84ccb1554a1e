/* A pattern as a NumPy array of states, indexed [y, x]. */
#include "protocol/formats/npy.h"
#include "protocol/base/portable.h"
#include "protocol/kinds/life/formats.h"
#include "protocol/kinds/life/rule.h"

#include <inttypes.h>
#include <math.h>

enum {
    BLOCK_VALUES = 2048
};

/* Values that follow each other in the file: along a row or, in Fortran order, down a column. */
static bool add_values(life_reader *reader, const double *values, int64_t count, life_run first,
                       bool is_column)
{
    for (int64_t start = 0, end = 0; start < count; start = end) {
        const double state = values[start];
        end = start + 1;
        while (!is_column && end < count && values[end] == state) {
            end++;
        }
        const int64_t x = first.x + (is_column ? 0 : start);
        const int64_t y = first.y + (is_column ? start : 0);
        if (!(state >= 0 && state < LIFE_MAX_STATES) || state != floor(state)) {
            return fail(reader->why, FAIL_INVALID, NULL,
                        "the value at [%" PRId64 ", %" PRId64
                        "] is %.15g, but a state is a whole number from 0 to %d",
                        y, x, state, LIFE_MAX_STATES - 1);
        }
        if (state > 0 && !life_reader_add_run(reader, (life_run){x, y, end - start, (int)state})) {
            return false;
        }
    }
    return true;
}

static bool read_cells(life_reader *reader, npy_reader *array)
{
    if (array->dimensions != 2 || array->count == 0) {
        return fail(reader->why, FAIL_INVALID, NULL,
                    "the array must have 2 dimensions, [y, x], and some cells; it has %d, and %" PRId64
                    " values",
                    array->dimensions, array->count);
    }
    *reader->pattern =
        (life_pattern){.width = array->shape[1], .height = array->shape[0], .box_is_grid = true};

    const bool is_column = array->fortran_order;
    const int64_t line_length = array->shape[is_column ? 0 : 1];
    for (int64_t done = 0, count = 0; done < array->count; done += count) {
        const int64_t line = done / line_length;
        const int64_t along = done % line_length;
        const life_run first = {.x = is_column ? line : along, .y = is_column ? along : line};
        double values[BLOCK_VALUES];
        count = lesser(BLOCK_VALUES, line_length - along);
        if (!npy_read(array, values, (size_t)count) || !add_values(reader, values, count, first, is_column)) {
            return false;
        }
    }
    return true;
}

bool life_read_npy(life_reader *reader)
{
    npy_reader array;
    if (!npy_open(&array, reader->location, reader->why)) {
        return false;
    }
    const bool read = read_cells(reader, &array);
    return npy_close(&array, reader->why) && read;
}
