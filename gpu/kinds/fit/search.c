#include "gpu/kinds/fit/search.h"

#include "gpu/device/philox.h"

#include <stdlib.h>

enum {
    DRAWS_FOR_VALID_PLACES = 200000 /* shared between the searches */
};

static const double FIRST_RADIUS = 0.15;
static const double RESTART_RADIUS = 0.03;

/* Two searches are at one point if they differ by less than both of these. */
static const double SAME_LIKELIHOOD = 0.02;
static const double SAME_PLACE = 0.01;

/* A search is hopeless if it would still be this far behind after so many more gains like its last. */
static const double HOPELESS_GAP = 5;
static const double HOPELESS_ITERATIONS = 20;

/* Draws from 2 on are for new places. */
enum {
    DRAW_STRATUM,
    DRAW_WITHIN_STRATUM,
    DRAW_AGAIN
};

static double uniform(const fit_spec *spec, int index, int parameter, int draw)
{
    const uint64_t counter = (uint64_t)draw << 32 | (uint64_t)(index * MAX_PARAMETERS + parameter);
    return (philox(counter, spec->seed.value).word[0] + 0.5) * 0x1p-32;
}

void search_values(const search *self, const fit_spec *spec, double *values)
{
    for (int i = 0; i < spec->parameter_count; i++) {
        values[i] = range_value(&spec->ranges[i], self->place[i]);
    }
}

void searches_spread(search *all, const fit_spec *spec)
{
    const int count = (int)spec->starts.value;
    for (int index = 0; index < count; index++) {
        all[index] =
            (search){.log_likelihood = -INFINITY, .lost_likelihood = -INFINITY, .radius = FIRST_RADIUS};
    }
    for (int i = 0; i < spec->parameter_count; i++) {
        all[0].place[i] = range_first_place(&spec->ranges[i]);

        /* Each of the others has a stratum of its own, shuffled as they are dealt. */
        for (int index = 1; index < count; index++) {
            const int other = 1 + (int)(uniform(spec, index, i, DRAW_STRATUM) * index);
            all[index].place[i] = all[other].place[i];
            all[other].place[i] = (index - 1 + uniform(spec, index, i, DRAW_WITHIN_STRATUM)) / (count - 1);
        }
    }
}

void search_find_valid_place(search *all, int index, const evaluator *model)
{
    const fit_spec *const spec = model->spec;
    const int draws = (int)lesser(DRAWS_FOR_VALID_PLACES / spec->starts.value, 5000);
    search moved = all[index];
    for (int draw = 0; draw < draws; draw++) {
        double values[MAX_PARAMETERS];
        search_values(&moved, spec, values);
        if (evaluator_accepts(model, values)) {
            all[index] = moved;
            return;
        }
        /* The user's own starts are given up only if moving the other parameters does not help. */
        const bool keeps_starts = index == 0 && draw < draws / 2;
        for (int i = 0; i < spec->parameter_count; i++) {
            if (!keeps_starts || isnan(spec->ranges[i].start)) {
                moved.place[i] = uniform(spec, index, i, DRAW_AGAIN + draw);
            }
        }
    }
    all[index].status = SEARCH_INVALID;
}

static int compare_likelihoods(const void *left, const void *right, void *searches)
{
    const search *const all = searches;
    const int a = *(const int *)left;
    const int b = *(const int *)right;
    if (all[a].log_likelihood != all[b].log_likelihood) {
        return all[a].log_likelihood > all[b].log_likelihood ? -1 : 1;
    }
    return a - b;
}

void searches_rank(const search *all, int count, int *ranked)
{
    for (int i = 0; i < count; i++) {
        ranked[i] = i;
    }
    qsort_r(ranked, (size_t)count, sizeof *ranked, compare_likelihoods, (void *)all);
}

const search *searches_best(const search *all, int count)
{
    const search *best = all;
    double most = -INFINITY;
    for (const search *each = all; each < all + count; each++) {
        if (each->status != SEARCH_MERGED && each->log_likelihood > most) {
            best = each;
            most = each->log_likelihood;
        }
    }
    return best;
}

void searches_drop_hopeless(search *all, int count)
{
    const double needed = searches_best(all, count)->log_likelihood - HOPELESS_GAP;
    for (search *each = all; each < all + count; each++) {
        if (each->status == SEARCH_ACTIVE &&
            each->log_likelihood + HOPELESS_ITERATIONS * each->last_gain < needed) {
            each->status = SEARCH_ENDED;
        }
    }
}

void searches_unmerge(search *all, int count)
{
    for (search *each = all; each < all + count; each++) {
        if (each->status == SEARCH_MERGED) {
            *each = all[each->leader];
        }
    }
}

static bool are_at_one_place(const search *a, const search *b, int parameter_count)
{
    for (int i = 0; i < parameter_count; i++) {
        if (fabs(a->place[i] - b->place[i]) >= SAME_PLACE) {
            return false;
        }
    }
    return true;
}

void searches_restart(search *all, const fit_spec *spec)
{
    const int count = (int)spec->starts.value;
    int ranked[MAX_STARTS];
    searches_rank(all, count, ranked);
    for (int rank = 0; rank < count && all[ranked[rank]].status != SEARCH_INVALID; rank++) {
        search *const self = &all[ranked[rank]];
        self->status = SEARCH_ACTIVE;
        self->iterations = 0;
        self->radius = RESTART_RADIUS;
        for (int above = rank - 1; above >= 0 && self->status == SEARCH_ACTIVE; above--) {
            const search *const other = &all[ranked[above]];
            if (other->log_likelihood - self->log_likelihood >= SAME_LIKELIHOOD) {
                break;
            }
            if (other->status == SEARCH_ACTIVE && are_at_one_place(self, other, spec->parameter_count)) {
                self->status = SEARCH_MERGED;
                self->leader = ranked[above];
            }
        }
    }
}
