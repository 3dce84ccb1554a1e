/* The files that a kind can write, and a spec's choice among them. */
#pragma once

#include "protocol/base/failure.h"
#include "protocol/job/param_fields.h"

typedef struct {
    const char *name; /* NULL ends a list */
    const char *media_type;
    const char *summary;
} output_kind;

/* Bit i stands for a kind's output i. */
typedef uint32_t output_set;

enum {
    MAX_OUTPUTS = 8 * sizeof(output_set)
};

/* What a spec says about one output file. */
typedef struct {
    bool usual;
    bool too_big_to_be_usual;
    const char *impossible; /* why it cannot be written, or NULL */
    double bytes;           /* an estimate */
} output_plan;

/* In the key `files`, this stands for the usual ones. */
#define USUAL_OUTPUTS "default"

/* The index of an output in a list, or -1. */
int output_named(const output_kind *outputs, const char *name);

/* `files` is the spec's list of names. */
bool output_is_listed(const list_field *files, const char *name);
bool output_check_names(const list_field *files, const char *kind, const output_kind *outputs, failure *why);

static inline bool output_in(output_set outputs, int output)
{
    return outputs >> output & 1;
}
