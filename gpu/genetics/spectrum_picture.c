#include "gpu/genetics/spectrum_picture.h"

#include "gpu/genetics/plot/panels.h"
#include "gpu/runtime/picture_file.h"
#include "protocol/base/portable.h"

#include <math.h>

enum {
    MAX_COLUMNS = 3,
    MAX_VIEWS = MAX_LIVING * (MAX_LIVING - 1) / 2
};

/* A pair of demes, or the only one. */
typedef struct {
    int axes[2];
    marginal_spectrum marginal;
} deme_view;

typedef struct {
    job_run *run;
    const frequency_spectrum *model;
    const double *data; /* or NULL */
    canvas target;
    deme_view views[MAX_VIEWS];
    int view_count;
} figure;

static void add_to(double *sum, double sites)
{
    *sum = isnan(*sum) ? sites : *sum + sites;
}

/* Sums the unmasked cells over all axes but two. With one deme, both are its axis. */
static void sum_marginal(const figure *self, const double *cells, const int axes[2],
                         const marginal_spectrum *marginal, double *sums)
{
    const sample_plan *const sample = self->model->sample;
    const int64_t last = marginal->sides[0] * marginal->sides[1] - 1;
    for (int64_t cell = 0; cell <= last; cell++) {
        sums[cell] = NAN;
    }
    int64_t copies[MAX_LIVING] = {0};
    for (int64_t cell = 0; cell < sample->cells; cell++, spectrum_next_cell(sample, copies)) {
        const bool is_masked = (self->data != NULL && isnan(self->data[cell])) ||
                               (marginal->is_folded && spectrum_derived_excess(sample, copies) > 0);
        const int64_t first = copies[axes[0]];
        const int64_t second = axes[1] != axes[0] ? copies[axes[1]] : 0;
        const int64_t place = first * marginal->sides[1] + second;
        if (is_masked || place == 0 || place == last) {
            continue;
        }
        /* The minor allele of the whole sample need not be that of the pair. */
        const int64_t excess = 2 * (first + second) - (marginal->sides[0] + marginal->sides[1] - 2);
        if (marginal->is_folded && excess == 0 && sample->axis_count > 2) {
            add_to(&sums[place], cells[cell] / 2);
            add_to(&sums[last - place], cells[cell] / 2);
        } else {
            add_to(&sums[marginal->is_folded && excess > 0 ? last - place : place], cells[cell]);
        }
    }
}

static void draw_panels(figure *self, int view)
{
    const marginal_spectrum *const marginal = &self->views[view].marginal;
    if (self->data == NULL) {
        panel_draw(&self->target, view % MAX_COLUMNS, view / MAX_COLUMNS, marginal, PANEL_MODEL);
        return;
    }
    panel_draw(&self->target, 0, view, marginal, PANEL_DATA);
    panel_draw(&self->target, 1, view, marginal, PANEL_MODEL);
    panel_draw(&self->target, 2, view, marginal, PANEL_RESIDUALS);
}

static bool add_view(figure *self, int first, int second)
{
    const sample_plan *const sample = self->model->sample;
    const bool is_pair = first != second;
    marginal_spectrum marginal = {
        .names = {spectrum_deme_name(self->model, first),
                  is_pair ? spectrum_deme_name(self->model, second) : NULL},
        .sides = {sample->axes[first].chromosomes + 1, is_pair ? sample->axes[second].chromosomes + 1 : 1},
        .is_folded = self->model->is_folded,
    };
    const int64_t cells = marginal.sides[0] * marginal.sides[1];
    marginal.model = run_allocate(self->run, self->data != NULL ? 2 * cells : cells, sizeof(double));
    if (marginal.model == NULL) {
        return false;
    }
    marginal.data = self->data != NULL ? marginal.model + cells : NULL;
    self->views[self->view_count++] = (deme_view){{first, second}, marginal};
    return true;
}

static bool add_views(figure *self)
{
    const int axis_count = self->model->sample->axis_count;
    if (axis_count == 1) {
        return add_view(self, 0, 0);
    }
    for (int first = 0; first < axis_count; first++) {
        for (int second = first + 1; second < axis_count; second++) {
            if (!add_view(self, first, second)) {
                return false;
            }
        }
    }
    return true;
}

static void sum_view(const figure *self, const deme_view *view)
{
    sum_marginal(self, self->model->sites, view->axes, &view->marginal, view->marginal.model);
    if (self->data != NULL) {
        sum_marginal(self, self->data, view->axes, &view->marginal, view->marginal.data);
    }
}

static bool draw_views(figure *self)
{
    const int threads = spectrum_threads(self->model->sample, self->run->stream->host_threads);
    for (int first = 0; first < self->view_count; first += threads) {
        const int count = (int)lesser(threads, self->view_count - first);
#pragma omp parallel for num_threads(threads) if (count > 1)
        for (int view = first; view < first + count; view++) {
            sum_view(self, &self->views[view]);
        }
        for (int view = first; view < first + count; view++) {
            draw_panels(self, view);
        }
        if (!run_keep_going(self->run)) {
            return false;
        }
    }
    return true;
}

static bool draw_figure(figure *self)
{
    const bool is_drawn = add_views(self) && draw_views(self);
    for (int view = 0; view < self->view_count; view++) {
        run_free(self->run, self->views[view].marginal.model);
    }
    return is_drawn;
}

bool spectrum_write_comparison(const frequency_spectrum *model, const double *data, job_run *run, int output)
{
    const int axis_count = model->sample->axis_count;
    const int64_t views = greater(1, axis_count * (axis_count - 1) / 2);
    const int64_t panels = data != NULL ? MAX_COLUMNS * views : views;
    const picture_size size = {PANEL_WIDTH * lesser(panels, MAX_COLUMNS),
                               PANEL_HEIGHT * divide_up(panels, MAX_COLUMNS)};
    figure self = {run, model, data, .target = {run_allocate(run, size.width * size.height, 1), size}};
    if (self.target.pixels == NULL) {
        return false;
    }
    picture_palette palette = {0};
    canvas_fill_palette(&palette);
    run_begin_host_work(run);
    const bool is_drawn = draw_figure(&self);
    const bool is_written = run_end_host_work(run) && is_drawn &&
                            run_write_host_picture(run, output, self.target.pixels, size, &palette);
    run_free(run, self.target.pixels);
    return is_written;
}

bool spectrum_write_picture(const frequency_spectrum *spectrum, job_run *run, int output)
{
    return spectrum_write_comparison(spectrum, NULL, run, output);
}
