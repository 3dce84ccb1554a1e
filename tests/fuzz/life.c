/* The input as a pattern and as a rule. Painting trusts the box of the first reading, so no run may leave it.
 */
#include "protocol/life/pattern.h"
#include "protocol/life/rule.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

typedef struct {
    const life_pattern *shape;
    int64_t x; /* just past the last run */
    int64_t y;
    bool painted;
} canvas;

static void check_run(void *context, int64_t x, int64_t y, int64_t length)
{
    canvas *const self = context;
    REQUIRE(length > 0);
    REQUIRE(x >= self->shape->left && x + length - 1 <= self->shape->right);
    REQUIRE(y >= self->shape->top && y <= self->shape->bottom);
    REQUIRE(y > self->y || (y == self->y && x >= self->x));
    *self = (canvas){self->shape, x + length, y, true};
}

static void check_painting(const source_location *location, const life_pattern *shape)
{
    canvas cells = {.shape = shape};
    life_pattern again;
    failure why = {0};
    REQUIRE(life_pattern_read(location, &(life_painter){check_run, &cells}, &again, &why));
    REQUIRE(cells.painted == shape->has_cells);
    REQUIRE(!shape->has_cells || (shape->right < shape->width && shape->bottom < shape->height));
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
    life_rule again;
    REQUIRE(life_rule_read(life_rule_write(rule).text, &again, &why));
    REQUIRE(again.born == rule.born && again.survives == rule.survives);
    if (suffix.present) {
        REQUIRE(suffix.width >= 1 && suffix.width <= LIFE_LONGEST_SIDE);
        REQUIRE(suffix.height >= 1 && suffix.height <= LIFE_LONGEST_SIDE);
    }
}

void fuzz_life(const char *bytes, size_t length)
{
    const source_location location = {.text = bytes, .length = length};
    life_pattern shape;
    failure why = {0};
    if (life_pattern_read(&location, NULL, &shape, &why)) {
        check_painting(&location, &shape);
        check_rule(shape.rule);
    } else {
        require_refusal(&why);
    }
    char *const text = fuzz_text(bytes, length);
    check_rule(text);
    free(text);
}
