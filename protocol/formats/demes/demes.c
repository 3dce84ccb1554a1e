#include "protocol/formats/demes/demes.h"

#include "protocol/base/memory.h"
#include "protocol/formats/demes/epochs.h"
#include "protocol/formats/demes/fields.h"

#include <math.h>

static const double ANCESTRY_TOLERANCE = 1e-9;

static bool resolve_name(const demes_resolver *resolver, const demes_entry *entry, deme_template *deme)
{
    if (!demes_require(resolver, entry, "name")) {
        return false;
    }
    deme->name = json_string_value(demes_value(entry, "name"));
    return json_object_get(resolver->deme_indexes, deme->name) == NULL ||
           demes_refuse(resolver, "an earlier deme has this name; give each its own");
}

static bool check_ancestors_are_earlier(const demes_resolver *resolver, const json_t *names)
{
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *const name = json_string_value(json_array_get(names, i));
        if (json_object_get(resolver->deme_indexes, name) == NULL) {
            return demes_refuse(resolver, "its ancestor \"%.60s\" must be a deme that is listed before it",
                                name);
        }
    }
    return true;
}

static bool resolve_ancestors(const demes_resolver *resolver, const demes_entry *entry, deme_template *deme)
{
    const json_t *const names = demes_value(entry, "ancestors");
    deme->ancestor_count = (int)json_array_size(names);
    return check_ancestors_are_earlier(resolver, names) &&
           demes_find_shares(resolver, "ancestors", names, demes_value(entry, "proportions"),
                             &deme->ancestors);
}

static bool resolve_start_time(const demes_resolver *resolver, const demes_entry *entry, deme_template *deme)
{
    deme->start_time = demes_number_at(resolver, entry, "start_time");
    return deme->ancestor_count <= 1 || deme->start_time.form != DEMES_ABSENT ||
           demes_refuse(resolver, "start_time is required, since it has more than one ancestor");
}

static bool resolve_deme(demes_resolver *resolver, const json_t *mapping)
{
    const int index = resolver->model->deme_count++;
    deme_template *const deme = &resolver->model->demes[index];
    const char *const name = json_string_value(json_object_get(mapping, "name"));
    if (name != NULL) {
        demes_set_place(resolver, "deme \"%.60s\"", name);
    } else {
        demes_set_place(resolver, "deme %d", index + 1);
    }

    const demes_entry entry = {.own = mapping, .model_defaults = json_object_get(resolver->defaults, "deme")};
    if (!demes_check_fields(resolver, mapping, DEMES_DEME_FIELDS) || !resolve_name(resolver, &entry, deme) ||
        !resolve_ancestors(resolver, &entry, deme) || !resolve_start_time(resolver, &entry, deme) ||
        !demes_parse_epochs(resolver, mapping, deme)) {
        return false;
    }
    json_object_set_new(resolver->deme_indexes, deme->name, json_integer(index));
    return true;
}

bool demes_parse_demes(demes_resolver *resolver, const json_t *list)
{
    const size_t count = json_array_size(list);
    demes_set_place(resolver, "the model");
    if (count == 0) {
        return demes_refuse(resolver, "demes must list at least one deme");
    }
    if (!demes_check_limit(resolver, count, DEMES_MAX_DEMES, "demes")) {
        return false;
    }
    resolver->model->demes = must_allocate(count * sizeof(deme_template));
    for (size_t i = 0; i < count; i++) {
        if (!resolve_deme(resolver, json_array_get(list, i))) {
            return false;
        }
    }
    return true;
}

/* --- At a point --- */

static bool find_start_time(const demes_instance *instance, demes_number given, demes_deme *deme)
{
    failure *const why = instance->why;
    if (deme->ancestor_count == 0) {
        deme->start_time = demes_evaluate(instance, given, INFINITY);
        return isinf(deme->start_time) ||
               fail(why, FAIL_INVALID, NULL,
                    "a finite start_time needs ancestors; name them, or make it Infinity");
    }
    const demes_deme *const demes = instance->model->demes;
    deme->start_time = demes_evaluate(instance, given, demes[deme->ancestors[0].deme].end_time);
    if (deme->start_time == 0) {
        return fail(why, FAIL_INVALID, NULL, "start_time is required, since its ancestor lives until time 0");
    }
    for (int i = 0; i < deme->ancestor_count; i++) {
        const demes_deme *const ancestor = &demes[deme->ancestors[i].deme];
        if (deme->start_time >= ancestor->start_time || deme->start_time < ancestor->end_time) {
            return fail(why, FAIL_INVALID, NULL,
                        "start_time is %s, but its ancestor \"%.60s\" lives %s; it must be below "
                        "that start and no less than that end",
                        demes_phrase_of_number(deme->start_time).text, ancestor->name,
                        demes_phrase_of_span(ancestor->start_time, ancestor->end_time).text);
        }
    }
    return true;
}

static bool find_ancestry(const demes_instance *instance, const deme_template *parsed, demes_deme *deme)
{
    deme->ancestors = demes_evaluate_shares(instance, parsed->ancestors, parsed->ancestor_count);
    deme->ancestor_count = parsed->ancestor_count;
    const double sum = demes_sum_of_shares(deme->ancestors, deme->ancestor_count);
    if (deme->ancestor_count > 0 && fabs(sum - 1) > ANCESTRY_TOLERANCE) {
        return fail(instance->why, FAIL_INVALID, NULL, "proportions must sum to 1, not %.12g", sum);
    }
    return find_start_time(instance, parsed->start_time, deme);
}

bool demes_instantiate_demes(const demes_instance *instance)
{
    demes_model *const model = instance->model;
    model->deme_count = instance->parsed->deme_count;
    model->demes = must_allocate((size_t)model->deme_count * sizeof *model->demes);
    for (int i = 0; i < model->deme_count; i++) {
        const deme_template *const parsed = &instance->parsed->demes[i];
        model->demes[i].name = must_copy(parsed->name);
        if (!find_ancestry(instance, parsed, &model->demes[i])) {
            return fail(instance->why, FAIL_INVALID, NULL, "deme \"%.60s\": %s", parsed->name,
                        instance->why->detail);
        }
        if (!demes_instantiate_epochs(instance, parsed, &model->demes[i])) {
            return false;
        }
    }
    return true;
}
