/* Checks the keys of `evolve` against each other, and works out what a run needs from them. */
#include "protocol/kinds/evolve/resolve.h"

#include "protocol/kinds/evolve/formulas.h"
#include "protocol/kinds/evolve/precision.h"
#include "protocol/kinds/evolve/traits.h"
#include "protocol/kinds/evolve/walls.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

static const double LARGEST_VALUE[] = {[GRID_FP32] = FLT_MAX, [GRID_FP64] = DBL_MAX};

/* Of dt and 1/h^2, leaving room to multiply them by a value. */
static const double LARGEST_FACTOR[] = {[GRID_FP32] = 1e30, [GRID_FP64] = 1e200};

/* time / dt may be this far above a whole number by rounding alone. */
static const double STEP_SLACK = 1e-9;

static bool check_field_name(const job_spec *job, const char *name, failure *why)
{
    if (!formula_is_name(name) || strlen(name) > FORMULA_MAX_NAME_LENGTH) {
        return fail(why, FAIL_INVALID, "fields",
                    "\"%.60s\" is not a name, which is a letter followed by up to %d letters, digits and _",
                    name, FORMULA_MAX_NAME_LENGTH - 1);
    }
    bool is_reserved = formula_is_reserved(name);
    for (int i = 0; EVOLVE_RESERVED_NAMES[i] != NULL; i++) {
        is_reserved |= strcmp(name, EVOLVE_RESERVED_NAMES[i]) == 0;
    }
    if (is_reserved) {
        return fail(why, FAIL_INVALID, "fields", "%s has a meaning in formulas; give the field another name",
                    name);
    }
    const json_t *const constant = json_object_get(job->constants.json, name);
    return constant == NULL || json_is_null(constant) ||
           fail(why, FAIL_INVALID, "fields", "%s is both a field and a constant; rename one", name);
}

static bool find_role(evolve_field *field, failure *why)
{
    formula_field *const rules[] = {
        [ROLE_RATE] = &field->rate, [ROLE_NEXT] = &field->next, [ROLE_VALUE] = &field->value};
    for (evolve_role role = ROLE_RATE; role <= ROLE_VALUE; role++) {
        if (rules[role]->origin == ABSENT) {
            continue;
        }
        if (field->rule != NULL) {
            return fail(why, FAIL_INVALID, "fields", "%s may have only one of rate, next and value",
                        field->given.key);
        }
        field->role = role;
        field->rule = rules[role];
    }
    return field->role != ROLE_VALUE || field->initial.given.origin == ABSENT ||
           fail(why, FAIL_INVALID, "fields", "%s is a value of the other fields, so it has no initial",
                field->given.key);
}

static bool check_fields(job_spec *job, failure *why)
{
    evolve_spec *const spec = job->own;
    const double largest = LARGEST_VALUE[spec->grid.precision.value];
    const grid_range finite = {.min = -largest, .max = largest};
    const char *with_role[ROLE_VALUE + 1] = {NULL};
    spec->field_count = (int)spec->fields.count;
    for (int index = 0; index < spec->field_count; index++) {
        spec->names[index] = spec->fields.names[index];
    }
    for (int index = 0; index < spec->field_count; index++) {
        evolve_field *const field = evolve_field_at(spec, index);
        field->initial.stack_size = spec->field_count;
        field->initial.max_stack_size = EVOLVE_MAX_FIELDS;
        field->initial.place_in_stack = index;
        if (!check_field_name(job, spec->names[index], why) || !find_role(field, why) ||
            !grid_field_check(&field->initial, finite, why) ||
            !evolve_check_boundary(spec, &field->boundary, finite, why)) {
            return false;
        }
        with_role[field->role] = spec->names[index];
    }
    spec->has_rates = with_role[ROLE_RATE] != NULL;
    if (spec->has_rates && with_role[ROLE_NEXT] != NULL) {
        return fail(why, FAIL_INVALID, "fields",
                    "%s has a rate and %s a next, but a job has only one sort or the other",
                    with_role[ROLE_RATE], with_role[ROLE_NEXT]);
    }
    return evolve_check_boundary(spec, &spec->boundary, finite, why);
}

static bool check_measure_names(const evolve_spec *spec, failure *why)
{
    for (size_t index = 0; index < spec->measure.count; index++) {
        const char *const name = spec->measure.names[index];
        if (strlen(name) > FORMULA_MAX_NAME_LENGTH) {
            return fail(why, FAIL_TOO_LARGE, "measure", "a name may have at most %d characters",
                        FORMULA_MAX_NAME_LENGTH);
        }
        if (spec->every.origin != ABSENT && (strcmp(name, "step") == 0 || strcmp(name, "time") == 0)) {
            return fail(why, FAIL_INVALID, "measure",
                        "%s is a column of series.csv already; choose another name", name);
        }
    }
    return true;
}

static bool check_time_keys(evolve_spec *spec, failure *why)
{
    if ((spec->steps.origin == ABSENT) == (spec->time.origin == ABSENT)) {
        return fail(why, FAIL_INVALID, "steps", "%s",
                    spec->steps.origin == ABSENT ? "evolve needs steps or time, to say how long it runs"
                                                 : "give steps or time, not both");
    }
    if (spec->has_rates && spec->dt.origin == ABSENT) {
        return fail(why, FAIL_INVALID, "dt",
                    "a rate needs dt, the length of a step, such as \"0.2*h^2\" for laplace(u)");
    }
    if (spec->dt.origin == ABSENT) {
        spec->dt.origin = DEFAULTED;
        spec->dt.json = spec->default_dt = json_integer(1);
    }
    return evolve_check_without_fields(spec, &spec->dt, why) &&
           (spec->has_rates || param_drop(&spec->method.origin, "method", "without a rate", why));
}

static bool find_shown(evolve_spec *spec, failure *why)
{
    if (spec->show.origin == ABSENT) {
        spec->show = (text_field){DEFAULTED, spec->names[0]};
    }
    while (spec->shown < spec->field_count && strcmp(spec->names[spec->shown], spec->show.value) != 0) {
        spec->shown++;
    }
    return spec->shown < spec->field_count ||
           fail(why, FAIL_INVALID, "show", "show must be a field (%s), not \"%.60s\"",
                phrase_of_choices(spec->names).text, spec->show.value);
}

bool evolve_check(job_spec *job, failure *why)
{
    evolve_spec *const spec = job->own;
    return check_fields(job, why) && evolve_parse_formulas(spec, job->storage.constants, why) &&
           check_measure_names(spec, why) && check_time_keys(spec, why) && find_shown(spec, why);
}

/* Without `cells` or an image, the first array gives the grid. */
static bool take_shape_from_array(evolve_spec *spec, const job_inputs *inputs, failure *why)
{
    if (spec->grid.cells.origin != ABSENT || spec->grid.image.origin != ABSENT) {
        return true;
    }
    for (int index = 0; index < spec->field_count; index++) {
        const grid_field *const initial = &evolve_field_at(spec, index)->initial;
        if (initial->form == FIELD_ARRAY) {
            return grid_field_read_shape(initial, inputs, &spec->grid.box, why);
        }
    }
    return true;
}

static bool check_spacing(const evolve_spec *spec, failure *why)
{
    const double largest = LARGEST_FACTOR[spec->grid.precision.value];
    for (int axis = 0; axis < spec->grid.box.dimensions; axis++) {
        const double coupling = box_coupling(&spec->grid.box, spec->grid.box.shape, axis);
        if (coupling > largest || coupling < 1 / largest) {
            return fail(why, FAIL_INVALID, "size",
                        "along %c, 1/h^2 is %.3g; it must be from %g to %g, so choose other units or fp64",
                        "xyz"[axis], coupling, 1 / largest, largest);
        }
    }
    return true;
}

static bool check_step_length(const evolve_spec *spec, const char *key, failure *why)
{
    const double largest = LARGEST_FACTOR[spec->grid.precision.value];
    const double dt = spec->step_length;
    return (dt >= 1 / largest && dt <= largest) ||
           fail(why, FAIL_INVALID, key, "dt is %g; it must be from %g to %g", isnan(dt) ? NAN : dt,
                1 / largest, largest);
}

static bool resolve_steps(evolve_spec *spec, failure *why)
{
    const double h = evolve_h(spec);
    spec->step_length = spec->dt.origin == GIVEN ? formula_evaluate(&spec->dt.program, &h) : 1;
    spec->step_count = spec->steps.value;
    if (!check_step_length(spec, "dt", why)) {
        return false;
    }
    if (spec->time.origin == ABSENT || spec->time.value == 0) {
        return true;
    }
    const double count = fmax(ceil(spec->time.value / spec->step_length - STEP_SLACK), 1);
    if (count > (double)EVOLVE_MAX_STEPS) {
        return fail(why, FAIL_TOO_LARGE, "time", "time / dt is %.3g steps; the most is 2^53", count);
    }
    spec->step_count = (int64_t)count;
    spec->step_length = spec->time.value / count;
    return check_step_length(spec, "time", why);
}

/* With `time`, the steps must add up to it, which they would not if the formulas took another dt. */
static bool check_hidden_dt(const job_spec *job, failure *why)
{
    const evolve_spec *const spec = job->own;
    const formula_constant *const hiding = formula_find_constant(job->storage.constants, "dt");
    if (hiding == NULL || spec->time.origin == ABSENT || spec->step_count == 0 ||
        fabs(hiding->value / spec->step_length - 1) <= STEP_SLACK) {
        return true;
    }
    for (int index = 0; index < spec->field_count; index++) {
        const formula_field *const rule = evolve_field_at(spec, index)->rule;
        if (rule != NULL && rule->text != NULL && formula_column_of(rule->text, "dt") > 0) {
            return fail(why, FAIL_INVALID, "constants",
                        "%s names the constant dt, %g, but each step adds %g to the time; give dt as a key, "
                        "and not in constants",
                        rule->key, hiding->value, spec->step_length);
        }
    }
    return true;
}

static bool check_frames(const job_spec *job, failure *why)
{
    const evolve_spec *const spec = job->own;
    if (!output_is_listed(&job->files, job->kind->outputs[EVOLVE_ANIMATION_GIF].name) ||
        evolve_record_count(spec) <= EVOLVE_MAX_FRAMES) {
        return true;
    }
    return fail(why, FAIL_TOO_LARGE, "every",
                "animation.gif would have %" PRId64 " frames, and may have %d; make every at least %" PRId64,
                evolve_record_count(spec), EVOLVE_MAX_FRAMES,
                divide_up(spec->step_count, EVOLVE_MAX_FRAMES - 1));
}

bool evolve_resolve(job_spec *job, const job_inputs *inputs, failure *why)
{
    evolve_spec *const spec = job->own;
    if (!take_shape_from_array(spec, inputs, why) || !grid_resolve(&spec->grid, inputs, why) ||
        !check_spacing(spec, why) || !evolve_check_formulas_on_grid(spec, why) ||
        !evolve_resolve_walls(spec, inputs, why) || !resolve_steps(spec, why) || !check_hidden_dt(job, why) ||
        !evolve_check_precision(spec, why) || !check_frames(job, why)) {
        return false;
    }
    for (int index = 0; index < spec->field_count; index++) {
        grid_field *const initial = &evolve_field_at(spec, index)->initial;
        if (initial->form == FIELD_ARRAY &&
            !grid_field_resolve(initial, inputs, &spec->grid.box, NO_AXIS, why)) {
            return false;
        }
    }
    param_draw_seed(&spec->seed);
    return true;
}
