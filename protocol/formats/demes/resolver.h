/* The state of parsing a model, and the error messages and look-ups that its stages share. */
#pragma once

#include "protocol/formats/demes/template.h"

typedef struct {
    demes_template *model;
    const formula_scope *scope; /* NULL where formulas are not allowed */
    size_t formula_characters;
    const json_t *defaults; /* the model's own; may be NULL */
    json_t *deme_indexes;   /* by name, of the demes parsed so far */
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

/* For a value that demes_check_fields has passed, or NULL. */
demes_number demes_number_of(const demes_resolver *resolver, const json_t *value);

/* The index of a deme that is already parsed. `key` is the field that names it. */
bool demes_find(const demes_resolver *resolver, const char *key, const json_t *name, int *deme);

/*
 * Pairs distinct demes with their proportions, which may be NULL for a single deme that has it all. The
 * caller frees `*shares`, even after a failure.
 */
bool demes_find_shares(const demes_resolver *resolver, const char *key, const json_t *names,
                       const json_t *proportions, share_template **shares);
