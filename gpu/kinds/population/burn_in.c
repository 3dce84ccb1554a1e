#include "gpu/kinds/population/burn_in.h"

#include "gpu/kinds/population/host_pool.h"
#include "gpu/kinds/population/start.h"
#include "protocol/base/reproducible.h"
#include "protocol/genetics/conditions.h"
#include "protocol/genetics/history.h"

#include <inttypes.h>

enum {
    APPEND_BATCH = 4096
};

/* The share of a deme's mutant copies that may be missing. The oldest cells lack about twice as much. */
static const double TOLERANCE = 0.003;

/* As multiples of the planned length: the longest burn-in, and the shortest that may be found hopeless. */
static const double MAX_STRETCH = 100;
static const double MIN_STRETCH_TO_REFUSE = 4;

/*
 * A mutation that has fixed in its group of roots is a difference from the other groups for ever.
 * Their number has no equilibrium, and a root on its own starts without any, so they are left out.
 */
static bool drop_fixed_in_group(host_pool *mutations, job_run *run)
{
    const population_spec *const spec = run->spec->own;
    const burn_in_plan *const plan = &spec->burn_in;
    deme_conditions demes[MAX_LIVING];
    for (int slot = 0; slot < plan->roots.count; slot++) {
        if (!conditions_at(&spec->model, plan->roots.demes[slot], 0, &demes[slot], &run->why)) {
            return false;
        }
    }
    for (int64_t place = 0; place < mutations->count; place++) {
        int32_t *const copies = mutations->copies + place;
        uint32_t groups = 0;
        uint32_t not_fixed_in = 0;
        for (int slot = 0; slot < plan->roots.count; slot++) {
            const uint32_t group = plan->groups[slot] != NO_GROUP ? 1U << plan->groups[slot] : 0;
            groups |= group;
            not_fixed_in |= copies[slot * mutations->count] < demes[slot].chromosomes ? group : 0;
        }
        for (int slot = 0; groups != not_fixed_in && slot < plan->roots.count; slot++) {
            copies[slot * mutations->count] = 0;
        }
    }
    return true;
}

/* --- Under selection, which can keep a mutation for far longer than drift would --- */

typedef struct {
    double copies;
    double variance; /* of that sum, the number of mutations being Poisson */
} age_class;

/* One deme's mutant copies, by the quarter of the burn-in in which they were born. */
typedef struct {
    age_class first;
    age_class second;
    double all;
} deme_ages;

static deme_ages ages_in_deme(const host_pool *by_birth, int slot, int64_t quarter)
{
    deme_ages ages = {0};
    for (int64_t rank = 0; rank < by_birth->count; rank++) {
        const int64_t birth = (int64_t)(by_birth->ids[rank] >> 32);
        const double copies = host_pool_copies(by_birth, rank, slot);
        ages.all += copies;
        if (birth <= 2 * quarter) {
            age_class *const quarter_class = birth <= quarter ? &ages.first : &ages.second;
            quarter_class->copies += copies;
            quarter_class->variance += copies * copies;
        }
    }
    return ages;
}

/*
 * The further quarters that would bring a deme well within the tolerance, if copies fall off geometrically
 * with age; or 0 if it is within it. Each sum is first moved by `sigmas` standard deviations towards a lower
 * answer.
 */
static double quarters_lacking(const deme_ages *ages, double sigmas)
{
    const double first = ages->first.copies - sigmas * sqrt(ages->first.variance);
    const double second = ages->second.copies + sigmas * sqrt(ages->second.variance);
    if (first <= 0) {
        return 0;
    }
    if (first >= second) {
        return INFINITY;
    }
    const double missing = first * first / (second - first) / ages->all;
    return missing > TOLERANCE
               ? REPRODUCIBLE(log)(2 * missing / TOLERANCE) / REPRODUCIBLE(log)(second / first)
               : 0;
}

/*
 * Leaves the pool at generation 0 if the burn-in was long enough. Otherwise it extends it, to double at most.
 */
static bool extend_if_short(gene_pool *pool, job_run *run, const host_pool *by_birth)
{
    const population_spec *const spec = run->spec->own;
    const int64_t quarter = greater(pool->burn_in / 4, 1);
    double likely = 0;
    double at_least = 0;
    for (int slot = 0; slot < spec->burn_in.roots.count; slot++) {
        const deme_ages ages = ages_in_deme(by_birth, slot, quarter);
        likely = fmax(likely, (double)quarter * quarters_lacking(&ages, 0));
        at_least = fmax(at_least, (double)quarter * quarters_lacking(&ages, 3));
    }
    const double planned = (double)spec->burn_in.generations;
    const double done = (double)pool->burn_in;
    const double room =
        fmin(MAX_STRETCH * planned, (double)(MAX_GENERATIONS - spec->generations.value)) - done;
    if ((likely > 0 && room <= 0) || (at_least > room && done >= MIN_STRETCH_TO_REFUSE * planned)) {
        return fail(&run->why, FAIL_TOO_LARGE, "start",
                    "after a burn-in of %" PRId64 " generations the roots are still piling up mutations that "
                    "selection keeps from being lost or fixed, so their equilibrium is out of reach; take "
                    "another start, such as \"empty\"",
                    pool->burn_in);
    }
    const int64_t more = (int64_t)ceil(fmin(likely, fmin(done, room)));
    pool->burn_in += more;
    pool->generation -= more;
    run->steps += (uint64_t)burn_in_steps(&spec->burn_in, more);
    return true;
}

/* --- Joining the other roots --- */

static bool has_copies(const host_pool *mutations, int64_t rank)
{
    bool found = false;
    for (int slot = 0; slot < mutations->living.count; slot++) {
        found |= host_pool_copies(mutations, rank, slot) > 0;
    }
    return found;
}

/* Leaves out those without copies. The pool must have room. */
static void append_batch(gene_pool *pool, job_run *run, const host_pool *by_birth, int64_t first)
{
    const living_demes *const roots = &((const population_spec *)run->spec->own)->burn_in.roots;
    int64_t ranks[APPEND_BATCH];
    size_t count = 0;
    for (int64_t rank = first; rank < lesser(first + APPEND_BATCH, by_birth->count); rank++) {
        ranks[count] = rank;
        count += has_copies(by_birth, rank);
    }
    const mutation_list *const list = &pool->list;
    uint64_t ids[APPEND_BATCH];
    double selections[APPEND_BATCH];
    for (size_t i = 0; i < count; i++) {
        ids[i] = by_birth->ids[ranks[i]];
        selections[i] = list->selections != NULL ? by_birth->selections[ranks[i]] : 0;
    }
    device_write(run->stream, list->ids + pool->count, ids, count * sizeof *ids);
    if (list->selections != NULL) {
        device_write(run->stream, list->selections + pool->count, selections, count * sizeof *selections);
    }
    for (int slot = 0; slot < roots->count; slot++) {
        int32_t copies[APPEND_BATCH];
        for (size_t i = 0; i < count; i++) {
            copies[i] = host_pool_copies(by_birth, ranks[i], slot);
        }
        const int final_slot = history_slot(&by_birth->living, roots->demes[slot]);
        device_write(run->stream, list->copies + final_slot * list->capacity + pool->count, copies,
                     count * sizeof *copies);
    }
    pool->count += (int64_t)count;
}

static bool join_lone_roots(gene_pool *pool, job_run *run, const host_pool *by_birth)
{
    if (!start_at_equilibrium(pool, run, by_birth->count)) {
        return false;
    }
    for (int64_t first = 0; first < by_birth->count; first += APPEND_BATCH) {
        if (first % MUTATIONS_PER_CHUNK == 0 && !run_keep_going(run)) {
            return false;
        }
        append_batch(pool, run, by_birth, first);
    }
    return device_wait(run->stream);
}

/* Sums are taken in order of birth, which is the same on every back end. */
static bool conclude_on_host(gene_pool *pool, job_run *run, host_pool *mutations)
{
    const burn_in_plan *const plan = &((const population_spec *)run->spec->own)->burn_in;
    if (!host_pool_fetch(mutations, pool, run) || !drop_fixed_in_group(mutations, run)) {
        return false;
    }
    const bool follows_trial = plan->trial_scale > 1 && !pool->is_trial;
    if (plan->is_measured && !follows_trial && !extend_if_short(pool, run, mutations)) {
        return false;
    }
    if (pool->generation < 0) {
        return true;
    }
    if (pool->is_trial) {
        pool->is_trial = false;
        pool->count = 0;
        pool->generation = -pool->burn_in;
        return true;
    }
    return plan->is_one_group || join_lone_roots(pool, run, mutations);
}

bool burn_in_conclude(gene_pool *pool, job_run *run)
{
    if (!burn_in_ends_on_host(&((const population_spec *)run->spec->own)->burn_in)) {
        return true;
    }
    host_pool mutations;
    const bool concluded = conclude_on_host(pool, run, &mutations);
    host_pool_free(&mutations, run);
    return concluded;
}
