/* The state of resolving a model, and the error messages and look-ups that its stages share. */
#pragma once

#include "protocol/base/failure.h"
#include "protocol/base/text.h"
#include "protocol/formats/demes/model.h"

/* How far past 1 a sum of rates or of a pulse's proportions may be, for the sake of rounded figures. */
static const double DEMES_MAX_EXCESS = 1e-6;

typedef struct {
    demes_model *model;
    const json_t *defaults; /* the model's own; may be NULL */
    json_t *deme_indexes;   /* by name, of the demes resolved so far */
    size_t epoch_count;
    phrase place; /* the part of the model that a refusal will name */
    failure *why;
} demes_resolver;

void demes_set_place(demes_resolver *resolver, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fails with FAIL_INVALID, naming the place. */
bool demes_refuse(const demes_resolver *resolver, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Fails with FAIL_TOO_LARGE if a model with `count` of some `things` would have too many. */
bool demes_check_limit(const demes_resolver *resolver, size_t count, size_t max, const char *things);

/* The number as a model would have it, infinity included. */
phrase demes_phrase_of_number(double number);

/* "from 100 to 0" */
phrase demes_phrase_of_span(double start_time, double end_time);

/* The index of a deme that is already resolved. `key` is the field that names it. */
bool demes_find(const demes_resolver *resolver, const char *key, const json_t *name, int *deme);

/*
 * Pairs distinct demes with their proportions, which may be NULL for a single deme that has it all. The
 * caller frees `*shares`, even after a failure.
 */
bool demes_find_shares(const demes_resolver *resolver, const char *key, const json_t *names,
                       const json_t *proportions, demes_share **shares);
