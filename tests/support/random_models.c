#include "tests/support/random_models.h"

#include "protocol/base/memory.h"
#include "tests/support/basics.h"

#define ONE_OF(choices) ((choices)[random_between(0, COUNT_OF(choices) - 1)])

enum {
    MAX_FIELDS = 4
};

/* A, B and C stand for formulas. */
static const char *const SMOOTH_FORMS[] = {"(A + B)",
                                           "(A - B)",
                                           "(A*B)",
                                           "(A + B + (C + A))/4",
                                           "(A*B - C)",
                                           "(C - A*B)",
                                           "((A - B)*C)",
                                           "(-A)",
                                           "(A/4)",
                                           "(A/(2 + cos(B)))",
                                           "sin(A)",
                                           "cos(A)",
                                           "tan(sin(A))",
                                           "asin(sin(A)/2)",
                                           "acos(cos(A)/2)",
                                           "atan(A)",
                                           "atan2(A, 2 + sin(B))",
                                           "sinh(sin(A))",
                                           "cosh(sin(A))",
                                           "tanh(A)",
                                           "exp(sin(A))",
                                           "log(1 + A^2)",
                                           "log10(2 + sin(A))",
                                           "sqrt(1 + A^2)",
                                           "(2 + sin(A))^0.5",
                                           "(2 + sin(A))^-3",
                                           "sin(A)^5",
                                           "(2 + sin(A))^cos(B)",
                                           "erf(A)",
                                           "erfc(A)",
                                           "abs(A)",
                                           "min(A, B, C)",
                                           "max(A, B)",
                                           "hypot(A, B)",
                                           "hypot(A, B, C)"};

/* The odd numbers keep them off the exact ties that whole indices and equal neighbours would give. */
static const char *const ROUGH_FORMS[] = {"floor(A + 0.1371)",
                                          "ceil(A + 0.1371)",
                                          "round(A + 0.1371)",
                                          "sign(A + 0.1371)",
                                          "mod(A + 0.1371, 2)",
                                          "mod(A + 0.1371, -0.7)",
                                          "(A < B + 0.1371)",
                                          "(A + 0.1371 >= B)",
                                          "(mod(i + j + step, 2) == 0)",
                                          "(i != j)",
                                          "(i <= 2)",
                                          "(j > 1)",
                                          "if(A > 0.1371, B, C)",
                                          "if(floor(A + 0.1371), B, log(-1 - C^2)^0)",
                                          "(A > 0.1371 and floor(B + 0.1371))",
                                          "(floor(A + 0.1371) or not B < 0.1371)"};

typedef struct {
    model_recipe recipe;
    int dimensions;
    bool is_periodic[3];
    int field_count;
    bool is_value[MAX_FIELDS];
    int writing; /* the field whose `value` is being written, or else MAX_FIELDS */
    bool may_be_noisy;
} generator;

/* `a` is positive, as the coefficient of `diffuse` must be. */
static const char *random_field(const generator *self)
{
    const int field = (int)random_between(0, self->field_count);
    const bool is_allowed = field < self->field_count && (!self->is_value[field] || field < self->writing);
    return is_allowed ? text_of("f%d", field) : "a";
}

static const char *random_leaf(const generator *self)
{
    static const char *const NAMES[] = {"0.3",      "2",        "c",        "h",        "dt",      "t",
                                        "(step/8)", "sin(x/8)", "sin(y/8)", "sin(i/8)", "sin(j/8)"};
    const char *const field = random_field(self);
    const int reach = random_between(0, 3) == 0 ? 2 : 1;
    int offset[3] = {0};
    switch (random_between(0, 9)) {
    case 0:
    case 1:
        return ONE_OF(NAMES);
    case 2:
        if (self->may_be_noisy) {
            return random_between(0, 1) ? "random" : "normal";
        }
        return self->dimensions == 3 ? "sin(z + k)" : "c";
    case 3:
        return text_of("d%c(%s)", "xyz"[random_between(0, self->dimensions - 1)], field);
    case 4:
        return text_of("(laplace(%s)/4)", field);
    case 5:
        return text_of("(diffuse(a, %s)/4)", field);
    case 6:
        return field;
    default:
        for (int axis = 0; axis < self->dimensions; axis++) {
            offset[axis] = (int)random_between(-reach, reach);
        }
        return text_of("%s[%d,%d,%d]", field, offset[0], offset[1], offset[2]);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than `depth` */
static const char *random_formula(const generator *self, int depth)
{
    if (depth == 0) {
        return random_leaf(self);
    }
    const bool is_rough = self->recipe.is_rough && random_between(0, 3) == 0;
    const char *const form = is_rough ? ONE_OF(ROUGH_FORMS) : ONE_OF(SMOOTH_FORMS);
    const char *parts[3] = {NULL};
    const char *text = "";
    for (const char *next = form; *next != '\0'; next++) {
        const int part = *next - 'A';
        if (part < 0 || part > 2) {
            text = text_of("%s%c", text, *next);
            continue;
        }
        if (parts[part] == NULL) {
            parts[part] = random_formula(self, (int)random_between(0, depth - 1));
        }
        text = text_of("%s%s", text, parts[part]);
    }
    return text;
}

/* A field's own `boundary` names only some walls. */
static const char *random_boundary(const generator *self, bool is_of_job)
{
    static const char *const WALLS[] = {"left", "right", "bottom", "top", "back", "front"};
    static const char *const VALUES[] = {"0",  "0", "0.4", "'c'", "'sin(x/8 + y/4)'", "'cos(3*t + y/8)/2'",
                                         "'t'"};
    const char *text = "";
    for (int wall = 0; wall < 2 * self->dimensions; wall++) {
        const char *const type = random_between(0, 1) ? "dirichlet" : "neumann";
        const char *const condition =
            self->is_periodic[wall / 2] ? "'periodic'" : text_of("{'%s':%s}", type, ONE_OF(VALUES));
        if (is_of_job || random_between(0, 3) == 0) {
            text = text_of("%s%s'%s':%s", text, *text != '\0' ? "," : "", WALLS[wall], condition);
        }
    }
    return text_of("'boundary':{%s}", text);
}

/* The first field is always advanced. */
static const char *random_fields(generator *self, bool has_rates)
{
    self->field_count = (int)random_between(1, MAX_FIELDS);
    for (int field = 1; field < self->field_count; field++) {
        self->is_value[field] = random_between(0, 1);
    }
    const char *text = "'a':{'initial':'1 + sin(i/4 + j/2)/2'}";
    for (int field = 0; field < self->field_count; field++) {
        self->writing = self->is_value[field] ? field : MAX_FIELDS;
        self->may_be_noisy = !self->is_value[field];
        const char *const first = random_formula(self, 3);
        const char *const change = text_of("tanh((%s + %s)/4)", first, random_leaf(self));
        const char *const rule =
            has_rates ? text_of("'rate':'%s'", change) : text_of("'next':'f%d/2 + %s/4'", field, change);
        const char *const members = self->is_value[field] ? text_of("'value':'%s'", change)
                                                          : text_of("'initial':'random - 0.5',%s", rule);
        text = text_of("%s,'f%d':{%s,%s}", text, field, members, random_boundary(self, false));
    }
    self->writing = MAX_FIELDS;
    self->may_be_noisy = false;
    return text_of("'fields':{%s}", text);
}

static const char *random_grid(generator *self)
{
    static const int LONGEST[] = {70, 24, 6};
    static const double SPACINGS[] = {1, 1, 1, 0.75, 1.5};
    const int *const given = self->recipe.cells;
    self->dimensions = given[2] > 0 || (!self->recipe.is_flat && random_between(0, 2) == 0) ? 3 : 2;
    const char *cells = "";
    const char *size = "";
    const char *low = "";
    const char *high = "";
    for (int axis = 0; axis < self->dimensions; axis++) {
        const char *const comma = axis > 0 ? "," : "";
        const int side = given[axis] > 0 ? given[axis] : (int)random_size(LONGEST[axis]);
        const double length = side * ONE_OF(SPACINGS);
        self->is_periodic[axis] = random_between(0, 2) == 0;
        cells = text_of("%s%s%d", cells, comma, side);
        size = text_of("%s%s%.17g", size, comma, length);
        low = text_of("%s%s-0.875", low, comma);
        high = text_of("%s%s%.17g", high, comma, length - 1);
    }
    return text_of("'cells':[%s],'size':[%s],'origin':-1,'probes':[[%s],[%s]]", cells, size, low, high);
}

const char *random_model(model_recipe recipe)
{
    static const char *const METHODS[] = {"", ",'method':'euler'", ",'method':'heun'", ",'method':'rk4'"};
    generator self = {.recipe = recipe};
    const char *const method = ONE_OF(METHODS);
    const char *const grid = random_grid(&self);
    const char *const boundary = random_boundary(&self, true);
    const char *const fields = random_fields(&self, *method != '\0');
    const char *const first_measure = random_formula(&self, 1);
    const char *const second_measure = random_formula(&self, 2);
    return text_of(
        "{'kind':'evolve',%s,%s,%s,'measure':{'m0':'%s','m1':'%s'},'constants':{'c':-0.6},'dt':0.1,"
        "'steps':%d,'precision':'%s','seed':%d,'files':['final.npy']%s}",
        grid, boundary, fields, first_measure, second_measure, recipe.steps,
        recipe.is_single ? "fp32" : "fp64", (int)random_between(0, 1000), method);
}
