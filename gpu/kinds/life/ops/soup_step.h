/*
 * A leg of one soup, for any rule and size, by a team that shares its memory.
 *
 * A generation first writes which cells are alive to the scratch memory, with what lies beyond the edges, and
 * then updates the grid in place. Each thread has some rows of some columns of words. On the CPU, one thread
 * has them all.
 */
#pragma once

#include "gpu/kinds/life/ops/alive_mask.h"
#include "gpu/kinds/life/ops/batch.h"
#include "gpu/kinds/life/ops/team.h"

/* Enough for three words for each of a soup's and two more rows, or for its alive mask. */
PORTABLE int64_t life_soup_scratch_words(const life_grid *shape)
{
    return greater(3 * shape->pitch * (shape->height + 2), life_alive_mask_words(shape));
}

/* Sizes are in the words that this back end computes with. */
typedef struct {
    const life_batch *batch;
    life_word *scratch;
    team_index height;
    team_index columns;
    team_index pitch; /* from one plane of a row to the next */
    team_index planes;
    bool is_larger; /* than Life */

    /* This thread's words. */
    team_index first_column;
    team_index column_step;
    team_index first_row;
    team_index row_step;
} life_soup_layout;

TEAMWORK life_soup_layout life_soup_layout_of(const life_batch *batch, uint64_t *scratch)
{
    life_soup_layout layout;
    layout.batch = batch;
    layout.scratch = (life_word *)scratch;
    layout.height = (team_index)batch->shape.height;
    layout.columns = (team_index)divide_up(batch->shape.width, LIFE_WORD_CELLS);
    layout.pitch = (team_index)batch->shape.pitch * (64 / LIFE_WORD_CELLS);
    layout.planes = batch->shape.planes;
    layout.is_larger = batch->rule.circuit == LIFE_BY_RANGE;
    layout.column_step = team_size() > 1 && layout.columns < team_size() ? layout.columns : team_size();
    layout.row_step = team_size() / layout.column_step;
    layout.first_row = team_rank() / layout.column_step;
    layout.first_column =
        layout.first_row < layout.row_step ? team_rank() % layout.column_step : layout.columns;
    return layout;
}

/* `max_states` is a constant: 2, or the most that any rule has. */
PORTABLE void life_load_state(int max_states, const life_soup_layout *layout, const life_word *word,
                              life_word *state)
{
    UNROLL
    for (int plane = 0; plane < life_planes_for(max_states); plane++) {
        state[plane] = plane == 0 || plane < layout->planes ? word[plane * layout->pitch] : 0;
    }
}

PORTABLE life_word life_load_alive(int max_states, const life_soup_layout *layout, const life_word *word)
{
    life_word alive = *word;
    for (int plane = 1; max_states > 2 && plane < layout->planes; plane++) {
        alive &= ~word[plane * layout->pitch];
    }
    return alive;
}

PORTABLE void life_age_word(int max_states, const life_soup_layout *layout, life_word *word,
                            life_word next_alive)
{
    life_word state[LIFE_MAX_PLANES];
    life_load_state(max_states, layout, word, state);
    life_age(max_states, layout->batch->rule.states, state, next_alive);
    UNROLL
    for (int plane = 0; plane < life_planes_for(max_states); plane++) {
        if (plane == 0 || plane < layout->planes) {
            word[plane * layout->pitch] = state[plane];
        }
    }
}

PORTABLE life_word life_cells_of_column(const life_soup_layout *layout, team_index column)
{
    return (life_word)low_bits(layout->batch->shape.width - (int64_t)column * LIFE_WORD_CELLS);
}

/* ---- Rules of range 1 ---- */

/* The three words of a life_triple, each as an array [y][column] with rows from -1 to the height. */
typedef struct {
    life_word *west;
    life_word *centre;
    life_word *east;
} life_triples;

PORTABLE life_triples life_triples_of(const life_soup_layout *layout, team_index column)
{
    const team_index words = layout->columns * (layout->height + 2);
    life_word *const west = layout->scratch + layout->columns + column;
    const life_triples triples = {west, west + words, west + words + words};
    return triples;
}

PORTABLE life_triple life_triple_at(life_triples triples, team_index index)
{
    const life_triple triple = {triples.west[index], triples.centre[index], triples.east[index]};
    return triple;
}

/* Fills the rows of triples from `first` up to `end`, each from the grid's row `offset` further down. */
PORTABLE void life_spread_rows(int max_states, const life_soup_layout *layout, const life_word *cells,
                               team_index column, team_index first, team_index end, team_index offset,
                               life_word mask)
{
    const team_index last = layout->columns - 1;
    const int last_bit = (int)((layout->batch->shape.width - 1) % LIFE_WORD_CELLS);
    const life_word *const before = cells + (column > 0 ? column - 1 : last);
    const life_word *const after = cells + (column < last ? column + 1 : 0);
    const int before_shift = column > 0 ? LIFE_WORD_CELLS - 1 : last_bit;
    const int after_shift = column < last ? LIFE_WORD_CELLS - 1 : last_bit;
    const life_word before_bit = mask & (column > 0 || layout->batch->torus);
    const life_word after_bit = mask & (column < last || layout->batch->torus);
    const life_triples triples = life_triples_of(layout, column);
    SHARED_LOOP
    for (team_index y = first; y < end; y += layout->row_step) {
        const team_index row = (y + offset) * layout->pitch * (max_states > 2 ? layout->planes : 1);
        const life_word alive = life_load_alive(max_states, layout, cells + row + column) & mask;
        const life_word west = life_load_alive(max_states, layout, before + row) >> before_shift & before_bit;
        const life_word east = (life_load_alive(max_states, layout, after + row) & after_bit) << after_shift;
        triples.west[y * layout->columns] = alive << 1 | west;
        triples.centre[y * layout->columns] = alive;
        triples.east[y * layout->columns] = alive >> 1 | east;
    }
}

TEAMWORK void life_spread(int max_states, const life_soup_layout *layout, const life_word *cells)
{
    const team_index height = layout->height;
    const life_word all = ~(life_word)0;
    const life_word beyond = layout->batch->torus ? all : 0;
    for (team_index column = layout->first_column; column < layout->columns; column += layout->column_step) {
        life_spread_rows(max_states, layout, cells, column, layout->first_row, height, 0, all);
        if (layout->first_row == 0) {
            life_spread_rows(max_states, layout, cells, column, -1, 0, height, beyond);
        }
        if (layout->first_row == layout->row_step - 1) {
            life_spread_rows(max_states, layout, cells, column, height, height + 1, -height, beyond);
        }
    }
    team_sync();
}

/* The first three arguments are constants. */
TEAMWORK void life_apply_circuit(int max_states, life_circuit circuit, bool conway,
                                 const life_soup_layout *layout, life_word *cells)
{
    const life_compiled_rule *const rule = &layout->batch->rule;
    const team_index columns = layout->columns;
    const team_index row_pitch = layout->pitch * (max_states > 2 ? layout->planes : 1);
    for (team_index column = layout->first_column; column < columns; column += layout->column_step) {
        const life_triples triples = life_triples_of(layout, column);
        const life_word within = life_cells_of_column(layout, column);
        SHARED_LOOP
        for (team_index y = layout->first_row; y < layout->height; y += layout->row_step) {
            const life_triple above = life_triple_at(triples, (y - 1) * columns);
            const life_triple middle = life_triple_at(triples, y * columns);
            const life_triple below = life_triple_at(triples, (y + 1) * columns);
            const life_word next_alive = conway ? life_conway(life_sum_triple(above), life_sum_triple(middle),
                                                              life_sum_triple(below), middle.centre)
                                                : life_next_alive(circuit, rule, above, middle, below);
            life_age_word(max_states, layout, cells + (y * row_pitch + column), next_alive & within);
        }
    }
}

TEAMWORK void life_step_range_one(int max_states, const life_soup_layout *layout, life_word *cells)
{
    const life_compiled_rule *const rule = &layout->batch->rule;
    life_spread(max_states, layout, cells);
    if (rule->circuit == LIFE_BY_ARRANGEMENT) {
        life_apply_circuit(max_states, LIFE_BY_ARRANGEMENT, false, layout, cells);
    } else if (rule->circuit == LIFE_BY_SUBSET) {
        life_apply_circuit(max_states, LIFE_BY_SUBSET, false, layout, cells);
    } else if (max_states == 2 && rule->table.is_conway) {
        life_apply_circuit(max_states, LIFE_BY_COUNT, true, layout, cells);
    } else {
        life_apply_circuit(max_states, LIFE_BY_COUNT, false, layout, cells);
    }
}

/* ---- Larger than Life ---- */

PORTABLE team_index life_mask_pitch(const life_soup_layout *layout)
{
    return layout->pitch + 2 * LIFE_HALO / LIFE_WORD_CELLS;
}

TEAMWORK void life_build_mask(const life_soup_layout *layout, life_word *cells)
{
    life_grid grid = layout->batch->shape;
    grid.words = (uint64_t *)cells;
    const team_index pitch = life_mask_pitch(layout);
    for (team_index i = team_rank(); i < pitch * layout->height; i += team_size()) {
        const team_index x = i % pitch * LIFE_WORD_CELLS - LIFE_HALO;
        layout->scratch[i] = life_alive_from(&grid, layout->batch->torus, x, i / pitch);
    }
    team_sync();
}

/* The cells from x on, in a row of the mask. */
PORTABLE life_word life_mask_word(const life_word *row, int x)
{
    const life_word *const words = row + (unsigned)(x + LIFE_HALO) / LIFE_WORD_CELLS;
    const unsigned shift = (unsigned)(x + LIFE_HALO) % LIFE_WORD_CELLS;
    return words[0] >> shift | words[1] << 1 << (LIFE_WORD_CELLS - 1 - shift);
}

/* The neighbours of a word of cells, as the count of the cell before it and the changes from cell to cell. */
typedef struct {
    int before;
    int rows;
    life_word gains[8]; /* byte j of word k is `rows` plus the change at cell 8j + k */
} life_sliding_count;

/* From one cell to the next, a row of the neighbourhood gains a cell at one end and loses one at the other.
 */
PORTABLE void life_count_row(life_sliding_count *count, const life_word *row, int x, int reach)
{
    const life_word each_byte = ~(life_word)0 / 0xFF;
    for (int from = x - reach - 1; from < x + reach; from += LIFE_WORD_CELLS) {
        count->before += count_bits(life_mask_word(row, from) & (life_word)low_bits(x + reach - from));
    }
    const life_word gained = life_mask_word(row, x + reach);
    const life_word kept = ~life_mask_word(row, x - reach - 1);
    UNROLL
    for (int k = 0; k < 8; k++) {
        count->gains[k] += (gained >> k & each_byte) + (kept >> k & each_byte);
    }
    count->rows++;
}

PORTABLE life_word life_ltl_word(const life_soup_layout *layout, int x, team_index y)
{
    const life_ltl_rule ltl = layout->batch->rule.ltl;
    const bool torus = layout->batch->torus;
    const team_index pitch = life_mask_pitch(layout);
    life_sliding_count count = {0, 0, {0}};
    team_index row = torus ? wrap((int)y - ltl.range, (int)layout->height) : y - ltl.range;
    for (int down = -ltl.range; down <= ltl.range; down++) {
        const int reach = ltl.is_diamond ? ltl.range - (down < 0 ? -down : down) : ltl.range;
        if (row >= 0 && row < layout->height) {
            life_count_row(&count, layout->scratch + row * pitch, x, reach);
        }
        row = torus && row + 1 == layout->height ? 0 : row + 1;
    }

    const life_word alive = life_mask_word(layout->scratch + y * pitch, x);
    life_word next_alive = 0;
    int neighbours = count.before;
    for (int first = 0; first < LIFE_WORD_CELLS; first += 8) {
        UNROLL
        for (int k = 0; k < 8; k++) {
            neighbours += (int)(count.gains[k] >> first & 0xFF) - count.rows;
            const life_limits limits = alive >> (first + k) & 1 ? ltl.if_alive : ltl.if_dead;
            next_alive |= (life_word)((neighbours >= limits.min) & (neighbours <= limits.max)) << (first + k);
        }
    }
    return next_alive;
}

TEAMWORK void life_step_larger(const life_soup_layout *layout, life_word *cells)
{
    life_build_mask(layout, cells);
    for (team_index column = layout->first_column; column < layout->columns; column += layout->column_step) {
        for (team_index y = layout->first_row; y < layout->height; y += layout->row_step) {
            const life_word next_alive = life_ltl_word(layout, (int)column * LIFE_WORD_CELLS, y);
            life_age_word(1 << LIFE_MAX_PLANES, layout, cells + (y * layout->pitch * layout->planes + column),
                          next_alive & life_cells_of_column(layout, column));
        }
    }
}

/* ---- Any rule ---- */

TEAMWORK void life_step_soup(const life_soup_layout *layout, life_word *cells)
{
    if (layout->is_larger) {
        life_step_larger(layout, cells);
    } else if (layout->planes == 1) {
        life_step_range_one(2, layout, cells);
    } else {
        life_step_range_one(1 << LIFE_MAX_PLANES, layout, cells);
    }
    team_sync();
}

TEAMWORK uint64_t life_soup_population(const life_soup_layout *layout, const life_word *cells)
{
    int population = 0;
    for (team_index column = layout->first_column; column < layout->columns; column += layout->column_step) {
        for (team_index y = layout->first_row; y < layout->height; y += layout->row_step) {
            life_word occupied = 0;
            for (int plane = 0; plane < layout->planes; plane++) {
                occupied |= cells[(y * layout->planes + plane) * layout->pitch + column];
            }
            population += count_bits(occupied);
        }
    }
    return team_sum((uint64_t)population);
}

TEAMWORK bool life_soups_are_equal(const life_soup_layout *layout, const life_word *one,
                                   const life_word *other)
{
    life_word differing = 0;
    for (team_index i = team_rank(); i < layout->height * layout->planes * layout->pitch; i += team_size()) {
        differing |= one[i] ^ other[i];
    }
    return team_sum(differing != 0) == 0;
}

/* The leg's grids and the scratch may be in any memory that the team shares. */
TEAMWORK life_leg_end life_run_leg_in_memory(life_soup_layout layout, const life_leg *leg)
{
    life_word *const cells = (life_word *)leg->cells;
    life_word *const copy = (life_word *)leg->copy;
    life_leg_end end = {0, false};
    while (end.generations < leg->generations && !end.has_met_copy) {
        for (int grid = 0; grid < (leg->stage == LIFE_SLOT_PAIRED ? 2 : 1); grid++) {
            life_step_soup(&layout, grid == 0 ? cells : copy);
        }
        end.generations++;
        if (leg->stage == LIFE_SLOT_COUNTING) {
            const uint64_t population = life_soup_population(&layout, cells);
            if (team_rank() == 0) {
                *life_history_at(leg->history, leg->generation + (uint64_t)end.generations) = population;
            }
        }
        end.has_met_copy = life_leg_has_copy(leg) && life_soups_are_equal(&layout, cells, copy);
    }
    team_sync();
    return end;
}
