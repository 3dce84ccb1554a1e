#include "gpu/genetics/plot/axis.h"

#include "gpu/genetics/plot/label.h"
#include "protocol/base/memory.h"
#include "protocol/base/reproducible.h"
#include "protocol/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TICKS = 8,
    TICK_LENGTH = 5,
    NUMBER_SIZE = 15,
    TITLE_SIZE = 16
};

static const int ROUND_FACTORS[] = {1, 2, 5};

typedef struct {
    double values[MAX_TICKS];
    int count;
} tick_list;

static double power_of_ten(double exponent)
{
    return REPRODUCIBLE(pow)(10, exponent);
}

double axis_share(const plot_axis *self, double value)
{
    if (self->is_logarithmic) {
        return REPRODUCIBLE(log)(value / self->low) / REPRODUCIBLE(log)(self->high / self->low);
    }
    return (value - self->low) / (self->high - self->low);
}

static void add_tick(tick_list *ticks, const plot_axis *self, double value)
{
    if (value >= self->low && value <= self->high && ticks->count < MAX_TICKS) {
        ticks->values[ticks->count++] = value;
    }
}

/* The smallest of 1, 2 or 5 times a power of ten that gives few enough ticks. */
static double linear_step(const plot_axis *self)
{
    const double least = fmax((self->high - self->low) / (MAX_TICKS - 1), self->is_whole ? 1 : 0);
    const double decade = power_of_ten(floor(REPRODUCIBLE(log10)(least)));
    for (size_t i = 0; i < COUNT_OF(ROUND_FACTORS); i++) {
        if (ROUND_FACTORS[i] * decade >= least) {
            return ROUND_FACTORS[i] * decade;
        }
    }
    return 10 * decade;
}

static tick_list linear_ticks(const plot_axis *self)
{
    tick_list ticks = {0};
    const double step = linear_step(self);
    for (int i = 0; i < MAX_TICKS; i++) {
        add_tick(&ticks, self, (ceil(self->low / step) + i) * step);
    }
    return ticks;
}

static tick_list logarithmic_ticks(const plot_axis *self, double decades)
{
    tick_list ticks = {0};
    const size_t factors = decades < 2.3 ? COUNT_OF(ROUND_FACTORS) : 1;
    const int stride = (int)ceil(decades / (MAX_TICKS - 1));
    const double first = stride * floor(REPRODUCIBLE(log10)(self->low) / stride);
    for (int i = 0; i <= MAX_TICKS; i++) {
        for (size_t k = 0; k < factors; k++) {
            add_tick(&ticks, self, ROUND_FACTORS[k] * power_of_ten(first + i * stride));
        }
    }
    return ticks;
}

static tick_list ticks_of(const plot_axis *self)
{
    const double decades = self->is_logarithmic ? REPRODUCIBLE(log10)(self->high / self->low) : 0;
    return decades >= 1 ? logarithmic_ticks(self, decades) : linear_ticks(self);
}

/* As "%g" has it, but 1e6 for 1e+06. */
static phrase phrase_of_tick(double value)
{
    phrase number;
    snprintf(number.text, sizeof number.text, "%.5g", value);
    char *const exponent = strchr(number.text, 'e');
    if (exponent != NULL) {
        snprintf(exponent + 1, 8, "%d", (int)strtol(exponent + 1, NULL, 10));
    }
    return number;
}

static void draw_bottom_tick(canvas *target, rectangle area, double share, const char *text, bool has_grid)
{
    const int x = area.left + (int)lround(share * (area.width - 1));
    const int bottom = area.top + area.height;
    if (has_grid) {
        canvas_fill(target, (rectangle){x, area.top, 1, area.height}, COLOUR_PALE_GREY);
    }
    canvas_fill(target, (rectangle){x, bottom, 1, TICK_LENGTH}, COLOUR_BLACK);
    label_draw(target, (position){x, bottom + 15}, (label_style){.size = NUMBER_SIZE, .align = 0.5}, text);
}

static void draw_side_tick(canvas *target, rectangle area, plot_side side, double share, const char *text,
                           bool has_grid)
{
    const int y = area.top + (int)lround((1 - share) * (area.height - 1));
    const bool is_left = side == SIDE_LEFT;
    const int x = is_left ? area.left - TICK_LENGTH : area.left + area.width;
    if (has_grid) {
        canvas_fill(target, (rectangle){area.left, y, area.width, 1}, COLOUR_PALE_GREY);
    }
    canvas_fill(target, (rectangle){x, y, TICK_LENGTH, 1}, COLOUR_BLACK);
    label_draw(target, (position){is_left ? x - 3 : x + TICK_LENGTH + 3, y},
               (label_style){.size = NUMBER_SIZE, .align = is_left}, text);
}

void axis_draw(const plot_axis *self, canvas *target, rectangle area, plot_side side, bool has_grid)
{
    const tick_list ticks = ticks_of(self);
    size_t longest = 0;
    for (int i = 0; i < ticks.count; i++) {
        const double share = axis_share(self, ticks.values[i]);
        const phrase number = phrase_of_tick(ticks.values[i]);
        longest = strlen(number.text) > longest ? strlen(number.text) : longest;
        if (side == SIDE_BOTTOM) {
            draw_bottom_tick(target, area, share, number.text, has_grid);
        } else {
            draw_side_tick(target, area, side, share, number.text, has_grid);
        }
    }
    const double gap = TICK_LENGTH + TITLE_SIZE + 0.55 * NUMBER_SIZE * (double)longest;
    const position anchors[] = {
        [SIDE_BOTTOM] = {area.left + area.width / 2.0, area.top + area.height + 36},
        [SIDE_LEFT] = {area.left - gap, area.top + area.height / 2.0},
        [SIDE_RIGHT] = {area.left + area.width + gap, area.top + area.height / 2.0},
    };
    const label_style style = {.size = TITLE_SIZE, .align = 0.5, .reads_upwards = side != SIDE_BOTTOM};
    label_draw(target, anchors[side], style, self->title);
}
