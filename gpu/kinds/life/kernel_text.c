#include "gpu/kinds/life/kernel_text.h"

#include "gpu/kinds/life/circuits/search.h"

#include <stdio.h>
#include <stdlib.h>

/* Less than this is not worth asking for, even if the kernel is there already. */
static const double MIN_SECONDS_SAVED = 1e-3;

/* What it takes to find a circuit and compile a kernel. */
static const double COMPILE_SECONDS = 0.4;

/* The signals that a circuit starts from, in the order of netlist.h. */
static void write_inputs(FILE *text)
{
    static const char *const INPUTS[LIFE_INPUTS] = {
        "middle.cells.centre", "above.sum.ones",     "middle.sum.ones",   "below.sum.ones",
        "above.sum.twos",      "middle.sum.twos",    "below.sum.twos",    "above.cells.west",
        "above.cells.centre",  "above.cells.east",   "middle.cells.west", "middle.cells.east",
        "below.cells.west",    "below.cells.centre", "below.cells.east"};
    for (int k = 0; k < LIFE_INPUTS; k++) {
        fprintf(text, "        [[maybe_unused]] const life_word s%d = %s;\n", k, INPUTS[k]);
    }
}

static void write_rule(FILE *text, const life_compiled_rule *rule)
{
    const bool is_totalistic = rule->circuit == LIFE_BY_COUNT || rule->circuit == LIFE_BY_BIRTHS;
    life_netlist netlist;
    if (is_totalistic) {
        life_search_totalistic(&rule->table, &netlist);
    } else {
        life_search_any_rule(rule, &netlist);
    }
    fprintf(text,
            "struct searched_rule : fixed_states<%d> {\n"
            "    static __device__ __forceinline__ life_word next_alive(const life_compiled_rule &,\n"
            "        row_word above, row_word middle, row_word below)\n"
            "    {\n",
            rule->states);
    write_inputs(text);
    for (int k = 0; k < netlist.count; k++) {
        const life_gate *const gate = &netlist.gates[k];
        fprintf(text, "        const life_word s%d = gate<0x%02X>(s%d, s%d, s%d);\n", LIFE_INPUTS + k,
                gate->table, gate->inputs[0], gate->inputs[1], gate->inputs[2]);
    }
    fprintf(text, "        return s%d;\n    }\n};\n", LIFE_INPUTS + netlist.count - 1);
}

/* Stands for the rule's circuit, and takes no search. */
static void write_outcomes(FILE *text, const life_compiled_rule *rule)
{
    fprintf(text, "%d states: ", rule->states);
    for (unsigned block = 0; block < LIFE_BLOCKS_OF_NINE; block++) {
        fputc('0' + life_outcome_of_block(rule, block), text);
    }
}

static void write_call(FILE *text, const life_kernel_order *order)
{
    const int circuit = (int)order->rule->circuit;
    const int states = order->rule->states;
    switch (order->kernel) {
    case LIFE_STRIPS_KERNEL:
        fprintf(text,
                "advance_strip<strip_depth((life_circuit)%d, %d), searched_rule, %d, false, false>(job)",
                circuit, states, order->torus);
        break;
    case LIFE_BLOCKS_KERNEL:
        fprintf(text, "advance_block<searched_rule, lane_rows((life_circuit)%d, %d), false>(job)", circuit,
                states);
        break;
    case LIFE_WARP_TILES_KERNEL:
        fputs("advance_warp_tiles<searched_rule>(job)", text);
        break;
    case LIFE_WHOLE_SOUPS_KERNEL:
        fprintf(text, "run_whole_soups<searched_rule, %d>(job.batch)", order->words);
        break;
    case LIFE_STACKED_SOUPS_KERNEL:
        fprintf(text, "run_stacked_soups<searched_rule, %d>(job.batch)", order->words);
        break;
    default:
        fputs("run_banded_soups<searched_rule>(job)", text);
    }
}

typedef void rule_writer(FILE *text, const life_compiled_rule *rule);

static char *text_with(const life_kernel_order *order, rule_writer *write)
{
    static const struct {
        const char *header;
        const char *bounds;
        const char *parameter;
    } KERNELS[] = {
        [LIFE_STRIPS_KERNEL] = {"strips", "STRIP_THREADS, 2", "strip_pass"},
        [LIFE_BLOCKS_KERNEL] = {"blocks", "MAX_WARPS * WARP_LANES", "tile_pass"},
        [LIFE_WARP_TILES_KERNEL] = {"warp_tiles", "WARP_TILE_THREADS", "warp_tile_pass"},
        [LIFE_WHOLE_SOUPS_KERNEL] = {"soups_whole", "WARP_LANES", "life_soup_launch"},
        [LIFE_STACKED_SOUPS_KERNEL] = {"soups_stacked", "WARP_LANES", "life_soup_launch"},
        [LIFE_BANDED_SOUPS_KERNEL] = {"soups_in_bands", "LIFE_MAX_BAND_THREADS", "life_soup_launch"},
    };
    char *written = NULL;
    size_t length = 0;
    FILE *const text = open_memstream(&written, &length);
    if (text == NULL) {
        abort(); /* as must_allocate does */
    }
    fprintf(text, "#include \"gpu/kinds/life/nvrtc/%s.cuh\"\n", KERNELS[order->kernel].header);
    write(text, order->rule);
    fprintf(text,
            "extern \"C\" __global__ void __launch_bounds__(%s) %s(const __grid_constant__ %s job)\n{\n    ",
            KERNELS[order->kernel].bounds, LIFE_COMPILED_KERNEL, KERNELS[order->kernel].parameter);
    write_call(text, order);
    fputs(";\n}\n", text);
    if (fclose(text) != 0) {
        abort();
    }
    return written;
}

char *life_kernel_text(const life_kernel_order *order)
{
    return text_with(order, write_rule);
}

static char *write_when_needed(const void *order)
{
    return life_kernel_text(order);
}

static bool is_built_in(const life_kernel_order *order)
{
    const bool has_brain = order->kernel == LIFE_STRIPS_KERNEL || order->kernel == LIFE_WARP_TILES_KERNEL;
    return life_rule_is_conway(order->rule) || (order->rule->is_brians_brain && has_brain);
}

/* For each cell update, on an H100. */
static double seconds_saved_by(const life_compiled_rule *rule)
{
    if (rule->circuit == LIFE_BY_ARRANGEMENT) {
        return 2.5e-13;
    }
    return life_rule_is_life_like(rule) ? 1.7e-14 : 4e-14;
}

bool life_compile_kernel(job_run *run, const life_kernel_order *order, double updates, kernel_module **module)
{
    const double seconds_saved = updates * seconds_saved_by(order->rule);
    if (run->stream->owner->type != BACKEND_CUDA || is_built_in(order) ||
        (seconds_saved < MIN_SECONDS_SAVED && !compiler_is_eager())) {
        return true;
    }
    char *const outline = text_with(order, write_outcomes);
    const deferred_source wanted = {{outline, LIFE_KERNEL_HEADERS}, write_when_needed, order};
    const bool is_going =
        run_compile_deferred(run, &wanted, seconds_saved * TYPICAL_COMPILE_SECONDS / COMPILE_SECONDS, module);
    free(outline);
    return is_going;
}
