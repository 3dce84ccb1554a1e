/* What a `life` job is estimated to take, and the choices of method that the estimate must know. */
#pragma once

#include "protocol/kinds/life/spec.h"

enum {
    LIFE_SOUP_ROWS = 1 << 20,  /* of soups.csv, that may wait for an earlier soup to end */
    LIFE_SOUP_START_STEPS = 32 /* making and measuring a soup takes about as long as so many generations */
};

/* Whether a grid is advanced on its side, which takes one more copy of it. */
bool life_is_narrow(int64_t width, int64_t height);

/* Of one pattern or soup. With `until` it is a guess. */
int64_t life_expected_generations(const life_spec *spec);

/* Whether soups run side by side. Else each has the whole device in turn. */
bool life_soups_run_together(const life_spec *spec);

/* How many of the latest populations `steady` keeps: a power of two, or 0 without it. */
int64_t life_history_length(const life_spec *spec);

/* The memory of one of the soups that run side by side, at most. */
int64_t life_soup_slot_bytes(const life_spec *spec);

/* How many such soups the job's memory holds, with this much of its cost's `extra_bytes`. */
int64_t life_soup_slots_afforded(const life_spec *spec, int64_t extra_bytes);

output_plan life_plan_output(const void *typed, int output);
job_cost life_cost(const void *typed, output_set outputs);
