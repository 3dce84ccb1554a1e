/* A pass as a number of items that do not depend on each other, for a back end to spread over its threads. */
#pragma once

#include "gpu/genetics/diffusion/ops/equilibrium.h"
#include "gpu/genetics/diffusion/ops/events.h"
#include "gpu/genetics/diffusion/ops/evolve.h"
#include "gpu/genetics/diffusion/ops/nodes.h"

/* An instruction's passes are numbered from 0. In a time step, these say what one of them is. */
enum {
    EXPLICIT_PASS = -1
};

/* Every `stride`th item from `first` until `end`. */
typedef struct {
    int first;
    int end;
    int stride;
} item_range;

PORTABLE int part_of_step(const stage *current, int pass_index)
{
    return pass_index / passes_of_part(current);
}

/* The slowest axis is last, since that pass also updates the masses, and its lines lie side by side. */
PORTABLE int axis_of_pass(const stage *current, int pass_index)
{
    const int passes_after = passes_of_part(current) - 1 - pass_index % passes_of_part(current);
    return passes_after == current->axis_count ? EXPLICIT_PASS : passes_after;
}

PORTABLE int pass_items(const stage *current, int resolution, int pass_index)
{
    const int masses = (int)stage_masses(current, resolution);
    switch (current->type) {
    case STAGE_GRID:
        return grid_nodes(current->grid, resolution);
    case STAGE_EQUILIBRIUM:
        return 1;
    case STAGE_EVOLVE: {
        const int axis = axis_of_pass(current, pass_index);
        return axis == EXPLICIT_PASS ? masses : masses / grid_nodes(current->axes[axis], resolution);
    }
    case STAGE_MIX: {
        const int axis = current->mix.axis;
        return axis == NEW_AXIS ? masses : masses / grid_nodes(current->axes[axis], resolution);
    }
    case STAGE_SAMPLE: {
        const int lines = masses / grid_nodes(current->axes[current->sample.axis], resolution);
        const int each = current->sample.keeps_axis ? masses : (int)divide_up(lines, SAMPLES_AT_A_TIME);
        return each * (current->sample.chromosomes + 1);
    }
    default:
        return masses;
    }
}

/* An item of any stage but STAGE_EVOLVE. */
PORTABLE void perform_instant(const diffusion_pass *pass, int item)
{
    switch (pass->current->type) {
    case STAGE_GRID:
        fill_node(pass, item);
        break;
    case STAGE_EQUILIBRIUM:
        find_equilibrium(pass);
        break;
    case STAGE_MIX:
        mix_line(pass, item);
        break;
    case STAGE_SAMPLE:
        if (pass->current->sample.keeps_axis) {
            sample_mass(pass, item);
        } else {
            sample_lines(pass, item);
        }
        break;
    default:
        output_cell(pass, item);
        break;
    }
}

PORTABLE void evolve_items(const diffusion_pass *pass, int axis_count, int part, int axis, item_range items)
{
    if (axis == EXPLICIT_PASS) {
        for (int item = items.first; item < items.end; item += items.stride) {
            move_explicitly(pass, axis_count, part, item);
        }
    } else {
        for (int item = items.first; item < items.end; item += items.stride) {
            solve_line(pass, axis_count, part, axis, item);
        }
    }
}

/* Two demes, the commonest case, get code of their own. */
PORTABLE void perform_evolution(const diffusion_pass *pass, int part, int axis, item_range items)
{
    if (pass->axis_count == 2) {
        evolve_items(pass, 2, part, axis, items);
    } else {
        evolve_items(pass, pass->axis_count, part, axis, items);
    }
}

PORTABLE void perform_instants(const diffusion_pass *pass, item_range items)
{
    for (int item = items.first; item < items.end; item += items.stride) {
        perform_instant(pass, item);
    }
}
