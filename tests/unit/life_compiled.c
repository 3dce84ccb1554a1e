/* Rules that are compiled for a job: the search for a circuit, and the kernels that are made with it. */
#include "gpu/kinds/life/circuits/search.h"
#include "gpu/kinds/life/compile.h"
#include "gpu/kinds/life/kernel_text.h"
#include "protocol/base/memory.h"
#include "tests/support/automata.h"
#include "tests/support/compiler.h"
#include "tests/unit/launches.h"

static life_compiled_rule rule_named(const char *text)
{
    life_rule rule;
    cr_assert(life_rule_read(text, &rule, &(failure){0}));
    return life_compile(&rule);
}

/* `block` is 3 by 3 cells, in rows from the lowest bit. */
static bool evaluate(const life_netlist *netlist, unsigned block)
{
    int signals[LIFE_MAX_SIGNALS] = {[LIFE_CELL] = (int)(block >> 4 & 1)};
    for (int k = 0; k < 8; k++) {
        signals[LIFE_NEIGHBOURS + k] = (int)(block >> (k < 4 ? k : k + 1) & 1);
    }
    for (int row = 0; row < 3; row++) {
        const int sum = count_bits(block >> 3 * row & 7);
        signals[LIFE_ONES + row] = sum % 2;
        signals[LIFE_TWOS + row] = sum / 2;
    }
    for (int k = 0; k < netlist->count; k++) {
        const uint16_t *const inputs = netlist->gates[k].inputs;
        const int row = 4 * signals[inputs[0]] + 2 * signals[inputs[1]] + signals[inputs[2]];
        signals[LIFE_INPUTS + k] = netlist->gates[k].table >> row & 1;
    }
    return signals[LIFE_INPUTS + netlist->count - 1];
}

/* Returns its gates. */
static int check_circuit(const char *rule)
{
    const life_compiled_rule tables = rule_named(rule);
    life_netlist netlist;
    if (tables.circuit == LIFE_BY_COUNT) {
        life_search_totalistic(&tables.table, &netlist);
    } else {
        life_search_any_rule(&tables, &netlist);
    }
    const uint8_t *const outcomes = plain_automaton_of(rule, 3, 3, false).outcomes;
    for (unsigned block = 0; block < PLAIN_BLOCKS; block++) {
        cr_assert(evaluate(&netlist, block) == outcomes[block], "%s at %u", rule, block);
    }
    return netlist.count;
}

Test(life_compiled, the_search_gives_a_short_circuit_that_is_right_for_every_block)
{
    assert_count(check_circuit("B2/S"), 6);
    assert_count(check_circuit("B3678/S34678"), 7);
    assert_count(check_circuit("B36/S23"), 8);
    cr_assert(check_circuit("B0123478/S01234678") <= 8);
    int longest = 0;
    for (int trial = 0; trial < 10; trial++) {
        longest = (int)greater(longest, check_circuit(random_rule(MOORE_RULES, 2, 1)));
    }
    assert_count(longest, 9); /* which only the split in halves finds */
}

Test(life_compiled, so_does_the_search_for_other_neighbourhoods)
{
    cr_assert(check_circuit("B2/S013V") <= 4);
    cr_assert(check_circuit("B2/S34H") <= 12);
    cr_assert(check_circuit("B2-a/S12") <= 12);
    cr_assert(check_circuit("B2-a3ce/S12-k4wz") <= 26);
    cr_assert(check_circuit(random_rule(ISOTROPIC_RULES, 2, 1)) <= 80);
    assert_count(check_circuit("B/SV"), 1);
}

Test(life_compiled, each_kernel_compiles_for_the_oldest_card)
{
    use_compiler(eager_compiler());
    const life_compiled_rule seeds = rule_named("B2/S");
    const life_compiled_rule isotropic = rule_named("B2-a/S12");
    const life_kernel_order orders[] = {
        {LIFE_STRIPS_KERNEL, &seeds, .torus = true},   {LIFE_BLOCKS_KERNEL, .rule = &isotropic},
        {LIFE_WHOLE_SOUPS_KERNEL, &seeds, .words = 1}, {LIFE_STACKED_SOUPS_KERNEL, &seeds, .words = 1},
        {LIFE_BANDED_SOUPS_KERNEL, .rule = &seeds},    {LIFE_WARP_TILES_KERNEL, .rule = &isotropic},
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        char *const text = life_kernel_text(&orders[i]);
        compiled(&(kernel_source){text, LIFE_KERNEL_HEADERS}, OLDEST_ARCHITECTURE);
        free(text);
    }
}

static void check_compiled(const char *kernel, const char *members)
{
    record_launches();
    const char *const spec = text_of("{'kind':'life','seed':1,'files':[],%s}", members);
    const json_t *const outcome = engine_run(spec, 0);
    assert_launched(kernel);
    assert_same_json(at(outcome, "result"), at(engine_run_on_cpu(spec), "result"));
}

Test(life_compiled, strips_give_the_bits_of_the_cpu)
{
    engine_open(BACKEND_CUDA);
    use_compiler(eager_compiler());
    check_compiled("life/strips/compiled", "'rule':'B36/S23:T6001,5999','generations':43");
    check_compiled("life/strips/compiled", "'rule':'B013578/S02456:P5999,6001','generations':43");
}

/* Their generations make no whole number of passes, so blocks run the last few. */
Test(life_compiled, strips_of_other_rules_do_too)
{
    engine_open(BACKEND_CUDA);
    use_compiler(eager_compiler());
    check_compiled("life/strips", "'rule':'/2/3:T6001,5999','generations':17");
    check_compiled("life/strips", "'rule':'/2/3:P6001,5999','until':'repeat','generations':200");
    static const char *const RULES[] = {"345/2/4", "B2/S34H", "B2-a3ce/S12-k4wz", "12/2-a/3"};
    for (size_t i = 0; i < COUNT_OF(RULES); i++) {
        check_compiled("life/strips/compiled",
                       text_of("'rule':'%s:%c5999,6001','generations':14", RULES[i], i % 2 ? 'T' : 'P'));
    }
}

/* Blocks leave a row's last words unwritten at these widths, and strips go on after each record. */
Test(life_compiled, strips_and_blocks_take_turns_at_a_dead_edge)
{
    engine_open(BACKEND_CUDA);
    record_launches();
    for (int width = 5792; width <= 5856; width += 32) {
        const char *const spec = text_of("{'kind':'life','rule':'/2/3:P%d,5824','seed':1,'generations':40,"
                                         "'every':20,'files':['population.csv']}",
                                         width);
        assert_same_json(at(engine_run(spec, 0), "result"), at(engine_run_on_cpu(spec), "result"));
    }
    assert_launched("life/strips");
}

Test(life_compiled, blocks_and_warp_tiles_do_too)
{
    engine_open(BACKEND_CUDA);
    use_compiler(eager_compiler());
    static const char *const RULES[] = {"/2/3", "345/2/7", "B2/S34H", "B2-a3ce/S12-k4wz", "012/13/40V"};
    for (size_t i = 0; i < COUNT_OF(RULES); i++) {
        const char *const rule = text_of("'generations':45,'rule':'%s:%c", RULES[i], i % 2 ? 'T' : 'P');
        check_compiled("life/blocks/compiled", text_of("%s50001,90'", rule));
        check_compiled(i == 0 ? "life/warp-tiles" : "life/warp-tiles/compiled", text_of("%s210,90'", rule));
    }
}

Test(life_compiled, soups_do_too)
{
    engine_open(BACKEND_CUDA);
    use_compiler(eager_compiler());
    check_compiled("life/soups/compiled", "'rule':'B36/S23:T64','soups':20,'generations':99");
    check_compiled("life/soups/compiled",
                   "'rule':'B3678/S34678:P70,33','soups':20,'until':'repeat','generations':999");
    check_compiled("life/soups/compiled", "'rule':'B2-a/S12:T130,77','soups':20,'generations':99");
    check_compiled("life/soups/compiled",
                   "'rule':'34/2/7H:P64','soups':20,'until':'steady','patience':16,'generations':99");
}
