#include "gpu/kinds/life/evolution.h"

#include "gpu/kinds/life/advance.h"
#include "gpu/kinds/life/host_copy.h"
#include "protocol/kinds/life/cost.h"

bool life_evolution_create(life_evolution *evolution, job_run *run)
{
    const life_spec *const spec = run->spec->own;
    life_history *const history = &evolution->history;
    history->length = (uint32_t)life_history_length(spec);
    history->populations = run_allocate(run, history->length, sizeof *history->populations);
    if (history->populations == NULL || !life_world_create(&evolution->world, run)) {
        return false;
    }
    if (history->length == 0 && !run_wants(run, LIFE_POPULATION_CSV)) {
        return true;
    }
    evolution->counted = device_allocate(run->stream, LIFE_MAX_RECORDS * sizeof *evolution->counted);
    evolution->fetched = run_allocate(run, LIFE_MAX_RECORDS, sizeof *evolution->fetched);
    return evolution->counted != NULL && evolution->fetched != NULL;
}

void life_evolution_destroy(life_evolution *evolution, job_run *run)
{
    run_free(run, evolution->fetched);
    device_release(run->stream, evolution->counted);
    life_search_destroy(&evolution->search, run);
    life_world_destroy(&evolution->world, run);
    run_free(run, evolution->history.populations);
}

static void check_steadiness(life_evolution *evolution, const life_spec *spec)
{
    const uint64_t generation = evolution->world.generation;
    const uint32_t patience = (uint32_t)spec->patience.value;
    const life_steadiness found = life_check_steady(evolution->history, generation, patience);
    if (found.period != 0) {
        evolution->fate =
            (life_fate){.lifespan = generation - patience - found.period, .period = found.period};
        evolution->end = generation;
    }
    evolution->next_check = generation < evolution->end ? fewer(generation + found.wait, evolution->end) : 0;
}

bool life_evolution_start(life_evolution *evolution, job_run *run, uint64_t seed)
{
    const life_spec *const spec = run->spec->own;
    evolution->world.seed = seed;
    evolution->fate = (life_fate){0};
    evolution->end = (uint64_t)spec->generations.value;
    if (!life_world_start(&evolution->world, run)) {
        return false;
    }
    if (life_runs_until(spec, LIFE_UNTIL_REPEAT) && evolution->end > 0) {
        life_search_start(&evolution->search, evolution->end);
    }
    if (life_runs_until(spec, LIFE_UNTIL_STEADY)) {
        life_stats stats;
        if (!life_world_stats(&evolution->world, run, false, &stats)) {
            return false;
        }
        *life_history_at(evolution->history, 0) = stats.population;
        check_steadiness(evolution, spec);
    }
    return true;
}

/* The most of these generations that hold no more than `records` multiples of `every`. */
static uint64_t within_records(const life_world *world, uint64_t generations, uint64_t every,
                               uint64_t records)
{
    const uint64_t since = world->generation % every;
    return (since + generations) / every > records ? records * every - since : generations;
}

/* Counts each multiple of `every` on the way, and files it in the history and the log that want it. */
static bool advance_counting(life_evolution *evolution, job_run *run, uint64_t generations, uint64_t every,
                             life_log *log)
{
    life_world *const world = &evolution->world;
    const uint64_t first = world->generation / every + 1;
    generations = within_records(world, generations, every, LIFE_MAX_RECORDS);
    if (log != NULL) {
        generations = within_records(world, generations, log->every, LIFE_MAX_RECORDS - log->count);
    }
    if (!life_world_advance(world, run, generations, &(life_counting){every, evolution->counted})) {
        return false;
    }
    const uint64_t count = world->generation / every + 1 - first;
    if (count == 0) {
        return true;
    }
    if (!device_read(run->stream, evolution->fetched, evolution->counted, count * sizeof(uint64_t))) {
        return false;
    }
    device_clear(run->stream, evolution->counted, count * sizeof(uint64_t));
    for (uint64_t k = 0; k < count; k++) {
        const uint64_t generation = (first + k) * every;
        if (evolution->next_check != 0) {
            *life_history_at(evolution->history, generation) = evolution->fetched[k];
        }
        if (log != NULL && generation % log->every == 0) {
            log->populations[log->count++] = evolution->fetched[k];
        }
    }
    return true;
}

static bool advance(life_evolution *evolution, job_run *run, uint64_t quota, life_log *log)
{
    life_world *const world = &evolution->world;
    if (evolution->next_check == 0) {
        const uint64_t generations = fewer(quota, evolution->end - world->generation);
        return log != NULL ? advance_counting(evolution, run, generations, log->every, log)
                           : life_world_advance(world, run, generations, NULL);
    }
    if (!advance_counting(evolution, run, fewer(quota, evolution->next_check - world->generation), 1, log)) {
        return false;
    }
    if (world->generation == evolution->next_check) {
        check_steadiness(evolution, run->spec->own);
    }
    return true;
}

bool life_evolution_step(life_evolution *evolution, job_run *run, uint64_t quota, life_log *log,
                         uint64_t *spent)
{
    life_world *const world = &evolution->world;
    life_fate *const fate = &evolution->fate;
    if (life_evolution_is_searching(evolution)) {
        const bool is_going = life_search_step(&evolution->search, world, run, quota, spent, fate);
        evolution->end = fate->period != 0 ? fate->lifespan + fate->period : evolution->end;
        return is_going;
    }
    const uint64_t before = world->generation;
    const bool is_going = advance(evolution, run, quota, log);
    *spent += world->generation - before;
    return is_going;
}

uint64_t life_evolution_steps_left(const life_evolution *evolution, const job_run *run, uint64_t done)
{
    if (done == 0) { /* the first slice is sized by these steps and the estimated time, so they must agree */
        return fewer((uint64_t)life_expected_generations(run->spec->own), evolution->end);
    }
    if (life_evolution_is_searching(evolution)) {
        return (uint64_t)greater((int64_t)evolution->end - (int64_t)done, (int64_t)done / 4 + 1);
    }
    return evolution->end - evolution->world.generation;
}

bool life_evolution_transfer(life_evolution *evolution, job_run *run, checkpoint *saved)
{
    const life_history history = evolution->history;
    return life_world_transfer(&evolution->world, run, saved) &&
           checkpoint_host(saved, &evolution->fate, sizeof evolution->fate) &&
           checkpoint_host(saved, &evolution->end, sizeof evolution->end) &&
           checkpoint_host(saved, &evolution->next_check, sizeof evolution->next_check) &&
           checkpoint_host(saved, history.populations, history.length * sizeof *history.populations) &&
           life_search_transfer(&evolution->search, &evolution->world, run, saved);
}
