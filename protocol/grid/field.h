/* A field as a spec gives it: a number, a formula, or a .npy file. */
#pragma once

#include "protocol/grid/box.h"
#include "protocol/job/kind.h"

typedef enum {
    FIELD_ABSENT,
    FIELD_NUMBER,
    FIELD_FORMULA,
    FIELD_ARRAY
} grid_field_form;

typedef struct {
    json_field given;
    formula_field formula;
    file_field file;

    /*
     * Set by a kind that has a list of fields: an array may have one axis more, the first, and the field is
     * then at this place on it. Any field takes such an array if that axis has one place.
     */
    int stack_size;     /* the fields in that list */
    int max_stack_size; /* in any job's list */
    int place_in_stack;

    /* Set by grid_field_check. */
    grid_field_form form;
    grid_range range;

    double typical; /* set by grid_field_resolve: the mean, exactly for an array and roughly for a formula */
    bool has_zero;  /* these too, for an array alone */
    bool has_other;
} grid_field;

/* For the row of a grid_field. That row, or one around it, names the variables. */
#define GRID_FIELD                                 \
    .one_of = GRID_FIELD_FORMS, .format = "field", \
    .expected = "a number, a formula, or a .npy file as {\"upload\": ID} or {\"job\": ID, \"file\": NAME}"

extern const param GRID_FIELD_FORMS[];

/* Each ends with NULL: x, y and z for a wall's formula, and `pixel` too for one of the cells. */
extern const char *const GRID_COORDINATES[];
extern const char *const GRID_CELL_VARIABLES[];

/* Gives a field that has been read the range of its values, and checks a number against it. */
bool grid_field_check(grid_field *field, grid_range range, failure *why);

/* Refuses a box whose shape was read from an array, if its z may really be a list of up to so many fields, or
 * time. */
bool grid_check_gives_shape(const file_field *file, const grid_box *box, int fields, failure *why);

/* Sets the dimensions and cells of the box from those of an array. */
bool grid_field_read_shape(const grid_field *field, const job_inputs *inputs, grid_box *box, failure *why);

/* Checks a field of the cells, or of the wall across an axis, against the box. An array is read whole. */
bool grid_field_resolve(grid_field *field, const job_inputs *inputs, const grid_box *box, int across,
                        failure *why);

/* Whether it has one value everywhere, which is then `typical`. */
bool grid_field_is_uniform(const grid_field *field);

/* Whether it is absent, or the number 0. */
bool grid_field_is_zero(const grid_field *field);

bool grid_field_names_pixel(const grid_field *field);

/* Whether it has values only at the cells' centres: it is an array, or names `pixel`. */
bool grid_field_is_by_cell(const grid_field *field);

/* Fails for a value out of range. `place` is as " at [y, x] = [0, 2]", or empty. */
bool grid_field_refuse_value(const grid_field *field, double value, const char *place, failure *why);

typedef struct {
    const double *values;
    int64_t first; /* its index in the file */
    int count;
    bool fortran_order;
} grid_field_part;

enum {
    FIELD_PART_VALUES = 1 << 17
};

typedef struct {
    void (*take)(void *context, const grid_field_part *part);
    void *context;
} grid_field_visitor;

/* Reads an array, and hands it to the visitor a part at a time. */
bool grid_field_visit(const grid_field *field, const job_inputs *inputs, const grid_box *box, int across,
                      grid_field_visitor visitor, failure *why);
