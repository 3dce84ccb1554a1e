#include "protocol/formats/demes/epochs.h"

#include "protocol/base/memory.h"
#include "protocol/formats/demes/fields.h"

#include <math.h>
#include <string.h>

static const char *const SIZE_FUNCTIONS[] = {
    [DEMES_CONSTANT] = "constant", [DEMES_EXPONENTIAL] = "exponential", [DEMES_LINEAR] = "linear", NULL};

static bool resolve_end_time(const demes_resolver *resolver, const demes_entry *entry, bool is_last,
                             demes_epoch *epoch)
{
    if (!is_last && demes_value(entry, "end_time") == NULL) {
        return demes_refuse(resolver, "end_time is required in every epoch but the last");
    }
    epoch->end_time = demes_number(entry, "end_time", 0);
    if (epoch->end_time >= epoch->start_time) {
        return demes_refuse(resolver,
                            "it runs %s; times count backwards, so end_time must be below its start",
                            demes_phrase_of_span(epoch->start_time, epoch->end_time).text);
    }
    return true;
}

static bool resolve_sizes(const demes_resolver *resolver, const demes_entry *entry,
                          const demes_epoch *previous, demes_epoch *epoch)
{
    const double implied_start = previous != NULL ? previous->end_size : demes_number(entry, "end_size", NAN);
    epoch->start_size = demes_number(entry, "start_size", implied_start);
    epoch->end_size = demes_number(entry, "end_size", epoch->start_size);
    return !isnan(epoch->start_size) ||
           demes_refuse(resolver, "start_size or end_size is required in a deme's first epoch");
}

static bool resolve_size_function(const demes_resolver *resolver, const demes_entry *entry,
                                  demes_epoch *epoch)
{
    const char *const name = json_string_value(demes_value(entry, "size_function"));
    if (name == NULL) {
        epoch->size_function = epoch->start_size == epoch->end_size ? DEMES_CONSTANT : DEMES_EXPONENTIAL;
        return true;
    }
    for (size_t i = 0; SIZE_FUNCTIONS[i] != NULL; i++) {
        if (strcmp(name, SIZE_FUNCTIONS[i]) == 0) {
            epoch->size_function = (demes_size_function)i;
            return true;
        }
    }
    return demes_refuse(resolver, "size_function must be %s, not \"%.60s\"",
                        phrase_of_choices(SIZE_FUNCTIONS).text, name);
}

static bool check_growth(const demes_resolver *resolver, const demes_epoch *epoch)
{
    if (isinf(epoch->start_time) && epoch->size_function != DEMES_CONSTANT) {
        return demes_refuse(resolver,
                            "it starts at Infinity, so it must have one size, and a constant size_function");
    }
    if (epoch->size_function == DEMES_CONSTANT && epoch->start_size != epoch->end_size) {
        return demes_refuse(
            resolver, "size_function is constant, so start_size (%s) and end_size (%s) must be equal",
            demes_phrase_of_number(epoch->start_size).text, demes_phrase_of_number(epoch->end_size).text);
    }
    return true;
}

static bool resolve_epoch(demes_resolver *resolver, const demes_entry *entry, demes_deme *deme, int index)
{
    demes_set_place(resolver, "deme \"%.60s\", epoch %d", deme->name, index + 1);
    if (!demes_check_fields(resolver, entry->own, DEMES_EPOCH_FIELDS)) {
        return false;
    }
    demes_epoch *const epoch = &deme->epochs[index];
    const demes_epoch *const previous = index > 0 ? epoch - 1 : NULL;
    epoch->start_time = previous != NULL ? previous->end_time : deme->start_time;
    epoch->selfing_rate = demes_number(entry, "selfing_rate", 0);
    epoch->cloning_rate = demes_number(entry, "cloning_rate", 0);
    return resolve_end_time(resolver, entry, index + 1 == deme->epoch_count, epoch) &&
           resolve_sizes(resolver, entry, previous, epoch) && resolve_size_function(resolver, entry, epoch) &&
           check_growth(resolver, epoch);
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

bool demes_resolve_epochs(demes_resolver *resolver, const json_t *mapping, demes_deme *deme)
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
    deme->end_time = deme->epochs[count - 1].end_time;
    return true;
}
