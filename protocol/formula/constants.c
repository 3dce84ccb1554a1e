/*
 * Every definition is parsed first, while no value is known. A depth-first search then evaluates each one
 * after those that it names, and writes their values into its tree. One that depends on a parameter has no
 * value yet, and becomes a variable of those that name it.
 */
#include "protocol/formula/constants.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/formula/formula.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    formula tree;
    int next_node; /* those before it have their values */
    bool is_on_path;
    bool is_known;
    int variable; /* its index among the parameters' names, or 0 if it has a value */
} definition;

typedef struct {
    formula_constant *constants;
    definition *definitions; /* in the same order */
    int *path;               /* each names the next */
    int depth;
    formula_parameters *parameters;
    failure *why;
} resolver;

static bool validate_name(const char *name, const char *const *variables, failure *why)
{
    if (!formula_is_name(name)) {
        return fail(why, FAIL_INVALID, NULL,
                    "\"%.60s\" is not a name, which is a letter followed by letters, digits and _", name);
    }
    if (strlen(name) > FORMULA_MAX_NAME_LENGTH) {
        return fail(why, FAIL_TOO_LARGE, NULL, "a name may have at most %d characters",
                    FORMULA_MAX_NAME_LENGTH);
    }
    for (; *variables != NULL; variables++) {
        if (strcmp(name, *variables) == 0) {
            return fail(why, FAIL_INVALID, NULL,
                        "%s is a variable or a function in formulas; choose another name", name);
        }
    }
    return !formula_is_reserved(name) ||
           fail(why, FAIL_INVALID, NULL, "%s is a function or an operator; choose another name", name);
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(((const formula_constant *)one)->name, ((const formula_constant *)other)->name);
}

static bool list_names(json_t *definitions, const char *const *variables, formula_constants *constants,
                       failure *why)
{
    *constants =
        (formula_constants){must_allocate(json_object_size(definitions) * sizeof(formula_constant)), 0};
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (definitions, name, value) {
        if (json_is_null(value)) {
            continue;
        }
        if (!validate_name(name, variables, why)) {
            return false;
        }
        constants->items[constants->count++] = (formula_constant){name, NAN};
    }
    qsort(constants->items, constants->count, sizeof(formula_constant), compare_names);
    return true;
}

static bool parse_definition(const json_t *value, formula_scope scope, formula *tree, failure *why)
{
    if (json_is_string(value)) {
        return formula_parse(json_string_value(value), scope, tree, why);
    }
    *tree = formula_of_number(json_number_value(value));
    return true;
}

/* For a constant that is already on the path. */
static bool refuse_cycle(const resolver *self, int repeated)
{
    int first = 0;
    while (self->path[first] != repeated) {
        first++;
    }
    phrase cycle = {""};
    for (int i = first; i < self->depth; i++) {
        const size_t used = strlen(cycle.text);
        snprintf(cycle.text + used, sizeof cycle.text - used, "%s -> ", self->constants[self->path[i]].name);
    }
    const char *const name = self->constants[repeated].name;
    return fail(self->why, FAIL_INVALID, NULL, "%s depends on itself (%s%s)", name, cycle.text, name);
}

/* Returns the next constant that the definition names and that is not yet known, or -1. */
static int substitute_known(const resolver *self, definition *current)
{
    for (; current->next_node < current->tree.count; current->next_node++) {
        formula_node *const node = &current->tree.nodes[current->next_node];
        if (node->operation != FORMULA_CONSTANT) {
            continue;
        }
        if (!self->definitions[node->index].is_known) {
            return node->index;
        }
        const int variable = self->definitions[node->index].variable;
        if (variable > 0) {
            *node = (formula_node){FORMULA_VARIABLE, .index = variable};
            current->tree.is_constant = false;
        } else {
            node->number = self->constants[node->index].value;
        }
    }
    return -1;
}

static bool push(resolver *self, int index)
{
    if (self->definitions[index].is_on_path) {
        return refuse_cycle(self, index);
    }
    self->definitions[index].is_on_path = true;
    self->path[self->depth++] = index;
    return true;
}

/* Gives its tree to the parameters. */
static void add_dependent(formula_parameters *parameters, const char *name, definition *dependent)
{
    const size_t count = (size_t)parameters->dependent_count;
    const parameter_set uses = formula_parameters_used(parameters, &dependent->tree);
    parameters->dependents = must_grow(parameters->dependents, count, sizeof *parameters->dependents);
    parameters->dependents[count] = (dependent_constant){dependent->tree, uses};
    dependent->tree = (formula){0};
    dependent->variable = formula_point_length(parameters);
    parameters->names[dependent->variable] = name;
    parameters->dependent_count++;
}

static bool evaluate_and_pop(resolver *self)
{
    const int index = self->path[--self->depth];
    definition *const finished = &self->definitions[index];
    finished->is_on_path = false;
    finished->is_known = true;

    formula_constant *const constant = &self->constants[index];
    if (!finished->tree.is_constant) {
        add_dependent(self->parameters, constant->name, finished);
        return true;
    }
    constant->value = formula_constant_value(&finished->tree);
    return isfinite(constant->value) ||
           fail(self->why, FAIL_INVALID, NULL, "%s is %g; it must be a finite number", constant->name,
                isnan(constant->value) ? NAN : constant->value);
}

static bool evaluate(resolver *self, int index)
{
    bool ok = push(self, index);
    while (ok && self->depth > 0) {
        const int needed = substitute_known(self, &self->definitions[self->path[self->depth - 1]]);
        ok = needed >= 0 ? push(self, needed) : evaluate_and_pop(self);
    }
    return ok;
}

bool formula_parameters_name(json_t *object, const char *const *variables, formula_parameters *parameters,
                             failure *why)
{
    parameters->names = must_allocate((FORMULA_MAX_PARAMETERS + FORMULA_MAX_CONSTANTS + 1) * sizeof(char *));
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (object, name, value) {
        if (json_is_null(value)) {
            continue;
        }
        if (parameters->count == FORMULA_MAX_PARAMETERS) {
            return fail(why, FAIL_TOO_LARGE, NULL, "there may be at most %d", FORMULA_MAX_PARAMETERS);
        }
        if (!validate_name(name, variables, why)) {
            return false;
        }
        parameters->names[parameters->count++] = name;
    }
    return true;
}

static bool check_distinct(const json_t *definitions, const formula_parameters *parameters, failure *why)
{
    for (int i = 0; i < parameters->count; i++) {
        const json_t *const value = json_object_get(definitions, parameters->names[i]);
        if (value != NULL && !json_is_null(value)) {
            return fail(why, FAIL_INVALID, NULL, "%s is a parameter too; make it one or the other",
                        parameters->names[i]);
        }
    }
    return true;
}

static void drop_dependents(const resolver *self, formula_constants *constants)
{
    size_t kept = 0;
    for (size_t i = 0; i < constants->count; i++) {
        if (self->definitions[i].variable == 0) {
            constants->items[kept++] = constants->items[i];
        }
    }
    constants->count = kept;
}

bool formula_constants_resolve(json_t *definitions, const char *const *variables,
                               formula_parameters *parameters, formula_constants *constants, failure *why)
{
    if (!check_distinct(definitions, parameters, why) ||
        !list_names(definitions, variables, constants, why)) {
        return false;
    }
    const size_t count = constants->count;
    resolver self = {constants->items, must_allocate(count * sizeof(definition)),
                     must_allocate(count * sizeof(int)), .parameters = parameters, .why = why};
    const formula_scope scope = {parameters->names, *constants};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        const char *const name = constants->items[i].name;
        ok = parse_definition(json_object_get(definitions, name), scope, &self.definitions[i].tree, why) ||
             blame_within(why, name);
    }
    for (size_t i = 0; ok && i < count; i++) {
        ok = self.definitions[i].is_known || evaluate(&self, (int)i);
    }
    for (size_t i = 0; i < count; i++) {
        formula_free(&self.definitions[i].tree);
    }
    drop_dependents(&self, constants);
    free(self.definitions);
    free(self.path);
    return ok;
}
