#include "protocol/formats/demes/migrations.h"

#include "protocol/base/memory.h"
#include "protocol/formats/demes/fields.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
    demes_resolver *resolver;
    int listed_as;
} migration_list;

static bool add_one_way(migration_list *list, const demes_entry *entry, int source, int dest)
{
    const demes_resolver *const resolver = list->resolver;
    demes_template *const model = resolver->model;
    const size_t count = (size_t)model->migration_count;
    if (source == dest) {
        return demes_refuse(resolver, "it joins \"%.60s\" to itself; its demes must differ",
                            model->demes[source].name);
    }
    if (!demes_check_limit(resolver, count + 1, DEMES_MAX_MIGRATIONS,
                           "migrations, counting each direction between each pair of demes")) {
        return false;
    }
    model->migrations = must_grow(model->migrations, count, sizeof *model->migrations);
    model->migrations[model->migration_count++] = (migration_template){
        .listed_as = list->listed_as,
        .source = source,
        .dest = dest,
        .start_time = demes_number_at(resolver, entry, "start_time"),
        .end_time = demes_number_at(resolver, entry, "end_time"),
        .rate = demes_number_at(resolver, entry, "rate"),
    };
    return true;
}

static bool add_both_ways(migration_list *list, const demes_entry *entry, const json_t *one_name,
                          const json_t *other_name)
{
    int one = 0;
    int other = 0;
    return demes_find(list->resolver, "demes", one_name, &one) &&
           demes_find(list->resolver, "demes", other_name, &other) && add_one_way(list, entry, one, other) &&
           add_one_way(list, entry, other, one);
}

static bool add_symmetric(migration_list *list, const demes_entry *entry, const json_t *names)
{
    const size_t count = json_array_size(names);
    if (count < 2) {
        return demes_refuse(list->resolver, "demes must name at least two demes");
    }
    for (size_t i = 0; i < count; i++) {
        for (size_t j = i + 1; j < count; j++) {
            if (!add_both_ways(list, entry, json_array_get(names, i), json_array_get(names, j))) {
                return false;
            }
        }
    }
    return true;
}

static bool add_listed(migration_list *list, const json_t *mapping)
{
    demes_resolver *const resolver = list->resolver;
    demes_set_place(resolver, "migration %d", ++list->listed_as);
    const demes_entry entry = {.own = mapping,
                               .model_defaults = json_object_get(resolver->defaults, "migration")};
    if (!demes_check_fields(resolver, mapping, DEMES_MIGRATION_FIELDS) ||
        !demes_require(resolver, &entry, "rate")) {
        return false;
    }
    const json_t *const names = demes_value(&entry, "demes");
    const json_t *const source_name = demes_value(&entry, "source");
    const json_t *const dest_name = demes_value(&entry, "dest");
    if (names != NULL && source_name == NULL && dest_name == NULL) {
        return add_symmetric(list, &entry, names);
    }
    if (names != NULL || source_name == NULL || dest_name == NULL) {
        return demes_refuse(resolver,
                            "with its defaults, it must have either source and dest, or else demes alone");
    }
    int from = 0;
    int to = 0;
    return demes_find(resolver, "source", source_name, &from) &&
           demes_find(resolver, "dest", dest_name, &to) && add_one_way(list, &entry, from, to);
}

bool demes_parse_migrations(demes_resolver *resolver, const json_t *list)
{
    migration_list parsed = {.resolver = resolver};
    for (size_t i = 0; i < json_array_size(list); i++) {
        if (!add_listed(&parsed, json_array_get(list, i))) {
            return false;
        }
    }
    return true;
}

/* --- At a point --- */

/* The start or the end of a migration. */
typedef struct {
    int migration; /* its index in the model */
    int dest;
    bool starts;
    double time;
} migration_event;

static bool blame_migration(const demes_instance *instance, int migration)
{
    return fail(instance->why, FAIL_INVALID, NULL, "migration %d: %s",
                instance->parsed->migrations[migration].listed_as, instance->why->detail);
}

static bool evaluate_migration(const demes_instance *instance, const migration_template *parsed,
                               demes_migration *migration)
{
    const demes_deme *const from = &instance->model->demes[parsed->source];
    const demes_deme *const to = &instance->model->demes[parsed->dest];
    const double shared_start = fmin(from->start_time, to->start_time);
    const double shared_end = fmax(from->end_time, to->end_time);
    if (shared_start <= shared_end) {
        return fail(instance->why, FAIL_INVALID, NULL,
                    "\"%.60s\" and \"%.60s\" must live at the same time, but never do", from->name, to->name);
    }
    const double start = demes_evaluate(instance, parsed->start_time, shared_start);
    const double end = demes_evaluate(instance, parsed->end_time, shared_end);
    if (start > shared_start || end < shared_end || start <= end) {
        return fail(instance->why, FAIL_INVALID, NULL,
                    "it runs %s, but start_time must be above end_time, and both within the time "
                    "that \"%.60s\" and \"%.60s\" share, %s",
                    demes_phrase_of_span(start, end).text, from->name, to->name,
                    demes_phrase_of_span(shared_start, shared_end).text);
    }
    *migration = (demes_migration){parsed->source, parsed->dest, start, end,
                                   demes_evaluate(instance, parsed->rate, 0)};
    return true;
}

/* By destination, then from the past. Ends come before starts, since spans that touch do not overlap. */
static int compare_events(const void *left, const void *right)
{
    const migration_event *const a = left;
    const migration_event *const b = right;
    if (a->dest != b->dest) {
        return a->dest - b->dest;
    }
    if (a->time != b->time) {
        return a->time > b->time ? -1 : 1;
    }
    return a->starts != b->starts ? a->starts - b->starts : a->migration - b->migration;
}

/* Every migration that starts also ends, so nothing is left running from one destination to the next. */
static bool check_overlaps_and_total_rates(const demes_instance *instance, migration_event *events)
{
    const demes_model *const model = instance->model;
    const size_t count = 2 * (size_t)model->migration_count;
    qsort(events, count, sizeof *events, compare_events);

    const migration_event *running_from[DEMES_MAX_DEMES] = {NULL};
    double total_rate = 0;
    for (const migration_event *next = events; next < events + count; next++) {
        const demes_migration *const migration = &model->migrations[next->migration];
        const migration_event *const overlapping = running_from[migration->source];
        running_from[migration->source] = next->starts ? next : NULL;
        total_rate += next->starts ? migration->rate : -migration->rate;
        if (next->starts && overlapping != NULL) {
            fail(
                instance->why, FAIL_INVALID, NULL,
                "at time %s, migration %d also runs from \"%.60s\" to \"%.60s\"; give them times that do not "
                "overlap",
                demes_phrase_of_number(next->time).text,
                instance->parsed->migrations[overlapping->migration].listed_as,
                model->demes[migration->source].name, model->demes[migration->dest].name);
            return blame_migration(instance, next->migration);
        }
        if (total_rate > 1 + DEMES_MAX_EXCESS) {
            fail(instance->why, FAIL_INVALID, NULL,
                 "at time %s it brings the rates into \"%.60s\" to %.9g; they must sum to at most 1",
                 demes_phrase_of_number(next->time).text, model->demes[migration->dest].name, total_rate);
            return blame_migration(instance, next->migration);
        }
    }
    return true;
}

bool demes_instantiate_migrations(const demes_instance *instance)
{
    demes_model *const model = instance->model;
    model->migration_count = instance->parsed->migration_count;
    model->migrations = must_allocate((size_t)model->migration_count * sizeof *model->migrations);
    migration_event *const events = must_allocate(2 * (size_t)model->migration_count * sizeof *events);
    bool ok = true;
    for (int i = 0; ok && i < model->migration_count; i++) {
        demes_migration *const migration = &model->migrations[i];
        ok = evaluate_migration(instance, &instance->parsed->migrations[i], migration) ||
             blame_migration(instance, i);
        events[2 * i] = (migration_event){i, migration->dest, true, migration->start_time};
        events[2 * i + 1] = (migration_event){i, migration->dest, false, migration->end_time};
    }
    ok = ok && check_overlaps_and_total_rates(instance, events);
    free(events);
    return ok;
}
