/* Settles a `life` job's rule, grid and placement among its keys, its rule's suffix and its pattern. */
#include "protocol/kinds/life/resolve.h"

#include "protocol/base/portable.h"
#include "protocol/formats/memo.h"
#include "protocol/formats/picture.h"
#include "protocol/kinds/life/pattern.h"
#include "protocol/kinds/life/pattern_read.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    MAX_AUTOMATIC_SIDE = 32768,
    DEFAULT_MAX_GENERATIONS = 1000000
};

static bool blame_pattern_line(int64_t line, failure *why)
{
    return fail(why, why->code, "pattern", "pattern: line %" PRId64 ": %s", line, why->detail);
}

static bool read_pattern(const life_spec *spec, const job_inputs *inputs, life_state_meaning meaning,
                         life_pattern *pattern, failure *why)
{
    const source_location location = job_input(inputs, &spec->pattern);
    const char *const query = meaning == LIFE_STATES_OF_HISTORY ? "history pattern" : "pattern";
    if (memo_recall(&location, query, pattern, sizeof *pattern)) {
        return true;
    }
    if (!life_pattern_read(&location, meaning, NULL, pattern, why)) {
        return blame_within(why, "pattern");
    }
    memo_keep(&location, query, pattern, sizeof *pattern);
    return true;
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
    if (!read_pattern(spec, inputs, LIFE_STATES_AS_WRITTEN, pattern, why)) {
        return false;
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
    snprintf(spec->recorded_rule.text, sizeof spec->recorded_rule.text, "%s%s", spec->rule_name.text,
             spec->transitions.has_history ? "History" : "");
    spec->rule = (text_field){DEFAULTED, spec->recorded_rule.text};
    return true;
}

/* A file may name its rule anywhere, so one with a History rule is read again once that is known. */
static bool resolve_states(const life_spec *spec, const job_inputs *inputs, life_pattern *pattern,
                           failure *why)
{
    if (spec->transitions.has_history && pattern->highest_state > 1) {
        return read_pattern(spec, inputs, LIFE_STATES_OF_HISTORY, pattern, why);
    }
    if (pattern->highest_state < spec->transitions.states) {
        return true;
    }
    fail(why, FAIL_INVALID, NULL,
         "a cell is in state %d, but the states of %s end at %d; give a rule that has it",
         pattern->highest_state, spec->rule_name.text, spec->transitions.states - 1);
    return pattern->highest_state_line > 0 ? blame_pattern_line(pattern->highest_state_line, why)
                                           : blame_within(why, "pattern");
}

static bool refuse_soup_without_size(failure *why)
{
    return fail(why, FAIL_INVALID, "width", "a soup needs a size: give width, or a pattern to start from");
}

/* A fixed grid whose edges the pattern cannot reach. */
static bool size_with_margin(life_spec *spec, const life_pattern *pattern, failure *why)
{
    if (life_rule_fills_the_plane(&spec->transitions)) {
        return fail(why, FAIL_INVALID, "width",
                    "a rule with B0 fills the unbounded plane, so it needs a size: give width");
    }
    if (!param_drop(&spec->at.origin, "at", "to a grid whose size is not given", why)) {
        return false;
    }
    const int64_t margin = lesser(spec->generations.value, MAX_AUTOMATIC_SIDE) * spec->transitions.range + 1;
    if (greater(pattern->width, pattern->height) + 2 * margin > MAX_AUTOMATIC_SIDE) {
        return fail(why, FAIL_TOO_LARGE, "width",
                    "room for this pattern to grow for %" PRId64
                    " generations would pass %d cells a side; give boundary=plane, or width and height",
                    spec->generations.value, MAX_AUTOMATIC_SIDE);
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

static bool check_sides(const life_spec *spec, failure *why)
{
    return greater(spec->width.value, spec->height.value) <= LIFE_MAX_SIDE ||
           fail(why, FAIL_TOO_LARGE, "pattern", "a side of the pattern passes %d", LIFE_MAX_SIDE);
}

/* The first grid just holds the pattern's cells. */
static bool place_on_plane(life_spec *spec, const life_pattern *pattern, failure *why)
{
    const char *const reason = "to a pattern on the plane, which has no size";
    if (!param_drop(&spec->width.origin, "width", reason, why) ||
        !param_drop(&spec->height.origin, "height", reason, why)) {
        return false;
    }
    if (spec->at.origin == ABSENT) {
        spec->at = (point_field){DEFAULTED, pattern->position_x, pattern->position_y};
    }
    const life_extent *const cells = &pattern->cells;
    spec->width.value = cells->right - cells->left + 1;
    spec->height.value = cells->bottom - cells->top + 1;
    spec->left = spec->at.x + cells->left - pattern->x;
    spec->top = spec->at.y + cells->top - pattern->y;
    return check_sides(spec, why);
}

/* Returns whether a size comes from anywhere. */
static bool take_size(life_spec *spec, const life_pattern *pattern, const life_suffix *suffix)
{
    if (spec->width.origin != ABSENT || spec->height.origin != ABSENT) {
        param_default(&spec->width, spec->height.value);
        param_default(&spec->height, spec->width.value);
    } else if (suffix->present || pattern->box_is_grid) {
        param_default(&spec->width, suffix->present ? suffix->width : pattern->width);
        param_default(&spec->height, suffix->present ? suffix->height : pattern->height);
    }
    return spec->width.origin != ABSENT;
}

static bool resolve_grid(life_spec *spec, const life_pattern *pattern, const life_suffix *suffix,
                         failure *why)
{
    if (suffix->present && spec->boundary.origin != GIVEN) {
        spec->boundary.value = suffix->torus ? LIFE_TORUS : LIFE_DEAD;
    }
    if (spec->pattern.origin == ABSENT) {
        return take_size(spec, pattern, suffix) || refuse_soup_without_size(why);
    }
    if (spec->boundary.value != LIFE_PLANE && take_size(spec, pattern, suffix)) {
        return check_sides(spec, why) && place_pattern(spec, pattern, why);
    }
    if (spec->boundary.value != LIFE_PLANE && spec->until.origin == ABSENT) {
        return size_with_margin(spec, pattern, why);
    }
    spec->boundary.value = LIFE_PLANE;
    return place_on_plane(spec, pattern, why);
}

static bool check_rule_on_plane(const life_spec *spec, failure *why)
{
    return spec->boundary.value != LIFE_PLANE || !life_rule_fills_the_plane(&spec->transitions) ||
           fail(why, FAIL_INVALID, "rule",
                "a rule with B0 fills the plane, so it runs only on a torus or a dead boundary, with a size");
}

static bool resolve_generations(life_spec *spec, failure *why)
{
    if (spec->until.origin != ABSENT) {
        param_default(&spec->generations, DEFAULT_MAX_GENERATIONS);
    }
    return spec->generations.origin != ABSENT ||
           fail(why, FAIL_INVALID, "generations", "life needs generations, the steps to take, or until");
}

static bool check_soups(life_spec *spec, failure *why)
{
    const char *const reason = "beside soups";
    if (!param_drop(&spec->pattern.origin, "pattern", reason, why) ||
        !param_drop(&spec->every.origin, "every", reason, why) ||
        !param_drop(&spec->image_size.origin, "image_size", reason, why)) {
        return false;
    }
    return spec->boundary.value != LIFE_PLANE ||
           fail(why, FAIL_INVALID, "boundary", "soups run on a torus or a dead boundary, not on the plane");
}

bool life_check(job_spec *job, failure *why)
{
    life_spec *const spec = job->own;
    if (!life_runs_until(spec, LIFE_UNTIL_STEADY) &&
        !param_drop(&spec->patience.origin, "patience", "unless until is steady", why)) {
        return false;
    }
    return spec->soups.origin == ABSENT || check_soups(spec, why);
}

bool life_resolve(job_spec *job, const job_inputs *inputs, failure *why)
{
    life_spec *const spec = job->own;
    life_pattern pattern = {0};
    life_suffix suffix = {0};
    if (!resolve_start(spec, inputs, &pattern, why) || !resolve_rule(spec, &pattern, &suffix, why) ||
        !resolve_states(spec, inputs, &pattern, why) || !resolve_generations(spec, why) ||
        !resolve_grid(spec, &pattern, &suffix, why) || !check_rule_on_plane(spec, why)) {
        return false;
    }
    spec->shift_x = spec->at.x - pattern.x;
    spec->shift_y = spec->at.y - pattern.y;
    if (spec->boundary.value != LIFE_PLANE && spec->soups.origin == ABSENT) {
        param_default(&spec->image_size, picture_usual_side(spec->width.value, spec->height.value));
    }
    return true;
}
