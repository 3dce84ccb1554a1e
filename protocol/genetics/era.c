/* Where each deme's parents come from: its ancestors, then the pulses in their order, then migration. */
#include "protocol/genetics/history.h"

/* Shares of the demes of the generation before, by slot. */
typedef struct {
    double of[MAX_LIVING];
} blend;

static void pour(blend *into, double share, const blend *from)
{
    for (int slot = 0; slot < MAX_LIVING; slot++) {
        into->of[slot] += share * from->of[slot];
    }
}

static blend purely(const era *found, int deme)
{
    blend pure = {0};
    pure.of[history_slot(&found->parents, deme)] = 1;
    return pure;
}

static blend from_ancestry(const era *found, const demes_model *graph, int deme)
{
    if (history_slot(&found->parents, deme) >= 0) {
        return purely(found, deme);
    }
    blend mixed = {0};
    for (int i = 0; i < graph->demes[deme].ancestor_count; i++) {
        const demes_share ancestor = graph->demes[deme].ancestors[i];
        mixed.of[history_slot(&found->parents, ancestor.deme)] += ancestor.proportion;
    }
    return mixed;
}

static void apply_pulse(const era *found, const demes_pulse *pulse, blend *children)
{
    blend mixed = {0};
    double kept = 1;
    for (int i = 0; i < pulse->source_count; i++) {
        const demes_share giver = pulse->sources[i];
        const int slot = history_slot(&found->children, giver.deme);
        const blend from = slot >= 0 ? children[slot] : purely(found, giver.deme); /* it may end just now */
        pour(&mixed, giver.proportion, &from);
        kept -= giver.proportion;
    }
    blend *const dest = &children[history_slot(&found->children, pulse->dest)];
    pour(&mixed, fmax(kept, 0), dest);
    *dest = mixed;
}

static blend after_migration(const era *found, const demes_model *graph, double time, const blend *children,
                             int slot)
{
    blend mixed = {0};
    double kept = 1;
    for (int i = 0; i < graph->migration_count; i++) {
        const demes_migration *const flow = &graph->migrations[i];
        if (flow->dest == found->children.demes[slot] && flow->start_time > time && time >= flow->end_time) {
            pour(&mixed, flow->rate, &children[history_slot(&found->children, flow->source)]);
            kept -= flow->rate;
        }
    }
    pour(&mixed, fmax(kept, 0), &children[slot]);
    return mixed;
}

static void consider(double event, double limit, double *latest)
{
    if (event <= limit) {
        *latest = fmax(*latest, event);
    }
}

/* The greatest time, up to `limit`, at which something starts, ends or happens; else 0. */
static double event_within(const demes_model *graph, double limit)
{
    double found = 0;
    for (int i = 0; i < graph->deme_count; i++) {
        consider(graph->demes[i].start_time, limit, &found);
        consider(graph->demes[i].end_time, limit, &found);
    }
    for (int i = 0; i < graph->migration_count; i++) {
        consider(graph->migrations[i].start_time, limit, &found);
        consider(graph->migrations[i].end_time, limit, &found);
    }
    for (int i = 0; i < graph->pulse_count; i++) {
        consider(graph->pulses[i].time, limit, &found);
    }
    return found;
}

/* The specification lets proportions miss a sum of 1 by a little, which would act as selection. */
static void keep_shares(era *found, int child, const blend *mixed)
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
    const double event = event_within(graph, time + 1);
    *found = (era){
        .last_generation = event == time + 1 ? generation : model->generations - (int64_t)event,
        .parents = history_living(model, generation - 1),
        .children = history_living(model, generation),
    };
    found->mixes = found->parents.count != found->children.count;

    blend children[MAX_LIVING] = {0};
    for (int slot = 0; slot < found->children.count; slot++) {
        children[slot] = from_ancestry(found, graph, found->children.demes[slot]);
    }
    for (int i = 0; i < graph->pulse_count; i++) {
        if (graph->pulses[i].time == time + 1) {
            apply_pulse(found, &graph->pulses[i], children);
        }
    }
    for (int slot = 0; slot < found->children.count; slot++) {
        const blend mixed = after_migration(found, graph, time, children, slot);
        keep_shares(found, slot, &mixed);
    }
}
