/*
 * A job spec, from JSON to typed and back. It is read in two steps, because the files that it names
 * may have to be looked up, or waited for, in between.
 */
#pragma once

#include "protocol/formula/parameters.h"
#include "protocol/job/kind.h"

enum {
    MIN_PRIORITY = -10,
    MAX_PRIORITY = 10
};

struct job_spec {
    const job_kind *kind;
    text_field name;
    choice_field backend;
    integer_field priority;
    real_field timeout;
    flag_field exclusive;
    list_field files;              /* of text_field */
    map_field constants;           /* of formula_field, as written; their values are in `storage` */
    formula_parameters parameters; /* the names in the key `parameters`, if the kind has that */
    void *own;                     /* the kind's typed spec */
    input_list inputs;             /* borrowed from `storage` */
    param_storage storage;
    json_t *document; /* what the fields borrow from */

    /* Set by spec_resolve. */
    output_set outputs;
    output_set skipped; /* usual, but left out for their size */
    double output_bytes;
    job_cost cost;
};

/* The keys that every kind has. They fill the job_spec itself, and are read before the kind's. */
extern const param COMMON_PARAMS[];

/* The table of the key `constants`, which is empty for a kind without formulas. */
const param *constants_params(const job_kind *kind);

/*
 * Checks all that needs no file. `kinds` lists those that it may be of, and ends with NULL. Call spec_free
 * afterwards, whether or not it succeeds.
 */
bool spec_read_among(job_spec *spec, const job_kind *const *kinds, const json_t *document, failure *why);

/* Between the two steps: gives a spec the seed to take where it would draw one. An absent one changes
 * nothing. */
void spec_offer_seed(job_spec *spec, seed_field seed);

/* Checks the whole, its files included, and fills in the defaults. */
bool spec_resolve(job_spec *spec, const job_inputs *inputs, failure *why);

/* For validation, after spec_resolve: finds what is wrong deep within the files. */
bool spec_check_files(const job_spec *spec, const job_inputs *inputs, failure *why);

/* Whether spec_resolve takes only microseconds. */
bool spec_resolves_at_once(const job_spec *spec);

json_t *spec_to_json(const job_spec *spec);

/* Replaces the seed of another spec's JSON by this one's. False if either has none. */
bool spec_copy_seed(const job_spec *spec, json_t *other);

void spec_free(job_spec *spec);
