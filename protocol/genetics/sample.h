/* The chromosomes that are sampled from each deme, which are the axes of a site-frequency spectrum. */
#pragma once

#include "protocol/formats/demes/template.h"
#include "protocol/genetics/bounds.h"
#include "protocol/job/param.h"

/* Has one of its forms. */
typedef struct {
    json_field given;
    choice_field all;
    integer_field chromosomes;
} sample_size;

typedef struct {
    json_field given;
    sample_size n;
    formula_field time;
} dated_sample;

/* What the key `sample` says of one deme. Has one of its forms. */
typedef struct {
    sample_size size;
    dated_sample dated;
} sample_spec;

extern const param SAMPLE_FORMS[];

/* Follows PARAM in the row of a map_field of sample_spec. */
#define SAMPLE_ROW                                                                      \
    .takes_single = true,                                                               \
    ITEMS(sample_spec, .one_of = SAMPLE_FORMS,                                          \
          .expected = "a whole number or \"all\", or an object by deme of those or of " \
                      "{\"n\": N, \"time\": T}")

typedef struct {
    int deme;
    const char *name;
    int64_t chromosomes; /* with `takes_all`, 0 until the kind knows */
    bool takes_all;
    const formula_field *time; /* in the model's units; NULL for the deme's end */
    int listed_as;             /* its place in the key `sample`, from 0 */
} sample_axis;

/* The same at every point. Start with zeros. */
typedef struct {
    sample_axis axes[MAX_LIVING]; /* in the model's order */
    int axis_count;
    int64_t cells; /* of the spectrum */
} sample_plan;

/*
 * Adds the demes that a map of sample_spec names, and parses their times. A bare value stands for each deme
 * that `lasts`, which is indexed by deme.
 */
bool sample_read(sample_plan *plan, const map_field *sample, const demes_template *demes, const bool *lasts,
                 formula_scope scope, failure *why);

/* Adds an axis for a deme that has none, in its place. */
bool sample_add_axis(sample_plan *plan, sample_axis axis, failure *why);

/* Sets `cells`, after a change to the axes' chromosomes. */
bool sample_count_cells(sample_plan *plan, failure *why);

/* Each axis's time, in the model's units, at which its deme must exist. */
bool sample_times(const sample_plan *plan, const demes_model *graph, const double *point,
                  double times[MAX_LIVING], failure *why);
