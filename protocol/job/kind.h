/* What the rest of the program knows about a kind of job. Each kind defines one `job_kind`. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/formats/source.h"
#include "protocol/job/backend.h"
#include "protocol/job/param.h"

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

/* Rough figures, from the spec alone. */
typedef struct {
    double memory_bytes;             /* on the device that runs it */
    double extra_bytes;              /* more of that, which makes it faster; it may be given only a part */
    double host_bytes;               /* beside that, where it follows the job's size */
    double seconds[DEVICE_BACKENDS]; /* on a fast device; right to within a factor of ten */
} job_cost;

/* Where the files that a spec names are on this machine. */
typedef struct {
    json_t *paths;            /* by key, for the parameters that are not inline text */
    source_location settings; /* the limit and the callback for reading them */
} job_inputs;

/* A spec that names no file, and takes at most seconds on a CPU. */
typedef struct {
    const char *title;   /* NULL ends a list */
    const char *members; /* but `kind`, as JSON text with ' for " */
} job_example;

typedef struct job_spec job_spec;

typedef struct {
    const char *name;
    const char *summary;
    const job_example *examples;
    const param *params;
    size_t spec_size; /* of the struct that `params` fills, which is a job_spec's `own` */
    const param *result;
    const output_kind *outputs;

    /*
     * A kind with formulas lists here, ending with NULL, the variables that a constant may not be named as.
     * It then takes the key `constants`. NULL for a kind without formulas.
     */
    const char *const *formula_variables;

    /* Checks what needs no file, so even while the job waits for another's. May be NULL. */
    bool (*check)(job_spec *job, failure *why);

    /* Checks the fields against each other and the input files, and fills in the remaining defaults. */
    bool (*resolve)(job_spec *job, const job_inputs *inputs, failure *why);
    bool resolves_slowly; /* even without files, so the daemon keeps it off its event loop */

    /*
     * Reads through the files of which resolve read only the headers. Only validation calls it, once the job
     * is known to fit, since a run meets the same errors. May be NULL.
     */
    bool (*check_files)(const job_spec *job, const job_inputs *inputs, failure *why);

    /* Frees what check and resolve allocated, however far they got. May be NULL. */
    void (*release)(void *spec);

    /* These take a resolved spec. */
    output_plan (*plan_output)(const void *spec, int output);
    job_cost (*cost)(const void *spec, output_set outputs);
} job_kind;

enum {
    MAX_KINDS = 16
};

/* Ends with NULL. */
extern const job_kind *const KINDS[];

int kind_index(const job_kind *kind);

/* NULL if there is none. Letter case is ignored. */
const job_kind *kind_named(const char *name);

/* "pi or life" */
phrase phrase_of_kinds(void);

/* The index of a kind's output, or -1. */
int kind_output(const job_kind *kind, const char *name);
int output_named(const output_kind *outputs, const char *name);

source_location job_input(const job_inputs *inputs, const file_field *file);

/* What a job gets of its `extra_bytes`, where `room` is what the device has beyond its `memory_bytes`. */
static inline int64_t cost_grant_extra(int64_t wanted, int64_t room)
{
    const int64_t share = room > 0 ? room / 4 : 0; /* the rest is for other jobs */
    return wanted < share ? wanted : share;
}

static inline bool output_in(output_set outputs, int output)
{
    return outputs >> output & 1;
}
