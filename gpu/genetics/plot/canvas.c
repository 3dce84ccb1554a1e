#include "gpu/genetics/plot/canvas.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"

#include <math.h>

typedef uint8_t rgb[3];

static const rgb WHITE = {255, 255, 255};
static const rgb INK_COLOURS[INKS] = {
    [INK_BLACK] = {0, 0, 0}, [INK_BLUE] = {25, 95, 170}, [INK_RED] = {200, 55, 40}};
static const rgb DIVERGING_STOPS[] = {
    {20, 65, 135}, {100, 165, 210}, {250, 250, 250}, {235, 135, 100}, {150, 15, 35}};

static void mix(uint8_t *mixed, const rgb from, const rgb to, double share)
{
    for (int k = 0; k < 3; k++) {
        mixed[k] = (uint8_t)lround(from[k] + share * (to[k] - from[k]));
    }
}

void canvas_fill_palette(picture_palette *palette)
{
    for (int pen = 0; pen < INKS; pen++) {
        for (int shade = 0; shade < INK_SHADES; shade++) {
            mix(palette->rgb[pen * INK_SHADES + shade], WHITE, INK_COLOURS[pen], shade / (INK_SHADES - 1.0));
        }
    }
    picture_palette uniform;
    picture_fill_uniform_palette(&uniform);
    for (int i = 0; i < SEQUENTIAL_COLOURS; i++) {
        memcpy(palette->rgb[FIRST_SEQUENTIAL + i], uniform.rgb[i * 255 / (SEQUENTIAL_COLOURS - 1)],
               sizeof(rgb));
    }
    const int spans = COUNT_OF(DIVERGING_STOPS) - 1;
    for (int i = 0; i < DIVERGING_COLOURS; i++) {
        const double place = spans * i / (DIVERGING_COLOURS - 1.0);
        const int span = (int)fmin(place, spans - 1);
        mix(palette->rgb[FIRST_DIVERGING + i], DIVERGING_STOPS[span], DIVERGING_STOPS[span + 1],
            place - span);
    }
}

static int step_of(double share, int steps)
{
    return (int)lround(fmin(fmax(share, 0), 1) * (steps - 1));
}

uint8_t canvas_sequential(double share)
{
    return (uint8_t)(FIRST_SEQUENTIAL + step_of(share, SEQUENTIAL_COLOURS));
}

uint8_t canvas_diverging(double share)
{
    return (uint8_t)(FIRST_DIVERGING + step_of(share, DIVERGING_COLOURS));
}

void canvas_fill(canvas *self, rectangle area, uint8_t colour)
{
    const int64_t left = greater(area.left, 0);
    const int64_t right = lesser(area.left + area.width, self->size.width);
    const int64_t bottom = lesser(area.top + area.height, self->size.height);
    for (int64_t y = greater(area.top, 0); y < bottom && left < right; y++) {
        memset(self->pixels + y * self->size.width + left, colour, (size_t)(right - left));
    }
}

void canvas_frame(canvas *self, rectangle area)
{
    canvas_fill(self, (rectangle){area.left - 1, area.top - 1, area.width + 2, 1}, COLOUR_BLACK);
    canvas_fill(self, (rectangle){area.left - 1, area.top + area.height, area.width + 2, 1}, COLOUR_BLACK);
    canvas_fill(self, (rectangle){area.left - 1, area.top, 1, area.height}, COLOUR_BLACK);
    canvas_fill(self, (rectangle){area.left + area.width, area.top, 1, area.height}, COLOUR_BLACK);
}

/* The palette has no mixtures of inks, so a pixel takes the new one unless the old covers more of it. */
void canvas_blend(canvas *self, int x, int y, ink pen, double coverage)
{
    const int shade = step_of(coverage, INK_SHADES);
    if (shade == 0 || x < 0 || x >= self->size.width || y < 0 || y >= self->size.height) {
        return;
    }
    uint8_t *const pixel = &self->pixels[y * self->size.width + x];
    if (*pixel >= FIRST_SEQUENTIAL || shade >= *pixel % INK_SHADES) {
        *pixel = (uint8_t)((int)pen * INK_SHADES + shade);
    }
}

static double distance_to_segment(position point, position from, position to)
{
    const position along = {to.x - from.x, to.y - from.y};
    const position offset = {point.x - from.x, point.y - from.y};
    const double squared_length = along.x * along.x + along.y * along.y;
    const double projection = (offset.x * along.x + offset.y * along.y) / fmax(squared_length, 1e-12);
    const double share = fmin(fmax(projection, 0), 1);
    const position gap = {offset.x - share * along.x, offset.y - share * along.y};
    return sqrt(gap.x * gap.x + gap.y * gap.y);
}

void canvas_line(canvas *self, position from, position to, double thickness, ink pen)
{
    const double reach = thickness / 2 + 0.5;
    const int left = (int)fmax(fmin(from.x, to.x) - reach, 0);
    const int right = (int)fmin(fmax(from.x, to.x) + reach, (double)self->size.width);
    const int top = (int)fmax(fmin(from.y, to.y) - reach, 0);
    const int bottom = (int)fmin(fmax(from.y, to.y) + reach, (double)self->size.height);
    for (int y = top; y <= bottom; y++) {
        for (int x = left; x <= right; x++) {
            canvas_blend(self, x, y, pen,
                         reach - distance_to_segment((position){x + 0.5, y + 0.5}, from, to));
        }
    }
}
