#include "protocol/genetics/history.h"

#include "protocol/base/memory.h"

#include <stdlib.h>

static double time_of(const population_model *model, int64_t generation)
{
    return (double)(model->generations - generation);
}

static bool is_alive(const demes_deme *deme, double time)
{
    return deme->start_time > time && time >= deme->end_time;
}

/* --- Resolving --- */

typedef struct {
    double generation_time;
    double oldest; /* finite time */
} rounding;

static double round_time(double time, void *context)
{
    rounding *const state = context;
    const double rounded = round(time / state->generation_time);
    if (isfinite(rounded)) {
        state->oldest = fmax(state->oldest, rounded);
    }
    return rounded;
}

/* Returns the oldest finite time. */
static double round_times(demes_model *graph)
{
    rounding state = {graph->generation_time, 0};
    demes_convert_times(graph, round_time, &state);
    return state.oldest;
}

#define AFTER_ROUNDING " once times are rounded to whole generations; rescale the model less"

static bool check_deme(const demes_model *graph, const demes_deme *deme, failure *why)
{
    for (int i = 0; i < deme->epoch_count; i++) {
        if (deme->epochs[i].start_time <= deme->epochs[i].end_time) {
            return fail(why, FAIL_UNSUPPORTED, "demes", "deme %.60s, epoch %d has no length" AFTER_ROUNDING,
                        deme->name, i + 1);
        }
    }
    for (int i = 0; i < deme->ancestor_count; i++) {
        const demes_deme *const ancestor = &graph->demes[deme->ancestors[i].deme];
        if (!is_alive(ancestor, deme->start_time)) {
            return fail(why, FAIL_UNSUPPORTED, "demes",
                        "deme %.60s starts with its ancestor %.60s" AFTER_ROUNDING, deme->name,
                        ancestor->name);
        }
    }
    return true;
}

static bool check_migrations_and_pulses(const demes_model *graph, failure *why)
{
    for (int i = 0; i < graph->migration_count; i++) {
        const demes_migration *const migration = &graph->migrations[i];
        if (migration->start_time <= migration->end_time) {
            return fail(why, FAIL_UNSUPPORTED, "demes",
                        "a migration from %.60s to %.60s has no length" AFTER_ROUNDING,
                        graph->demes[migration->source].name, graph->demes[migration->dest].name);
        }
    }
    for (int i = 0; i < graph->pulse_count; i++) {
        const demes_pulse *const pulse = &graph->pulses[i];
        bool fits = is_alive(&graph->demes[pulse->dest], pulse->time - 1);
        for (int k = 0; k < pulse->source_count; k++) {
            fits = fits && is_alive(&graph->demes[pulse->sources[k].deme], pulse->time);
        }
        if (!fits) {
            return fail(why, FAIL_UNSUPPORTED, "demes",
                        "a pulse into %.60s falls at that deme's end or at a source's start" AFTER_ROUNDING,
                        graph->demes[pulse->dest].name);
        }
    }
    return true;
}

static int count_living(const demes_model *graph, double time)
{
    int count = 0;
    for (int deme = 0; deme < graph->deme_count; deme++) {
        count += is_alive(&graph->demes[deme], time);
    }
    return count;
}

static bool check_living(population_model *model, double oldest, failure *why)
{
    const demes_model *const graph = &model->graph;
    for (int deme = 0; deme < graph->deme_count; deme++) {
        const double time = fmin(graph->demes[deme].start_time - 1, oldest);
        const int count = count_living(graph, time);
        if (count > MAX_LIVING) {
            return fail(why, FAIL_TOO_LARGE, "demes",
                        "%d demes are alive with deme %.60s; at most %d may be at once", count,
                        graph->demes[deme].name, MAX_LIVING);
        }
        model->max_living = count > model->max_living ? count : model->max_living;
    }
    return true;
}

static int compare_times(const void *first, const void *second)
{
    const double one = *(const double *)first;
    const double other = *(const double *)second;
    return (one > other) - (one < other);
}

static int compare_migrations(const void *first, const void *second)
{
    const demes_migration *const one = first;
    const demes_migration *const other = second;
    if (one->dest != other->dest) {
        return one->dest - other->dest;
    }
    return one->source != other->source ? one->source - other->source
                                        : compare_times(&other->end_time, &one->end_time);
}

/* So that finding an era takes a few bisections, however many the model has. */
static void sort_events(population_model *model)
{
    demes_model *const graph = &model->graph;
    qsort(graph->migrations, (size_t)graph->migration_count, sizeof *graph->migrations, compare_migrations);

    model->event_count = 2 * graph->deme_count + 2 * graph->migration_count + graph->pulse_count;
    model->event_times = must_allocate((size_t)model->event_count * sizeof *model->event_times);
    double *next = model->event_times;
    for (int i = 0; i < graph->deme_count; i++) {
        *next++ = graph->demes[i].start_time;
        *next++ = graph->demes[i].end_time;
    }
    for (int i = 0; i < graph->migration_count; i++) {
        *next++ = graph->migrations[i].start_time;
        *next++ = graph->migrations[i].end_time;
    }
    for (int i = 0; i < graph->pulse_count; i++) {
        *next++ = graph->pulses[i].time;
    }
    qsort(model->event_times, (size_t)model->event_count, sizeof *model->event_times, compare_times);
}

bool history_resolve(population_model *model, const int64_t *wanted, failure *why)
{
    const double oldest = round_times(&model->graph);
    if (oldest > MAX_GENERATIONS) {
        return fail(why, FAIL_TOO_LARGE, "demes", "the model goes back %g generations; the most is %g",
                    oldest, (double)MAX_GENERATIONS);
    }
    for (int deme = 0; deme < model->graph.deme_count; deme++) {
        if (!check_deme(&model->graph, &model->graph.demes[deme], why)) {
            return false;
        }
    }
    if (!check_migrations_and_pulses(&model->graph, why) || !check_living(model, oldest, why)) {
        return false;
    }
    sort_events(model);
    model->generations = wanted != NULL ? *wanted : (int64_t)oldest;
    return (double)model->generations >= oldest ||
           fail(why, FAIL_INVALID, "generations",
                "the model goes back %.0f generations, so there must be at least as many", oldest);
}

void history_free(population_model *model)
{
    free(model->event_times);
}

/* --- Looking up --- */

living_demes history_living(const population_model *model, int64_t generation)
{
    living_demes living = {0};
    for (int deme = 0; deme < model->graph.deme_count; deme++) {
        if (is_alive(&model->graph.demes[deme], time_of(model, generation))) {
            living.demes[living.count++] = deme;
        }
    }
    return living;
}

int history_slot(const living_demes *living, int deme)
{
    int slot = living->count - 1;
    while (slot >= 0 && living->demes[slot] != deme) {
        slot--;
    }
    return slot;
}

const demes_epoch *history_epoch(const population_model *model, int deme, int64_t generation)
{
    const demes_epoch *first = model->graph.demes[deme].epochs;
    const demes_epoch *last = first + model->graph.demes[deme].epoch_count - 1;
    while (first < last) {
        const demes_epoch *const middle = first + (last - first) / 2;
        if (time_of(model, generation) >= middle->end_time) {
            last = middle;
        } else {
            first = middle + 1;
        }
    }
    return first;
}
