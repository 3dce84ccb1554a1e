#include "gpu/genetics/observed.h"

#include "gpu/genetics/projection.h"
#include "protocol/base/reproducible.h"

/* A model with no sites at all must still have a finite likelihood. */
static const double MIN_EXPECTED = 1e-100;

static bool read_spectrum(observed_data *self, job_run *run, const diffusion_model *model,
                          const data_layout *layout)
{
    const sample_plan *const sample = &model->sample;
    const source_location file = job_input(run->inputs, layout->file);
    fs_header header;
    double *const in_file = data_read(&file, &header, &run->why);
    if (in_file == NULL) {
        return false;
    }
    /* A job without the daemon reads its user's own file, which could be rewritten meanwhile. */
    if (header.cells != layout->header.cells) {
        fs_free(&file, &header, in_file);
        return fail(&run->why, FAIL_INVALID, "data", "data changed while it was being read");
    }
    self->spectrum = (frequency_spectrum){.sample = sample, .is_folded = header.is_folded};
    self->spectrum.sites = project_to_sample(run, layout, sample, in_file, 1);
    fs_free(&file, &header, in_file);

    /* Projection commutes with mirroring, so folded data need not be unfolded first, only folded again. */
    if (self->spectrum.sites != NULL && layout->is_folded &&
        (!header.is_folded || sample->cells < header.cells)) {
        spectrum_fold(&self->spectrum);
    }
    return self->spectrum.sites != NULL;
}

static void list_used_cells(observed_data *self)
{
    const sample_plan *const sample = self->spectrum.sample;
    const bool is_folded = self->spectrum.is_folded;
    int64_t copies[MAX_LIVING] = {0};
    for (int64_t cell = 0; cell < sample->cells; cell++, spectrum_next_cell(sample, copies)) {
        const double sites = self->spectrum.sites[cell];
        const int64_t excess = is_folded ? spectrum_derived_excess(sample, copies) : -1;
        if (!isnan(sites) && excess <= 0) {
            self->used[self->count] = (used_cell){(int32_t)cell, excess == 0 ? 0.5F : 1};
            self->sites[self->count++] = sites;
            self->total += sites;
            self->log_factorials += sites > 0 ? REPRODUCIBLE(lgamma)(sites + 1) : 0;
        }
    }
}

static bool load(observed_data *self, job_run *run, const diffusion_model *model, const data_layout *layout)
{
    self->has_free_scale = !model->has_rate;
    self->used = run_allocate(run, model->sample.cells, sizeof *self->used);
    self->sites = run_allocate(run, model->sample.cells, sizeof *self->sites);
    if (self->used == NULL || self->sites == NULL || !read_spectrum(self, run, model, layout)) {
        return false;
    }
    list_used_cells(self);
    return self->total > 0 || fail(&run->why, FAIL_INVALID, "data",
                                   "projected and folded as the spec asks, data has no sites but in its "
                                   "corners and masked cells");
}

bool observed_load(observed_data *self, job_run *run, const diffusion_model *model, const data_layout *layout)
{
    run_begin_host_work(run);
    const bool is_loaded = load(self, run, model, layout);
    return run_end_host_work(run) && is_loaded;
}

void observed_free(observed_data *self, job_run *run)
{
    run_free(run, self->spectrum.sites);
    run_free(run, self->used);
    run_free(run, self->sites);
}

void observed_select(const observed_data *self, double *cells)
{
    if (self->spectrum.is_folded) {
        for (int64_t cell = 0, mirror = self->spectrum.sample->cells - 1; cell <= mirror; cell++, mirror--) {
            const double both = cells[cell] + cells[mirror];
            cells[cell] = both;
            cells[mirror] = both;
        }
    }
    for (int64_t i = 0; i < self->count; i++) {
        cells[i] = self->used[i].share * cells[self->used[i].cell];
    }
}

double observed_expect(const observed_data *self, double *cells)
{
    observed_select(self, cells);
    double total = 0;
    for (int64_t i = 0; i < self->count; i++) {
        cells[i] = cells[i] > MIN_EXPECTED ? cells[i] : MIN_EXPECTED;
        total += cells[i];
    }
    if (!self->has_free_scale) {
        return 1;
    }
    const double scale = self->total / total;
    for (int64_t i = 0; i < self->count; i++) {
        cells[i] *= scale;
    }
    return scale;
}

double observed_log_likelihood(const observed_data *self, const double *expected)
{
    double sum = 0;
    for (int64_t i = 0; i < self->count; i++) {
        sum += (self->sites[i] > 0 ? self->sites[i] * REPRODUCIBLE(log)(expected[i]) : 0) - expected[i];
    }
    return sum - self->log_factorials;
}
