/*
 * How a job's `spec` and `submitted` are stored without repeating a large inline file. In a sweep, each is a
 * layer: the keys that differ from the sweep's base. And `submitted` leaves its inline files to `spec`.
 */
#pragma once

#include <jansson.h>

/* The keys of `whole` that differ from those of `base`, which may be NULL. */
json_t *layer_above(const json_t *base, const json_t *whole);

/* The inverse: a new object. */
json_t *layer_apply(const json_t *base, const json_t *layer);

/* The same, from the layer's text. */
json_t *layer_parse_above(const json_t *base, const char *text);

/* Takes a key's value out of the layer of `submitted`, if the job's spec has the very same one. */
void layer_leave_to_spec(json_t *submitted, const char *key, const json_t *spec);

/* Text, as the store has it. `base` is NULL outside a sweep, and `submitted` for a job stored by 0.1.0. */
typedef struct {
    const char *base;
    const char *spec;
    const char *submitted;
} stored_layers;

/* The caller frees both. */
typedef struct {
    char *spec;
    char *submitted;
} spec_texts;

spec_texts layers_to_text(stored_layers stored);
