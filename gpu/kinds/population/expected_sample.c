/* Lays out the sums of ops/expected.h, with as many classes at a time as have MAX_CELLS cells together. */
#include "gpu/kinds/population/expected_sample.h"

#include "gpu/kinds/population/radix_sort.h"

typedef struct {
    const gene_pool *pool;
    job_run *run;
    int64_t mutation_count;
    expectation plan;
    uint64_t *classes; /* on the device; NULL where every number of copies is one */
    int64_t class_count;
} summation;

/* A deme may have two billion classes, of which few have any mutation. */
static bool list_classes(summation *self)
{
    job_run *const run = self->run;
    const mutation_list from = self->plan.from;
    const int64_t count = self->mutation_count;
    int32_t *const copies = run_allocate(run, count, sizeof *copies);
    uint64_t *const classes = run_allocate(run, count, sizeof *classes);
    bool ok = copies != NULL && classes != NULL &&
              device_read(run->stream, copies, from.copies + self->plan.lead.slot * from.capacity,
                          (size_t)count * sizeof *copies);
    for (int64_t place = 0; ok && place < count; place++) {
        classes[place] = (uint64_t)lesser(copies[place], self->plan.lead.chromosomes);
    }
    if (ok && radix_sort(run, classes, NULL, count)) {
        self->class_count = drop_repeats(classes, count);
        self->classes = device_copy_of(run->stream, classes, (size_t)self->class_count * sizeof *classes);
    }
    run_free(run, copies);
    run_free(run, classes);
    return self->classes != NULL;
}

/* Calls `add` on ranges of items, each of which has up to `terms` terms, and looks for a cancel in between.
 */
static bool add_in_chunks(const summation *self, expectation_pass *add, int64_t items, int64_t terms)
{
    device_stream *const stream = self->run->stream;
    const int64_t affordable = self->pool->backend->terms_per_chunk * stream->processors / terms;
    const int64_t chunk = greater(affordable, 1);
    for (int64_t first = 0; first < items; first += chunk) {
        add(stream, &self->plan, first, lesser(first + chunk, items));
        if (!device_wait(stream) || !run_keep_going(self->run)) {
            return false;
        }
    }
    return true;
}

static bool add_classes(summation *self)
{
    expectation *const plan = &self->plan;
    device_stream *const stream = self->run->stream;
    const population_backend *const passes = self->pool->backend;
    const int64_t max_rows = lesser(MAX_CELLS / plan->row_cells, self->class_count);
    const size_t bytes = (size_t)(max_rows * plan->row_cells) * sizeof *plan->rows;
    plan->rows = device_allocate(stream, bytes);
    bool ok = plan->rows != NULL;
    for (int64_t first = 0; ok && first < self->class_count; first += max_rows) {
        if (first > 0) {
            device_clear(stream, plan->rows, bytes);
        }
        plan->classes = self->classes != NULL ? self->classes + first : NULL;
        plan->first_class = first;
        plan->row_count = lesser(max_rows, self->class_count - first);
        ok = add_in_chunks(self, passes->add_to_rows, self->mutation_count, plan->row_cells) &&
             add_in_chunks(self, passes->add_to_spectrum, plan->row_count,
                           plan->row_cells * likely_counts(plan->lead.size));
    }
    device_release(stream, plan->rows);
    return ok;
}

/* The sums have the lead's axis first. */
static bool read_spectrum(const summation *self, const sample_plan *sample, int lead, double *spectrum)
{
    uint64_t *const sums = run_allocate(self->run, sample->cells, sizeof *sums);
    const bool read = sums != NULL && device_read(self->run->stream, sums, self->plan.spectrum,
                                                  (size_t)sample->cells * sizeof *sums);
    int64_t inner_cells = 1;
    for (int axis = lead + 1; axis < sample->axis_count; axis++) {
        inner_cells *= sample->axes[axis].chromosomes + 1;
    }
    const int64_t row_cells = self->plan.row_cells;
    for (int64_t outer = 0; read && outer < row_cells; outer += inner_cells) {
        for (int64_t count = 0; count <= sample->axes[lead].chromosomes; count++) {
            for (int64_t inner = 0; inner < inner_cells; inner++) {
                *spectrum++ = (double)sums[count * row_cells + outer + inner] / self->plan.unit;
            }
        }
    }
    run_free(self->run, sums);
    return read;
}

static expectation expectation_of(const sampling *plan, int lead, int64_t count)
{
    /* All the mutations together come to less than 2^62. */
    expectation sums = {.from = plan->from,
                        .lead = plan->demes[lead],
                        .row_cells = 1,
                        .unit = ldexp(1, 61 - highest_bit((uint64_t)count))};
    for (int axis = 0; axis < plan->deme_count; axis++) {
        if (axis != lead) {
            sums.others[sums.other_count++] = plan->demes[axis];
            sums.row_cells *= plan->demes[axis].size + 1;
        }
    }
    return sums;
}

bool sample_expected(double *spectrum, const gene_pool *pool, job_run *run, const sampling *plan,
                     int64_t count)
{
    if (count == 0) {
        return true;
    }
    const population_spec *const spec = run->spec->own;
    const int lead = largest_sample(spec);
    summation self = {pool, run, count, expectation_of(plan, lead, count),
                      .class_count = (int64_t)plan->demes[lead].chromosomes + 1};
    self.plan.spectrum = device_allocate(run->stream, (size_t)spec->sampling.cells * sizeof(uint64_t));
    const bool ok = self.plan.spectrum != NULL &&
                    (self.class_count <= CLASSES_PER_MUTATION * count || list_classes(&self)) &&
                    add_classes(&self) && read_spectrum(&self, &spec->sampling, lead, spectrum);
    device_release(run->stream, self.classes);
    device_release(run->stream, self.plan.spectrum);
    return ok;
}
