/*
 * Pairwise aggregation, a node or a group at a time.
 *
 * In each round every unpaired node chooses the unpaired neighbour that it loses least with. The loss is
 * symmetric, so the best choice of a neighbourhood is mutual, and mutual choices become pairs. A node that is
 * left over joins a pair beside it if that costs little. No result depends on the order of the threads.
 */
#pragma once

#include "gpu/kinds/relax/amg/graph_task.h"

PORTABLE void start_pairing(const graph_task *task, int node)
{
    const graph *const network = &task->network;
    if (!task->pairs.is_first) {
        task->pairs.partners[node] = UNPAIRED;
        return;
    }
    double weight = 0;
    for (int link = network->first_link[node]; link < network->first_link[node + 1]; link++) {
        weight += network->links[link].conductance;
    }
    task->pairs.traits.weights[node] = (float)weight;
    task->pairs.partners[node] = network->leaks[node] >= DOMINANT_LEAK * weight ? NO_NODE : UNPAIRED;
}

/*
 * From 1 up. It favours the pairs that keep a uniform grid's aggregates regular. Among the rest it breaks
 * ties at random, or choices would form long chains with one mutual pair each.
 */
PORTABLE double handicap(const pairing *pairs, int node, int other)
{
    const uint64_t pair = (uint64_t)lesser(node, other) << 32 | (uint64_t)greater(node, other);
    const double random = (double)(splitmix64(pair) >> 40) * 0x1p-24;
    const bool is_regular = (pairs->traits.keys[node] ^ pairs->traits.keys[other]) <= 1;
    return (is_regular ? 1 : 1.6) + 0.2 * random;
}

PORTABLE void choose_partner(const graph_task *task, int node)
{
    const graph *const network = &task->network;
    const pairing *const pairs = &task->pairs;
    if (pairs->partners[node] != UNPAIRED) {
        return;
    }
    int best = NO_NODE;
    double best_score = INFINITY;
    for (int link = network->first_link[node]; link < network->first_link[node + 1]; link++) {
        const int other = network->links[link].neighbour;
        if (pairs->partners[other] != UNPAIRED) {
            continue;
        }
        /* In one order, so that both nodes round alike. */
        const double loss =
            merging_loss(pairs->traits.weights[lesser(node, other)],
                         pairs->traits.weights[greater(node, other)], network->links[link].conductance);
        const double score = loss * handicap(pairs, node, other);
        if (loss <= pairs->max_loss && score < best_score) {
            best = other;
            best_score = score;
        }
    }
    pairs->choices[node] = best;
}

PORTABLE void accept_partner(const graph_task *task, int node)
{
    const pairing *const pairs = &task->pairs;
    const int choice = pairs->partners[node] == UNPAIRED ? pairs->choices[node] : NO_NODE;
    if (choice != NO_NODE && pairs->choices[choice] == node) {
        pairs->partners[node] = choice;
    }
}

/* The paired neighbour that a node is tied to best, if the tie is a large share of its weight; else itself.
 */
PORTABLE int neighbour_to_join(const graph *network, const pairing *pairs, int node)
{
    int best = node;
    double strongest = 2 * pairs->traits.weights[node] / pairs->max_loss;
    for (int link = network->first_link[node]; link < network->first_link[node + 1]; link++) {
        const graph_link tie = network->links[link];
        if (pairs->partners[tie.neighbour] >= 0 && tie.conductance > strongest) {
            best = tie.neighbour;
            strongest = tie.conductance;
        }
    }
    return best;
}

/* Sums the leaders. */
PORTABLE void find_leader(const graph_task *task, int node, graph_reduction *reduction)
{
    const pairing *const pairs = &task->pairs;
    const int joined =
        pairs->partners[node] == UNPAIRED ? neighbour_to_join(&task->network, pairs, node) : node;
    const int partner = pairs->partners[joined];
    const int leader = partner == UNPAIRED ? node : (int)lesser(joined, partner);
    pairs->choices[node] = leader;
    pairs->numbers[node] = leader == node;
    reduction->sums[0] += leader == node;
}

PORTABLE void find_parent(const graph_task *task, int node)
{
    const int leader = task->pairs.choices[node];
    task->groups.parents[node] = leader == NO_NODE ? NO_NODE : task->pairs.numbers[leader];
}

/* Through one more pairing. */
PORTABLE void follow_parent(const graph_task *task, int node)
{
    const int parent = task->groups.parents[node];
    task->groups.parents[node] = parent == NO_NODE ? NO_NODE : task->later_parents[parent];
}

PORTABLE void count_member(const graph_task *task, int node)
{
    if (task->groups.parents[node] != NO_NODE) {
        count_atomically(&task->groups.first_member[task->groups.parents[node]]);
    }
}

PORTABLE void list_member(const graph_task *task, int node)
{
    const int parent = task->groups.parents[node];
    if (parent != NO_NODE) {
        task->groups.members[task->groups.first_member[parent] + count_atomically(&task->counters[parent])] =
            node;
    }
}

/* The gaps of Shell's sort, which ends after a gap of 1. Most lists are short, but a few are very long. */
PORTABLE int next_gap(int gap)
{
    return gap > 1 ? gap / 3 + 1 : 0;
}

/* Threads listed them in any order, and sums over them must have one. */
PORTABLE void sort_members(const graph_task *task, int group)
{
    int *const members = task->groups.members + task->groups.first_member[group];
    const int count = task->groups.first_member[group + 1] - task->groups.first_member[group];
    for (int gap = next_gap(count); gap > 0; gap = next_gap(gap)) {
        for (int next = gap; next < count; next++) {
            const int moved = members[next];
            int place = next;
            for (; place >= gap && members[place - gap] > moved; place -= gap) {
                members[place] = members[place - gap];
            }
            members[place] = moved;
        }
    }
}

PORTABLE void sort_links(graph_link *links, int count)
{
    for (int gap = next_gap(count); gap > 0; gap = next_gap(gap)) {
        for (int next = gap; next < count; next++) {
            const graph_link moved = links[next];
            int place = next;
            for (; place >= gap && links[place - gap].neighbour > moved.neighbour; place -= gap) {
                links[place] = links[place - gap];
            }
            links[place] = moved;
        }
    }
}

PORTABLE void count_room(const graph_task *task, int group)
{
    const grouping *const groups = &task->groups;
    int links = 0;
    for (int member = groups->first_member[group]; member < groups->first_member[group + 1]; member++) {
        const int node = groups->members[member];
        links += task->network.first_link[node + 1] - task->network.first_link[node];
    }
    task->merge.first_room[group] = links;
}

/* Adds up the links of a sorted list that lead to the same neighbour, and returns how many are left. */
PORTABLE int add_parallel_links(graph_link *links, int count)
{
    int kept = 0;
    for (int next = 0; next < count;) {
        const int neighbour = links[next].neighbour;
        double sum = 0;
        for (; next < count && links[next].neighbour == neighbour; next++) {
            sum += links[next].conductance;
        }
        links[kept].neighbour = neighbour;
        links[kept++].conductance = (float)sum;
    }
    return kept;
}

/* Leaves a group's links in its room and their count in the coarse `first_link`, and sums that count. */
PORTABLE void merge_links(const graph_task *task, int group, graph_reduction *reduction)
{
    const graph *const fine = &task->network;
    const grouping *const groups = &task->groups;
    const merging *const merge = &task->merge;
    graph_link *const room = merge->room + merge->first_room[group];
    int count = 0;
    double leak = 0;
    double weight = 0;
    for (int member = groups->first_member[group]; member < groups->first_member[group + 1]; member++) {
        const int node = groups->members[member];
        leak += fine->leaks[node];
        weight += merge->fine_traits.weights[node];
        for (int link = fine->first_link[node]; link < fine->first_link[node + 1]; link++) {
            const graph_link outward = {groups->parents[fine->links[link].neighbour],
                                        fine->links[link].conductance};
            if (outward.neighbour == NO_NODE) {
                leak += outward.conductance;
            } else if (outward.neighbour != group) {
                room[count++] = outward;
            }
        }
    }
    sort_links(room, count);
    count = add_parallel_links(room, count);
    merge->coarse.first_link[group] = count;
    merge->coarse.leaks[group] = (float)leak;
    merge->coarse_traits.weights[group] = (float)weight;
    merge->coarse_traits.keys[group] =
        merge->fine_traits.keys[groups->members[groups->first_member[group]]] >> 1;
    reduction->sums[0] += count;
}

PORTABLE void copy_links(const graph_task *task, int group)
{
    const graph *const coarse = &task->merge.coarse;
    const graph_link *room = task->merge.room + task->merge.first_room[group];
    double diagonal = coarse->leaks[group];
    for (int link = coarse->first_link[group]; link < coarse->first_link[group + 1]; link++) {
        coarse->links[link] = *room++;
        diagonal += coarse->links[link].conductance;
    }
    coarse->diagonals[group] = (float)diagonal;
}
