/*
 * The input as a pattern and as a rule. Painting trusts the first reading, so no run may pass what that
 * found.
 */
#include "protocol/kinds/life/pattern.h"
#include "protocol/kinds/life/pattern_read.h"
#include "protocol/kinds/life/rule.h"
#include "protocol/kinds/life/suffix.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_RUNS = 100000 /* a macrocell may have 2^100 */
};

typedef struct {
    const life_pattern *shape;
    int runs;
} canvas;

static bool check_run(void *context, life_run run)
{
    canvas *const self = context;
    const life_extent *const cells = &self->shape->cells;
    REQUIRE(run.length > 0 && run.state > 0 && run.state <= self->shape->highest_state);
    REQUIRE(run.x >= cells->left && run.x + run.length - 1 <= cells->right);
    REQUIRE(run.y >= cells->top && run.y <= cells->bottom);
    return ++self->runs < MAX_RUNS;
}

static void check_painting(const source_location *location, life_state_meaning meaning,
                           const life_pattern *shape)
{
    canvas painted = {.shape = shape};
    life_pattern again;
    failure why = {0};
    const bool finished =
        life_pattern_read(location, meaning, &(life_painter){check_run, &painted}, &again, &why);
    REQUIRE(finished == (painted.runs < MAX_RUNS));
    REQUIRE((painted.runs > 0) == (shape->highest_state > 0));
    if (painted.runs > 0) {
        REQUIRE(shape->cells.left >= shape->x && shape->cells.right < shape->x + shape->width);
        REQUIRE(shape->cells.top >= shape->y && shape->cells.bottom < shape->y + shape->height);
    }
}

static void require_same(const life_condition *one, const life_condition *other)
{
    REQUIRE(memcmp(one->arrangements, other->arrangements, sizeof one->arrangements) == 0);
    REQUIRE(one->min == other->min && one->max == other->max);
}

static void check_rule(const char *text)
{
    life_rule rule;
    life_suffix suffix;
    failure why = {0};
    if (!life_rule_read(text, &rule, &why) || !life_suffix_read(text, &suffix, &why)) {
        require_refusal(&why);
        return;
    }
    REQUIRE(rule.states >= 2 && rule.states <= LIFE_MAX_STATES);
    REQUIRE(rule.range >= 1 && rule.range <= LIFE_MAX_RANGE);
    const life_rule_name name = life_rule_write(&rule);
    life_rule again;
    REQUIRE(life_rule_read(name.text, &again, &why));
    REQUIRE(strcmp(life_rule_write(&again).text, name.text) == 0);
    require_same(&again.birth, &rule.birth);
    require_same(&again.survival, &rule.survival);
    if (suffix.present) {
        REQUIRE(suffix.width >= 1 && suffix.width <= LIFE_MAX_SIDE);
        REQUIRE(suffix.height >= 1 && suffix.height <= LIFE_MAX_SIDE);
    }
}

static void check_pattern(const source_location *location, life_state_meaning meaning)
{
    life_pattern shape;
    failure why = {0};
    if (!life_pattern_read(location, meaning, NULL, &shape, &why)) {
        require_refusal(&why);
        return;
    }
    REQUIRE(meaning == LIFE_STATES_AS_WRITTEN || shape.highest_state <= 1);
    check_painting(location, meaning, &shape);
    check_rule(shape.rule);
}

void fuzz_life(const char *bytes, size_t length)
{
    const source_location location = {.text = bytes, .length = length};
    check_pattern(&location, LIFE_STATES_AS_WRITTEN);
    check_pattern(&location, LIFE_STATES_OF_HISTORY);
    char *const text = fuzz_text(bytes, length);
    check_rule(text);
    free(text);
}
