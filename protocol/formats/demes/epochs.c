#include "protocol/formats/demes/epochs.h"

#include "protocol/base/memory.h"
#include "protocol/formats/demes/fields.h"

#include <math.h>
#include <string.h>

static const char *const SIZE_FUNCTIONS[] = {
    [DEMES_CONSTANT] = "constant", [DEMES_EXPONENTIAL] = "exponential", [DEMES_LINEAR] = "linear", NULL};

static bool resolve_size_function(const demes_resolver *resolver, const demes_entry *entry,
                                  epoch_template *epoch)
{
    const char *const name = json_string_value(demes_value(entry, "size_function"));
    if (name == NULL) {
        return true;
    }
    for (size_t i = 0; SIZE_FUNCTIONS[i] != NULL; i++) {
        if (strcmp(name, SIZE_FUNCTIONS[i]) == 0) {
            epoch->has_size_function = true;
            epoch->size_function = (demes_size_function)i;
            return true;
        }
    }
    return demes_refuse(resolver, "size_function must be %s, not \"%.60s\"",
                        phrase_of_choices(SIZE_FUNCTIONS).text, name);
}

static bool resolve_epoch(demes_resolver *resolver, const demes_entry *entry, deme_template *deme, int index)
{
    demes_set_place(resolver, "deme \"%.60s\", epoch %d", deme->name, index + 1);
    if (!demes_check_fields(resolver, entry->own, DEMES_EPOCH_FIELDS)) {
        return false;
    }
    epoch_template *const epoch = &deme->epochs[index];
    *epoch = (epoch_template){
        .end_time = demes_number_at(resolver, entry, "end_time"),
        .start_size = demes_number_at(resolver, entry, "start_size"),
        .end_size = demes_number_at(resolver, entry, "end_size"),
        .selfing_rate = demes_number_at(resolver, entry, "selfing_rate"),
        .cloning_rate = demes_number_at(resolver, entry, "cloning_rate"),
    };
    if (index + 1 < deme->epoch_count && epoch->end_time.form == DEMES_ABSENT) {
        return demes_refuse(resolver, "end_time is required in every epoch but the last");
    }
    if (index == 0 && epoch->start_size.form == DEMES_ABSENT && epoch->end_size.form == DEMES_ABSENT) {
        return demes_refuse(resolver, "start_size or end_size is required in a deme's first epoch");
    }
    return resolve_size_function(resolver, entry, epoch);
}

static bool check_deme_defaults(demes_resolver *resolver, const json_t *defaults, const char *name)
{
    demes_set_place(resolver, "deme \"%.60s\", defaults", name);
    if (!demes_check_fields(resolver, defaults, DEMES_DEME_DEFAULTS_FIELDS)) {
        return false;
    }
    demes_set_place(resolver, "deme \"%.60s\", defaults.epoch", name);
    return demes_check_defaults(resolver, json_object_get(defaults, "epoch"), DEMES_EPOCH_FIELDS);
}

bool demes_parse_epochs(demes_resolver *resolver, const json_t *mapping, deme_template *deme)
{
    const json_t *const list = json_object_get(mapping, "epochs");
    const json_t *const defaults = json_object_get(mapping, "defaults");
    const size_t count = list != NULL ? json_array_size(list) : 1;
    if (count == 0) {
        return demes_refuse(resolver,
                            "epochs must list at least one epoch, or be left out to use the defaults");
    }
    resolver->epoch_count += count;
    if (!demes_check_limit(resolver, resolver->epoch_count, DEMES_MAX_EPOCHS, "epochs in a model") ||
        !check_deme_defaults(resolver, defaults, deme->name)) {
        return false;
    }

    deme->epochs = must_allocate(count * sizeof *deme->epochs);
    deme->epoch_count = (int)count;
    demes_entry entry = {.deme_defaults = json_object_get(defaults, "epoch"),
                         .model_defaults = json_object_get(resolver->defaults, "epoch")};
    for (size_t i = 0; i < count; i++) {
        entry.own = json_array_get(list, i);
        if (!resolve_epoch(resolver, &entry, deme, (int)i)) {
            return false;
        }
    }
    return true;
}

/* --- At a point --- */

static demes_epoch evaluate_epoch(const demes_instance *instance, const epoch_template *parsed,
                                  double start_time, const demes_epoch *previous)
{
    const double implied_size =
        previous != NULL ? previous->end_size : demes_evaluate(instance, parsed->end_size, NAN);
    demes_epoch epoch = {
        .start_time = start_time,
        .end_time = demes_evaluate(instance, parsed->end_time, 0),
        .start_size = demes_evaluate(instance, parsed->start_size, implied_size),
        .size_function = parsed->size_function,
        .selfing_rate = demes_evaluate(instance, parsed->selfing_rate, 0),
        .cloning_rate = demes_evaluate(instance, parsed->cloning_rate, 0),
    };
    epoch.end_size = demes_evaluate(instance, parsed->end_size, epoch.start_size);
    if (!parsed->has_size_function) {
        epoch.size_function = epoch.start_size == epoch.end_size ? DEMES_CONSTANT : DEMES_EXPONENTIAL;
    }
    return epoch;
}

static bool check_epoch(const demes_epoch *epoch, failure *why)
{
    if (epoch->end_time >= epoch->start_time) {
        return fail(why, FAIL_INVALID, NULL,
                    "it runs %s; times count backwards, so end_time must be below its start",
                    demes_phrase_of_span(epoch->start_time, epoch->end_time).text);
    }
    if (isinf(epoch->start_time) && epoch->size_function != DEMES_CONSTANT) {
        return fail(why, FAIL_INVALID, NULL,
                    "it starts at Infinity, so it must have one size, and a constant size_function");
    }
    if (epoch->size_function == DEMES_CONSTANT && epoch->start_size != epoch->end_size) {
        return fail(why, FAIL_INVALID, NULL,
                    "size_function is constant, so start_size (%s) and end_size (%s) must be equal",
                    demes_phrase_of_number(epoch->start_size).text,
                    demes_phrase_of_number(epoch->end_size).text);
    }
    return true;
}

bool demes_instantiate_epochs(const demes_instance *instance, const deme_template *parsed, demes_deme *deme)
{
    deme->epoch_count = parsed->epoch_count;
    deme->epochs = must_allocate((size_t)deme->epoch_count * sizeof *deme->epochs);
    deme->end_time = deme->start_time;
    for (int i = 0; i < deme->epoch_count; i++) {
        demes_epoch *const epoch = &deme->epochs[i];
        *epoch = evaluate_epoch(instance, &parsed->epochs[i], deme->end_time, i > 0 ? epoch - 1 : NULL);
        if (!check_epoch(epoch, instance->why)) {
            return fail(instance->why, FAIL_INVALID, NULL, "deme \"%.60s\", epoch %d: %s", deme->name, i + 1,
                        instance->why->detail);
        }
        deme->end_time = epoch->end_time;
    }
    return true;
}
