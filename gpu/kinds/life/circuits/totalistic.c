/*
 * Four gates count the three `ones` and the three `twos`, into two bits each. The rule is then a function of
 * five bits, so every signal's truth table fits in a word, and trying a gate takes a few instructions.
 *
 * The last two gates are not tried but solved for. Before them come no gates, then each possible one, and
 * then random pairs. If none of that serves, the cases are split in halves, which are solved in turn. Any two
 * of three gates can encode a count, which gives nine chances for free.
 */
#include "gpu/kinds/life/circuits/search.h"

#include <assert.h>

enum {
    COUNTING_GATES = 4,
    FIRST_SIGNALS = 1 + COUNTING_GATES, /* the cell, and the counts */
    MAX_GATES = 9,
    ENCODINGS = 9,
    RANDOM_PAIRS = 15000,
    CASES = 32, /* case = cell + 2 * (count of ones) + 8 * (count of twos) */

    /* Gates that depend only on how many of their inputs are set. */
    ODD = 0x96,
    MAJORITY = 0xE8,
    MIXED = 0x7E
};

typedef uint32_t truth_table; /* a bit for each case */

typedef struct {
    truth_table alive; /* the cases that give a live cell, and those that give a dead one; two cannot occur */
    truth_table dead;
    truth_table signals[1 + MAX_GATES];
    life_gate gates[MAX_GATES];
    int count; /* of the gates */
} circuit;

static int signal_count(const circuit *self)
{
    return 1 + self->count;
}

/* The cases in which these signals have the values that are the bits of `values`, the first one's highest. */
static truth_table cases_where(const circuit *self, const int *signals, int count, int values)
{
    truth_table cases = UINT32_MAX;
    for (int k = 0; k < count; k++) {
        const truth_table signal = self->signals[signals[k]];
        cases &= values >> (count - 1 - k) & 1 ? signal : ~signal;
    }
    return cases;
}

static void add_gate(circuit *self, const int inputs[3], unsigned table)
{
    truth_table output = 0;
    for (int values = 0; values < 8; values++) {
        output |= table >> values & 1 ? cases_where(self, inputs, 3, values) : 0;
    }
    self->signals[signal_count(self)] = output;
    life_gate *const gate = &self->gates[self->count++];
    gate->table = (uint8_t)table;
    for (int k = 0; k < 3; k++) {
        gate->inputs[k] = (uint16_t)(inputs[k] == 0 ? LIFE_CELL : LIFE_INPUTS + inputs[k] - 1);
    }
}

static void add_counting_gate(circuit *self, uint16_t first_input, unsigned table)
{
    truth_table output = 0;
    for (int number = 0; number < CASES; number++) {
        const int count = first_input == LIFE_ONES ? number / 2 % 4 : number / 8;
        output |= (truth_table)(table >> low_bits(count) & 1) << number;
    }
    self->signals[signal_count(self)] = output;
    self->gates[self->count++] = (life_gate){{first_input, first_input + 1, first_input + 2}, (uint8_t)table};
}

static circuit start_circuit(const life_table *table, int encoding)
{
    circuit self = {.signals = {0xAAAAAAAA}};
    for (int number = 0; number < CASES; number++) {
        const int cell = number % 2;
        const int total = number / 2 % 4 + 2 * (number / 8);
        if (total >= cell && total - cell < LIFE_TOTALS - 1) {
            const bool lives =
                life_outcome_of_pair(table, total / 2, (life_word)cell, (life_word)(total % 2)) & 1;
            *(lives ? &self.alive : &self.dead) |= UINT32_C(1) << number;
        }
    }
    static const unsigned PAIRS[3][2] = {{ODD, MAJORITY}, {ODD, MIXED}, {MAJORITY, MIXED}};
    for (int k = 0; k < COUNTING_GATES; k++) {
        const unsigned *const pair = PAIRS[k < 2 ? encoding % 3 : encoding / 3];
        add_counting_gate(&self, k < 2 ? LIFE_ONES : LIFE_TWOS, pair[k % 2]);
    }
    return self;
}

/*
 * The last gate reads two signals and the inner gate. For each pair of values of those two, the rule must be
 * constant, the inner gate, or its opposite. Returns the inner gate's table, or -1 if there is none.
 */
static int solve_inner_gate(const circuit *self, const truth_table by_inner[8], const int outer[2])
{
    unsigned alive[4] = {0}; /* a bit for each of the inner gate's rows */
    unsigned dead[4] = {0};
    for (int values = 0; values < 4; values++) {
        const truth_table cases = cases_where(self, outer, 2, values);
        for (int row = 0; row < 8; row++) {
            alive[values] |= (unsigned)((by_inner[row] & cases & self->alive) != 0) << row;
            dead[values] |= (unsigned)((by_inner[row] & cases & self->dead) != 0) << row;
        }
        if ((alive[values] & dead[values]) != 0) {
            return -1;
        }
    }
    for (int opposites = 0; opposites < 8; opposites++) {
        unsigned set = 0;
        unsigned clear = 0;
        for (int values = 0; values < 4; values++) {
            if (alive[values] != 0 && dead[values] != 0) {
                set |= opposites >> values & 1 ? dead[values] : alive[values];
                clear |= opposites >> values & 1 ? alive[values] : dead[values];
            }
        }
        if ((set & clear) == 0) {
            return (int)set;
        }
    }
    return -1;
}

static void add_last_gate(circuit *self, const int outer[2])
{
    const int inputs[3] = {outer[0], outer[1], signal_count(self) - 1};
    unsigned table = 0;
    for (int values = 0; values < 8; values++) {
        table |= (unsigned)((cases_where(self, inputs, 3, values) & self->alive) != 0) << values;
    }
    add_gate(self, inputs, table);
}

static bool finish_with_inner_gate(circuit *self, const int inner[3], bool reads_newest)
{
    truth_table by_inner[8];
    for (int row = 0; row < 8; row++) {
        by_inner[row] = cases_where(self, inner, 3, row);
    }
    const int newest = signal_count(self) - 1;
    for (int second = reads_newest && inner[2] != newest ? newest : 1; second <= newest; second++) {
        for (int first = 0; first < second; first++) {
            const int outer[2] = {first, second};
            const int table = solve_inner_gate(self, by_inner, outer);
            if (table >= 0) {
                add_gate(self, inner, (unsigned)table);
                add_last_gate(self, outer);
                return true;
            }
        }
    }
    return false;
}

/* Steps through the rising triples of signals below `count`, from {0, 1, 2}. False after the last. */
static bool next_triple(int triple[3], int count)
{
    for (int k = 0; k < 3; k++) {
        if (++triple[k] < (k < 2 ? triple[k + 1] : count)) {
            return true;
        }
        triple[k] = k;
    }
    return false;
}

/*
 * This and the next three leave the circuit as it was, unless they finish it. After a trial gate, only
 * endings that read it are new.
 */
static bool finish_in_two(circuit *self, bool reads_newest)
{
    int inner[3] = {0, 1, 2};
    do {
        if (finish_with_inner_gate(self, inner, reads_newest)) {
            return true;
        }
    } while (next_triple(inner, signal_count(self)));
    return false;
}

/* A gate serves as well as its opposite, so only even tables are tried. */
static bool finish_in_three(circuit *self)
{
    int inputs[3] = {0, 1, 2};
    do {
        for (unsigned table = 2; table < 256; table += 2) {
            add_gate(self, inputs, table);
            if (finish_in_two(self, true)) {
                return true;
            }
            self->count--;
        }
    } while (next_triple(inputs, signal_count(self)));
    return false;
}

static bool finish_after_random_pair(circuit *self, uint64_t seed)
{
    for (uint64_t k = 0; k < 2; k++) {
        const uint64_t random = splitmix64(2 * seed + k);
        const int count = signal_count(self);
        int inputs[3] = {0, 1, 2};
        for (int skipped = (int)(random >> 40) % (count * (count - 1) * (count - 2) / 6); skipped > 0;
             skipped--) {
            next_triple(inputs, count);
        }
        add_gate(self, inputs, random & 0xFF);
    }
    if (finish_in_two(self, true)) {
        return true;
    }
    self->count -= 2;
    return false;
}

/*
 * Solves the cases in which one signal has a value in two gates, and the others in two more. A fifth chooses
 * between them. For some encoding and signal, this finishes each of the 2^18 rules.
 */
static bool finish_in_halves(circuit *self, int signal, int value)
{
    circuit parts = *self;
    for (int half = 0; half < 2; half++) {
        const truth_table cases = cases_where(self, &signal, 1, value ^ half);
        parts.alive = self->alive & cases;
        parts.dead = self->dead & cases;
        if (!finish_in_two(&parts, false)) {
            return false;
        }
    }
    parts.alive = self->alive;
    parts.dead = self->dead;
    add_last_gate(&parts, (const int[]){signal, signal_count(self) + 1});
    *self = parts;
    return true;
}

/* Returns one of the circuits, finished. */
static const circuit *finish_any(circuit starts[ENCODINGS])
{
    for (int k = 0; k < 2 * ENCODINGS; k++) {
        circuit *const self = &starts[k % ENCODINGS];
        if (k < ENCODINGS ? finish_in_two(self, false) : finish_in_three(self)) {
            return self;
        }
    }
    for (uint64_t seed = 0; seed < RANDOM_PAIRS; seed++) {
        if (finish_after_random_pair(&starts[seed % ENCODINGS], seed)) {
            return &starts[seed % ENCODINGS];
        }
    }
    for (int k = 0; k < ENCODINGS * FIRST_SIGNALS * 2; k++) {
        circuit *const self = &starts[k / 2 / FIRST_SIGNALS];
        if (finish_in_halves(self, k / 2 % FIRST_SIGNALS, k % 2)) {
            return self;
        }
    }
    return NULL;
}

void life_search_totalistic(const life_table *table, life_netlist *found)
{
    circuit starts[ENCODINGS];
    for (int encoding = 0; encoding < ENCODINGS; encoding++) {
        starts[encoding] = start_circuit(table, encoding);
    }
    const circuit *const finished = finish_any(starts);
    assert(finished != NULL); /* see finish_in_halves */
    found->count = finished->count;
    memcpy(found->gates, finished->gates, sizeof finished->gates);
}
