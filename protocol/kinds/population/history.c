#include "protocol/kinds/population/history.h"

#include <inttypes.h>
#include <string.h>

static double time_of(const population_spec *spec, int64_t generation)
{
    return (double)(spec->generations.value - generation);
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

static void round_time(rounding *clock, double *time)
{
    *time = round(*time / clock->generation_time);
    if (isfinite(*time)) {
        clock->oldest = fmax(clock->oldest, *time);
    }
}

/* Returns the oldest finite time. */
static double round_times(demes_model *model)
{
    rounding clock = {model->generation_time, 0};
    for (demes_deme *deme = model->demes; deme < model->demes + model->deme_count; deme++) {
        round_time(&clock, &deme->start_time);
        round_time(&clock, &deme->end_time);
        for (int i = 0; i < deme->epoch_count; i++) {
            round_time(&clock, &deme->epochs[i].start_time);
            round_time(&clock, &deme->epochs[i].end_time);
        }
    }
    for (int i = 0; i < model->migration_count; i++) {
        round_time(&clock, &model->migrations[i].start_time);
        round_time(&clock, &model->migrations[i].end_time);
    }
    for (int i = 0; i < model->pulse_count; i++) {
        round_time(&clock, &model->pulses[i].time);
    }
    return clock.oldest;
}

#define ROUNDED " once times are rounded to whole generations"

static bool check_deme(const demes_model *model, const demes_deme *deme, failure *why)
{
    for (int i = 0; i < deme->epoch_count; i++) {
        if (deme->epochs[i].cloning_rate != 0) {
            return fail(why, FAIL_UNSUPPORTED, "demes",
                        "deme %.60s, epoch %d: a cloning_rate other than 0 is not offered", deme->name,
                        i + 1);
        }
        if (deme->epochs[i].start_time <= deme->epochs[i].end_time) {
            return fail(why, FAIL_UNSUPPORTED, "demes", "deme %.60s, epoch %d has no length" ROUNDED,
                        deme->name, i + 1);
        }
    }
    for (int i = 0; i < deme->ancestor_count; i++) {
        const demes_deme *const ancestor = &model->demes[deme->ancestors[i].deme];
        if (!is_alive(ancestor, deme->start_time)) {
            return fail(why, FAIL_UNSUPPORTED, "demes", "deme %.60s starts with its ancestor %.60s" ROUNDED,
                        deme->name, ancestor->name);
        }
    }
    return true;
}

static bool check_flows(const demes_model *model, failure *why)
{
    for (int i = 0; i < model->migration_count; i++) {
        const demes_migration *const flow = &model->migrations[i];
        if (flow->start_time <= flow->end_time) {
            return fail(why, FAIL_UNSUPPORTED, "demes",
                        "a migration from %.60s to %.60s has no length" ROUNDED,
                        model->demes[flow->source].name, model->demes[flow->dest].name);
        }
    }
    for (int i = 0; i < model->pulse_count; i++) {
        const demes_pulse *const pulse = &model->pulses[i];
        bool fits = is_alive(&model->demes[pulse->dest], pulse->time - 1);
        for (int k = 0; k < pulse->source_count; k++) {
            fits = fits && is_alive(&model->demes[pulse->sources[k].deme], pulse->time);
        }
        if (!fits) {
            return fail(why, FAIL_UNSUPPORTED, "demes",
                        "a pulse into %.60s falls at that deme's end or at a source's start" ROUNDED,
                        model->demes[pulse->dest].name);
        }
    }
    return true;
}

static int count_living(const demes_model *model, double time)
{
    int count = 0;
    for (int deme = 0; deme < model->deme_count; deme++) {
        count += is_alive(&model->demes[deme], time);
    }
    return count;
}

static bool check_living(population_spec *spec, double oldest, failure *why)
{
    const demes_model *const model = &spec->model;
    for (int deme = 0; deme < model->deme_count; deme++) {
        const double time = fmin(model->demes[deme].start_time - 1, oldest);
        const int count = count_living(model, time);
        if (count > MAX_LIVING) {
            return fail(why, FAIL_TOO_LARGE, "demes",
                        "%d demes are alive with deme %.60s; at most %d may be at once", count,
                        model->demes[deme].name, MAX_LIVING);
        }
        spec->max_living = count > spec->max_living ? count : spec->max_living;
    }
    return count_living(model, 0) > 0 || fail(why, FAIL_UNSUPPORTED, "demes", "no deme lasts until time 0");
}

bool history_resolve(population_spec *spec, failure *why)
{
    const double oldest = round_times(&spec->model);
    if (oldest > MAX_GENERATIONS) {
        return fail(why, FAIL_TOO_LARGE, "demes", "the model goes back %g generations; the most is %g",
                    oldest, (double)MAX_GENERATIONS);
    }
    for (int deme = 0; deme < spec->model.deme_count; deme++) {
        if (!check_deme(&spec->model, &spec->model.demes[deme], why)) {
            return false;
        }
    }
    if (!check_flows(&spec->model, why) || !check_living(spec, oldest, why)) {
        return false;
    }
    param_default(&spec->generations, (int64_t)oldest);
    return (double)spec->generations.value >= oldest ||
           fail(why, FAIL_INVALID, "generations",
                "the model goes back %.0f generations, so there must be at least as many", oldest);
}

/* --- Looking up --- */

int history_deme_named(const population_spec *spec, const char *name, const char *key, failure *why)
{
    for (int deme = 0; deme < spec->model.deme_count; deme++) {
        if (strcmp(spec->model.demes[deme].name, name) == 0) {
            return deme;
        }
    }
    text_guess guess = {.typed = name};
    for (int deme = 0; deme < spec->model.deme_count; deme++) {
        text_guess_consider(&guess, spec->model.demes[deme].name);
    }
    fail(why, FAIL_INVALID, key, "%s: there is no deme \"%.60s\"; did you mean \"%.60s\"?", key, name,
         guess.nearest);
    return -1;
}

living_demes history_living(const population_spec *spec, int64_t generation)
{
    living_demes living = {0};
    for (int deme = 0; deme < spec->model.deme_count; deme++) {
        if (is_alive(&spec->model.demes[deme], time_of(spec, generation))) {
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

const demes_epoch *history_epoch(const population_spec *spec, int deme, int64_t generation)
{
    const demes_epoch *first = spec->model.demes[deme].epochs;
    const demes_epoch *last = first + spec->model.demes[deme].epoch_count - 1;
    while (first < last) {
        const demes_epoch *const middle = first + (last - first) / 2;
        if (time_of(spec, generation) >= middle->end_time) {
            last = middle;
        } else {
            first = middle + 1;
        }
    }
    return first;
}

double history_size(const population_spec *spec, const demes_epoch *epoch, int64_t generation)
{
    const double time = time_of(spec, generation);
    if (epoch->start_size == epoch->end_size || time == epoch->end_time) {
        return epoch->end_size;
    }
    const double elapsed = (epoch->start_time - time) / (epoch->start_time - epoch->end_time);
    if (epoch->size_function == DEMES_LINEAR) {
        return epoch->start_size + (epoch->end_size - epoch->start_size) * elapsed;
    }
    return epoch->start_size * REPRODUCIBLE(pow)(epoch->end_size / epoch->start_size, elapsed);
}
