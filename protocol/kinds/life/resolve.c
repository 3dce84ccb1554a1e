/* Settles a `life` job's rule, grid and placement among its keys, its rule's suffix and its pattern. */
#include "protocol/kinds/life/resolve.h"

#include "protocol/base/portable.h"
#include "protocol/formats/memo.h"
#include "protocol/formats/picture.h"
#include "protocol/kinds/life/pattern.h"
#include "protocol/kinds/life/pattern_read.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_PLANE_SIDE = 32768
};

static bool blame_pattern_line(int64_t line, failure *why)
{
    return fail(why, why->code, "pattern", "pattern: line %" PRId64 ": %s", line, why->detail);
}

static bool resolve_start(life_spec *spec, const job_inputs *inputs, life_pattern *pattern, failure *why)
{
    if (spec->pattern.origin == ABSENT) {
        param_draw_seed(&spec->seed);
        return param_drop(&spec->at.origin, "at", "without a pattern", why);
    }
    const char *const reason = "beside a pattern, only to a soup";
    if (!param_drop(&spec->density.origin, "density", reason, why) ||
        !param_drop(&spec->seed.origin, "seed", reason, why)) {
        return false;
    }
    const source_location location = job_input(inputs, &spec->pattern);
    if (!memo_recall(&location, "pattern", pattern, sizeof *pattern)) {
        if (!life_pattern_read(&location, NULL, pattern, why)) {
            return blame_within(why, "pattern");
        }
        memo_keep(&location, "pattern", pattern, sizeof *pattern);
    }
    spec->is_competition = pattern->is_competition;
    if (pattern->is_competition) {
        param_default(&spec->generations, pattern->generations);
        param_default(&spec->every, pattern->every);
    }
    return true;
}

/* A rule in the spec replaces the pattern's, but the pattern keeps its grid unless that rule has one. */
static bool resolve_rule(life_spec *spec, const life_pattern *pattern, life_suffix *suffix, failure *why)
{
    if (spec->rule.origin != ABSENT) {
        if (!life_rule_read(spec->rule.value, &spec->transitions, why) ||
            !life_suffix_read(spec->rule.value, suffix, why)) {
            return blame(why, "rule");
        }
    } else if (!life_rule_read(pattern->rule[0] != '\0' ? pattern->rule : "B3/S23", &spec->transitions,
                               why)) {
        return blame_pattern_line(pattern->rule_line, why);
    }
    if (!suffix->present && !life_suffix_read(pattern->rule, suffix, why)) {
        return blame_pattern_line(pattern->rule_line, why);
    }
    spec->rule_name = life_rule_write(&spec->transitions);
    spec->rule = (text_field){DEFAULTED, spec->rule_name.text};
    return true;
}

static bool check_states(const life_spec *spec, const life_pattern *pattern, failure *why)
{
    if (pattern->highest_state < spec->transitions.states) {
        return true;
    }
    fail(why, FAIL_INVALID, NULL,
         "a cell is in state %d, but the states of %s end at %d; give a rule that has it",
         pattern->highest_state, spec->rule_name.text, spec->transitions.states - 1);
    return pattern->highest_state_line > 0 ? blame_pattern_line(pattern->highest_state_line, why)
                                           : blame_within(why, "pattern");
}

static bool size_as_plane(life_spec *spec, const life_pattern *pattern, failure *why)
{
    if (spec->pattern.origin == ABSENT) {
        return fail(why, FAIL_INVALID, "width",
                    "a soup needs a size: give width, or a pattern to start from");
    }
    if (life_rule_fills_the_plane(&spec->transitions)) {
        return fail(why, FAIL_INVALID, "width",
                    "a rule with B0 fills the unbounded plane, so it needs a size: give width");
    }
    if (!param_drop(&spec->at.origin, "at", "to a grid whose size is not given", why)) {
        return false;
    }
    const int64_t margin = lesser(spec->generations.value, MAX_PLANE_SIDE) * spec->transitions.range + 1;
    if (greater(pattern->width, pattern->height) + 2 * margin > MAX_PLANE_SIDE) {
        return fail(why, FAIL_TOO_LARGE, "width",
                    "room for this pattern to grow for %" PRId64
                    " generations would pass %d cells a side; give width and height",
                    spec->generations.value, MAX_PLANE_SIDE);
    }
    spec->width.value = pattern->width + 2 * margin;
    spec->height.value = pattern->height + 2 * margin;
    spec->at = (point_field){ABSENT, margin, margin};
    return true;
}

static bool place_pattern(life_spec *spec, const life_pattern *pattern, failure *why)
{
    const int64_t width = spec->width.value;
    const int64_t height = spec->height.value;
    point_field *const at = &spec->at;
    if (at->origin == ABSENT) {
        at->origin = DEFAULTED;
        at->x = width / 2 + (pattern->has_position ? pattern->position_x : -(pattern->width / 2));
        at->y = height / 2 + (pattern->has_position ? pattern->position_y : -(pattern->height / 2));
    }
    const int64_t left = at->x + pattern->cells.left - pattern->x;
    const int64_t top = at->y + pattern->cells.top - pattern->y;
    const int64_t right = at->x + pattern->cells.right - pattern->x;
    const int64_t bottom = at->y + pattern->cells.bottom - pattern->y;
    if (pattern->highest_state == 0 || (left >= 0 && top >= 0 && right < width && bottom < height)) {
        return true;
    }
    return fail(why, FAIL_INVALID, at->origin == GIVEN ? "at" : "pattern",
                "the pattern's live cells reach from (%" PRId64 ", %" PRId64 ") to (%" PRId64 ", %" PRId64
                "), outside the %" PRId64 "x%" PRId64 " grid; enlarge the grid, or move the pattern with at",
                left, top, right, bottom, width, height);
}

static bool resolve_grid(life_spec *spec, const life_pattern *pattern, const life_suffix *suffix,
                         failure *why)
{
    if (suffix->present && spec->boundary.origin != GIVEN) {
        spec->boundary.value = suffix->torus ? LIFE_TORUS : LIFE_DEAD;
    }
    if (spec->width.origin != ABSENT || spec->height.origin != ABSENT) {
        param_default(&spec->width, spec->height.value);
        param_default(&spec->height, spec->width.value);
    } else if (suffix->present || pattern->box_is_grid) {
        param_default(&spec->width, suffix->present ? suffix->width : pattern->width);
        param_default(&spec->height, suffix->present ? suffix->height : pattern->height);
    } else {
        return size_as_plane(spec, pattern, why);
    }
    if (greater(spec->width.value, spec->height.value) > LIFE_MAX_SIDE) {
        return fail(why, FAIL_TOO_LARGE, "pattern", "a side of the pattern passes %d", LIFE_MAX_SIDE);
    }
    return spec->pattern.origin == ABSENT || place_pattern(spec, pattern, why);
}

bool life_resolve(job_spec *job, const job_inputs *inputs, failure *why)
{
    life_spec *const spec = job->own;
    life_pattern pattern = {0};
    life_suffix suffix = {0};
    if (!resolve_start(spec, inputs, &pattern, why) || !resolve_rule(spec, &pattern, &suffix, why) ||
        !check_states(spec, &pattern, why)) {
        return false;
    }
    if (spec->generations.origin == ABSENT) {
        return fail(why, FAIL_INVALID, "generations", "life needs generations: how many steps to take");
    }
    if (!resolve_grid(spec, &pattern, &suffix, why)) {
        return false;
    }
    spec->shift_x = spec->at.x - pattern.x;
    spec->shift_y = spec->at.y - pattern.y;
    param_default(&spec->image_size, picture_usual_side(spec->width.value, spec->height.value));
    return true;
}
