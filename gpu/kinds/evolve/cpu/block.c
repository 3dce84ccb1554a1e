#include "gpu/kinds/evolve/cpu/block.h"

#include "gpu/kinds/evolve/ops/ghosts.h"
#include "gpu/kinds/evolve/ops/random.h"
#include "gpu/kinds/evolve/ops/reflection.h"

void block_locate(cell_block *block, const evolve_task *task, int64_t first)
{
    const grid_shape shape = task->shape;
    const int64_t row = first / shape.pitch;
    grid_cell cell = {
        {(int)(first - row * shape.pitch), (int)(row % shape.cells[1]), (int)(row / shape.cells[1])}};
    block->task = task;
    block->first = first;
    block->values = (int)lesser(BLOCK_VALUES, shape_values(shape) - first);
    block->chunks = (int)divide_up(block->values, CHUNK_VALUES);
    block->lowest = block->highest = cell;
    block->part_count = 0;
    for (int lane = 0; lane < block->values;) {
        const int lanes = (int)lesser(block->values - lane, shape.pitch - cell.at[0]);
        const int cells = (int)greater(lesser(lanes, shape.cells[0] - cell.at[0]), 0);
        block->parts[block->part_count++] = (row_part){cell, lane, cells, lanes - cells};
        for (int axis = 0; axis < AXES; axis++) {
            block->lowest.at[axis] = (int)lesser(block->lowest.at[axis], cell.at[axis]);
            block->highest.at[axis] =
                (int)greater(block->highest.at[axis], cell.at[axis] + (axis == 0 ? cells - 1 : 0));
        }
        lane += lanes;
        const bool ends_plane = cell.at[1] + 1 == shape.cells[1];
        cell = (grid_cell){{0, ends_plane ? 0 : cell.at[1] + 1, cell.at[2] + ends_plane}};
    }
}

/* ---- Loads ---- */

typedef struct {
    const real *array;
    grid_shape shape;
    const evolve_walls *walls;
    const int8_t *offset;

    /* The cells of a row whose neighbour is beyond an x wall. */
    int ghost_count;
    int first_with_ghost;
    reflection ghosts[2];
} neighbour_load;

static reflection reflection_along(const neighbour_load *load, int axis, int at)
{
    return reflection_of(&load->walls->of[axis][at > 0], load->shape.cells[axis], at);
}

static real load_slowly(const neighbour_load *load, grid_cell cell)
{
    for (int axis = 0; axis < AXES; axis++) {
        cell.at[axis] += load->offset[axis];
    }
    return value_or_ghost(load->array, load->shape, load->walls, cell);
}

static void reflect(reflection by, real *values, int count)
{
    if (by.changes_value) {
#pragma omp simd
        for (int k = 0; k < count; k++) {
            values[k] = by.sign * values[k] + by.shift;
        }
    }
}

/* `row` is the one that the neighbours come from, and `to` is indexed by x as it is. */
PORTABLE void mend_row_ends(const neighbour_load *load, const row_part *part, const real *row, real *to,
                            bool are_known)
{
    for (int k = 0; k < load->ghost_count; k++) {
        const int x = load->first_with_ghost + k;
        const reflection *const ghost = &load->ghosts[k];
        if (x >= part->first.at[0] && x < part->first.at[0] + part->cells) {
            to[x - part->first.at[0]] = are_known ? ghost->sign * row[ghost->image] + ghost->shift
                                                  : load_slowly(load, moved_to(part->first, 0, x));
        }
    }
}

static void load_ghost_row(const neighbour_load *load, const row_part *part, real *to, bool are_ends_known)
{
    const reflection in_y = reflection_along(load, 1, part->first.at[1] + load->offset[1]);
    const reflection in_z = reflection_along(load, 2, part->first.at[2] + load->offset[2]);
    if (!in_y.is_known || !in_z.is_known || !are_ends_known) {
        for (int k = 0; k < part->cells; k++) {
            to[k] = load_slowly(load, moved_to(part->first, 0, part->first.at[0] + k));
        }
        return;
    }
    const real *const row = load->array + shape_index(load->shape, (grid_cell){{0, in_y.image, in_z.image}});
    const int start = part->first.at[0] + load->offset[0];
    const int64_t first = greater(start, 0);
    const int64_t end = lesser(start + part->cells, load->shape.cells[0]);
    if (end > first) {
        memcpy(to + (first - start), row + first, (size_t)(end - first) * sizeof *to);
    }
    mend_row_ends(load, part, row, to, true);
    reflect(in_y, to, part->cells);
    reflect(in_z, to, part->cells);
}

/* `to` has the block's values from the right distance in memory, which are wrong only beyond a wall. */
static void mend_ghosts(const cell_block *block, const evolve_instruction *leaf, real *to)
{
    const evolve_task *const task = block->task;
    const int cells = task->shape.cells[0];
    const int reach = (int)leaf->offset[0];
    neighbour_load load = {task->arrays[leaf->index], task->shape, &task->walls[field_of(leaf->index)],
                           leaf->offset, .ghost_count = (int)lesser(greater(reach, -reach), cells)};
    load.first_with_ghost = reach < 0 ? 0 : cells - load.ghost_count;
    bool are_ends_known = true;
    for (int k = 0; k < load.ghost_count; k++) {
        load.ghosts[k] = reflection_along(&load, 0, load.first_with_ghost + k + reach);
        are_ends_known &= load.ghosts[k].is_known;
    }
    for (const row_part *part = block->parts; part < block->parts + block->part_count; part++) {
        const grid_cell row = {{0, part->first.at[1] + leaf->offset[1], part->first.at[2] + leaf->offset[2]}};
        if (row.at[1] >= 0 && row.at[2] >= 0 && shape_holds(load.shape, row)) {
            mend_row_ends(&load, part, load.array + shape_index(load.shape, row), to + part->lane,
                          are_ends_known);
        } else {
            load_ghost_row(&load, part, to + part->lane, are_ends_known);
        }
    }
}

static const real *load_block(const cell_block *block, const evolve_instruction *leaf, real *spare)
{
    const grid_shape shape = block->task->shape;
    const real *const array = block->task->arrays[leaf->index];
    int64_t start = block->first;
    bool is_within_walls = true;
    for (int axis = 0; axis < AXES; axis++) {
        const int offset = (int)leaf->offset[axis];
        start += offset * shape_stride(shape, axis);
        is_within_walls &= offset == 0 || (block->lowest.at[axis] + offset >= 0 &&
                                           block->highest.at[axis] + offset < shape.cells[axis]);
    }
    const int64_t first = greater(start, 0);
    const int64_t end = lesser(start + (int64_t)block->chunks * CHUNK_VALUES, shape_values(shape));
    if (is_within_walls && end - first == (int64_t)block->chunks * CHUNK_VALUES) {
        return array + start;
    }
    if (end > first) {
        memcpy(spare + (first - start), array + first, (size_t)(end - first) * sizeof *spare);
    }
    if (!is_within_walls) {
        mend_ghosts(block, leaf, spare);
    }
    return spare;
}

/* ---- The other leaves ---- */

VECTORISED static void fill_indices(const cell_block *block, int axis, real *to)
{
    const int rise = axis == 0;
    for (const row_part *part = block->parts; part < block->parts + block->part_count; part++) {
        real *const row = to + part->lane;
        const int first = part->first.at[axis];
        const int lanes = part->cells + part->padding;
#pragma omp simd
        for (int k = 0; k < lanes; k++) {
            row[k] = (real)(first + rise * k);
        }
    }
}

static void mark_wall(const cell_block *block, int wall, real *to)
{
    const int axis = wall / 2;
    const int beside = wall % 2 == 0 ? 0 : block->task->shape.cells[axis] - 1;
    memset(to, 0, (size_t)block->values * sizeof *to);
    for (const row_part *part = block->parts; part < block->parts + block->part_count; part++) {
        const int distance = beside - part->first.at[axis];
        if (axis == 0 && distance >= 0 && distance < part->cells) {
            to[part->lane + distance] = 1;
        }
        for (int k = 0; axis > 0 && distance == 0 && k < part->cells; k++) {
            to[part->lane + k] = 1;
        }
    }
}

/* Where rows are padded to whole groups, a block's groups follow each other. */
VECTORISED static void draw_groups(const cell_block *block, int stream, real *restrict to)
{
    const philox_keys keys = philox_keys_of(block->task->seed);
    const uint64_t step = block->task->step;
    const uint64_t first = (uint64_t)block->first / RANDOM_GROUP_CELLS;
    const int groups = block->chunks * (CHUNK_VALUES / RANDOM_GROUP_CELLS);
    for (int group = 0; group < groups; group++) {
        const random_group drawn = random_numbers(&keys, stream, first + (uint64_t)group, step);
        UNROLL
        for (int k = 0; k < RANDOM_GROUP_CELLS; k++) {
            to[RANDOM_GROUP_CELLS * group + k] = drawn.of_cell[k];
        }
    }
}

static void draw_cells(const cell_block *block, int stream, real *to)
{
    const evolve_task *const task = block->task;
    const philox_keys keys = philox_keys_of(task->seed);
    for (const row_part *part = block->parts; part < block->parts + block->part_count; part++) {
        for (int k = 0; k < part->cells; k++) {
            const grid_cell cell = moved_to(part->first, 0, part->first.at[0] + k);
            const random_group drawn =
                random_numbers(&keys, stream, random_group_of(task->shape, cell), task->step);
            to[part->lane + k] = drawn.of_cell[cell.at[0] % RANDOM_GROUP_CELLS];
        }
    }
}

const real *block_leaf(const cell_block *block, const evolve_instruction *leaf, real *spare)
{
    switch (leaf->operation) {
    case OP_LOAD:
        return load_block(block, leaf, spare);
    case OP_INDEX:
        fill_indices(block, leaf->index, spare);
        break;
    case OP_AT_WALL:
        mark_wall(block, leaf->index, spare);
        break;
    default:
        (block->task->shape.pitch % RANDOM_GROUP_CELLS == 0 ? draw_groups : draw_cells)(block, leaf->index,
                                                                                        spare);
    }
    return spare;
}

/* ---- Results ---- */

/* The padding is kept at 0. Left to itself it would diverge, and slow down every check. */
void block_store(const cell_block *block, int array, block_operand stored)
{
    real *const to = (real *)block->task->arrays[array] + block->first;
    if (stored.stride == 0) {
        for (int lane = 0; lane < block->values; lane++) {
            to[lane] = *stored.values;
        }
    } else if (stored.values != to) {
        memcpy(to, stored.values, (size_t)block->values * sizeof *to);
    }
    for (const row_part *part = block->parts; part < block->parts + block->part_count; part++) {
        for (int k = 0; k < part->padding; k++) {
            to[part->lane + part->cells + k] = 0;
        }
    }
}

bool block_is_finite(const cell_block *block, block_operand checked)
{
    if (are_finite(checked, block->chunks)) {
        return true;
    }
    /* It may have been a lane that is no cell. */
    bool are_cells_finite = checked.stride != 0;
    for (const row_part *part = block->parts; part < block->parts + block->part_count && are_cells_finite;
         part++) {
        for (int k = 0; k < part->cells; k++) {
            are_cells_finite &= isfinite(checked.values[part->lane + k]) != 0;
        }
    }
    return are_cells_finite;
}
