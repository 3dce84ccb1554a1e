/* Walks a model from its latest sample into the past, as lineages do, and then reverses what it met. */
#include "protocol/genetics/diffusion/timeline.h"

#include "protocol/base/memory.h"
#include "protocol/base/reproducible.h"

#include <stdlib.h>

enum {
    MAX_MIGRATIONS_AT_ONCE = MAX_DEMES_AT_ONCE * (MAX_DEMES_AT_ONCE - 1)
};

/* In the order in which the walk meets those of one time: the reverse of that in which they act. */
typedef enum {
    MIGRATION_STARTS,
    MIGRATION_ENDS,
    EPOCH_ENDS,
    PULSE_ACTS,
    DEME_STARTS,
    SAMPLE_IS_TAKEN
} event_type;

typedef struct {
    double time;
    event_type type;
    int index; /* of the migration, deme, pulse or sample */
} event;

typedef struct {
    event *events;
    size_t count;
} event_list;

typedef struct {
    const demes_model *graph;
    timeline *built;
    int *epochs_met; /* by deme */
    followed_demes followed;
    double lineages[MAX_FOLLOWED];
    int migrations[MAX_MIGRATIONS_AT_ONCE];
    int migration_count;
} model_walk;

int followed_place(const followed_demes *followed, int deme)
{
    for (int place = 0; place < followed->count; place++) {
        if (followed->demes[place] == deme) {
            return place;
        }
    }
    return -1;
}

static void add_event(event_list *list, double time, event_type type, int index)
{
    if (isfinite(time)) {
        list->events = must_grow(list->events, list->count, sizeof *list->events);
        list->events[list->count++] = (event){time, type, index};
    }
}

static int compare_events(const void *first, const void *second)
{
    const event *const one = first;
    const event *const other = second;
    if (one->time != other->time) {
        return one->time < other->time ? -1 : 1;
    }
    return one->type != other->type ? (int)one->type - (int)other->type : other->index - one->index;
}

static event_list list_events(const timeline *built)
{
    const demes_model *const graph = &built->instance->graph;
    event_list list = {0};
    for (int i = 0; i < built->sample->axis_count; i++) {
        add_event(&list, built->instance->sample_times[i], SAMPLE_IS_TAKEN, i);
    }
    for (int i = 0; i < graph->deme_count; i++) {
        add_event(&list, graph->demes[i].start_time, DEME_STARTS, i);
        for (int epoch = 0; epoch < graph->demes[i].epoch_count; epoch++) {
            add_event(&list, graph->demes[i].epochs[epoch].end_time, EPOCH_ENDS, i);
        }
    }
    for (int i = 0; i < graph->migration_count; i++) {
        add_event(&list, graph->migrations[i].start_time, MIGRATION_STARTS, i);
        add_event(&list, graph->migrations[i].end_time, MIGRATION_ENDS, i);
    }
    for (int i = 0; i < graph->pulse_count; i++) {
        add_event(&list, graph->pulses[i].time, PULSE_ACTS, i);
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): there is always a sample */
    qsort(list.events, list.count, sizeof *list.events, compare_events);
    return list;
}

static bool is_last_of_its_time(const event_list *list, size_t i)
{
    return i + 1 == list->count || list->events[i + 1].time != list->events[i].time;
}

/* What happens after the latest sample does not count. */
static bool count_demes_at_once(timeline *built, const event_list *list, failure *why)
{
    int alive = 0;
    int taken = built->sample->axis_count;
    for (size_t i = 0; i < list->count; i++) {
        const event *const met = &list->events[i];
        alive += met->type == EPOCH_ENDS && met->time == built->instance->graph.demes[met->index].end_time;
        alive -= met->type == DEME_STARTS;
        taken -= met->type == SAMPLE_IS_TAKEN;
        if (!is_last_of_its_time(list, i) || taken == built->sample->axis_count) {
            continue;
        }
        if (alive + taken > MAX_DEMES_AT_ONCE) {
            return fail(
                why, FAIL_TOO_LARGE, "demes",
                "the model has %d demes%s until %g generations ago, and a spectrum can have %d at once",
                alive + taken, taken > 0 ? ", counting samples already taken," : "", met->time,
                MAX_DEMES_AT_ONCE);
        }
        built->demes_at_once = (int)greater(built->demes_at_once, alive + taken);
    }
    return true;
}

static void follow(model_walk *walk, int deme, double lineages)
{
    int place = followed_place(&walk->followed, deme);
    if (place < 0) {
        place = walk->followed.count++;
        walk->followed.demes[place] = deme;
        walk->lineages[place] = 0;
    }
    walk->lineages[place] += lineages;
}

static void stop_following(model_walk *walk, int place)
{
    const int last = --walk->followed.count;
    walk->followed.demes[place] = walk->followed.demes[last];
    walk->lineages[place] = walk->lineages[last];
}

static episode *add_episode(model_walk *walk, episode_type type, int deme)
{
    timeline *const built = walk->built;
    built->episodes = must_grow(built->episodes, (size_t)built->episode_count, sizeof *built->episodes);
    episode *const added = &built->episodes[built->episode_count++];
    *added = (episode){.type = type, .followed = walk->followed, .deme = deme};
    return added;
}

static void trace_to_sources(model_walk *walk, episode_type type, int deme, const demes_share *sources,
                             int source_count)
{
    const int place = followed_place(&walk->followed, deme);
    if (place < 0) {
        return;
    }
    const double lineages = walk->lineages[place];
    if (type == EPISODE_BIRTH) {
        stop_following(walk, place);
    }
    for (int i = 0; i < source_count; i++) {
        follow(walk, sources[i].deme, lineages * sources[i].proportion);
    }
    episode *const added = add_episode(walk, type, deme);
    added->sources = sources;
    added->source_count = source_count;
}

static void forget_migration(model_walk *walk, int migration)
{
    int place = 0;
    while (walk->migrations[place] != migration) {
        place++;
    }
    walk->migrations[place] = walk->migrations[--walk->migration_count];
}

static void meet_event(model_walk *walk, const event *met, double latest_sample)
{
    const demes_model *const graph = walk->graph;
    switch (met->type) {
    case MIGRATION_STARTS:
        if (met->time > latest_sample) {
            forget_migration(walk, met->index);
        }
        break;
    case MIGRATION_ENDS:
        if (graph->migrations[met->index].start_time > latest_sample) {
            walk->migrations[walk->migration_count++] = met->index;
        }
        break;
    case EPOCH_ENDS:
        walk->epochs_met[met->index]++;
        break;
    case PULSE_ACTS: {
        const demes_pulse *const pulse = &graph->pulses[met->index];
        trace_to_sources(walk, EPISODE_PULSE, pulse->dest, pulse->sources, pulse->source_count);
        break;
    }
    case DEME_STARTS: {
        const demes_deme *const deme = &graph->demes[met->index];
        trace_to_sources(walk, EPISODE_BIRTH, met->index, deme->ancestors, deme->ancestor_count);
        break;
    }
    case SAMPLE_IS_TAKEN: {
        const sample_axis *const sample = &walk->built->sample->axes[met->index];
        follow(walk, sample->deme, (double)sample->chromosomes);
        add_episode(walk, EPISODE_SAMPLE, sample->deme)->sample = met->index;
        break;
    }
    }
}

/* And the sources of their migrants, and so on. */
static void follow_migrants(model_walk *walk)
{
    int before = 0;
    while (walk->followed.count > before) {
        before = walk->followed.count;
        for (int i = 0; i < walk->migration_count; i++) {
            const demes_migration *const migration = &walk->graph->migrations[walk->migrations[i]];
            if (followed_place(&walk->followed, migration->dest) >= 0) {
                follow(walk, migration->source, 0);
            }
        }
    }
}

static size_curve size_from(const demes_epoch *epoch, double time, double inbreeding)
{
    const double chromosomes_each = 2 / (1 + inbreeding);
    const double generations = epoch->start_time - epoch->end_time;
    size_curve size = {.recent = epoch->end_size * chromosomes_each};
    if (epoch->start_size == epoch->end_size) {
        return size;
    }
    if (epoch->size_function == DEMES_LINEAR) {
        size.slope = (epoch->start_size - epoch->end_size) * chromosomes_each / generations;
    } else {
        size.growth = REPRODUCIBLE(log)(epoch->start_size / epoch->end_size) / generations;
    }
    size.recent = size_at_age(size, time - epoch->end_time);
    return size;
}

static void describe_deme(model_walk *walk, episode *interval, int place, double end_time)
{
    const int index = walk->followed.demes[place];
    const demes_deme *const deme = &walk->graph->demes[index];
    const demes_epoch *const epoch = &deme->epochs[deme->epoch_count - walk->epochs_met[index]];
    deme_in_interval *const described = &interval->demes[place];
    described->inbreeding = diffusion_inbreeding(walk->built->instance, index, epoch);
    described->size = size_from(epoch, end_time, described->inbreeding);
    described->lineages = walk->lineages[place];

    /* The lineages coalesce no more slowly than at its largest size. */
    const double most = fmax(described->size.recent, size_at_age(described->size, interval->generations));
    walk->lineages[place] /= 1 + walk->lineages[place] * interval->generations / (2 * most);
    walk->built->most_chromosomes = fmax(walk->built->most_chromosomes, most);
}

static void add_interval(model_walk *walk, episode_type type, double start_time, double end_time)
{
    follow_migrants(walk);
    const demes_model *const graph = walk->graph;
    episode *const interval = add_episode(walk, type, -1);
    interval->generations = start_time - end_time;
    for (int place = 0; place < walk->followed.count; place++) {
        describe_deme(walk, interval, place, end_time);
    }
    for (int i = 0; i < walk->migration_count; i++) {
        const demes_migration *const migration = &graph->migrations[walk->migrations[i]];
        const int dest = followed_place(&walk->followed, migration->dest);
        if (dest >= 0) {
            interval->demes[dest].migration[followed_place(&walk->followed, migration->source)] =
                migration->rate;
        }
    }
}

static void walk_into_past(timeline *built, const event_list *list)
{
    double latest_sample = INFINITY;
    for (int i = 0; i < built->sample->axis_count; i++) {
        latest_sample = fmin(latest_sample, built->instance->sample_times[i]);
    }
    model_walk walk = {.graph = &built->instance->graph, .built = built};
    walk.epochs_met = must_allocate((size_t)walk.graph->deme_count * sizeof *walk.epochs_met);
    for (size_t i = 0; i < list->count; i++) {
        const event *const met = &list->events[i];
        meet_event(&walk, met, latest_sample);
        if (i + 1 == list->count) {
            add_interval(&walk, EPISODE_EQUILIBRIUM, met->time, met->time);
        } else if (is_last_of_its_time(list, i) && met->time >= latest_sample) {
            add_interval(&walk, EPISODE_INTERVAL, met[1].time, met->time);
        }
    }
    free(walk.epochs_met);
}

static void reverse_episodes(timeline *built)
{
    for (int first = 0, last = built->episode_count - 1; first < last; first++, last--) {
        const episode kept = built->episodes[first];
        built->episodes[first] = built->episodes[last];
        built->episodes[last] = kept;
    }
}

static bool sources_are_older(const demes_model *graph, const demes_share *sources, int count, double time)
{
    for (int i = 0; i < count; i++) {
        if (graph->demes[sources[i].deme].start_time <= time) {
            return false;
        }
    }
    return true;
}

/* Times that differ in the model's units may not in generations, and the walk relies on their order. */
static bool times_differ(const diffusion_instance *instance, const sample_plan *sample)
{
    const demes_model *const graph = &instance->graph;
    bool differ = true;
    for (const demes_deme *deme = graph->demes; deme < graph->demes + graph->deme_count; deme++) {
        differ &= sources_are_older(graph, deme->ancestors, deme->ancestor_count, deme->start_time);
        for (int i = 0; i < deme->epoch_count; i++) {
            differ &= deme->epochs[i].start_time > deme->epochs[i].end_time;
        }
    }
    for (int i = 0; i < graph->migration_count; i++) {
        differ &= graph->migrations[i].start_time > graph->migrations[i].end_time;
    }
    for (int i = 0; i < graph->pulse_count; i++) {
        const demes_pulse *const pulse = &graph->pulses[i];
        differ &= sources_are_older(graph, pulse->sources, pulse->source_count, pulse->time);
    }
    for (int i = 0; i < sample->axis_count; i++) {
        differ &= graph->demes[sample->axes[i].deme].start_time > instance->sample_times[i];
    }
    return differ;
}

bool timeline_build(const diffusion_instance *instance, const sample_plan *sample, timeline *built,
                    failure *why)
{
    *built = (timeline){.instance = instance, .sample = sample};
    if (!times_differ(instance, sample)) {
        return fail(why, FAIL_INVALID, "demes",
                    "some times cannot be told apart once they are in generations");
    }
    const event_list list = list_events(built);
    const bool fits = count_demes_at_once(built, &list, why);
    if (fits) {
        walk_into_past(built, &list);
        reverse_episodes(built);
    }
    free(list.events);
    return fits;
}

void timeline_free(timeline *self)
{
    free(self->episodes);
    *self = (timeline){0};
}

double timeline_root_chromosomes(const timeline *self)
{
    return self->episodes[0].demes[0].size.recent;
}
