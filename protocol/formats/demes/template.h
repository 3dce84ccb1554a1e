/*
 * A Demes model whose numbers may be formulas. Its keys, names and defaults are resolved, so all that is left
 * for each point of parameters is arithmetic, and the checks of the numbers against each other.
 */
#pragma once

#include "protocol/base/text.h"
#include "protocol/formats/demes/model.h"
#include "protocol/formula/formula.h"

typedef struct {
    enum {
        DEMES_ABSENT,
        DEMES_LITERAL,
        DEMES_FORMULA
    } form;
    int formula; /* its index in the template */
    double literal;
} demes_number;

typedef struct demes_field demes_field;

/* A formula where it was written. */
typedef struct {
    formula program;
    const char *text;
    const demes_field *field;
    char *place;
} demes_formula;

typedef struct {
    int deme;
    demes_number proportion;
} share_template;

typedef struct {
    demes_number end_time;
    demes_number start_size;
    demes_number end_size;
    demes_number selfing_rate;
    demes_number cloning_rate;
    bool has_size_function;
    demes_size_function size_function;
} epoch_template;

typedef struct {
    const char *name;
    demes_number start_time;
    share_template *ancestors;
    int ancestor_count;
    epoch_template *epochs;
    int epoch_count;
} deme_template;

typedef struct {
    int listed_as; /* its place in the user's list, from 1 */
    int source;
    int dest;
    demes_number start_time;
    demes_number end_time;
    demes_number rate;
} migration_template;

typedef struct {
    share_template *sources;
    int source_count;
    int dest;
    demes_number time;
} pulse_template;

typedef struct {
    json_t *document; /* what the names and texts are borrowed from */
    bool is_in_generations;
    demes_number generation_time;
    deme_template *demes;
    int deme_count;
    migration_template *migrations; /* one for each ordered pair of a symmetric migration */
    int migration_count;
    pulse_template *pulses; /* as listed */
    int pulse_count;
    demes_number *default_proportions; /* of pulses, which must be valid even if none uses them */
    int default_proportion_count;
    demes_formula *formulas;
    int formula_count;
    json_t *formula_indexes; /* by text */
} demes_template;

/* The index of a deme, or -1 with a failure that suggests another name. */
int demes_template_find(const demes_template *self, const char *name, failure *why);

/* Whether a deme's last end_time is 0 at every point. */
bool demes_template_lasts(const demes_template *self, int deme);

void demes_template_free(demes_template *self);
