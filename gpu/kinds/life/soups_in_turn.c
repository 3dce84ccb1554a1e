/* Soups that are too large, or too few, to run side by side. Each runs as a job of its own would. */
#include "gpu/kinds/life/advance.h"
#include "gpu/kinds/life/evolution.h"
#include "gpu/kinds/life/modes.h"
#include "gpu/kinds/life/soup_report.h"
#include "protocol/kinds/life/cost.h"

enum {
    MAX_SOUPS_IN_SLICE = 256
};

typedef struct {
    life_evolution evolution;
    uint64_t soup; /* that is under way, and so the number that have ended */
    life_tally tally;
    uint64_t done;

    /* What the last slice left for `record`. */
    life_soup_end ends[MAX_SOUPS_IN_SLICE];
    int64_t count;
} soup_series;

static uint64_t soups_left(const soup_series *series, const job_run *run)
{
    const life_spec *const spec = run->spec->own;
    return (uint64_t)spec->soups.value - series->soup;
}

static bool start_soup(soup_series *series, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    return life_evolution_start(&series->evolution, run, spec->seed.value + series->soup);
}

static bool end_soup(soup_series *series, job_run *run)
{
    life_evolution *const evolution = &series->evolution;
    life_stats stats;
    if (!life_world_stats(&evolution->world, run, true, &stats)) {
        return false;
    }
    const life_soup_end end = {evolution->end, stats.population, stats.checksum, evolution->fate.lifespan,
                               evolution->fate.period};
    life_tally_add(&series->tally, series->soup++, &end);
    series->ends[series->count++] = end;
    return soups_left(series, run) == 0 || start_soup(series, run);
}

static bool record(void *state, job_run *run)
{
    soup_series *const series = state;
    const int64_t count = series->count;
    series->count = 0;
    life_expect_soups(run, series->done, soups_left(series, run), series->evolution.world.generation);
    return life_write_soup_rows(run, series->soup - (uint64_t)count, series->ends, count);
}

static bool create(void *state, job_run *run)
{
    soup_series *const series = state;
    return life_write_soup_header(run) && life_evolution_create(&series->evolution, run) &&
           start_soup(series, run) && record(series, run);
}

static uint64_t step(void *state, job_run *run, uint64_t done, uint64_t quota)
{
    soup_series *const series = state;
    life_evolution *const evolution = &series->evolution;
    const uint64_t allowed = life_world_round(&evolution->world, quota);
    uint64_t spent = 0;
    bool is_going = true;
    while (is_going && spent < allowed && soups_left(series, run) > 0 && series->count < MAX_SOUPS_IN_SLICE) {
        if (life_evolution_has_ended(evolution)) {
            is_going = end_soup(series, run);
            spent += LIFE_SOUP_START_STEPS;
        } else {
            is_going = life_evolution_step(evolution, run, allowed - spent, NULL, &spent);
        }
    }
    series->done = done + spent;
    return spent;
}

static bool transfer(void *state, job_run *run, checkpoint *saved)
{
    soup_series *const series = state;
    return checkpoint_host(saved, &series->soup, sizeof series->soup) &&
           checkpoint_host(saved, &series->tally, sizeof series->tally) &&
           life_evolution_transfer(&series->evolution, run, saved);
}

static json_t *finish(void *state, job_run *run)
{
    const soup_series *const series = state;
    return life_soups_result(run, &series->tally);
}

static void destroy(void *state, job_run *run)
{
    soup_series *const series = state;
    life_evolution_destroy(&series->evolution, run);
}

const simulation LIFE_SOUPS_IN_TURN = {
    .state_size = sizeof(soup_series),
    .create = create,
    .step = step,
    .record = record,
    .transfer = transfer,
    .finish = finish,
    .destroy = destroy,
};
