#include "gpu/genetics/diffusion/quadrature.h"

#include "gpu/genetics/diffusion/dominance_jumps.h"
#include "protocol/base/memory.h"
#include "protocol/genetics/diffusion/resolution.h"

#include <stdlib.h>

enum {
    STENCIL = 8,
    ROUGH_STENCIL = 6, /* with which the error is estimated */
    GAUSS_POINTS = 5
};

/* Gauss and Legendre's, from 0 to 1. */
static const double GAUSS_PLACES[GAUSS_POINTS] = {0.046910077030668004, 0.23076534494715845, 0.5,
                                                  0.7692346550528415, 0.953089922969332};
static const double GAUSS_WEIGHTS[GAUSS_POINTS] = {
    0.11846344252809454, 0.23931433524968324, 0.28444444444444444, 0.23931433524968324, 0.11846344252809454};

static const double MAX_UNIT = 0.05;      /* of s0 */
static const double POSITIVE_SPAN = 11;   /* in log(1 + s / s0), with as many nodes as there are below 0 */
static const double PANEL_WIDTH = 0.75;   /* in log |s|, or in its deviations if that is less */
static const double MIN_DEVIATION = 1e-9; /* below which a distribution is one value */
static const double MIN_SPAN = 1e-9;      /* of a range, and of what rounding adds to one */
static const double NEGLIGIBLE_LOG_DENSITY = -27;
static const double NEARLY_NEUTRAL = 1e-5; /* in s0, and in a gamma distribution's scale */

/* Nodes that are even in log(1 + |s| / s0), over a range of |s| in which h does not jump. */
typedef struct {
    double low;
    double high;
    double start; /* in that logarithm */
    double spacing;
    int last;
    quadrature_term *terms; /* one for each node */
} node_range;

/* The nodes of one sign. */
typedef struct {
    double unit;  /* s0, with the sign */
    double limit; /* at which |s| is kept */
    double spacing;
    node_range *ranges; /* once any is used */
    int range_count;
} selection_nodes;

typedef struct {
    const diffusion_model *model;
    const diffusion_instance *instance;
    dfe_quadrature found;
    selection_nodes nodes[2]; /* negative, and positive */
} quadrature_builder;

static double stretched(const selection_nodes *nodes, double magnitude)
{
    return REPRODUCIBLE(log1p)(magnitude / fabs(nodes->unit));
}

static bool make_ranges(const quadrature_builder *builder, selection_nodes *nodes, failure *why)
{
    jump_list list;
    if (!find_dominance_jumps(builder->model, builder->instance, nodes->unit, nodes->limit, &list, why)) {
        return false;
    }
    nodes->range_count = list.count + 1;
    nodes->ranges = must_allocate((size_t)nodes->range_count * sizeof *nodes->ranges);
    for (int i = 0; i < nodes->range_count; i++) {
        node_range *const range = &nodes->ranges[i];
        range->low = i > 0 ? list.jumps[i - 1].above : 0;
        range->high = i < list.count ? list.jumps[i].below : nodes->limit;
        range->start = stretched(nodes, range->low);
        const double span = fmax(stretched(nodes, range->high) - range->start, MIN_SPAN);
        range->last = (int)fmax(ceil(span / nodes->spacing - MIN_SPAN), STENCIL - 1);
        range->spacing = span / range->last;
        range->terms = must_allocate((size_t)(range->last + 1) * sizeof *range->terms);
    }
    return true;
}

static void add_term(dfe_quadrature *found, quadrature_term term)
{
    if (term.weight != 0 || term.error_weight != 0) {
        found->terms = must_grow(found->terms, (size_t)found->count, sizeof term);
        found->terms[found->count++] = term;
    }
}

static void add_exact_value(dfe_quadrature *found, double selection, double share)
{
    add_term(found, (quadrature_term){fmin(fmax(selection, -1), MAX_SELECTION), share, 0});
    found->clipped += selection < -1 ? share : 0;
}

/* Lagrange's, for the `count` nodes around a position. Returns the first of them. */
static int interpolation_weights(double position, int last, int count, double *weights)
{
    static const double INVERSE_FACTORIALS[STENCIL] = {1,        1,         1.0 / 2,   1.0 / 6,
                                                       1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040};
    const int first = (int)lesser(greater((int)position + 1 - count / 2, 0), last + 1 - count);
    double product = 1;
    for (int k = 0; k < count; k++) {
        weights[k] = product * INVERSE_FACTORIALS[k];
        product *= position - (first + k);
    }
    product = 1;
    for (int k = count - 1; k >= 0; k--) {
        weights[k] *= product * INVERSE_FACTORIALS[count - 1 - k];
        product *= first + k - position;
    }
    return first;
}

static void spread_over_nodes(const selection_nodes *nodes, double magnitude, double share)
{
    const node_range *range = nodes->ranges;
    while (magnitude > range->high && range + 1 < nodes->ranges + nodes->range_count) {
        range++;
    }
    const double position = (stretched(nodes, fmin(magnitude, range->high)) - range->start) / range->spacing;
    double weights[STENCIL];
    quadrature_term *terms = range->terms + interpolation_weights(position, range->last, STENCIL, weights);
    for (int k = 0; k < STENCIL; k++) {
        terms[k].weight += share * weights[k];
        terms[k].error_weight += share * weights[k];
    }
    terms = range->terms + interpolation_weights(position, range->last, ROUGH_STENCIL, weights);
    for (int k = 0; k < ROUGH_STENCIL; k++) {
        terms[k].error_weight -= share * weights[k];
    }
}

typedef struct {
    double magnitude;
    double weight;
} weighted_value;

typedef struct {
    weighted_value *values;
    size_t count;
    double total;
} value_list;

static void add_value(value_list *list, double magnitude, double weight)
{
    list->values = must_grow(list->values, list->count, sizeof *list->values);
    list->values[list->count++] = (weighted_value){magnitude, weight};
    list->total += weight;
}

static void add_gauss_points(value_list *list, const dfe_part *part, double start, double width)
{
    for (int i = 0; i < GAUSS_POINTS; i++) {
        const double z = start + width * GAUSS_PLACES[i];
        add_value(list, fabs(part->mean) * REPRODUCIBLE(exp)(z),
                  width * GAUSS_WEIGHTS[i] * REPRODUCIBLE(exp)(dfe_log_density(part, z)));
    }
}

/* It is split where the integrand is not smooth: at a jump of h, and at the limit. */
static void add_panel(value_list *list, const dfe_part *part, const selection_nodes *nodes, double start,
                      double end)
{
    for (int i = 0; i < nodes->range_count; i++) {
        const double edge = REPRODUCIBLE(log)(nodes->ranges[i].high / fabs(part->mean));
        if (edge > start && edge < end) {
            add_gauss_points(list, part, start, edge - start);
            start = edge;
        }
    }
    add_gauss_points(list, part, start, end - start);
}

/* Below z, a gamma density is nearly a power of s, and the spectrum nearly a straight line. */
static bool add_gamma_tail(value_list *list, const dfe_part *part, double z, double unit)
{
    const double ratio = REPRODUCIBLE(exp)(z);
    const double shape = part->shape;
    if (shape * ratio > NEARLY_NEUTRAL || fabs(part->mean / unit) * ratio > NEARLY_NEUTRAL) {
        return false;
    }
    const double mean_ratio = ratio * shape / (shape + 1);
    add_value(list, fabs(part->mean) * mean_ratio,
              REPRODUCIBLE(exp)(dfe_log_density(part, z)) * (1 + mean_ratio) / shape);
    return true;
}

/* In panels of z = log(s / mean), outwards from the peak. */
static value_list integrate_density(const dfe_part *part, const selection_nodes *nodes)
{
    const double width = PANEL_WIDTH * fmin(dfe_log_deviation(part), 1);
    const double peak = dfe_log_peak(part);
    value_list list = {0};
    for (int i = 0; dfe_log_density(part, peak + i * width) > NEGLIGIBLE_LOG_DENSITY; i++) {
        add_panel(&list, part, nodes, peak + i * width, peak + (i + 1) * width);
    }
    for (int i = 0; dfe_log_density(part, peak - i * width) > NEGLIGIBLE_LOG_DENSITY; i++) {
        if (part->family == DFE_GAMMA && add_gamma_tail(&list, part, peak - i * width, nodes->unit)) {
            break;
        }
        add_panel(&list, part, nodes, peak - (i + 1) * width, peak - i * width);
    }
    return list;
}

static bool add_smooth_part(quadrature_builder *builder, const dfe_part *part, double share, failure *why)
{
    selection_nodes *const nodes = &builder->nodes[part->mean > 0];
    if (nodes->ranges == NULL && !make_ranges(builder, nodes, why)) {
        return false;
    }
    const value_list list = integrate_density(part, nodes);
    for (size_t i = 0; i < list.count; i++) {
        const weighted_value value = list.values[i];
        spread_over_nodes(nodes, value.magnitude, share * value.weight / list.total);
        builder->found.clipped +=
            part->mean < 0 && value.magnitude > 1 ? share * value.weight / list.total : 0;
    }
    free(list.values);
    return true;
}

static bool add_part(quadrature_builder *builder, const dfe_part *part, failure *why)
{
    const double share = part->weight * (1 - part->neutral);
    add_exact_value(&builder->found, 0, part->weight * part->neutral);
    if (part->family == DFE_DISCRETE) {
        for (int i = 0; i < part->outcome_count; i++) {
            add_exact_value(&builder->found, part->outcomes[i].selection,
                            share * part->outcomes[i].probability);
        }
    } else if (part->mean == 0 || dfe_log_deviation(part) < MIN_DEVIATION) {
        add_exact_value(&builder->found, part->mean, share);
    } else {
        return add_smooth_part(builder, part, share, why);
    }
    return true;
}

/* And frees them. */
static void add_nodes(dfe_quadrature *found, const selection_nodes *nodes)
{
    for (int i = 0; i < nodes->range_count; i++) {
        const node_range *const range = &nodes->ranges[i];
        for (int node = 0; node <= range->last; node++) {
            const double magnitude =
                fabs(nodes->unit) * REPRODUCIBLE(expm1)(range->start + node * range->spacing);
            quadrature_term term = range->terms[node];
            term.selection = copysign(fmin(fmax(magnitude, range->low), range->high), nodes->unit);
            add_term(found, term);
        }
        free(range->terms);
    }
    free(nodes->ranges);
}

bool quadrature_find(const diffusion_model *model, const timeline *history, int level, dfe_quadrature *found,
                     failure *why)
{
    const dfe_mixture *const effects = &history->instance->effects;
    const double unit = fmin(2 / history->most_chromosomes, MAX_UNIT);
    const int intervals = selection_intervals(level);
    quadrature_builder builder = {
        .model = model,
        .instance = history->instance,
        .nodes = {{.unit = -unit, .limit = 1, .spacing = REPRODUCIBLE(log1p)(1 / unit) / intervals},
                  {.unit = unit, .limit = MAX_SELECTION, .spacing = POSITIVE_SPAN / intervals}},
    };
    if (effects->part_count == 0) {
        add_exact_value(&builder.found, 0, 1);
    }
    bool is_found = true;
    for (int i = 0; is_found && i < effects->part_count; i++) {
        is_found = add_part(&builder, &effects->parts[i], why);
    }
    add_nodes(&builder.found, &builder.nodes[0]);
    add_nodes(&builder.found, &builder.nodes[1]);
    *found = builder.found;
    found->count = is_found ? found->count : 0;
    return is_found;
}
