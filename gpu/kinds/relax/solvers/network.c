#include "gpu/kinds/relax/solvers/network.h"

#include "protocol/base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    UNGROUPED = -1,
    OUTER_STEPS = 6,
    FIRST_LINK_CAPACITY = 64
};

/* The worst that merging may make a two-level cycle's condition number; it is 2 or 3 on a uniform grid. */
static const double USUAL_LOSS = 8;

struct network {
    int nodes;
    int *first_link; /* of each node, and one past the last's */
    int *neighbours;
    double *conductances;
    int link_count;
    int link_capacity;
    double *leaks;
    double *diagonal;

    network *coarser; /* NULL for the last, which has no links */
    int *groups;      /* each node's, in `coarser` */
    int steps;        /* of conjugate gradients in a visit */

    double *potentials;
    double *currents; /* which become the residual */
    double *correction;
    double *direction;
    double *response;
};

static double *doubles(int count)
{
    return must_allocate((size_t)count * sizeof(double));
}

static int *integers(int count, int value)
{
    int *const all = must_allocate((size_t)count * sizeof *all);
    for (int i = 0; i < count; i++) {
        all[i] = value;
    }
    return all;
}

network *network_create(int max_nodes)
{
    network *const self = must_allocate(sizeof *self);
    *self = (network){.first_link = integers(max_nodes + 1, 0),
                      .neighbours = integers(FIRST_LINK_CAPACITY, 0),
                      .conductances = doubles(FIRST_LINK_CAPACITY),
                      .link_capacity = FIRST_LINK_CAPACITY,
                      .leaks = doubles(max_nodes),
                      .diagonal = doubles(max_nodes)};
    return self;
}

void network_link(network *self, int to, double conductance)
{
    if (self->link_count == self->link_capacity) {
        self->link_capacity += self->link_capacity / 2;
        self->neighbours =
            must_resize(self->neighbours, (size_t)self->link_capacity * sizeof *self->neighbours);
        self->conductances =
            must_resize(self->conductances, (size_t)self->link_capacity * sizeof *self->conductances);
    }
    self->neighbours[self->link_count] = to;
    self->conductances[self->link_count++] = conductance;
}

void network_end_node(network *self, double leak)
{
    const int node = self->nodes++;
    self->first_link[self->nodes] = self->link_count;
    self->leaks[node] = self->diagonal[node] = leak;
    for (int link = self->first_link[node]; link < self->link_count; link++) {
        self->diagonal[node] += self->conductances[link];
    }
}

static void free_level(network *self)
{
    void *const arrays[] = {self->first_link, self->neighbours, self->conductances, self->leaks,
                            self->diagonal,   self->groups,     self->potentials,   self->currents,
                            self->correction, self->direction,  self->response};
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        free(arrays[i]);
    }
    free(self);
}

void network_free(network *self)
{
    while (self != NULL) {
        network *const coarser = self->coarser;
        free_level(self);
        self = coarser;
    }
}

/* --- Coarsening --- */

/* The neighbour that a node loses least by merging with, among the grouped or the ungrouped; or UNGROUPED. */
static int best_partner(const network *self, const double *weights, const int *groups, int node,
                        bool is_grouped, double max_loss)
{
    int best = UNGROUPED;
    for (int link = self->first_link[node]; link < self->first_link[node + 1]; link++) {
        const int other = self->neighbours[link];
        const double share = is_grouped ? 1 : weights[other] / (weights[node] + weights[other]);
        const double loss = weights[node] * share / self->conductances[link];
        if ((groups[other] != UNGROUPED) == is_grouped && loss < max_loss) {
            max_loss = 0.99 * loss; /* so that equals are taken in order, which keeps groups regular */
            best = other;
        }
    }
    return best;
}

/* `weights` sum the last smoothed level's diagonals within each node. Returns the count. */
static int pair_up(const network *self, const double *weights, double max_loss, int *groups)
{
    int count = 0;
    for (int node = 0; node < self->nodes; node++) {
        if (groups[node] != UNGROUPED) {
            continue;
        }
        const int partner = best_partner(self, weights, groups, node, false, max_loss);
        const int leader =
            partner == UNGROUPED ? best_partner(self, weights, groups, node, true, max_loss / 2) : UNGROUPED;
        groups[node] = leader != UNGROUPED ? groups[leader] : count++;
        if (partner != UNGROUPED) {
            groups[partner] = groups[node];
        }
    }
    return count;
}

/* The network whose nodes are these groups. */
static network *merged(const network *fine, const int *groups, int count)
{
    int *const first_member = integers(count, UNGROUPED);
    int *const next_member = integers(fine->nodes, UNGROUPED);
    int *const latest_link = integers(count, UNGROUPED); /* to each group */
    for (int node = fine->nodes - 1; node >= 0; node--) {
        next_member[node] = first_member[groups[node]];
        first_member[groups[node]] = node;
    }
    network *const coarse = network_create(count);
    for (int group = 0; group < count; group++) {
        double leak = 0;
        for (int node = first_member[group]; node != UNGROUPED; node = next_member[node]) {
            leak += fine->leaks[node];
            for (int link = fine->first_link[node]; link < fine->first_link[node + 1]; link++) {
                const int other = groups[fine->neighbours[link]];
                if (latest_link[other] >= coarse->first_link[group]) {
                    coarse->conductances[latest_link[other]] += fine->conductances[link];
                } else if (other != group) {
                    latest_link[other] = coarse->link_count;
                    network_link(coarse, other, fine->conductances[link]);
                }
            }
        }
        network_end_node(coarse, leak);
    }
    free(first_member);
    free(next_member);
    free(latest_link);
    return coarse;
}

/* Into pairs of pairs. */
static void coarsen(network *self, double max_loss)
{
    self->groups = integers(self->nodes, UNGROUPED);
    const double *const weights = self->diagonal;
    network *const pairs = merged(self, self->groups, pair_up(self, weights, max_loss, self->groups));
    double *const pair_weights = doubles(pairs->nodes);
    for (int node = 0; node < self->nodes; node++) {
        pair_weights[self->groups[node]] += weights[node];
    }
    pairs->groups = integers(pairs->nodes, UNGROUPED);
    self->coarser = merged(pairs, pairs->groups, pair_up(pairs, pair_weights, max_loss, pairs->groups));
    for (int node = 0; node < self->nodes; node++) {
        self->groups[node] = pairs->groups[self->groups[node]];
    }
    free(pair_weights);
    free_level(pairs);
}

void network_prepare(network *self)
{
    double max_loss = USUAL_LOSS;
    double visits = 1;
    double allowed_work = self->link_count;
    for (network *level = self; level != NULL; level = level->coarser) {
        level->potentials = doubles(level->nodes);
        level->currents = doubles(level->nodes);
        level->correction = doubles(level->nodes);
        level->direction = doubles(level->nodes);
        level->response = doubles(level->nodes);

        /* A second step keeps the convergence, but is taken only while the work shrinks level by level. */
        level->steps = 2 * visits * level->link_count <= allowed_work && level->link_count > 0 ? 2 : 1;
        visits *= level->steps;
        allowed_work *= 0.9;
        if (level->link_count > 0) {
            coarsen(level, max_loss);
            max_loss = level->coarser->nodes > 0.7 * level->nodes ? 4 * max_loss : USUAL_LOSS;
        }
    }
    self->steps = OUTER_STEPS;
}

/* --- Solving --- */

/* What flows out of a node. Differences come first, since good conductors are nearly level. */
static double outflow(const network *self, const double *potentials, int node)
{
    double sum = self->leaks[node] * potentials[node];
    for (int link = self->first_link[node]; link < self->first_link[node + 1]; link++) {
        sum += self->conductances[link] * (potentials[node] - potentials[self->neighbours[link]]);
    }
    return sum;
}

static void relax_node(network *self, int node)
{
    self->correction[node] +=
        (self->currents[node] - outflow(self, self->correction, node)) / self->diagonal[node];
}

static double dot(const double *first, const double *second, int count)
{
    double sum = 0;
    for (int i = 0; i < count; i++) {
        sum += first[i] * second[i];
    }
    return sum;
}

/* NOLINTBEGIN(misc-no-recursion): as deep as there are levels */

static void solve_level(network *self);

static void precondition(network *self)
{
    network *const coarser = self->coarser;
    memset(self->correction, 0, (size_t)self->nodes * sizeof(double));
    for (int node = 0; node < self->nodes; node++) {
        relax_node(self, node);
    }
    if (coarser == NULL) {
        return;
    }
    memset(coarser->currents, 0, (size_t)coarser->nodes * sizeof(double));
    for (int node = 0; node < self->nodes; node++) {
        coarser->currents[self->groups[node]] += self->currents[node] - outflow(self, self->correction, node);
    }
    solve_level(coarser);
    for (int node = 0; node < self->nodes; node++) {
        self->correction[node] += coarser->potentials[self->groups[node]];
    }
    for (int node = self->nodes - 1; node >= 0; node--) {
        relax_node(self, node);
    }
}

/* Flexible conjugate gradients, from `currents` to `potentials`. */
static void solve_level(network *self)
{
    memset(self->potentials, 0, (size_t)self->nodes * sizeof(double));
    double curvature = 0;
    for (int step = 0; step < self->steps; step++) {
        precondition(self);
        const double kept =
            curvature > 0 ? -dot(self->correction, self->response, self->nodes) / curvature : 0;
        for (int node = 0; node < self->nodes; node++) {
            self->direction[node] = self->correction[node] + kept * self->direction[node];
        }
        for (int node = 0; node < self->nodes; node++) {
            self->response[node] = outflow(self, self->direction, node);
        }
        curvature = dot(self->direction, self->response, self->nodes);
        const double length =
            curvature > 0 ? dot(self->direction, self->currents, self->nodes) / curvature : 0;
        for (int node = 0; node < self->nodes; node++) {
            self->potentials[node] += length * self->direction[node];
            self->currents[node] -= length * self->response[node];
        }
    }
}

/* NOLINTEND(misc-no-recursion) */

void network_solve(network *self, double *values)
{
    memcpy(self->currents, values, (size_t)self->nodes * sizeof *values);
    solve_level(self);
    memcpy(values, self->potentials, (size_t)self->nodes * sizeof *values);
}
