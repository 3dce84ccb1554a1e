#include "protocol/formats/demes/migrations.h"

#include "protocol/base/memory.h"
#include "protocol/formats/demes/fields.h"

#include <math.h>
#include <stdlib.h>

/* The start or the end of a migration. */
typedef struct {
    int migration; /* its index in the model */
    int listed_as; /* its place in the user's list, from 1 */
    int dest;
    bool starts;
    double time;
} migration_event;

typedef struct {
    demes_resolver *resolver;
    int listed_as;
    size_t capacity;         /* in migrations */
    migration_event *events; /* two for each migration */
} migration_list;

static void reserve(migration_list *list, size_t capacity)
{
    demes_model *const model = list->resolver->model;
    model->migrations = must_resize(model->migrations, capacity * sizeof *model->migrations);
    list->events = must_resize(list->events, 2 * capacity * sizeof *list->events);
    list->capacity = capacity;
}

static void append(migration_list *list, demes_migration migration)
{
    demes_model *const model = list->resolver->model;
    if ((size_t)model->migration_count == list->capacity) {
        reserve(list, 2 * list->capacity);
    }
    const int index = model->migration_count++;
    model->migrations[index] = migration;
    list->events[2 * index] =
        (migration_event){index, list->listed_as, migration.dest, true, migration.start_time};
    list->events[2 * index + 1] =
        (migration_event){index, list->listed_as, migration.dest, false, migration.end_time};
}

static bool add_one_way(migration_list *list, const demes_entry *entry, int source_index, int dest_index)
{
    const demes_resolver *const resolver = list->resolver;
    const demes_deme *const from = &resolver->model->demes[source_index];
    const demes_deme *const to = &resolver->model->demes[dest_index];
    if (from == to) {
        return demes_refuse(resolver, "it joins \"%.60s\" to itself; its demes must differ", from->name);
    }
    const double shared_start = fmin(from->start_time, to->start_time);
    const double shared_end = fmax(from->end_time, to->end_time);
    if (shared_start <= shared_end) {
        return demes_refuse(resolver, "\"%.60s\" and \"%.60s\" must live at the same time, but never do",
                            from->name, to->name);
    }
    const double start = demes_number(entry, "start_time", shared_start);
    const double end = demes_number(entry, "end_time", shared_end);
    if (start > shared_start || end < shared_end || start <= end) {
        return demes_refuse(resolver,
                            "it runs %s, but start_time must be above end_time, and both within the time "
                            "that \"%.60s\" and \"%.60s\" share, %s",
                            demes_phrase_of_span(start, end).text, from->name, to->name,
                            demes_phrase_of_span(shared_start, shared_end).text);
    }
    if (!demes_check_limit(resolver, (size_t)resolver->model->migration_count + 1, DEMES_MAX_MIGRATIONS,
                           "migrations, counting each direction between each pair of demes")) {
        return false;
    }
    append(list, (demes_migration){source_index, dest_index, start, end, demes_number(entry, "rate", 0)});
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
static bool check_overlaps_and_total_rates(const migration_list *list)
{
    demes_resolver *const resolver = list->resolver;
    const demes_model *const model = resolver->model;
    const size_t count = 2 * (size_t)model->migration_count;
    qsort(list->events, count, sizeof *list->events, compare_events);

    const migration_event *running_from[DEMES_MAX_DEMES] = {NULL};
    double total_rate = 0;
    for (const migration_event *next = list->events; next < list->events + count; next++) {
        const demes_migration *const migration = &model->migrations[next->migration];
        const migration_event *const overlapping = running_from[migration->source];
        running_from[migration->source] = next->starts ? next : NULL;
        total_rate += next->starts ? migration->rate : -migration->rate;
        if (next->starts && overlapping != NULL) {
            demes_set_place(resolver, "migration %d", next->listed_as);
            return demes_refuse(resolver,
                                "at time %s, migration %d also runs from \"%.60s\" to \"%.60s\"; give "
                                "them times that do not overlap",
                                demes_phrase_of_number(next->time).text, overlapping->listed_as,
                                model->demes[migration->source].name, model->demes[migration->dest].name);
        }
        if (total_rate > 1 + DEMES_MAX_EXCESS) {
            demes_set_place(resolver, "migration %d", next->listed_as);
            return demes_refuse(resolver,
                                "at time %s it brings the rates into \"%.60s\" to %.9g; they must sum "
                                "to at most 1",
                                demes_phrase_of_number(next->time).text, model->demes[migration->dest].name,
                                total_rate);
        }
    }
    return true;
}

bool demes_resolve_migrations(demes_resolver *resolver, const json_t *list)
{
    migration_list resolved = {.resolver = resolver};
    reserve(&resolved, json_array_size(list)); /* enough unless some are symmetric */
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        ok = add_listed(&resolved, json_array_get(list, i));
    }
    ok = ok && check_overlaps_and_total_rates(&resolved);
    free(resolved.events);
    return ok;
}
