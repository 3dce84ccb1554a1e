#include "protocol/formats/demes/pulses.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/formats/demes/fields.h"

#include <stdlib.h>

enum {
    MAX_SOURCES = JSON_MAX_VALUES /* of all pulses: defaults may not give more than could be written out */
};

/* For a pulse or for the defaults, whichever lists it has. */
static bool check_lists(const demes_resolver *resolver, const demes_entry *entry)
{
    const json_t *const sources = demes_value(entry, "sources");
    const json_t *const proportions = demes_value(entry, "proportions");
    if (sources != NULL && json_array_size(sources) == 0) {
        return demes_refuse(resolver, "sources must name at least one deme");
    }
    if (proportions != NULL && json_array_size(proportions) == 0) {
        return demes_refuse(resolver, "proportions must have a number for each source");
    }
    return true;
}

static bool resolve_pulse(demes_resolver *resolver, const demes_entry *entry, pulse_template *pulse)
{
    static const char *const REQUIRED[] = {"sources", "proportions", "dest", "time"};
    if (!demes_check_fields(resolver, entry->own, DEMES_PULSE_FIELDS)) {
        return false;
    }
    for (size_t i = 0; i < COUNT_OF(REQUIRED); i++) {
        if (!demes_require(resolver, entry, REQUIRED[i])) {
            return false;
        }
    }
    const json_t *const sources = demes_value(entry, "sources");
    pulse->source_count = (int)json_array_size(sources);
    pulse->time = demes_number_at(resolver, entry, "time");
    return check_lists(resolver, entry) &&
           demes_find_shares(resolver, "sources", sources, demes_value(entry, "proportions"),
                             &pulse->sources) &&
           demes_find(resolver, "dest", demes_value(entry, "dest"), &pulse->dest);
}

static void keep_default_proportions(const demes_resolver *resolver, const json_t *proportions)
{
    demes_template *const model = resolver->model;
    model->default_proportion_count = (int)json_array_size(proportions);
    model->default_proportions = must_allocate(json_array_size(proportions) * sizeof(demes_number));
    for (size_t i = 0; i < json_array_size(proportions); i++) {
        model->default_proportions[i] = demes_number_of(resolver, json_array_get(proportions, i));
    }
}

bool demes_parse_pulses(demes_resolver *resolver, const json_t *list)
{
    demes_template *const model = resolver->model;
    const size_t count = json_array_size(list);
    demes_entry entry = {.model_defaults = json_object_get(resolver->defaults, "pulse")};
    demes_set_place(resolver, "defaults.pulse");
    if (!check_lists(resolver, &entry)) {
        return false;
    }
    keep_default_proportions(resolver, demes_value(&entry, "proportions"));
    demes_set_place(resolver, "the model");
    if (!demes_check_limit(resolver, count, DEMES_MAX_PULSES, "pulses")) {
        return false;
    }

    model->pulses = must_allocate(count * sizeof *model->pulses);
    model->pulse_count = (int)count;
    size_t source_count = 0;
    for (size_t i = 0; i < count; i++) {
        demes_set_place(resolver, "pulse %zu", i + 1);
        entry.own = json_array_get(list, i);
        source_count += json_array_size(demes_value(&entry, "sources"));
        if (!demes_check_limit(resolver, source_count, MAX_SOURCES, "sources in all pulses together") ||
            !resolve_pulse(resolver, &entry, &model->pulses[i])) {
            return false;
        }
    }
    return true;
}

/* --- At a point --- */

static bool check_sum(double sum, failure *why)
{
    return sum <= 1 + DEMES_MAX_EXCESS ||
           fail(why, FAIL_INVALID, NULL, "proportions must sum to at most 1, not %.9g", sum);
}

static bool check_default_proportions(const demes_instance *instance)
{
    double sum = 0;
    for (int i = 0; i < instance->parsed->default_proportion_count; i++) {
        sum += demes_evaluate(instance, instance->parsed->default_proportions[i], 0);
    }
    return check_sum(sum, instance->why) ||
           fail(instance->why, FAIL_INVALID, NULL, "defaults.pulse: %s", instance->why->detail);
}

/* A pulse takes parents from just before its time and gives offspring just after it. */
static bool check_demes(const demes_model *model, const demes_pulse *pulse, failure *why)
{
    const demes_deme *const to = &model->demes[pulse->dest];
    if (pulse->time > to->start_time || pulse->time <= to->end_time) {
        return fail(why, FAIL_INVALID, NULL,
                    "time is %s, but its dest \"%.60s\" lives %s; it must be no more than that "
                    "start and above that end",
                    demes_phrase_of_number(pulse->time).text, to->name,
                    demes_phrase_of_span(to->start_time, to->end_time).text);
    }
    for (int i = 0; i < pulse->source_count; i++) {
        const demes_deme *const from = &model->demes[pulse->sources[i].deme];
        if (from == to) {
            return fail(why, FAIL_INVALID, NULL, "\"%.60s\" is its dest, so it cannot be among its sources",
                        to->name);
        }
        if (pulse->time >= from->start_time || pulse->time < from->end_time) {
            return fail(why, FAIL_INVALID, NULL,
                        "time is %s, but its source \"%.60s\" lives %s; it must be below that "
                        "start and no less than that end",
                        demes_phrase_of_number(pulse->time).text, from->name,
                        demes_phrase_of_span(from->start_time, from->end_time).text);
        }
    }
    return true;
}

typedef struct {
    demes_pulse pulse;
    int listed_as; /* breaks ties, as qsort need not be stable */
} ranked_pulse;

static int compare_pulses(const void *left, const void *right)
{
    const ranked_pulse *const a = left;
    const ranked_pulse *const b = right;
    if (a->pulse.time != b->pulse.time) {
        return a->pulse.time > b->pulse.time ? -1 : 1;
    }
    return a->listed_as - b->listed_as;
}

static void sort_oldest_first(demes_pulse *pulses, size_t count)
{
    ranked_pulse *const ranked = must_allocate(count * sizeof *ranked);
    for (size_t i = 0; i < count; i++) {
        ranked[i] = (ranked_pulse){pulses[i], (int)i};
    }
    qsort(ranked, count, sizeof *ranked, compare_pulses);
    for (size_t i = 0; i < count; i++) {
        pulses[i] = ranked[i].pulse;
    }
    free(ranked);
}

bool demes_instantiate_pulses(const demes_instance *instance)
{
    if (!check_default_proportions(instance)) {
        return false;
    }
    demes_model *const model = instance->model;
    failure *const why = instance->why;
    model->pulse_count = instance->parsed->pulse_count;
    model->pulses = must_allocate((size_t)model->pulse_count * sizeof *model->pulses);
    for (int i = 0; i < model->pulse_count; i++) {
        const pulse_template *const parsed = &instance->parsed->pulses[i];
        demes_pulse *const pulse = &model->pulses[i];
        *pulse = (demes_pulse){demes_evaluate_shares(instance, parsed->sources, parsed->source_count),
                               parsed->source_count, parsed->dest, demes_evaluate(instance, parsed->time, 0)};
        if (!check_sum(demes_sum_of_shares(pulse->sources, pulse->source_count), why) ||
            !check_demes(model, pulse, why)) {
            return fail(why, FAIL_INVALID, NULL, "pulse %d: %s", i + 1, why->detail);
        }
    }
    sort_oldest_first(model->pulses, (size_t)model->pulse_count);
    return true;
}
