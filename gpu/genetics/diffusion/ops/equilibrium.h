/* The root deme's first masses. */
#pragma once

#include "gpu/genetics/diffusion/ops/rates.h"

/* Of a barrier's height, in the logarithm of the density. */
#define LOW_BARRIER 20.0
#define HIGH_BARRIER 30.0

/* A wall between two nodes that is e^60 high stops as much as any higher one. */
#define MAX_TILT 30.0

/* What a mutation must climb to leave the frequency at which overdominance holds it. Else 0. */
PORTABLE double barrier_height(const line_forces *line)
{
    const double weaker = fmin(line->selection, -(line->selection + line->dominance));
    return weaker > 0 ? weaker * weaker / (-line->dominance * line->drift) : 0;
}

/*
 * A central difference tilts the rate of drift by 1 + u, where the true density asks for e^u. Behind a high
 * barrier the count of mutations is the product of all those factors, so there it takes the true ones.
 */
PORTABLE double tilted_rate(double central, double drift, double push, double exact_share)
{
    if (exact_share == 0 || drift == 0) {
        return central;
    }
    const double tilt = fmin(fmax(push / drift, -MAX_TILT), MAX_TILT);
    return (1 - exact_share) * central + exact_share * drift * REPRODUCIBLE(exp)(tilt);
}

PORTABLE double steady_rate_up(const line_forces *line, const grid_node *node, double exact_share)
{
    return tilted_rate(rate_up(line, node), line->drift * node->drift_up,
                       mean_change(line, node) * node->push_up, exact_share);
}

PORTABLE double steady_rate_down(const line_forces *line, const grid_node *node, double exact_share)
{
    return tilted_rate(rate_down(line, node), line->drift * node->drift_down,
                       -mean_change(line, node) * node->push_down, exact_share);
}

/*
 * The masses of one deme that a time step leaves as they are, with none lost or fixed yet. The elimination
 * tracks the rate of escape to loss, and so subtracts nothing: overdominance can make that rate 1e-300.
 */
PORTABLE void find_equilibrium(const diffusion_pass *pass)
{
    const deme_forces *const deme = &pass->current->forces[0];
    const line_forces line = {1 / deme->size.recent, deme->selection, deme->dominance, 0, 0};
    const double exact_share =
        fmin(fmax(barrier_height(&line) - LOW_BARRIER, 0.0) / (HIGH_BARRIER - LOW_BARRIER), 1.0);
    /* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the stage has one axis */
    const grid_node *const nodes = pass->axes[0].nodes;
    const int last = pass->axes[0].extent - 1;

    double arriving = 1 / nodes[1].frequency;
    double escaping_share = 1;
    double down = steady_rate_down(&line, &nodes[1], exact_share);
    for (int place = 1; place < last; place++) {
        const double up = steady_rate_up(&line, &nodes[place], exact_share);
        const double escape = down * escaping_share;
        const double inverse_pivot = 1 / (up + escape);
        down = steady_rate_down(&line, &nodes[place + 1], exact_share);
        pass->masses[place] = arriving * inverse_pivot;
        pass->ratios[place] = down * inverse_pivot;
        arriving = up * pass->masses[place];
        escaping_share = escape * inverse_pivot;
    }
    pass->masses[0] = 0;
    pass->masses[last] = 0;
    for (int place = last - 2; place > 0; place--) {
        pass->masses[place] += pass->ratios[place] * pass->masses[place + 1];
    }
}
