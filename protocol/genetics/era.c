/* Where each deme's parents come from: its ancestors, then the pulses in their order, then migration. */
#include "protocol/genetics/history.h"

/* Shares of the demes of the generation before, by slot. */
typedef struct {
    double of[MAX_LIVING];
} parent_shares;

static void add_scaled(parent_shares *into, double share, const parent_shares *from)
{
    for (int slot = 0; slot < MAX_LIVING; slot++) {
        into->of[slot] += share * from->of[slot];
    }
}

static parent_shares all_from(const era *found, int deme)
{
    parent_shares pure = {0};
    pure.of[history_slot(&found->parents, deme)] = 1;
    return pure;
}

static parent_shares from_ancestry(const era *found, const demes_model *graph, int deme)
{
    if (history_slot(&found->parents, deme) >= 0) {
        return all_from(found, deme);
    }
    parent_shares mixed = {0};
    for (int i = 0; i < graph->demes[deme].ancestor_count; i++) {
        const demes_share ancestor = graph->demes[deme].ancestors[i];
        mixed.of[history_slot(&found->parents, ancestor.deme)] += ancestor.proportion;
    }
    return mixed;
}

static void apply_pulse(const era *found, const demes_pulse *pulse, parent_shares *children)
{
    parent_shares mixed = {0};
    double kept = 1;
    for (int i = 0; i < pulse->source_count; i++) {
        const demes_share contributor = pulse->sources[i];
        const int slot = history_slot(&found->children, contributor.deme);
        const parent_shares from =
            slot >= 0 ? children[slot] : all_from(found, contributor.deme); /* it may end just now */
        add_scaled(&mixed, contributor.proportion, &from);
        kept -= contributor.proportion;
    }
    parent_shares *const dest = &children[history_slot(&found->children, pulse->dest)];
    add_scaled(&mixed, fmax(kept, 0), dest);
    *dest = mixed;
}

/* Those of one pair of demes do not overlap, so only the first that lasts until `time` can apply. */
static double migration_rate(const demes_model *graph, int source, int dest, double time)
{
    const demes_migration *first = graph->migrations;
    const demes_migration *const end = first + graph->migration_count;
    for (const demes_migration *last = end; first < last;) {
        const demes_migration *const middle = first + (last - first) / 2;
        const int order = middle->dest != dest ? middle->dest - dest : middle->source - source;
        if (order < 0 || (order == 0 && middle->end_time > time)) {
            first = middle + 1;
        } else {
            last = middle;
        }
    }
    const bool applies =
        first < end && first->dest == dest && first->source == source && first->start_time > time;
    return applies ? first->rate : 0;
}

static parent_shares after_migration(const era *found, const demes_model *graph, double time,
                                     const parent_shares *children, int slot)
{
    parent_shares mixed = {0};
    double kept = 1;
    for (int source = 0; source < found->children.count; source++) {
        const double rate =
            migration_rate(graph, found->children.demes[source], found->children.demes[slot], time);
        add_scaled(&mixed, rate, &children[source]);
        kept -= rate;
    }
    add_scaled(&mixed, fmax(kept, 0), &children[slot]);
    return mixed;
}

/* Time runs backwards, so this is the greatest time, up to `limit`, of a start, an end or a pulse; else 0. */
static double next_event_time(const population_model *model, double limit)
{
    int count = 0; /* of those up to the limit */
    for (int last = model->event_count; count < last;) {
        const int middle = (count + last) / 2;
        if (model->event_times[middle] <= limit) {
            count = middle + 1;
        } else {
            last = middle;
        }
    }
    return count > 0 ? model->event_times[count - 1] : 0;
}

static int first_pulse_from(const demes_model *graph, double time)
{
    int first = 0;
    for (int last = graph->pulse_count; first < last;) {
        const int middle = (first + last) / 2;
        if (graph->pulses[middle].time > time) {
            first = middle + 1;
        } else {
            last = middle;
        }
    }
    return first;
}

/* The specification lets proportions miss a sum of 1 by a little, which would act as selection. */
static void store_normalised(era *found, int child, const parent_shares *mixed)
{
    double sum = 0;
    for (int parent = 0; parent < MAX_LIVING; parent++) {
        sum += mixed->of[parent];
    }
    for (int parent = 0; parent < MAX_LIVING; parent++) {
        found->shares[child][parent] = mixed->of[parent] / sum;
        found->mixes = found->mixes || found->shares[child][parent] != (child == parent);
    }
}

void history_era(const population_model *model, int64_t generation, era *found)
{
    const demes_model *const graph = &model->graph;
    const double time = (double)(model->generations - generation);
    const double event = next_event_time(model, time + 1);
    *found = (era){
        .last_generation = event == time + 1 ? generation : model->generations - (int64_t)event,
        .parents = history_living(model, generation - 1),
        .children = history_living(model, generation),
    };
    found->mixes = found->parents.count != found->children.count;

    parent_shares children[MAX_LIVING] = {0};
    for (int slot = 0; slot < found->children.count; slot++) {
        children[slot] = from_ancestry(found, graph, found->children.demes[slot]);
    }
    for (int i = first_pulse_from(graph, time + 1);
         i < graph->pulse_count && graph->pulses[i].time == time + 1; i++) {
        apply_pulse(found, &graph->pulses[i], children);
    }
    for (int slot = 0; slot < found->children.count; slot++) {
        const parent_shares mixed = after_migration(found, graph, time, children, slot);
        store_normalised(found, slot, &mixed);
    }
}
