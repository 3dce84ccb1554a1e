/*
 * A job spec, from JSON to typed and back. It is read in two steps, because the files that it names
 * may have to be looked up, or waited for, in between.
 */
#pragma once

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
    list_field files;    /* of text_field */
    map_field constants; /* of formula_field, as written; their values are in `storage` */
    void *own;           /* the kind's typed spec */
    input_list inputs;   /* borrowed from `storage` */
    param_storage storage;
    json_t *document; /* what the fields borrow from */

    /* Set by spec_resolve. */
    output_set outputs;
    output_set skipped; /* usual, but left out for their size */
    double output_bytes;
    job_cost cost;
};

/* Checks each key by itself. Call spec_free afterwards, whether or not it succeeds. */
bool spec_read(job_spec *spec, const json_t *document, failure *why);

/* Between the two: gives a spec the seed to take where it would draw one. An absent one changes nothing. */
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

/* Borrowed, or NULL. */
json_t *spec_get_dotted(const json_t *document, const char *dotted_key);

/* Sets a key such as "dfe.shape", taking the reference to `value`. Objects on the way are copied. */
void spec_set_dotted(json_t *document, const char *dotted_key, json_t *value);

void spec_free(job_spec *spec);

/* Whether a job is over so soon that it may run beside another instead of waiting for a turn. */
bool cost_is_small(const job_cost *cost, backend device);

/* The reply of GET /v1/kinds. */
json_t *spec_describe_kinds(void);
