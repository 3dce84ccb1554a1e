/* The state of instantiating a model, and what its stages share. They format text only to refuse. */
#pragma once

#include "protocol/formats/demes/template.h"

/* How far past 1 a sum of rates or of a pulse's proportions may be, for the sake of rounded figures. */
static const double DEMES_MAX_EXCESS = 1e-6;

typedef struct {
    const demes_template *parsed;
    const double *values; /* of its formulas */
    demes_model *model;
    failure *why;
} demes_instance;

double demes_evaluate(const demes_instance *instance, demes_number number, double if_absent);

/* The caller frees them. */
demes_share *demes_evaluate_shares(const demes_instance *instance, const share_template *shares, int count);

double demes_sum_of_shares(const demes_share *shares, int count);

/* The number as a model would have it, infinity included. */
phrase demes_phrase_of_number(double number);

/* "from 100 to 0" */
phrase demes_phrase_of_span(double start_time, double end_time);
