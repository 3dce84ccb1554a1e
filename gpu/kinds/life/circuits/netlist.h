/* A circuit of three-input gates that says which cells are born or survive. */
#pragma once

#include <stdint.h>

/* Its inputs. Gate k's output is signal LIFE_INPUTS + k, and the last one's is the circuit's. */
enum {
    LIFE_CELL,
    LIFE_ONES,                       /* of the row sums above, beside and below */
    LIFE_TWOS = LIFE_ONES + 3,       /* likewise */
    LIFE_NEIGHBOURS = LIFE_TWOS + 3, /* in rows from the north-west */
    LIFE_INPUTS = LIFE_NEIGHBOURS + 8,

    /* A decision tree has at most a leaf for each of the 512 blocks of nine cells. A usual circuit has 6
     * to 60. */
    LIFE_MAX_GATES = 2 * 512 + 64,
    LIFE_MAX_SIGNALS = LIFE_INPUTS + LIFE_MAX_GATES
};

typedef struct {
    uint16_t inputs[3];
    uint8_t table; /* as LOP3 takes it: bit 4a + 2b + c is the output for the inputs a, b and c */
} life_gate;

typedef struct {
    life_gate gates[LIFE_MAX_GATES];
    int count;
} life_netlist;
