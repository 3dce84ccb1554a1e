#pragma once

#include "protocol/job/spec.h"
#include "protocol/kinds/life/rule.h"
#include "protocol/kinds/life/suffix.h"

enum {
    LIFE_TORUS,
    LIFE_DEAD
};

typedef struct {
    integer_field generations;
    integer_field width;
    integer_field height;
    choice_field boundary;
    text_field rule;
    file_field pattern;
    point_field at;
    real_field density;
    seed_field seed;
    integer_field image_size;
    integer_field every;

    /*
     * Set by resolving. Where the grid is sized to stand for the unbounded plane, `width`, `height` and
     * `at` get their values but stay absent, since a size that is given changes where a pattern goes.
     */
    life_rule transitions;
    life_rule_name rule_name;
    int64_t shift_x; /* from the coordinates of the pattern's file to the grid's */
    int64_t shift_y;
    bool is_competition;
} life_spec;

enum {
    LIFE_FINAL_PNG,
    LIFE_FINAL_RLE,
    LIFE_FINAL_NPY,
    LIFE_FINAL_TXT,
    LIFE_POPULATION_CSV,
    LIFE_FRAMES_TXT
};

extern const job_kind LIFE_KIND;

/* Whether the grid is advanced on its side, which takes one more copy of it. */
bool life_is_narrow(const life_spec *spec);
