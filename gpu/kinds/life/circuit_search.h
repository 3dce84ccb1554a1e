/* Searches for a short circuit of three-input gates for an outer totalistic rule. */
#pragma once

#include "gpu/kinds/life/ops/circuit.h"

/* A circuit's inputs. Gate k's output is signal LIFE_INPUTS + k, and the last one's is the next state. */
enum {
    LIFE_CELL,
    LIFE_ONES,                 /* of the row sums above, beside and below */
    LIFE_TWOS = LIFE_ONES + 3, /* likewise */
    LIFE_INPUTS = LIFE_TWOS + 3,
    LIFE_MAX_GATES = 9
};

typedef struct {
    int inputs[3];
    uint8_t table; /* as LOP3 takes it: bit 4a + 2b + c is the output for the inputs a, b and c */
} life_gate;

typedef struct {
    life_gate gates[LIFE_MAX_GATES];
    int count;
} life_netlist;

/* The same table always gives the same circuit. It takes up to some tenths of a second. */
bool life_search_circuit(const life_table *table, life_netlist *found);
