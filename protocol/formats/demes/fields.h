/* The keys that each part of a model may have, what their values may be, and where defaults come from. */
#pragma once

#include "protocol/formats/demes/resolver.h"

/* Each table is the keys of one kind of mapping. */
extern const demes_field *const DEMES_MODEL_FIELDS, *const DEMES_DEFAULTS_FIELDS;
extern const demes_field *const DEMES_DEME_FIELDS, *const DEMES_DEME_DEFAULTS_FIELDS,
                                                       *const DEMES_EPOCH_FIELDS;
extern const demes_field *const DEMES_MIGRATION_FIELDS, *const DEMES_PULSE_FIELDS;

/*
 * Checks each value on its own, without looking into the mappings among them, and parses the formulas.
 * `mapping` may be NULL.
 */
bool demes_check_fields(demes_resolver *resolver, const json_t *mapping, const demes_field *fields);

/* The same for a mapping of defaults, which cannot have a deme's name, defaults or epochs. */
bool demes_check_defaults(demes_resolver *resolver, const json_t *mapping, const demes_field *fields);

/* Whether a formula's value is in the range of its key. */
bool demes_check_formula(const demes_formula *written, double value, failure *why);

/* Whether a key of any of a model's mappings has a number, or a list of them. */
bool demes_key_takes_numbers(const char *key);

/* A checked mapping with the defaults behind it, in order of precedence. Any may be NULL. */
typedef struct {
    const json_t *own;
    const json_t *deme_defaults;
    const json_t *model_defaults;
} demes_entry;

/* NULL if it is not given. */
const json_t *demes_value(const demes_entry *entry, const char *key);

demes_number demes_number_at(const demes_resolver *resolver, const demes_entry *entry, const char *key);

bool demes_require(const demes_resolver *resolver, const demes_entry *entry, const char *key);
