#pragma once

#include "protocol/job/spec.h"
#include "protocol/kinds/pi/choices.h"

typedef struct {
    integer_field samples;
    choice_field generator; /* a pi_generator */
    choice_field precision; /* a pi_precision */
    seed_field seed;
    integer_field lanes;
    integer_field seed_w;
    integer_field seed_z;

    /* Set by resolving. Philox has one lane. */
    uint32_t lane_count;
    uint64_t lane_points;
} pi_spec;

enum {
    PI_LANES_CSV
};

extern const job_kind PI_KIND;
