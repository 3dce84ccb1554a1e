/*
 * The mean spectrum over all samplings: the sum, over mutations, of the product of a binomial distribution
 * for each deme. Mutations with the same copies in the first deme share that factor, and so on down the
 * demes, so the work follows the distinct counts rather than the mutations. Sorting also fixes the order of
 * the sum.
 */
#include "gpu/kinds/population/expected_sample.h"

#include "gpu/kinds/population/host_pool.h"

#include <stdlib.h>

static const double NEGLIGIBLE = 1e-15; /* of the likeliest count's chance */
static const int64_t WORK_PER_CANCEL_CHECK = 10000000;

typedef struct {
    sampled_deme deme;
    int64_t stride;  /* the cells of the axes after it */
    double *chances; /* one for each count */
    double *rest;    /* a spectrum of the axes after it */
} level;

typedef struct {
    job_run *run;
    host_pool mutations;
    level levels[MAX_LIVING];
    int level_count;
    int64_t work;
} summation;

typedef struct {
    int32_t first;
    int32_t last;
} support;

/*
 * Binomial probabilities, by recurrence outwards from the mode and then normalised, which needs no factorial.
 */
static support fill_chances(const level *axis, int32_t copies)
{
    const int32_t size = axis->deme.size;
    const double p = copies * axis->deme.per_copy;
    double *const chances = axis->chances;
    const int32_t mode = axis->deme.takes_all ? copies : (int32_t)fmin((size + 1) * p, size);
    support found = {mode, mode};
    double sum = chances[mode] = 1;
    if (axis->deme.takes_all || copies == 0 || p >= 1) {
        return found;
    }
    const double odds = p / (1 - p);
    for (; found.last < size && chances[found.last] > NEGLIGIBLE; found.last++) {
        sum += chances[found.last + 1] = chances[found.last] * odds * (size - found.last) / (found.last + 1);
    }
    for (; found.first > 0 && chances[found.first] > NEGLIGIBLE; found.first--) {
        sum += chances[found.first - 1] =
            chances[found.first] / odds * found.first / (size - found.first + 1);
    }
    for (int32_t count = found.first; count <= found.last; count++) {
        chances[count] /= sum;
    }
    return found;
}

static bool note_work(summation *self, int64_t work)
{
    self->work += work;
    if (self->work < WORK_PER_CANCEL_CHECK) {
        return true;
    }
    self->work = 0;
    return run_keep_going(self->run);
}

/* NOLINTNEXTLINE(misc-no-recursion): a level for each sampled deme */
static bool add_mutations(summation *self, int depth, int64_t first, int64_t end, double *spectrum)
{
    if (depth == self->level_count) {
        *spectrum += (double)(end - first);
        return true;
    }
    const level *const axis = &self->levels[depth];
    for (int64_t next = first; first < end; first = next) {
        const int32_t copies = host_pool_copies(&self->mutations, first, axis->deme.slot);
        while (next < end && host_pool_copies(&self->mutations, next, axis->deme.slot) == copies) {
            next++;
        }
        memset(axis->rest, 0, (size_t)axis->stride * sizeof *axis->rest);
        const support counts = fill_chances(axis, copies);
        if (!add_mutations(self, depth + 1, first, next, axis->rest) ||
            !note_work(self, (counts.last - counts.first + 1) * axis->stride)) {
            return false;
        }
        for (int32_t count = counts.first; count <= counts.last; count++) {
            for (int64_t cell = 0; cell < axis->stride; cell++) {
                spectrum[count * axis->stride + cell] += axis->chances[count] * axis->rest[cell];
            }
        }
    }
    return true;
}

bool sample_add_expected(double *spectrum, const gene_pool *pool, job_run *run, const sampling *plan)
{
    summation self = {.run = run, .level_count = plan->deme_count};
    bool ok = host_pool_fetch(&self.mutations, pool, run);
    int64_t stride = 1;
    for (int depth = self.level_count - 1; depth >= 0 && ok; depth--) {
        const sampled_deme deme = plan->demes[depth];
        level *const axis = &self.levels[depth];
        *axis = (level){deme, stride, run_allocate(run, deme.size + 1, sizeof(double)),
                        run_allocate(run, stride, sizeof(double))};
        stride *= deme.size + 1;
        ok = axis->chances != NULL && axis->rest != NULL &&
             host_pool_sort_by_copies(&self.mutations, run, deme.slot);
    }
    ok = ok && add_mutations(&self, 0, 0, self.mutations.count, spectrum);
    for (int depth = 0; depth < MAX_LIVING; depth++) {
        run_free(run, self.levels[depth].chances);
        run_free(run, self.levels[depth].rest);
    }
    host_pool_free(&self.mutations, run);
    return ok;
}
