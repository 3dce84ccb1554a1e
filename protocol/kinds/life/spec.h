#pragma once

#include "protocol/job/spec.h"
#include "protocol/kinds/life/pattern.h"
#include "protocol/kinds/life/rule.h"
#include "protocol/kinds/life/suffix.h"

enum {
    LIFE_TORUS,
    LIFE_DEAD,
    LIFE_PLANE
};

enum {
    LIFE_UNTIL_REPEAT,
    LIFE_UNTIL_STEADY
};

enum {
    LIFE_MAX_FRAMES = 10000, /* of animation.gif */
    LIFE_MAX_USUAL_RLE_CELLS = 1 << 24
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
    choice_field until;
    integer_field patience;
    integer_field soups;

    /*
     * Set by resolving. Where the grid is sized to stand for the unbounded plane, `width`, `height` and
     * `at` get their values but stay absent, since a size that is given changes where a pattern goes.
     * So do `width` and `height` for a pattern on the plane, where they are those of its cells.
     */
    life_rule transitions;
    life_rule_name rule_name;
    phrase recorded_rule;
    int64_t shift_x; /* from the coordinates of the pattern's file to the grid's */
    int64_t shift_y;
    int64_t left; /* on the plane, where the first grid has its corner */
    int64_t top;
    bool is_competition;
} life_spec;

enum {
    LIFE_FINAL_PNG,
    LIFE_FINAL_RLE,
    LIFE_FINAL_NPY,
    LIFE_FINAL_TXT,
    LIFE_POPULATION_CSV,
    LIFE_FRAMES_TXT,
    LIFE_ANIMATION_GIF,
    LIFE_SOUPS_CSV
};

extern const job_kind LIFE_KIND;

static inline bool life_runs_until(const life_spec *spec, int condition)
{
    return spec->until.origin != ABSENT && spec->until.value == condition;
}

static inline life_state_meaning life_meaning_of_states(const life_spec *spec)
{
    return spec->transitions.has_history ? LIFE_STATES_OF_HISTORY : LIFE_STATES_AS_WRITTEN;
}
