/*
 * A first circuit is a decision tree, which splits the blocks of nine cells until one gate decides the rest.
 * Resubstitution then shrinks it: a random gate gets other inputs, from which it can be right in all the
 * blocks where the output depends on it. Gates that nothing reads any more are dropped.
 */
#include "gpu/kinds/life/circuits/block_sets.h"
#include "gpu/kinds/life/circuits/search.h"
#include "protocol/base/memory.h"

#include <math.h>
#include <stdlib.h>

enum {
    REWIRINGS = 5000,

    /* A gate's table is its expression applied to these. */
    A = 0xF0,
    B = 0xCC,
    C = 0xAA,
    CHOOSE = (A & B) | (~A & C),
    MAJORITY = (A & B) | (C & (A ^ B))
};

/* Its arrays are by signal. */
typedef struct {
    life_gate gates[LIFE_MAX_SIGNALS]; /* each reads only earlier signals, and the last is the output */
    block_set signals[LIFE_MAX_SIGNALS];
    int count;
    uint64_t draws;
} circuit;

static int random_below(circuit *self, int limit)
{
    return (int)((splitmix64(self->draws++) >> 32) * (uint64_t)limit >> 32);
}

static life_gate gate_of(int a, int b, int c, int table)
{
    return (life_gate){{(uint16_t)a, (uint16_t)b, (uint16_t)c}, (uint8_t)table};
}

static int add_gate(circuit *self, int a, int b, int c, int table)
{
    self->gates[self->count] = gate_of(a, b, c, table);
    self->signals[self->count] = output_of(self->gates[self->count], self->signals);
    return self->count++;
}

/* The rows of its table that the goal leaves open are drawn at random. */
static life_gate gate_for(circuit *self, const goal *wanted, int a, int b, int c)
{
    return fit_table(gate_of(a, b, c, random_below(self, 256)), wanted, self->signals);
}

/* ---- The first circuit ---- */

static void add_inputs(circuit *self)
{
    for (unsigned block = 0; block < LIFE_BLOCKS_OF_NINE; block++) {
        const unsigned neighbours = (block & 0xF) | block >> 5 << 4;
        unsigned inputs = (block >> 4 & 1) << LIFE_CELL | neighbours << LIFE_NEIGHBOURS;
        for (int row = 0; row < 3; row++) {
            const unsigned sum = (unsigned)count_bits(block >> 3 * row & 7);
            inputs |= sum % 2 << (LIFE_ONES + row) | sum / 2 << (LIFE_TWOS + row);
        }
        for (; inputs != 0; inputs &= inputs - 1) {
            set_add(&self->signals[lowest_bit(inputs)], block);
        }
    }
    self->count = LIFE_INPUTS;
}

/* The bits of the number of neighbours, modulo 8: the block's total less the cell. */
static void add_count(circuit *self)
{
    const int odd = add_gate(self, LIFE_ONES, LIFE_ONES + 1, LIFE_ONES + 2, A ^ B ^ C);
    const int carry = add_gate(self, LIFE_ONES, LIFE_ONES + 1, LIFE_ONES + 2, MAJORITY);
    const int two = add_gate(self, LIFE_TWOS, LIFE_TWOS + 1, LIFE_TWOS + 2, A ^ B ^ C);
    const int four = add_gate(self, LIFE_TWOS, LIFE_TWOS + 1, LIFE_TWOS + 2, MAJORITY);
    const int borrow = add_gate(self, odd, LIFE_CELL, LIFE_CELL, ~A & B);
    add_gate(self, odd, LIFE_CELL, LIFE_CELL, A ^ B);
    add_gate(self, carry, two, borrow, A ^ B ^ C);
    const int changes_four = add_gate(self, carry, two, borrow, (A & B & ~C) | (~A & ~B & C));
    add_gate(self, four, changes_four, changes_four, A ^ B);
}

static void swap_where(circuit *self, int where, int *one, int *other)
{
    const int first = *one;
    *one = add_gate(self, where, *other, first, CHOOSE);
    *other = add_gate(self, where, first, *other, CHOOSE);
}

static void add_pair(circuit *self, int one, int other)
{
    add_gate(self, one, other, other, A | B);
    add_gate(self, one, other, other, A & B);
}

/* The signals by which ops/isotropic.h tells arrangements apart. */
static void add_reflections(circuit *self)
{
    int north_west = LIFE_NEIGHBOURS;
    const int north = LIFE_NEIGHBOURS + 1;
    int north_east = LIFE_NEIGHBOURS + 2;
    const int west = LIFE_NEIGHBOURS + 3;
    const int east = LIFE_NEIGHBOURS + 4;
    int south_west = LIFE_NEIGHBOURS + 5;
    const int south = LIFE_NEIGHBOURS + 6;
    int south_east = LIFE_NEIGHBOURS + 7;

    const int odd_column = add_gate(self, north, south, south, A ^ B);
    const int odd_row = add_gate(self, west, east, east, A ^ B);
    const int only_south = add_gate(self, south, north, north, A & ~B);
    const int only_east = add_gate(self, east, west, west, A & ~B);
    const int lies_sideways = add_gate(self, odd_column, west, east, ~A & (B | C));
    swap_where(self, only_south, &north_west, &south_west);
    swap_where(self, only_south, &north_east, &south_east);
    swap_where(self, only_east, &north_west, &north_east);
    swap_where(self, only_east, &south_west, &south_east);
    swap_where(self, lies_sideways, &north_east, &south_west);

    const int full_column = add_gate(self, north, south, south, A & B);
    add_gate(self, full_column, west, east, A | (B & C));
    add_gate(self, full_column, west, east, A & B & C);
    add_pair(self, odd_column, odd_row);
    add_pair(self, north_west, north_east);
    add_pair(self, south_west, south_east);
}

/* How far a goal is from being constant. An empty one is infinitely far, so that no split leaves one. */
static double impurity_of(const goal *wanted)
{
    const int on = set_size(&wanted->on);
    const int off = set_size(&wanted->off);
    return on + off > 0 ? sqrt(on * off) : INFINITY;
}

static int best_split(const circuit *self, const goal *wanted)
{
    int best = 0;
    double least = INFINITY;
    for (int signal = 0; signal < self->count; signal++) {
        const goal set = part_of(wanted, &self->signals[signal], 1);
        const goal clear = part_of(wanted, &self->signals[signal], 0);
        const double impurity = impurity_of(&set) + impurity_of(&clear);
        if (impurity < least) {
            least = impurity;
            best = signal;
        }
    }
    return best;
}

static bool solve_by_one_gate(circuit *self, const goal *wanted)
{
    for (int a = 0; a < self->count; a++) {
        for (int b = 0; b < a; b++) {
            open_cases open;
            find_open_cases(&open, wanted, &self->signals[a], &self->signals[b]);
            for (int c = 0; c < b; c++) {
                if (decides(&self->signals[c], &open)) {
                    add_gate(self, a, b, c, gate_for(self, wanted, a, b, c).table);
                    return true;
                }
            }
        }
    }
    return false;
}

/* Returns the signal that meets the goal, which is the newest. */
/* NOLINTNEXTLINE(misc-no-recursion): each call has fewer of the 512 blocks */
static int solve(circuit *self, const goal *wanted)
{
    if (solve_by_one_gate(self, wanted)) {
        return self->count - 1;
    }
    const int split = best_split(self, wanted);
    const goal set = part_of(wanted, &self->signals[split], 1);
    const goal clear = part_of(wanted, &self->signals[split], 0);
    const int if_set = solve(self, &set);
    const int if_clear = solve(self, &clear);
    return add_gate(self, split, if_set, if_clear, CHOOSE);
}

/* ---- Shrinking ---- */

/* Adds a gate of the former circuit, after all that it reads. `copies` has the new signal of each, or 0. */
/* NOLINTNEXTLINE(misc-no-recursion): no deeper than LIFE_MAX_GATES */
static int copy_gate(circuit *self, const life_gate *former, int signal, int *copies)
{
    if (signal < LIFE_INPUTS) {
        return signal;
    }
    if (copies[signal] == 0) {
        const life_gate gate = former[signal];
        const int a = copy_gate(self, former, gate.inputs[0], copies);
        const int b = copy_gate(self, former, gate.inputs[1], copies);
        const int c = copy_gate(self, former, gate.inputs[2], copies);
        copies[signal] = add_gate(self, a, b, c, gate.table);
    }
    return copies[signal];
}

/* Puts the gates that the output needs in order, and drops the others. */
static void sweep(circuit *self)
{
    life_gate former[LIFE_MAX_SIGNALS];
    memcpy(former, self->gates, (size_t)self->count * sizeof *former);
    int copies[LIFE_MAX_SIGNALS] = {0};
    const int output = self->count - 1;
    self->count = LIFE_INPUTS;
    copy_gate(self, former, output, copies);
}

/* Finds where the output depends on a gate, by flipping it. It marks that gate, and all that depend on it. */
static goal goal_of_gate(const circuit *self, int chosen, bool *depends)
{
    block_set flipped[LIFE_MAX_SIGNALS];
    memcpy(flipped, self->signals, (size_t)self->count * sizeof *flipped);
    flipped[chosen] = output_of(gate_of(chosen, chosen, chosen, ~A), self->signals);
    depends[chosen] = true;
    for (int signal = chosen + 1; signal < self->count; signal++) {
        const uint16_t *const inputs = self->gates[signal].inputs;
        depends[signal] = depends[inputs[0]] || depends[inputs[1]] || depends[inputs[2]];
        if (depends[signal]) {
            flipped[signal] = output_of(self->gates[signal], flipped);
        }
    }
    const int output = self->count - 1;
    goal wanted;
    for (int i = 0; i < SET_WORDS; i++) {
        const uint64_t matters = flipped[output].word[i] ^ self->signals[output].word[i];
        wanted.on.word[i] = matters & self->signals[chosen].word[i];
        wanted.off.word[i] = matters & ~self->signals[chosen].word[i];
    }
    return wanted;
}

/* For each signal, about how many gates it would keep in the circuit that only the chosen gate needs. */
static void price_signals(const circuit *self, int chosen, int *prices)
{
    bool is_needed[LIFE_MAX_SIGNALS] = {false};
    is_needed[self->count - 1] = true;
    for (int signal = self->count - 1; signal >= LIFE_INPUTS; signal--) {
        for (int k = 0; k < 3; k++) {
            is_needed[self->gates[signal].inputs[k]] |= is_needed[signal] && signal != chosen;
        }
    }
    for (int signal = LIFE_INPUTS; signal < self->count; signal++) {
        const uint16_t *const inputs = self->gates[signal].inputs;
        const int price = 1 + prices[inputs[0]] + prices[inputs[1]] + prices[inputs[2]];
        prices[signal] = is_needed[signal] ? 0 : (int)lesser(price, LIFE_MAX_GATES);
    }
}

/* Keeps one of a gate's inputs, and takes the cheapest others that serve, at random among equals. */
static void rewire(circuit *self, int chosen)
{
    bool depends[LIFE_MAX_SIGNALS] = {false};
    const goal wanted = goal_of_gate(self, chosen, depends);
    int prices[LIFE_MAX_SIGNALS] = {0};
    price_signals(self, chosen, prices);

    const int a = self->gates[chosen].inputs[random_below(self, 3)];
    life_gate best = self->gates[chosen];
    int least = INT32_MAX;
    for (int b = 0, ties = 0; b < self->count; b++) {
        if (depends[b]) {
            continue;
        }
        open_cases open;
        find_open_cases(&open, &wanted, &self->signals[a], &self->signals[b]);
        for (int c = 0; c <= b; c++) {
            const int price = prices[b] + prices[c];
            if (price <= least && !depends[c] && decides(&self->signals[c], &open)) {
                ties = price < least ? 1 : ties + 1;
                least = price;
                best = random_below(self, ties) == 0 ? gate_of(a, b, c, 0) : best;
            }
        }
    }
    self->gates[chosen] = gate_for(self, &wanted, a, best.inputs[1], best.inputs[2]);
    sweep(self);
}

void life_search_any_rule(const life_compiled_rule *rule, life_netlist *found)
{
    goal wanted = {0};
    for (unsigned block = 0; block < LIFE_BLOCKS_OF_NINE; block++) {
        set_add(life_outcome_of_block(rule, block) ? &wanted.on : &wanted.off, block);
    }
    circuit *const self = must_allocate(sizeof *self);
    add_inputs(self);
    if (rule->circuit != LIFE_BY_SUBSET) {
        add_count(self);
        add_reflections(self);
    }
    solve(self, &wanted);
    sweep(self);
    for (int k = 0; k < REWIRINGS; k++) {
        rewire(self, LIFE_INPUTS + random_below(self, self->count - LIFE_INPUTS));
    }
    found->count = self->count - LIFE_INPUTS;
    memcpy(found->gates, self->gates + LIFE_INPUTS, (size_t)found->count * sizeof *found->gates);
    free(self);
}
