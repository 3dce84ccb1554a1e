/*
 * Algebraic multigrid on the host, for a network of conductances in which any node may also leak to ground.
 *
 * Unlike a grid's blocks, its groups follow the conductances: two nodes merge only if the link between them
 * is strong beside their other ties (Notay's measure). So good conductors that a poor one keeps apart stay
 * apart, however they lie, until each is a single node.
 */
#pragma once

typedef struct network network;

network *network_create(int max_nodes);

/* Nodes are described in order: each one's links, and then its end. A link is given from both its nodes. */
void network_link(network *self, int to, double conductance);
void network_end_node(network *self, double leak);

/* Once all nodes are described. Something must leak. */
void network_prepare(network *self);

/* Replaces the currents fed into the nodes by their potentials, to within a percent or so. */
void network_solve(network *self, double *values);

/* Takes NULL too. */
void network_free(network *self);
