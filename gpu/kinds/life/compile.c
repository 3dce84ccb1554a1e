/* Turns a rule into the tables of the circuits. */
#include "gpu/kinds/life/compile.h"

#include "protocol/kinds/life/hensel.h"

static life_outcome outcome_of(bool if_dead, bool if_alive)
{
    return (life_outcome){-(int32_t)if_dead, (int32_t)if_alive - (int32_t)if_dead};
}

/* The total includes the cell. */
static int32_t lives(const life_rule *rule, int total, bool is_alive)
{
    return (is_alive ? rule->survival.arrangements[total - 1] : rule->birth.arrangements[total]) != 0;
}

/* A case that cannot occur is given the outcome of the even total with a dead cell, which zeroes its term. */
static life_pair_outcomes outcomes_of_pair(const life_rule *rule, int even)
{
    const int32_t constant = lives(rule, even, false);
    const int32_t by_cell = even > 0 ? lives(rule, even, true) - constant : 0;
    const int32_t by_odd = even + 1 < LIFE_COUNTS ? lives(rule, even + 1, false) - constant : 0;
    const int32_t by_both = lives(rule, even + 1, true) - constant - by_cell - by_odd;
    return (life_pair_outcomes){-constant, by_cell, by_odd, by_both};
}

/* Whether cells are born, and survive, with just the counts of neighbours that are bits of these. */
static bool has_counts(const life_rule *rule, unsigned birth, unsigned survival)
{
    bool is_same = true;
    for (int count = 0; count < LIFE_COUNTS; count++) {
        is_same &= (rule->birth.arrangements[count] != 0) == (birth >> count & 1) &&
                   (rule->survival.arrangements[count] != 0) == (survival >> count & 1);
    }
    return is_same;
}

static life_table table_of_totals(const life_rule *rule)
{
    life_table table = {.is_conway = has_counts(rule, 1 << 3, 1 << 2 | 1 << 3)};
    for (int pair = 0; pair < LIFE_PAIRS_OF_TOTALS; pair++) {
        table.pairs[pair] = outcomes_of_pair(rule, 2 * pair);
    }
    return table;
}

static life_circuit circuit_of_totals(const life_rule *rule)
{
    if (rule->neighbourhood != LIFE_MOORE) {
        return LIFE_BY_SUBSET;
    }
    bool any_survives = false;
    for (int count = 0; count < LIFE_COUNTS; count++) {
        any_survives |= rule->survival.arrangements[count] != 0;
    }
    return any_survives || rule->states == 2 ? LIFE_BY_COUNT : LIFE_BY_BIRTHS;
}

static life_outcome outcome_among(const life_rule *rule, unsigned neighbours)
{
    const int count = count_bits(neighbours);
    const int arrangement = hensel_arrangement(neighbours);
    return outcome_of(rule->birth.arrangements[count] >> arrangement & 1,
                      rule->survival.arrangements[count] >> arrangement & 1);
}

static unsigned some_of(int count, unsigned first, unsigned second)
{
    return (count > 0 ? first : 0) | (count > 1 ? second : 0);
}

static life_upright_outcomes upright_outcomes(const life_rule *rule, unsigned edges)
{
    life_upright_outcomes outcomes = {.crossed = outcome_among(rule, edges | LIFE_NW | LIFE_SE)};
    for (int above = 0; above < 3; above++) {
        for (int below = 0; below < 3; below++) {
            const unsigned corners = some_of(above, LIFE_NW, LIFE_NE) | some_of(below, LIFE_SW, LIFE_SE);
            outcomes.by_corners[above][below] = outcome_among(rule, edges | corners);
        }
    }
    return outcomes;
}

static life_isotropic_table table_of_arrangements(const life_rule *rule)
{
    static const unsigned EDGES[LIFE_UPRIGHT_CASES] = {
        [LIFE_NO_EDGE] = 0,
        [LIFE_NORTH_SOUTH] = LIFE_N | LIFE_S,
        [LIFE_ALL_EDGES] = LIFE_N | LIFE_S | LIFE_W | LIFE_E,
        [LIFE_NORTH] = LIFE_N,
        [LIFE_ALL_BUT_SOUTH] = LIFE_N | LIFE_W | LIFE_E,
    };
    life_isotropic_table table;
    for (int edge_case = 0; edge_case < LIFE_UPRIGHT_CASES; edge_case++) {
        table.upright[edge_case] = upright_outcomes(rule, EDGES[edge_case]);
    }
    for (int north_west = 0; north_west < 2; north_west++) {
        for (int south_east = 0; south_east < 2; south_east++) {
            const unsigned fixed = LIFE_N | LIFE_W | (north_west ? LIFE_NW : 0) | (south_east ? LIFE_SE : 0);
            for (int others = 0; others < 3; others++) {
                table.north_west[north_west][south_east][others] =
                    outcome_among(rule, fixed | some_of(others, LIFE_NE, LIFE_SW));
            }
        }
    }
    return table;
}

static life_ltl_rule ltl_rule_of(const life_rule *rule)
{
    const int self = !rule->counts_self;
    return (life_ltl_rule){
        .range = rule->range,
        .is_diamond = rule->neighbourhood == LIFE_VON_NEUMANN,
        .if_dead = {rule->birth.min, rule->birth.max},
        .if_alive = {rule->survival.min + self, rule->survival.max + self},
    };
}

life_compiled_rule life_compile(const life_rule *rule)
{
    life_compiled_rule compiled = {.states = rule->states};
    if (rule->family == LIFE_LARGER) {
        compiled.circuit = LIFE_BY_RANGE;
        compiled.ltl = ltl_rule_of(rule);
    } else if (life_rule_is_totalistic(rule)) {
        compiled.circuit = circuit_of_totals(rule);
        compiled.table = table_of_totals(rule);
        compiled.is_brians_brain =
            compiled.circuit == LIFE_BY_BIRTHS && rule->states == 3 && has_counts(rule, 1 << 2, 0);
        compiled.hexagonal = -(rule->neighbourhood == LIFE_HEXAGONAL);
    } else {
        compiled.circuit = LIFE_BY_ARRANGEMENT;
        compiled.isotropic = table_of_arrangements(rule);
    }
    return compiled;
}
