#include "gpu/genetics/plot/panels.h"

#include "gpu/genetics/plot/axis.h"
#include "gpu/genetics/plot/label.h"
#include "protocol/base/portable.h"
#include "protocol/base/reproducible.h"
#include "protocol/base/text.h"

#include <stdio.h>

enum {
    MAX_LINEAR_COPIES = 200 /* beyond which the rare alleles need a logarithmic axis to be seen */
};

/* Within a panel. */
static const rectangle CURVE_AREA = {84, 36, 376, 320};
static const rectangle MAP_AREA = {58, 36, 320, 320};
static const rectangle BAR_AREA = {388, 36, 12, 320};

static const double MAX_SITES_RATIO = 1e8; /* between the ends of an axis of sites */
static const double USUAL_RESIDUAL = 3;

typedef struct {
    canvas *target;
    int left, top;
    const marginal_spectrum *spectrum;
    panel_type type;
    plot_axis values;
} panel;

static rectangle placed(const panel *self, rectangle area)
{
    return (rectangle){self->left + area.left, self->top + area.top, area.width, area.height};
}

static int64_t cell_count(const marginal_spectrum *spectrum)
{
    return spectrum->sides[0] * spectrum->sides[1];
}

/* Residuals have dadi's sign: positive where the model has too many sites. */
static double value_at(const marginal_spectrum *spectrum, panel_type type, int64_t cell)
{
    const double model = spectrum->model[cell];
    if (type == PANEL_MODEL) {
        return model;
    }
    return type == PANEL_DATA ? spectrum->data[cell] : (model - spectrum->data[cell]) / sqrt(model);
}

/* The data and the model share it. */
static plot_axis axis_of_sites(const marginal_spectrum *spectrum)
{
    double least = INFINITY;
    double most = 0;
    for (int64_t cell = 0; cell < cell_count(spectrum); cell++) {
        const double both[] = {spectrum->model[cell], spectrum->data != NULL ? spectrum->data[cell] : 0};
        for (int i = 0; i < 2; i++) {
            least = both[i] > 0 && both[i] < least ? both[i] : least;
            most = both[i] > most ? both[i] : most;
        }
    }
    if (most < 1e-290) {
        least = most = 1;
    }
    return (plot_axis){.low = fmax(least, most / MAX_SITES_RATIO) / 1.3,
                       .high = most * 1.3,
                       .is_logarithmic = true,
                       .title = "sites"};
}

/* In a heat map, a few outliers are let saturate, or they would leave all else white. */
static plot_axis axis_of_residuals(const marginal_spectrum *spectrum)
{
    double largest = 0;
    double sum = 0;
    double count = 0;
    for (int64_t cell = 0; cell < cell_count(spectrum); cell++) {
        const double size = fabs(value_at(spectrum, PANEL_RESIDUALS, cell));
        if (isfinite(size)) {
            largest = fmax(largest, size);
            sum += size;
            count++;
        }
    }
    const double reach = spectrum->names[1] != NULL ? fmin(largest, 5 * sum / count) : largest;
    const double end = 1.08 * fmax(reach, USUAL_RESIDUAL);
    return (plot_axis){.low = -end, .high = end, .title = "(model − data) / √model"};
}

static phrase title_of_copies(const marginal_spectrum *spectrum, int axis)
{
    phrase title;
    snprintf(title.text, sizeof title.text, "%s alleles in %.24s", spectrum->is_folded ? "minor" : "derived",
             spectrum->names[axis]);
    text_make_utf8(title.text);
    return title;
}

/* ---- One deme ---- */

static void draw_series(const panel *self, const plot_axis *copies, panel_type type)
{
    const rectangle area = placed(self, CURVE_AREA);
    const double dot = self->spectrum->sides[0] <= 60 ? 7 : 4;
    position last = {NAN, NAN};
    for (int64_t cell = 1; cell < cell_count(self->spectrum); cell++) {
        const double share = axis_share(&self->values, value_at(self->spectrum, type, cell));
        const position here = {area.left + area.width * axis_share(copies, (double)cell),
                               share >= 0 && share <= 1 ? area.top + area.height * (1 - share) : NAN};
        if (!isnan(here.y) && type == PANEL_MODEL) {
            canvas_line(self->target, isnan(last.y) ? here : last, here, 2, INK_RED);
            canvas_line(self->target, here, here, dot - 3, INK_RED);
        } else if (!isnan(here.y)) {
            canvas_line(self->target, here, here, dot, type == PANEL_DATA ? INK_BLUE : INK_BLACK);
        }
        last = here;
    }
}

static void draw_legend(const panel *self, rectangle area)
{
    const double right = area.left + area.width - 10;
    label_draw(self->target, (position){right, area.top + 16}, (label_style){16, 1, .pen = INK_BLUE},
               "● data");
    label_draw(self->target, (position){right, area.top + 36}, (label_style){16, 1, .pen = INK_RED},
               "— model");
}

static void draw_curve(const panel *self)
{
    const marginal_spectrum *const spectrum = self->spectrum;
    const int64_t chromosomes = spectrum->sides[0] - 1;
    const double end = (double)(spectrum->is_folded ? chromosomes / 2 + 1 : chromosomes);
    const phrase title = title_of_copies(spectrum, 0);
    const plot_axis copies = end <= MAX_LINEAR_COPIES
                                 ? (plot_axis){0, end, .is_whole = true, .title = title.text}
                                 : (plot_axis){0.8, 1.25 * end, .is_logarithmic = true, .title = title.text};
    const rectangle area = placed(self, CURVE_AREA);
    axis_draw(&copies, self->target, area, SIDE_BOTTOM, true);
    axis_draw(&self->values, self->target, area, SIDE_LEFT, true);
    if (self->type == PANEL_RESIDUALS) {
        canvas_fill(self->target, (rectangle){area.left, area.top + area.height / 2, area.width, 1},
                    COLOUR_GREY);
    }
    if (self->type == PANEL_MODEL && spectrum->data != NULL) {
        draw_series(self, &copies, PANEL_DATA);
        draw_legend(self, area);
    }
    draw_series(self, &copies, self->type);
    canvas_frame(self->target, area);
}

/* ---- Two demes ---- */

static uint8_t colour_of_share(const panel *self, double share)
{
    return self->type == PANEL_RESIDUALS ? canvas_diverging(share) : canvas_sequential(share);
}

static uint8_t colour_of_cell(const panel *self, int64_t cell)
{
    const double value = value_at(self->spectrum, self->type, cell);
    if (isnan(value)) {
        return COLOUR_GREY;
    }
    if (value == 0 && self->type != PANEL_RESIDUALS) {
        return COLOUR_WHITE;
    }
    return colour_of_share(self, axis_share(&self->values, value));
}

static void draw_colour_bar(const panel *self)
{
    const rectangle bar = placed(self, BAR_AREA);
    for (int y = 0; y < bar.height; y++) {
        canvas_fill(self->target, (rectangle){bar.left, bar.top + y, bar.width, 1},
                    colour_of_share(self, 1 - y / (bar.height - 1.0)));
    }
    canvas_frame(self->target, bar);
    axis_draw(&self->values, self->target, bar, SIDE_RIGHT, false);
}

/* As in dadi, the first deme runs upwards. A deme with more cells than there are pixels is thinned. */
static void draw_map(const panel *self)
{
    const int64_t *const sides = self->spectrum->sides;
    const rectangle area = placed(self, MAP_AREA);
    const int rows = (int)lesser(sides[0], area.height);
    const int columns = (int)lesser(sides[1], area.width);
    for (int row = 0; row < rows; row++) {
        const int top = area.height - (row + 1) * area.height / rows;
        const int bottom = area.height - row * area.height / rows;
        for (int column = 0; column < columns; column++) {
            const int left = column * area.width / columns;
            const int right = (column + 1) * area.width / columns;
            const int64_t cell = row * sides[0] / rows * sides[1] + column * sides[1] / columns;
            canvas_fill(self->target,
                        (rectangle){area.left + left, area.top + top, right - left, bottom - top},
                        colour_of_cell(self, cell));
        }
    }
    canvas_frame(self->target, area);
    for (int axis = 0; axis < 2; axis++) {
        const phrase title = title_of_copies(self->spectrum, axis);
        const plot_axis copies = {-0.5, (double)sides[axis] - 0.5, .is_whole = true, .title = title.text};
        axis_draw(&copies, self->target, area, axis == 0 ? SIDE_LEFT : SIDE_BOTTOM, false);
    }
    draw_colour_bar(self);
}

void panel_draw(canvas *target, int column, int row, const marginal_spectrum *spectrum, panel_type type)
{
    static const char *const TITLES[] = {
        [PANEL_DATA] = "Data", [PANEL_MODEL] = "Model", [PANEL_RESIDUALS] = "Residuals"};
    const panel self = {
        .target = target,
        .left = column * PANEL_WIDTH,
        .top = row * PANEL_HEIGHT,
        .spectrum = spectrum,
        .type = type,
        .values = type == PANEL_RESIDUALS ? axis_of_residuals(spectrum) : axis_of_sites(spectrum),
    };
    const bool is_map = spectrum->names[1] != NULL;
    if (is_map) {
        draw_map(&self);
    } else {
        draw_curve(&self);
    }
    const rectangle area = placed(&self, is_map ? MAP_AREA : CURVE_AREA);
    label_draw(target, (position){area.left + area.width / 2.0, area.top - 17},
               (label_style){.size = 19, .align = 0.5},
               spectrum->data != NULL ? TITLES[type] : "Expected spectrum");
}
