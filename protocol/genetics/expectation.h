/* What `spectrum` and `fit` share: the keys that describe an expected spectrum, its result and its cost. */
#pragma once

#include "protocol/genetics/data.h"
#include "protocol/genetics/diffusion/resolution.h"

typedef struct {
    diffusion_keys keys;
    flag_field folded;
    file_field data;

    /* Set by expectation_resolve. */
    diffusion_model model;
    data_layout layout; /* with `data` */
} expectation_spec;

/* For GROUP, and for a group among the rows of a result. */
extern const param EXPECTATION_PARAMS[];
extern const param EXPECTATION_RESULT[];

/* Checks what holds at every point. Release it whether or not this succeeds. */
bool expectation_resolve(expectation_spec *spec, const job_spec *job, const job_inputs *inputs, failure *why);
bool expectation_check_files(const expectation_spec *spec, const job_inputs *inputs, failure *why);
void expectation_release(expectation_spec *spec);

/* Roughly what the spectrum at one point takes. */
typedef struct {
    double solves;       /* of the diffusion: one, or those of a DFE's values of s */
    double work;         /* of each, in masses visited */
    double passes;       /* of each, one after another */
    double device_bytes; /* of each */
} expectation_size;

/* Fails where the model is not valid at these values, or its grid would be too large. */
bool expectation_measure(const expectation_spec *spec, const double *values, int level,
                         expectation_size *size, failure *why);

/* For want of a valid point: as if only the sampled demes existed. */
expectation_size expectation_guess(const expectation_spec *spec);

/* Of the host's memory for a point's model, or for one program of it. */
double expectation_model_bytes(const expectation_spec *spec);

/* Solves that run together take at most this much of a device, unless one alone needs more. */
static const double MAX_WAVE_BYTES = 512 << 20;

job_cost expectation_cost(const expectation_spec *spec, const expectation_size *size, double points_at_once,
                          double points_in_all);
