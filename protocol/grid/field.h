/* A field as a spec gives it: a number, a formula in x, y and z, or a .npy file. */
#pragma once

#include "protocol/formula/formula.h"
#include "protocol/grid/box.h"
#include "protocol/job/kind.h"

typedef enum {
    FIELD_ABSENT,
    FIELD_NUMBER,
    FIELD_FORMULA,
    FIELD_ARRAY
} field_form;

typedef struct {
    double least;
    double most;
} field_range;

typedef struct {
    char key[32]; /* dotted for a wall's */
    field_form form;
    field_range range;
    formula program; /* of a number too */
    file_field file;
    double typical; /* set by field_resolve: the mean, exactly for an array and roughly for a formula */
} relax_field;

/* `value` may be NULL. A number is checked here. */
bool field_read(relax_field *field, const char *key, const json_t *value, field_range range, failure *why);
void field_free(relax_field *field);

/* Whether it has one value everywhere, which is then `typical`. */
bool field_is_uniform(const relax_field *field);

/* Sets the dimensions and cells of the box from those of an array. */
bool field_give_shape(const relax_field *field, const job_inputs *inputs, relax_box *box, failure *why);

/* Checks a field of the cells, or of the wall across an axis, against the box. An array is read whole. */
bool field_resolve(relax_field *field, const job_inputs *inputs, const relax_box *box, int across,
                   failure *why);

/* Fails for a value out of range, found at this place. */
bool field_refuse_value(const relax_field *field, double value, const char *place, failure *why);

typedef struct {
    const double *values;
    int64_t first; /* its place in the file */
    int count;
    bool fortran_order;
} field_part;

enum {
    FIELD_PART_VALUES = 1 << 17
};

/* Hands over an array a part at a time. */
typedef struct {
    void (*take)(void *context, const field_part *part);
    void *context;
} field_visitor;

bool field_visit(const relax_field *field, const job_inputs *inputs, const relax_box *box, int across,
                 field_visitor visitor, failure *why);
