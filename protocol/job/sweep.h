/* A spec with `sweep` or `replicates`, which stands for child specs for each combination of the swept values.
 */
#pragma once

#include "protocol/job/kind.h"

enum {
    MAX_SWEEP_CHILDREN = 100000,
    MAX_SWEPT_KEYS = 32
};

typedef struct {
    char *key;       /* dotted */
    json_t *values;  /* a list, also for a range */
    bool lacks_step; /* it is a range that ends before its second value, at the default step */
    char *reference; /* where it is part of a file reference, that one's key; else NULL */
} sweep_axis;

typedef struct {
    json_t *base; /* the spec without the keys that only the parent has */
    sweep_axis axes[MAX_SWEPT_KEYS];
    int axis_count;
    integer_field replicates; /* children for each combination: 1 if absent */
    int64_t count;
    seed_field seed; /* from which the children's derive; absent where none does */
} sweep;

enum {
    SWEEP_RESULTS_CSV,
    SWEEP_RESULTS_JSONL,
    SWEEP_SUMMARY_CSV,
    SWEEP_OUTPUT_COUNT
};

/* `sweep` and `sweep_seed`, as the JSON Schema of a spec describes them. */
extern const param SWEEP_PARAMS[];

/* `replicates` for a kind with a seed, else an empty table. */
const param *sweep_replicates_params(const job_kind *kind);

/* The parent's own files. */
extern const output_kind SWEEP_OUTPUTS[];

bool sweep_is_in(const json_t *document);

/* Checks `sweep` itself, but no child. Call sweep_free afterwards, whether or not it succeeds. */
bool sweep_read(sweep *read, const job_kind *const *kinds, const json_t *document, failure *why);
void sweep_free(sweep *read);

/*
 * For a new sweep, which has been read: refuses one that would silently drop a value that it was given. Those
 * that earlier releases stored must still be read.
 */
bool sweep_check_nothing_is_dropped(const sweep *read, const job_kind *const *kinds, failure *why);

bool sweep_has_replicates(const sweep *read);

/* The parent's spec as it was given, with the seed that was drawn. */
json_t *sweep_to_json(const sweep *read, const json_t *document);

/* The base without the top-level keys that are swept in whole or in part. */
json_t *sweep_shared_keys(const sweep *read);

/* Children count from 0, with the replicate varying fastest, and then the last key. */
json_t *sweep_value(const sweep *read, int64_t child, int axis);
json_t *sweep_child(const sweep *read, int64_t child);

/* What a child takes in place of drawing a seed; or absent. */
seed_field sweep_child_seed(const sweep *read, int64_t child);

/* Whether a child differs from the one before it in nothing but its seed. */
bool sweep_repeats_but_for_seed(const sweep *read, int64_t child);

/* Puts the child's swept values before a failure's detail. Returns false. */
bool sweep_blame_child(const sweep *read, int64_t child, failure *why);
