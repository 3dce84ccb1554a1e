#include "protocol/kinds/evolve/formulas.h"

#include <string.h>

const char *const EVOLVE_RESERVED_NAMES[] = {"x",  "y",  "z",  "t",       "pixel",   "random", "normal",
                                             "dx", "dy", "dz", "laplace", "diffuse", NULL};

#define INITIAL_NAMES "x", "y", "z", "pixel", "i", "j", "k", "h", "random", "normal"

static const char *const INITIAL_VARIABLES[] = {INITIAL_NAMES, NULL};
static const char *const STEP_VARIABLES[] = {INITIAL_NAMES, "t", "dt", "step", NULL};

static bool blame_formula(const formula_field *field, failure *why)
{
    blame_within(why, field->key);
    return blame_outermost(why);
}

static bool refuse(const formula_field *field, const formula_node *leaf, const char *name, const char *cause,
                   failure *why)
{
    fail(why, FAIL_INVALID, NULL, "column %d: %s %s", leaf->column, name, cause);
    return blame_formula(field, why);
}

static bool check_operations(const formula_field *field, failure *why)
{
    int operations = 0;
    for (int i = 0; i < field->program.count; i++) {
        operations += field->program.nodes[i].operation > FORMULA_FIELD;
    }
    if (operations <= EVOLVE_MAX_OPERATIONS) {
        return true;
    }
    fail(why, FAIL_TOO_LARGE, NULL, "it has %d operations, and a formula may have at most %d", operations,
         EVOLVE_MAX_OPERATIONS);
    return blame_formula(field, why);
}

bool evolve_check_without_fields(const evolve_spec *spec, const formula_field *field, failure *why)
{
    for (int index = 0; field->text != NULL && index < spec->field_count; index++) {
        const int column = formula_column_of(field->text, spec->names[index]);
        if (column > 0) {
            fail(why, FAIL_INVALID, NULL,
                 "column %d: %s is a field, which hides its usual meaning, and this formula may not name "
                 "fields",
                 column, spec->names[index]);
            return blame_formula(field, why);
        }
    }
    return check_operations(field, why);
}

static bool parse_initial(const evolve_spec *spec, formula_field *field, formula_constants constants,
                          failure *why)
{
    return formula_field_parse(field, (formula_scope){INITIAL_VARIABLES, constants}, why) &&
           evolve_check_without_fields(spec, field, why);
}

static bool parse_stencil(const evolve_spec *spec, formula_field *field, formula_constants constants,
                          failure *why)
{
    const formula_scope scope = {STEP_VARIABLES, constants};
    if (field->text != NULL &&
        !formula_parse_stencil(field->text, scope, spec->names, &field->program, why)) {
        return blame_formula(field, why);
    }
    return check_operations(field, why);
}

/* A measure or a `value` is worked out whenever it is needed, so it must be a function of the fields. */
static bool check_has_no_noise(const formula_field *field, failure *why)
{
    for (int i = 0; i < field->program.count; i++) {
        const formula_node *const node = &field->program.nodes[i];
        if (node->operation == FORMULA_VARIABLE &&
            (node->index == VARIABLE_RANDOM || node->index == VARIABLE_NORMAL)) {
            return refuse(field, node, STEP_VARIABLES[node->index],
                          "may be used only in initial, rate and next", why);
        }
    }
    return true;
}

static bool check_order_of_values(const evolve_spec *spec, int index, failure *why)
{
    const formula_field *const field = &evolve_field_at(spec, index)->value;
    for (int i = 0; i < field->program.count; i++) {
        const formula_node *const node = &field->program.nodes[i];
        const int operands = formula_reads_field(node->operation) + (node->operation == FORMULA_DIFFUSE);
        for (int k = 0; k < operands; k++) {
            const int read = k == 0 ? node->index : node->coefficient;
            if (read >= index && evolve_field_at(spec, read)->role == ROLE_VALUE) {
                return refuse(field, node, spec->names[read],
                              read == index ? "cannot be its own value; give it a next or a rate"
                                            : "is a value too, and so must come earlier in fields",
                              why);
            }
        }
    }
    return true;
}

bool evolve_parse_formulas(evolve_spec *spec, formula_constants constants, failure *why)
{
    for (int index = 0; index < spec->field_count; index++) {
        evolve_field *const field = evolve_field_at(spec, index);
        if (!parse_initial(spec, &field->initial.formula, constants, why) ||
            (field->rule != NULL && !parse_stencil(spec, field->rule, constants, why))) {
            return false;
        }
        if (field->role == ROLE_VALUE &&
            (!check_has_no_noise(&field->value, why) || !check_order_of_values(spec, index, why))) {
            return false;
        }
    }
    for (size_t index = 0; index < spec->measure.count; index++) {
        formula_field *const measure = evolve_measure_at(spec, index);
        if (!parse_stencil(spec, measure, constants, why) || !check_has_no_noise(measure, why)) {
            return false;
        }
    }
    return true;
}

static bool check_on_grid(const evolve_spec *spec, const formula_field *field, failure *why)
{
    static const char NEEDS_3D[] = "needs a z axis, but the box is 2-D; for 3-D, give cells as [nx, ny, nz]";
    const bool is_flat = spec->grid.box.dimensions == 2;
    for (int i = 0; field != NULL && i < field->program.count; i++) {
        const formula_node *const node = &field->program.nodes[i];
        const int variable = node->operation == FORMULA_VARIABLE ? node->index : -1;
        if (variable == VARIABLE_PIXEL && spec->grid.image.origin == ABSENT) {
            return refuse(field, node, "pixel", "needs an image, and the spec has none", why);
        }
        if (is_flat && (variable == 2 || variable == VARIABLE_I + 2)) {
            return refuse(field, node, STEP_VARIABLES[variable], NEEDS_3D, why);
        }
        if (is_flat && formula_reads_field(node->operation) && node->offset[2] != 0) {
            return refuse(field, node, node->operation == FORMULA_FIELD ? "this neighbour" : "dz", NEEDS_3D,
                          why);
        }
    }
    return true;
}

bool evolve_check_formulas_on_grid(const evolve_spec *spec, failure *why)
{
    bool is_fine = true;
    for (int index = 0; index < spec->field_count && is_fine; index++) {
        const evolve_field *const field = evolve_field_at(spec, index);
        is_fine = check_on_grid(spec, &field->initial.formula, why) && check_on_grid(spec, field->rule, why);
    }
    for (size_t index = 0; index < spec->measure.count && is_fine; index++) {
        is_fine = check_on_grid(spec, evolve_measure_at(spec, index), why);
    }
    return is_fine;
}
