#include "gpu/kinds/life/kernel_text.h"

#include "gpu/kinds/life/circuit_search.h"

#include <stdarg.h>

/* A shorter job would spend more on searching for a circuit than it could save, even with the kernel cached.
 */
static const double MIN_SECONDS = 0.01;

/*
 * A compiled rule saves about half of the device's time. That counts four times over, since users share the
 * device but not the compiler, and since the kernel is kept for the next job.
 */
static const double WEIGHTED_SAVING = 2;

__attribute__((format(printf, 2, 3))) static void append(life_text *text, const char *format, ...)
{
    const size_t length = strlen(text->characters);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->characters + length, sizeof text->characters - length, format, arguments);
    va_end(arguments);
}

static void write_gates(life_text *text, const life_netlist *netlist)
{
    append(text,
           "struct searched_gates {\n"
           "    static __device__ __forceinline__ life_word next(const life_table &, life_row_sum above,\n"
           "        life_row_sum middle, life_row_sum below, life_word s0)\n"
           "    {\n"
           "        const life_word s1 = above.ones, s2 = middle.ones, s3 = below.ones;\n"
           "        const life_word s4 = above.twos, s5 = middle.twos, s6 = below.twos;\n");
    for (int k = 0; k < netlist->count; k++) {
        const life_gate *const gate = &netlist->gates[k];
        append(text, "        const life_word s%d = gate<0x%02X>(s%d, s%d, s%d);\n", LIFE_INPUTS + k,
               gate->table, gate->inputs[0], gate->inputs[1], gate->inputs[2]);
    }
    append(text, "        return s%d;\n    }\n};\n", LIFE_INPUTS + netlist->count - 1);
}

/* As a flat list, which initialises a struct of nothing but such numbers. */
static void write_numbers(life_text *text, const void *numbers, size_t bytes)
{
    append(text, "{");
    for (size_t offset = 0; offset < bytes; offset += sizeof(int32_t)) {
        int32_t number = 0;
        memcpy(&number, (const char *)numbers + offset, sizeof number);
        append(text, "%d, ", number);
    }
    append(text, "}");
}

/* With the rule as a constant, the compiler drops the gates that its tables leave idle. */
static void write_blocks_body(life_text *text, const life_compiled_rule *rule)
{
    const life_circuit circuit = rule->circuit == LIFE_BY_BIRTHS ? LIFE_BY_COUNT : rule->circuit;
    append(text, "    constexpr life_compiled_rule rule = {(life_circuit)%d, %d, {}, %d, ", (int)circuit,
           rule->states, rule->hexagonal);
    write_numbers(text, &rule->isotropic, sizeof rule->isotropic);
    append(text, "};\n    advance_block<rule.circuit, rule.states, %s, false>(job, rule);\n",
           circuit != LIFE_BY_ARRANGEMENT ? "searched_gates" : "table_gates");
}

static void write_kernel(life_text *text, const life_kernel_order *order, const life_netlist *netlist)
{
    static const struct {
        const char *header;
        const char *bounds;
        const char *parameter;
    } KERNELS[] = {
        [LIFE_STRIPS_KERNEL] = {"strips", "STRIP_THREADS, 2", "strip_pass"},
        [LIFE_BLOCKS_KERNEL] = {"blocks", "MAX_WARPS * WARP_LANES", "tile_pass"},
        [LIFE_SOUPS_KERNEL] = {"soups", "WARP_LANES", "life_batch"},
    };
    if (order->rule->circuit == LIFE_BY_ARRANGEMENT) {
        append(text, "#define LIFE_FOLDS_GATES\n");
    }
    append(text, "#include \"gpu/kinds/life/nvrtc/%s.cuh\"\n", KERNELS[order->kernel].header);
    if (netlist->count > 0) {
        write_gates(text, netlist);
    }
    append(text, "extern \"C\" __global__ void __launch_bounds__(%s) %s(const __grid_constant__ %s job)\n{\n",
           KERNELS[order->kernel].bounds, LIFE_COMPILED_KERNEL, KERNELS[order->kernel].parameter);
    if (order->kernel == LIFE_STRIPS_KERNEL) {
        append(text, "    advance_strip<FULL_DEPTH, searched_gates, %d, false>(job);\n", order->torus);
    } else if (order->kernel == LIFE_SOUPS_KERNEL) {
        append(text, "    run_slot_in_registers<searched_gates, %d, %d>(job);\n", order->side,
               order->is_whole);
    } else {
        write_blocks_body(text, order->rule);
    }
    append(text, "}\n");
}

bool life_kernel_text(const life_kernel_order *order, life_text *text)
{
    life_netlist netlist = {0};
    if (order->rule->circuit != LIFE_BY_ARRANGEMENT && !life_search_circuit(&order->rule->table, &netlist)) {
        return false;
    }
    text->characters[0] = '\0';
    write_kernel(text, order, &netlist);
    return true;
}

bool life_compile_kernel(job_run *run, const life_kernel_order *order, double seconds, kernel_module **module)
{
    const bool is_built_in = life_rule_is_life_like(order->rule) && order->rule->table.is_conway;
    if (run->stream->owner->type != BACKEND_CUDA || is_built_in ||
        (seconds < MIN_SECONDS && !compiler_is_eager())) {
        return true;
    }
    run_begin_host_work(run);
    life_text text;
    const kernel_source wanted = {text.characters, LIFE_KERNEL_HEADERS};
    const bool is_going =
        !life_kernel_text(order, &text) || run_compile(run, &wanted, WEIGHTED_SAVING * seconds, module);
    return run_end_host_work(run) && is_going;
}
