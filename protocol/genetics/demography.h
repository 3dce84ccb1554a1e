/* The key `demes`, as the kinds of population genetics share it. */
#pragma once

#include "protocol/formats/demes/template.h"
#include "protocol/job/spec.h"

/* What the formulas of a job may name: its constants and, as variables, its parameters. */
formula_scope demography_scope(const job_spec *job);

/*
 * Reads the model, with formulas if the job has constants or parameters. Where the key is absent, it is one
 * deme, pop0, whose size the caller replaces. Free it whether or not this succeeds.
 */
bool demography_read(const job_spec *job, const file_field *demes, const job_inputs *inputs,
                     demes_template *parsed, failure *why);

/* demes_instantiate, and the refusal of what no kind offers. */
bool demography_at(const demes_template *parsed, const double *point, demes_model *graph, failure *why);

/* F, as an epoch's selfing_rate gives it. */
static inline double inbreeding_by_selfing(const demes_epoch *epoch)
{
    return epoch->selfing_rate / (2 - epoch->selfing_rate);
}

/* N at a time within an epoch. */
double demography_size(const demes_epoch *epoch, double time);
