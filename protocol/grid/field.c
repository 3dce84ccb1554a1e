#include "protocol/grid/field.h"

#include "protocol/base/memory.h"
#include "protocol/formats/memo.h"
#include "protocol/formats/npy.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    SAMPLES_PER_AXIS = 4,
    LONG_FORMULA_STEPS = 4096 /* past which checking a spec would be slow with so many */
};

const char *const GRID_COORDINATES[] = {"x", "y", "z", NULL};

const char *const GRID_CELL_VARIABLES[] = {"x", "y", "z", [VARIABLE_PIXEL] = "pixel", NULL};

const param GRID_FIELD_FORMS[] = {
    {PARAM(grid_field, formula)},
    {PARAM(grid_field, file), .is_binary = true},
    {0},
};

static bool blame_field(const grid_field *field, failure *why)
{
    blame_within(why, field->given.key);
    return blame_outermost(why);
}

bool grid_field_refuse_value(const grid_field *field, double value, const char *place, failure *why)
{
    const char *const key = field->given.key;
    fail(why, FAIL_INVALID, key, "%s is %g%s; it must be %sfrom %g to %g", key, isnan(value) ? NAN : value,
         place, field->range.takes_zero ? "0, or " : "", field->range.min, field->range.max);
    return blame_outermost(why);
}

bool grid_field_check(grid_field *field, grid_range range, failure *why)
{
    field->range = range;
    if (field->formula.origin == ABSENT) {
        field->form = field->file.origin != ABSENT ? FIELD_ARRAY : FIELD_ABSENT;
        return true;
    }
    if (field->formula.text != NULL) {
        field->form = FIELD_FORMULA;
        return true;
    }
    field->form = FIELD_NUMBER;
    const double number = formula_constant_value(&field->formula.program);
    return range_holds(range, number) || grid_field_refuse_value(field, number, "", why);
}

bool grid_field_is_uniform(const grid_field *field)
{
    return field->formula.program.is_constant;
}

bool grid_field_is_zero(const grid_field *field)
{
    return field->form == FIELD_ABSENT ||
           (field->form == FIELD_NUMBER && formula_constant_value(&field->formula.program) == 0);
}

bool grid_field_names_pixel(const grid_field *field)
{
    return field->form == FIELD_FORMULA && formula_uses(&field->formula.program, VARIABLE_PIXEL);
}

bool grid_field_is_by_cell(const grid_field *field)
{
    return field->form == FIELD_ARRAY || grid_field_names_pixel(field);
}

/* Values along the axes that an array has, in NumPy's order, which is z first. */
typedef struct {
    int count;
    int64_t values[NPY_MAX_DIMENSIONS];
    phrase names; /* "y, x" */
} numpy_tuple;

static numpy_tuple tuple_of(const grid_box *box, int across, const int by_axis[AXES])
{
    numpy_tuple tuple = {0};
    char *end = tuple.names.text;
    for (int axis = box->dimensions - 1; axis >= 0; axis--) {
        if (axis != across) {
            end = stpcpy(stpcpy(end, tuple.count > 0 ? ", " : ""), GRID_COORDINATES[axis]);
            tuple.values[tuple.count++] = by_axis[axis];
        }
    }
    return tuple;
}

static phrase phrase_of_numbers(const int64_t *numbers, int count)
{
    phrase list = {""};
    for (int i = 0; i < count; i++) {
        const size_t length = strlen(list.text);
        snprintf(list.text + length, sizeof list.text - length, "%s%" PRId64, i > 0 ? ", " : "", numbers[i]);
    }
    return list;
}

static bool is_output_named(const file_field *file, const char *name)
{
    return file->job != 0 && strcmp(file->name, name) == 0;
}

static bool is_stack(const grid_field *field, const npy_reader *array, const grid_box *box)
{
    const bool may_list_fields = field->file.job == 0 || is_output_named(&field->file, "final.npy");
    return may_list_fields && array->dimensions == box->dimensions + 1 &&
           array->shape[0] <= greater(field->max_stack_size, 1);
}

static bool check_shape(const grid_field *field, const npy_reader *array, const grid_box *box, int across,
                        failure *why)
{
    const numpy_tuple wanted = tuple_of(box, across, box->shape.cells);
    const int stacked = is_stack(field, array, box);
    const int64_t *const sides = array->shape + stacked;
    bool matches = array->dimensions - stacked == wanted.count;
    bool is_transposed = matches;
    for (int i = 0; i < wanted.count; i++) {
        matches = matches && sides[i] == wanted.values[i];
        is_transposed = is_transposed && sides[i] == wanted.values[wanted.count - 1 - i];
    }
    if (matches && stacked && field->place_in_stack >= array->shape[0]) {
        return fail(why, FAIL_INVALID, NULL,
                    "this is field %d in the list, but the array holds only %" PRId64,
                    field->place_in_stack + 1, array->shape[0]);
    }
    return matches ||
           fail(why, FAIL_INVALID, NULL, "the array has shape (%s), but (%s%s) is wanted, indexed [%s%s]%s",
                phrase_of_numbers(array->shape, array->dimensions).text, stacked ? "fields, " : "",
                phrase_of_numbers(wanted.values, wanted.count).text, stacked ? "field, " : "",
                wanted.names.text, is_transposed ? "; save its transpose" : "");
}

/* Which of a file's values are the field's. */
typedef struct {
    int64_t first;
    int64_t stride;
    int64_t count;
} value_selection;

static value_selection select_values(const grid_field *field, const npy_reader *array, const grid_box *box)
{
    if (!is_stack(field, array, box)) {
        return (value_selection){0, 1, array->count};
    }
    const int64_t cells = array->count / array->shape[0];
    return array->fortran_order ? (value_selection){field->place_in_stack, array->shape[0], cells}
                                : (value_selection){field->place_in_stack * cells, 1, cells};
}

static void read_parts(npy_reader *array, value_selection wanted, grid_field_visitor visitor)
{
    double *const values = must_allocate((size_t)lesser(array->count, FIELD_PART_VALUES) * sizeof *values);
    grid_field_part part = {.values = values, .fortran_order = array->fortran_order};
    for (int64_t done = 0; done < array->count && part.first < wanted.count; done += FIELD_PART_VALUES) {
        const int64_t length = lesser(array->count - done, FIELD_PART_VALUES);
        if (!npy_read(array, values, (size_t)length)) {
            break;
        }
        const int64_t next = wanted.first + part.first * wanted.stride - done;
        part.count =
            (int)lesser(divide_up(greater(length - next, 0), wanted.stride), wanted.count - part.first);
        for (int i = 0; i < part.count && (next > 0 || wanted.stride > 1); i++) {
            values[i] = values[next + i * wanted.stride];
        }
        if (part.count > 0) {
            visitor.take(visitor.context, &part);
        }
        part.first += part.count;
    }
    free(values);
}

bool grid_field_visit(const grid_field *field, const job_inputs *inputs, const grid_box *box, int across,
                      grid_field_visitor visitor, failure *why)
{
    const source_location location = job_input(inputs, &field->file);
    npy_reader array;
    if (!npy_open(&array, &location, why)) {
        return blame_field(field, why);
    }
    const bool fits = check_shape(field, &array, box, across, why);
    if (fits) {
        read_parts(&array, select_values(field, &array, box), visitor);
    }
    return (npy_close(&array, why) && fits) || blame_field(field, why);
}

bool grid_check_gives_shape(const file_field *file, const grid_box *box, int fields, failure *why)
{
    const int *const cells = box->shape.cells;
    if (box->dimensions == 2) {
        return true;
    }
    if (is_output_named(file, "frames.npy")) {
        return fail(why, FAIL_INVALID, "cells",
                    "the first axis of frames.npy is time, not z; go on from final.npy, and give cells");
    }
    if (is_output_named(file, "final.npy")) {
        return fail(why, FAIL_INVALID, "cells",
                    "to go on from final.npy, give cells: the file's first axis is not z");
    }
    return cells[2] > fields || fail(why, FAIL_INVALID, "cells",
                                     "the array's first axis may be z, or a list of fields as in final.npy; "
                                     "give cells as [%d, %d, %d] or [%d, %d]",
                                     cells[0], cells[1], cells[2], cells[0], cells[1]);
}

bool grid_field_read_shape(const grid_field *field, const job_inputs *inputs, grid_box *box, failure *why)
{
    const source_location location = job_input(inputs, &field->file);
    npy_reader array;
    if (!npy_open(&array, &location, why) || !npy_close(&array, why)) {
        return blame_field(field, why);
    }
    bool is_grid = array.dimensions == 2 || array.dimensions == 3;
    bool is_too_long = false;
    int cells[AXES] = {1, 1, 1};
    for (int axis = 0; is_grid && axis < array.dimensions; axis++) {
        const int64_t side = array.shape[array.dimensions - 1 - axis];
        is_too_long = side > GRID_MAX_SIDE;
        is_grid = side >= 1 && !is_too_long;
        cells[axis] = (int)side;
    }
    if (!is_grid) {
        fail(why, is_too_long ? FAIL_TOO_LARGE : FAIL_INVALID, NULL,
             "the array has shape (%s), but (ny, nx) or (nz, ny, nx) is wanted, each from 1 to %d",
             phrase_of_numbers(array.shape, array.dimensions).text, GRID_MAX_SIDE);
        return blame_field(field, why);
    }
    box->dimensions = array.dimensions;
    box->shape = shape_of(cells[0], cells[1], cells[2]);
    return grid_check_gives_shape(&field->file, box, (int)greater(field->stack_size, 1), why);
}

typedef struct {
    grid_shape shape;
    grid_range range;
    double sum;
    int64_t zeros;
    int64_t first_bad; /* as an index into the shape, so the same in either order of the file */
    grid_cell bad_cell;
    double bad_value;
} array_summary;

static void note_bad_value(array_summary *self, const grid_field_part *part, int index)
{
    const grid_cell cell = shape_cell_at(self->shape, part->first + index, part->fortran_order);
    if (shape_index(self->shape, cell) < self->first_bad) {
        self->first_bad = shape_index(self->shape, cell);
        self->bad_cell = cell;
        self->bad_value = part->values[index];
    }
}

/* The first loop only counts, and keeps its sums in registers, since it reads every value of a large file. */
static void summarise_part(void *context, const grid_field_part *part)
{
    array_summary *const self = context;
    double sum = self->sum;
    int zeros = 0;
    int in_range = 0;
    for (int i = 0; i < part->count; i++) {
        const double value = part->values[i];
        sum += value;
        zeros += value == 0;
        in_range += range_holds(self->range, value);
    }
    self->sum = sum;
    self->zeros += zeros;
    for (int i = 0; i < part->count && in_range < part->count; i++) {
        if (!range_holds(self->range, part->values[i])) {
            note_bad_value(self, part, i);
        }
    }
}

/* What is remembered of an array that is in range. */
typedef struct {
    double mean;
    double share_of_zeros;
} array_facts;

static bool summarise_array(const grid_field *field, const job_inputs *inputs, const grid_box *box,
                            int across, array_facts *facts, failure *why)
{
    array_summary found = {shape_of_wall(box->shape, across), field->range, .first_bad = INT64_MAX};
    if (!grid_field_visit(field, inputs, box, across, (grid_field_visitor){summarise_part, &found}, why)) {
        return false;
    }
    const double count = (double)shape_cells(found.shape);
    *facts = (array_facts){found.sum / count, (double)found.zeros / count};
    if (found.first_bad == INT64_MAX) {
        return true;
    }
    const numpy_tuple cell = tuple_of(box, across, found.bad_cell.at);
    char *const place =
        must_format(" at [%s] = [%s]", cell.names.text, phrase_of_numbers(cell.values, cell.count).text);
    grid_field_refuse_value(field, found.bad_value, place, why);
    free(place);
    return false;
}

static bool resolve_array(grid_field *field, const job_inputs *inputs, const grid_box *box, int across,
                          failure *why)
{
    const source_location location = job_input(inputs, &field->file);
    const numpy_tuple shape = tuple_of(box, across, box->shape.cells);
    char *const memo_key =
        must_format("mean of (%s) at %d from %a to %a", phrase_of_numbers(shape.values, shape.count).text,
                    field->stack_size > 0 ? field->place_in_stack : -1, field->range.min, field->range.max);
    array_facts facts = {0};
    bool is_valid = memo_recall(&location, memo_key, &facts, sizeof facts);
    if (!is_valid && summarise_array(field, inputs, box, across, &facts, why)) {
        memo_keep(&location, memo_key, &facts, sizeof facts);
        is_valid = true;
    }
    field->typical = facts.mean;
    field->has_zero = facts.share_of_zeros > 0;
    field->has_other = facts.share_of_zeros < 1;
    free(memo_key);
    return is_valid;
}

/* The mean over a few points. Values out of range are left for the run to refuse. */
static double sample_formula(const grid_field *field, const grid_box *box)
{
    const int each = field->formula.program.count > LONG_FORMULA_STEPS ? 1 : SAMPLES_PER_AXIS;
    const grid_shape points = shape_of(each, each, box->dimensions == 3 ? each : 1);
    double sum = 0;
    int count = 0;
    for (int64_t place = 0; place < shape_cells(points); place++) {
        const grid_cell point = shape_cell_at(points, place, false);
        double position[GRID_VARIABLES] = {[VARIABLE_PIXEL] = (double)(place % 2)};
        for (int axis = 0; axis < AXES; axis++) {
            position[axis] = box->origin[axis] + (point.at[axis] + 0.5) / each * box->size[axis];
        }
        const double value = formula_evaluate(&field->formula.program, position);
        if (range_holds(field->range, value)) {
            sum += value;
            count++;
        }
    }
    return count > 0 ? sum / count : fmin(1, field->range.max);
}

bool grid_field_resolve(grid_field *field, const job_inputs *inputs, const grid_box *box, int across,
                        failure *why)
{
    if (field->form == FIELD_ABSENT) {
        return true;
    }
    if (field->form == FIELD_ARRAY) {
        return resolve_array(field, inputs, box, across, why);
    }
    if (box->dimensions == 2 && formula_uses(&field->formula.program, 2)) {
        fail(why, FAIL_INVALID, NULL, "a 2-D box has no z; for 3-D, give cells as [nx, ny, nz]");
        return blame_field(field, why);
    }
    const double value = grid_field_is_uniform(field) ? formula_constant_value(&field->formula.program) : NAN;
    field->typical = range_holds(field->range, value) ? value : sample_formula(field, box);
    return true;
}
