#include "gpu/genetics/diffusion/quadrature.h"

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
static const double NEGLIGIBLE_LOG_DENSITY = -27;
static const double NEARLY_NEUTRAL = 1e-5; /* in s0, and in a gamma distribution's scale */

/* The nodes of one sign. */
typedef struct {
    double unit;  /* s0, with the sign */
    double limit; /* at which |s| is kept */
    double spacing;
    int last;
    quadrature_term *terms; /* one for each node, once any is used */
} selection_nodes;

typedef struct {
    dfe_quadrature found;
    selection_nodes nodes[2]; /* negative, and positive */
} quadrature_builder;

static selection_nodes nodes_until(double unit, double limit, double spacing)
{
    const double span = REPRODUCIBLE(log1p)(limit / fabs(unit));
    return (selection_nodes){unit, limit, spacing, (int)ceil(span / spacing - 1e-9), NULL};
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

static void spread_over_nodes(selection_nodes *nodes, double magnitude, double share)
{
    if (nodes->terms == NULL) {
        nodes->terms = must_allocate((size_t)(nodes->last + 1) * sizeof *nodes->terms);
    }
    const double position =
        REPRODUCIBLE(log1p)(fmin(magnitude, nodes->limit) / fabs(nodes->unit)) / nodes->spacing;
    double weights[STENCIL];
    quadrature_term *terms = nodes->terms + interpolation_weights(position, nodes->last, STENCIL, weights);
    for (int k = 0; k < STENCIL; k++) {
        terms[k].weight += share * weights[k];
        terms[k].error_weight += share * weights[k];
    }
    terms = nodes->terms + interpolation_weights(position, nodes->last, ROUGH_STENCIL, weights);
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

static void add_panel(value_list *list, const dfe_part *part, double start, double width)
{
    for (int i = 0; i < GAUSS_POINTS; i++) {
        const double z = start + width * GAUSS_PLACES[i];
        add_value(list, fabs(part->mean) * REPRODUCIBLE(exp)(z),
                  width * GAUSS_WEIGHTS[i] * REPRODUCIBLE(exp)(dfe_log_density(part, z)));
    }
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

/* Panels in z = log(s / mean), outwards from the peak. One ends at the limit, where the integrand has a kink.
 */
static value_list integrate_density(const dfe_part *part, const selection_nodes *nodes)
{
    const double width = PANEL_WIDTH * fmin(dfe_log_deviation(part), 1);
    const double at_limit = REPRODUCIBLE(log)(nodes->limit) - REPRODUCIBLE(log)(fabs(part->mean));
    const double middle = dfe_log_peak(part) + remainder(at_limit - dfe_log_peak(part), width);
    value_list list = {0};
    for (int panel = 0; dfe_log_density(part, middle + panel * width) > NEGLIGIBLE_LOG_DENSITY; panel++) {
        add_panel(&list, part, middle + panel * width, width);
    }
    for (int panel = 0; dfe_log_density(part, middle - panel * width) > NEGLIGIBLE_LOG_DENSITY; panel++) {
        if (part->family == DFE_GAMMA && add_gamma_tail(&list, part, middle - panel * width, nodes->unit)) {
            break;
        }
        add_panel(&list, part, middle - (panel + 1) * width, width);
    }
    return list;
}

static void add_smooth_part(quadrature_builder *builder, const dfe_part *part, double share)
{
    selection_nodes *const nodes = &builder->nodes[part->mean > 0];
    const value_list list = integrate_density(part, nodes);
    for (size_t i = 0; i < list.count; i++) {
        const weighted_value value = list.values[i];
        spread_over_nodes(nodes, value.magnitude, share * value.weight / list.total);
        builder->found.clipped +=
            part->mean < 0 && value.magnitude > 1 ? share * value.weight / list.total : 0;
    }
    free(list.values);
}

static void add_part(quadrature_builder *builder, const dfe_part *part)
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
        add_smooth_part(builder, part, share);
    }
}

static void add_nodes(dfe_quadrature *found, const selection_nodes *nodes)
{
    for (int node = 0; nodes->terms != NULL && node <= nodes->last; node++) {
        quadrature_term term = nodes->terms[node];
        term.selection = fmax(nodes->unit * REPRODUCIBLE(expm1)(node * nodes->spacing), -1);
        add_term(found, term);
    }
    free(nodes->terms);
}

dfe_quadrature quadrature_of(const dfe_mixture *effects, double most_chromosomes, int level)
{
    quadrature_builder builder = {0};
    if (effects->part_count == 0) {
        add_exact_value(&builder.found, 0, 1);
        return builder.found;
    }
    const double unit = fmin(2 / most_chromosomes, MAX_UNIT);
    const int intervals = selection_intervals(level);
    builder.nodes[0] = nodes_until(-unit, 1, REPRODUCIBLE(log1p)(1 / unit) / intervals);
    builder.nodes[1] = nodes_until(unit, MAX_SELECTION, POSITIVE_SPAN / intervals);
    for (int i = 0; i < effects->part_count; i++) {
        add_part(&builder, &effects->parts[i]);
    }
    add_nodes(&builder.found, &builder.nodes[0]);
    add_nodes(&builder.found, &builder.nodes[1]);
    return builder.found;
}
