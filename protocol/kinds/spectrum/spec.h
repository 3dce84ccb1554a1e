/* The typed spec of `spectrum`. docs/spectrum.md has the model. */
#pragma once

#include "protocol/genetics/expectation.h"

enum {
    SPECTRUM_FS,
    SPECTRUM_PNG
};

typedef struct {
    expectation_spec expected;
    expectation_size size; /* set by resolve */
} spectrum_spec;

extern const job_kind SPECTRUM_KIND;
