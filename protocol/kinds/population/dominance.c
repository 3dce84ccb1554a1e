#include "protocol/kinds/population/dominance.h"

#include "protocol/base/memory.h"
#include "protocol/genetics/conditions.h"

#include <stdlib.h>

enum {
    MAX_LINES = 1 << 18,
    MAX_EVALUATED_NODES = 1 << 27,

    /* A step in h is narrowed to a billionth of a bin of the DFE. */
    MAX_HALVINGS = 30
};

/* How far a piece's middle may be from the formula, in proportion to h or to MIN_SCALE if that is more. */
static const double TOLERANCE = 1e-5;
static const double MIN_SCALE = 1e-3;

typedef struct {
    dominance_table *table;
    int64_t evaluated_nodes;
    failure *why;
} tabulation;

static bool refuse_size(failure *why)
{
    return fail(why, FAIL_TOO_LARGE, "dominance",
                "dominance takes too much work to tabulate over the dfe's range of s; give fewer, shorter or "
                "smoother formulas");
}

static bool evaluate(tabulation *self, int column, double selection, double *dominance)
{
    const formula *const given = self->table->formulas[column];
    self->evaluated_nodes += given->count;
    if (self->evaluated_nodes > MAX_EVALUATED_NODES) {
        return refuse_size(self->why);
    }
    const double variables[] = {[VARIABLE_S] = selection};
    return curve_evaluate(&(curve){.for_all = given}, CURVE_DOMINANCE, 0, variables, dominance, self->why) ||
           fail(self->why, FAIL_INVALID, "dominance", "at s = %g, %s", selection, self->why->detail);
}

/* Through the formula at `low` and `high`, or level if they are equal. Clears `fits` if it strays between. */
static bool fit_line(tabulation *self, int column, double low, double high, dominance_line *line, bool *fits)
{
    double at_low = 0;
    double at_middle = 0;
    double at_high = 0;
    if (!evaluate(self, column, low, &at_low) || !evaluate(self, column, (low + high) / 2, &at_middle) ||
        !evaluate(self, column, high, &at_high)) {
        return false;
    }
    const double slope = high > low ? (at_high - at_low) / (high - low) : 0;
    *line = (dominance_line){at_low - slope * low, slope};
    *fits &= fabs((at_low + at_high) / 2 - at_middle) <= TOLERANCE * fmax(fabs(at_middle), MIN_SCALE) &&
             isfinite(slope);
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_HALVINGS */
static bool add_pieces(tabulation *self, double low, double high, int halvings)
{
    dominance_table *const table = self->table;
    const size_t count = (size_t)table->piece_count;
    const size_t columns = (size_t)table->column_count;
    if ((count + 1) * columns > MAX_LINES) {
        return refuse_size(self->why);
    }
    table->starts = must_grow(table->starts, count, sizeof *table->starts);
    table->lines = must_grow(table->lines, count, columns * sizeof *table->lines);
    table->starts[count] = low;

    const double middle = (low + high) / 2;
    const double end = halvings < MAX_HALVINGS && low < middle && middle < high ? high : low;
    bool fits = true;
    for (size_t column = 0; column < columns; column++) {
        if (!fit_line(self, (int)column, low, end, &table->lines[count * columns + column], &fits)) {
            return false;
        }
    }
    if (fits) {
        table->piece_count++;
        return true;
    }
    return add_pieces(self, low, middle, halvings + 1) && add_pieces(self, middle, high, halvings + 1);
}

/* An end of a bin of the DFE. */
typedef struct {
    double selection;
    int opens; /* 1 at its lower end, and -1 at its upper */
} edge;

static int compare_edges(const void *first, const void *second)
{
    const double difference = ((const edge *)first)->selection - ((const edge *)second)->selection;
    return (difference > 0) - (difference < 0);
}

/* A piece starts at every edge, so a discrete s has its exact h. The formula is not evaluated in the gaps. */
static bool cover_effects(tabulation *self, const dfe_table *effects)
{
    const size_t count = 2 * (size_t)effects->count;
    edge *const edges = must_allocate(count * sizeof *edges);
    for (size_t i = 0; i < count; i += 2) {
        const dfe_bin bin = effects->bins[i / 2];
        edges[i] = (edge){fmin(bin.near, bin.far), 1};
        edges[i + 1] = (edge){fmax(bin.near, bin.far), -1};
    }
    qsort(edges, count, sizeof *edges, compare_edges);
    bool ok = true;
    int open_bins = 0;
    for (size_t i = 0; ok && i < count; i++) {
        open_bins += edges[i].opens;
        const double low = edges[i].selection;
        const double next = i + 1 < count ? edges[i + 1].selection : INFINITY;
        ok = next == low || add_pieces(self, low, open_bins > 0 ? next : low, 0);
    }
    free(edges);
    return ok;
}

static bool add_column(dominance_table *table, const formula *given, const dfe_table *effects, failure *why)
{
    if (effects->count == 0) {
        return fail(why, FAIL_INVALID, "dominance", "dominance may name a mutation's s only beside a dfe");
    }
    if (formula_uses(given, VARIABLE_T)) {
        return fail(why, FAIL_INVALID, "dominance", "a formula for dominance may name s or t, but not both");
    }
    table->formulas =
        must_grow((void *)table->formulas, (size_t)table->column_count, sizeof(const formula *));
    table->formulas[table->column_count++] = given;
    return true;
}

bool dominance_tabulate(dominance_table *table, const population_model *model, const dfe_table *effects,
                        failure *why)
{
    for (int deme = 0; deme < model->graph.deme_count; deme++) {
        const formula *const given = conditions_dominance_in_s(model, deme);
        if (given != NULL && dominance_column(table, given) < 0 && !add_column(table, given, effects, why)) {
            return false;
        }
    }
    return table->column_count == 0 || cover_effects(&(tabulation){table, .why = why}, effects);
}

void dominance_table_free(dominance_table *table)
{
    free((void *)table->formulas);
    free(table->starts);
    free(table->lines);
}

int dominance_column(const dominance_table *table, const formula *dominance_in_s)
{
    int column = table->column_count - 1;
    while (column >= 0 && table->formulas[column] != dominance_in_s) {
        column--;
    }
    return column;
}
