#include "gpu/kinds/relax/amg/coarsen.h"

#include "gpu/kinds/relax/amg/coarsening_ops.h"

enum {
    CHOOSING_ROUNDS = 4
};

/* A graph between two pairings. */
typedef struct {
    graph network;
    int64_t link_count;
    node_traits traits;
} stage;

static int *allocate_numbers(const graph_runner *runner, int count)
{
    return graph_allocate(runner, count, sizeof(int));
}

/* Fills in `parents`, and returns the count of groups. */
static int pair_up(const graph_runner *runner, const stage *fine, double max_loss, bool is_first,
                   int *parents)
{
    const int nodes = fine->network.nodes;
    graph_task task = {
        .count = nodes,
        .network = fine->network,
        .pairs = {fine->traits, max_loss, .is_first = is_first, .partners = allocate_numbers(runner, nodes),
                  .choices = allocate_numbers(runner, nodes), .numbers = allocate_numbers(runner, nodes)}};
    task.groups.parents = parents;
    graph_run(runner, GRAPH_START_PAIRING, task);
    for (int round = 0; round < CHOOSING_ROUNDS; round++) {
        graph_run(runner, GRAPH_CHOOSE_PARTNER, task);
        graph_run(runner, GRAPH_ACCEPT_PARTNER, task);
    }
    const int groups = (int)graph_reduce(runner, GRAPH_FIND_LEADER, task).sums[0];
    graph_scan(runner, task.pairs.numbers, nodes);
    graph_run(runner, GRAPH_FIND_PARENT, task);
    device_release(runner->stream, task.pairs.partners);
    device_release(runner->stream, task.pairs.choices);
    device_release(runner->stream, task.pairs.numbers);
    return groups;
}

static void list_members(const graph_runner *runner, grouping *groups, int nodes, int count)
{
    groups->first_member = allocate_numbers(runner, count);
    groups->members = allocate_numbers(runner, nodes);
    graph_task task = {.count = nodes, .groups = *groups, .counters = allocate_numbers(runner, count)};
    graph_run(runner, GRAPH_COUNT_MEMBER, task);
    graph_scan(runner, groups->first_member, count + 1);
    graph_run(runner, GRAPH_LIST_MEMBER, task);
    task.count = count;
    graph_run(runner, GRAPH_SORT_MEMBERS, task);
    device_release(runner->stream, task.counters);
}

/* The graph whose nodes are these groups, each link the sum of those between two of them. */
static stage merged(const graph_runner *runner, const stage *fine, int *parents, int count)
{
    stage coarse = {.network = graph_allocate_nodes(runner, count),
                    .traits = {graph_allocate(runner, count, sizeof(float)),
                               graph_allocate(runner, count, sizeof(uint32_t))}};
    graph_task task = {.count = count,
                       .network = fine->network,
                       .merge = {coarse.network, fine->traits, coarse.traits,
                                 .first_room = allocate_numbers(runner, count),
                                 .room = graph_allocate(runner, fine->link_count, sizeof(graph_link))}};
    task.groups.parents = parents;
    list_members(runner, &task.groups, fine->network.nodes, count);
    graph_run(runner, GRAPH_COUNT_ROOM, task);
    graph_scan(runner, task.merge.first_room, count + 1);
    coarse.link_count = (int64_t)graph_reduce(runner, GRAPH_MERGE_LINKS, task).sums[0];
    device_release(runner->stream, task.groups.first_member);
    device_release(runner->stream, task.groups.members);

    coarse.network.links = graph_allocate(runner, coarse.link_count, sizeof(graph_link));
    task.merge.coarse = coarse.network;
    graph_scan(runner, coarse.network.first_link, count + 1);
    graph_run(runner, GRAPH_COPY_LINKS, task);
    device_release(runner->stream, task.merge.first_room);
    device_release(runner->stream, task.merge.room);
    return coarse;
}

static stage paired(const graph_runner *runner, const stage *fine, double max_loss, bool is_first,
                    int *parents)
{
    const stage coarse = merged(runner, fine, parents, pair_up(runner, fine, max_loss, is_first, parents));
    device_release(runner->stream, fine->traits.weights);
    return coarse;
}

keyed_graph graph_coarsen(const graph_runner *runner, keyed_graph fine, int pairings, double max_loss,
                          grouping *groups)
{
    const int nodes = fine.network.nodes;
    *groups = (grouping){.parents = allocate_numbers(runner, nodes)};
    const stage first = {
        fine.network, fine.link_count, {graph_allocate(runner, nodes, sizeof(float)), fine.keys}};
    stage latest = paired(runner, &first, max_loss, true, groups->parents);
    for (int done = 1; done < pairings && latest.link_count > 0; done++) {
        const stage earlier = latest;
        int *const parents = allocate_numbers(runner, earlier.network.nodes);
        latest = paired(runner, &earlier, max_loss, false, parents);
        graph_run(runner, GRAPH_FOLLOW_PARENT,
                  (graph_task){.count = nodes, .groups = *groups, .later_parents = parents});
        device_release(runner->stream, parents);
        device_release(runner->stream, earlier.traits.keys);
        graph_release(runner, earlier.network);
    }
    device_release(runner->stream, latest.traits.weights);
    list_members(runner, groups, nodes, latest.network.nodes);
    return (keyed_graph){latest.network, latest.link_count, latest.traits.keys};
}
