/* Turns a timeline into a program. */
#pragma once

#include "protocol/genetics/diffusion/resolution.h"

enum {
    MAX_MASSES = 1 << 28,
    MAX_INSTRUCTIONS = 1 << 20
};

/*
 * With a DFE, for the mutations that have this `selection`. A program past the limits above fails as
 * too_large. Call diffusion_program_free whether or not it succeeds.
 */
bool diffusion_program_plan(const diffusion_model *model, const timeline *history, double selection,
                            int level, diffusion_program *program, failure *why);
void diffusion_program_free(diffusion_program *program);

/* In masses visited. */
double stage_work(const stage *self, int resolution);
