#include "gpu/genetics/projection.h"

#include "gpu/genetics/spectrum.h"
#include "protocol/base/portable.h"

#include <math.h>

enum {
    UPDATES_PER_CANCEL_CHECK = 1 << 22
};

static const double NEGLIGIBLE = 1e-30; /* of the likeliest count's probability */

/* One axis of an array that is indexed [outer][copies][inner]. */
typedef struct {
    int64_t outer, inner;
    int64_t from, to; /* chromosomes */
    double *weights;  /* by the copies that are kept */
} projection;

typedef struct {
    int64_t first, last;
} copy_range;

static copy_range possible_copies(const projection *self, int64_t copies)
{
    return (copy_range){greater(self->to - (self->from - copies), 0), lesser(copies, self->to)};
}

/* The hypergeometric probability of keeping one more copy than `kept`, over that of keeping `kept`. */
static double next_ratio(const projection *self, int64_t copies, int64_t kept)
{
    return (double)(copies - kept) * (double)(self->to - kept) /
           ((double)(kept + 1) * (double)(self->from - self->to - copies + kept + 1));
}

/* Works outwards from the mode, so that nothing overflows. Returns where the weights are not negligible. */
static copy_range find_weights(const projection *self, int64_t copies)
{
    const copy_range possible = possible_copies(self, copies);
    const int64_t mode = (self->to + 1) * (copies + 1) / (self->from + 2);
    double *const weights = self->weights;
    copy_range range = {mode, mode};
    double sum = weights[mode] = 1;
    for (; range.last < possible.last && weights[range.last] > NEGLIGIBLE; range.last++) {
        weights[range.last + 1] = weights[range.last] * next_ratio(self, copies, range.last);
        sum += weights[range.last + 1];
    }
    for (; range.first > possible.first && weights[range.first] > NEGLIGIBLE; range.first--) {
        weights[range.first - 1] = weights[range.first] / next_ratio(self, copies, range.first - 1);
        sum += weights[range.first - 1];
    }
    for (int64_t kept = range.first; kept <= range.last; kept++) {
        weights[kept] /= sum;
    }
    return range;
}

/* Adds the cells with this many copies to the projected array. Returns about how many updates that took. */
static int64_t project_copies(const projection *self, int64_t copies, const double *from, double *to)
{
    const copy_range possible = possible_copies(self, copies);
    const copy_range likely = find_weights(self, copies);
    for (int64_t outer = 0; outer < self->outer; outer++) {
        const double *const row = from + (outer * (self->from + 1) + copies) * self->inner;
        double *const block = to + outer * (self->to + 1) * self->inner;
        for (int64_t kept = likely.first; kept <= likely.last; kept++) {
            for (int64_t i = 0; i < self->inner; i++) {
                block[kept * self->inner + i] += self->weights[kept] * row[i];
            }
        }
        for (int64_t i = 0; i < self->inner; i++) {
            for (int64_t kept = possible.first; isnan(row[i]) && kept <= possible.last; kept++) {
                block[kept * self->inner + i] = NAN;
            }
        }
    }
    return self->outer * self->inner * (likely.last - likely.first + 1);
}

static double *project_axis(job_run *run, projection self, const double *from)
{
    self.weights = run_allocate(run, self.to + 1, sizeof(double));
    double *to =
        self.weights != NULL ? run_allocate(run, self.outer * (self.to + 1) * self.inner, sizeof *to) : NULL;
    int64_t updates = 0;
    for (int64_t copies = 0; to != NULL && copies <= self.from; copies++) {
        updates += project_copies(&self, copies, from, to);
        if (updates >= UPDATES_PER_CANCEL_CHECK) {
            updates = 0;
            if (!run_keep_going(run)) {
                run_free(run, to);
                to = NULL;
            }
        }
    }
    run_free(run, self.weights);
    return to;
}

static int64_t stride_of(const int64_t *sides, int axis_count, int axis)
{
    int64_t stride = 1;
    for (int later = axis + 1; later < axis_count; later++) {
        stride *= sides[later];
    }
    return stride;
}

static void reorder(const data_layout *layout, const sample_plan *sample, const int64_t *sides,
                    const double *from, double *to)
{
    int64_t strides[FS_MAX_AXES] = {0};
    for (int axis = 0; axis < sample->axis_count; axis++) {
        strides[axis] = stride_of(sides, sample->axis_count, layout->file_axes[axis]);
    }
    int64_t copies[MAX_LIVING] = {0};
    for (int64_t cell = 0; cell < sample->cells; cell++, spectrum_next_cell(sample, copies)) {
        int64_t place = 0;
        for (int axis = 0; axis < sample->axis_count; axis++) {
            place += copies[axis] * strides[axis];
        }
        to[cell] = from[place];
    }
}

double *project_to_sample(job_run *run, const data_layout *layout, const sample_plan *sample,
                          const double *spectra, int64_t count)
{
    int64_t sides[FS_MAX_AXES];
    memcpy(sides, layout->header.sides, sizeof sides);
    int64_t values = count * layout->header.cells;
    double *projected = NULL;
    for (int axis = 0; axis < sample->axis_count; axis++) {
        const int in_file = layout->file_axes[axis];
        const int64_t inner = stride_of(sides, sample->axis_count, in_file);
        const projection step = {.outer = values / sides[in_file] / inner,
                                 .inner = inner,
                                 .from = sides[in_file] - 1,
                                 .to = sample->axes[axis].chromosomes};
        if (step.to < step.from) {
            double *const smaller = project_axis(run, step, spectra);
            run_free(run, projected);
            spectra = projected = smaller;
            if (smaller == NULL) {
                return NULL;
            }
            sides[in_file] = step.to + 1;
            values = step.outer * sides[in_file] * inner;
        }
    }
    double *const reordered = run_allocate(run, values, sizeof *reordered);
    for (int64_t i = 0; reordered != NULL && i < count; i++) {
        reorder(layout, sample, sides, spectra + i * sample->cells, reordered + i * sample->cells);
    }
    run_free(run, projected);
    return reordered;
}
