/* What the rest of the program knows about a kind of job. Each kind defines one `job_kind`. */
#pragma once

#include "protocol/base/text.h"
#include "protocol/formats/source.h"
#include "protocol/job/cost.h"
#include "protocol/job/output.h"
#include "protocol/job/param.h"

/* Where the files that a spec names are on this machine. */
typedef struct {
    json_t *paths;            /* by key, for the parameters that are not inline text */
    source_location settings; /* the limit and the callback for reading them */
} job_inputs;

/* A spec that names no file, and takes at most seconds on a CPU. */
typedef struct {
    const char *title;   /* NULL ends a list */
    const char *members; /* all but `kind`, as JSON text with ' for " */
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

/* In a list that ends with NULL. NULL if there is none; letter case is ignored. */
const job_kind *kind_find(const job_kind *const *kinds, const char *name);

/* "pi or life" */
phrase kind_names(const job_kind *const *kinds);

/* The index of a kind's output, or -1. */
int kind_output(const job_kind *kind, const char *name);

/* Where to read a file that a spec names. */
source_location job_input(const job_inputs *inputs, const file_field *file);
