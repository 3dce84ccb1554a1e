/* A recursive-descent parser. It recurses only where a formula nests, and reads a chain such as a sum in a
 * loop. */
#include "protocol/formula/formula.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/formula/stencil.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(FORMULA_MAX_CHARACTERS - 1 <= UINT16_MAX, "a node's index must fit in `operands`");

typedef struct {
    const char *name; /* NULL ends a list */
    formula_operation operation;
} symbol;

static const symbol FUNCTIONS[] = {
    {"sin", FORMULA_SIN},     {"cos", FORMULA_COS},     {"tan", FORMULA_TAN},      {"asin", FORMULA_ASIN},
    {"acos", FORMULA_ACOS},   {"atan", FORMULA_ATAN},   {"atan2", FORMULA_ATAN2},  {"sinh", FORMULA_SINH},
    {"cosh", FORMULA_COSH},   {"tanh", FORMULA_TANH},   {"exp", FORMULA_EXP},      {"log", FORMULA_LOG},
    {"log10", FORMULA_LOG10}, {"sqrt", FORMULA_SQRT},   {"abs", FORMULA_ABS},      {"floor", FORMULA_FLOOR},
    {"ceil", FORMULA_CEIL},   {"round", FORMULA_ROUND}, {"min", FORMULA_MIN},      {"max", FORMULA_MAX},
    {"pow", FORMULA_POWER},   {"mod", FORMULA_MOD},     {"hypot", FORMULA_HYPOT2}, {"erf", FORMULA_ERF},
    {"erfc", FORMULA_ERFC},   {"sign", FORMULA_SIGN},   {"if", FORMULA_IF},        {0},
};

/* A longer symbol comes before one that begins it. */
static const symbol COMPARISONS[] = {
    {"<=", FORMULA_LESS_EQUAL},
    {"<", FORMULA_LESS},
    {">=", FORMULA_GREATER_EQUAL},
    {">", FORMULA_GREATER},
    {"==", FORMULA_EQUAL},
    {"!=", FORMULA_NOT_EQUAL},
    {0},
};
static const symbol DISJUNCTIONS[] = {{"or", FORMULA_OR}, {0}};
static const symbol CONJUNCTIONS[] = {{"and", FORMULA_AND}, {0}};
static const symbol SUMS[] = {{"+", FORMULA_ADD}, {"-", FORMULA_SUBTRACT}, {0}};
static const symbol PRODUCTS[] = {{"*", FORMULA_MULTIPLY}, {"/", FORMULA_DIVIDE}, {0}};

static const char *const NO_NAMES[] = {NULL};

typedef struct {
    formula_scanner in;
    formula_scope scope;
    const char *const *fields; /* NULL unless it is a stencil's */
    formula *parsed;
    int depth;
    uint16_t subtrees[FORMULA_MAX_STACK]; /* the roots of those that wait for a parent */
    int subtree_count;
} parser;

static const symbol *take_one_of(parser *self, const symbol *symbols)
{
    for (; symbols->name != NULL; symbols++) {
        if (scanner_take(&self->in, symbols->name)) {
            return symbols;
        }
    }
    return NULL;
}

/* Appends a node, whose operands are the latest subtrees that have no parent yet. */
static bool add_node(parser *self, formula_node node)
{
    formula *const tree = self->parsed;
    for (int operand = formula_arity(node.operation) - 1; operand >= 0; operand--) {
        node.operands[operand] = self->subtrees[--self->subtree_count];
    }
    self->subtrees[self->subtree_count++] = (uint16_t)tree->count;
    tree->nodes[tree->count++] = node;
    tree->stack_size = (int)greater(tree->stack_size, self->subtree_count);
    return true;
}

static bool add_operation(parser *self, formula_operation operation)
{
    return add_node(self, (formula_node){.operation = operation});
}

static bool add_number(parser *self, double number)
{
    return add_node(self, (formula_node){FORMULA_NUMBER, .number = number});
}

static bool read_number(parser *self)
{
    char *end = NULL;
    const double number = strtod(self->in.next, &end);
    if (end == self->in.next || !isfinite(number)) {
        return end == self->in.next ? scanner_expected(&self->in, "a number")
                                    : scanner_fail(&self->in, "this number is too large");
    }
    self->in.next = end;
    return add_number(self, number);
}

static const symbol *find_function(const char *name)
{
    for (const symbol *function = FUNCTIONS; function->name != NULL; function++) {
        if (strcmp(name, function->name) == 0) {
            return function;
        }
    }
    return NULL;
}

static int compare_with_constant(const void *name, const void *constant)
{
    return strcmp(name, ((const formula_constant *)constant)->name);
}

const formula_constant *formula_find_constant(formula_constants constants, const char *name)
{
    return constants.count > 0 ? bsearch(name, constants.items, constants.count, sizeof *constants.items,
                                         compare_with_constant)
                               : NULL;
}

/* Adds the constant or variable of this name, or returns false if there is none. */
static bool add_named_value(parser *self, const char *name, int column)
{
    const formula_constants constants = self->scope.constants;
    const formula_constant *const constant = formula_find_constant(constants, name);
    if (constant != NULL) {
        const int index = (int)(constant - constants.items);
        return add_node(self, (formula_node){FORMULA_CONSTANT, index, .number = constant->value});
    }
    for (int i = 0; self->scope.variables[i] != NULL; i++) {
        if (strcmp(name, self->scope.variables[i]) == 0) {
            self->parsed->is_constant = false;
            return add_node(self, (formula_node){FORMULA_VARIABLE, .index = i, .column = column});
        }
    }
    if (strcmp(name, "pi") == 0 || strcmp(name, "e") == 0) {
        return add_number(self, *name == 'p' ? M_PI : M_E);
    }
    return false;
}

static bool refuse_value_name(const parser *self, const char *name)
{
    const char *const *const variables = self->scope.variables;
    text_guess guess = {.typed = name};
    for (size_t i = 0; i < self->scope.constants.count; i++) {
        text_guess_consider(&guess, self->scope.constants.items[i].name);
    }
    phrase fields = {""};
    if (self->fields != NULL) {
        snprintf(fields.text, sizeof fields.text, "a field (%.200s), ", phrase_of_choices(self->fields).text);
    }
    phrase hint = {""};
    if (guess.nearest != NULL) {
        snprintf(hint.text, sizeof hint.text, ", or a constant such as %.40s", guess.nearest);
    }
    return scanner_fail(&self->in, "\"%.40s\" means nothing here; use %s%s%spi or e%s", name, fields.text,
                        phrase_of_choices(variables).text, *variables != NULL ? ", " : "", hint.text);
}

static bool refuse_name(const parser *self, const char *name, bool is_called)
{
    if (strcmp(name, "not") == 0) {
        return scanner_fail(&self->in, "not binds less tightly than what is before it; write (not a)");
    }
    if (strcmp(name, "and") == 0 || strcmp(name, "or") == 0) {
        return scanner_fail(&self->in, "%s goes between two values, as in a < b %s c < d", name, name);
    }
    if (!is_called) {
        return refuse_value_name(self, name);
    }
    if (stencil_begins_with(name, NO_NAMES)) {
        return scanner_fail(&self->in, "%s takes a field, and this formula may name none", name);
    }
    text_guess guess = {.typed = name};
    for (const symbol *function = FUNCTIONS; function->name != NULL; function++) {
        text_guess_consider(&guess, function->name);
    }
    const char *const nearest = strcmp(name, "ln") == 0 ? "log" : guess.nearest;
    if (self->fields != NULL) {
        return scanner_fail(&self->in, "there is no function \"%.40s\"; did you mean \"%s\", or one of %s?",
                            name, nearest, phrase_of_choices(STENCIL_OPERATORS).text);
    }
    return scanner_fail(&self->in, "there is no function \"%.40s\"; did you mean \"%s\"?", name, nearest);
}

static bool is_variadic(const symbol *function)
{
    return function->operation == FORMULA_MIN || function->operation == FORMULA_MAX;
}

static bool refuse_argument_count(const parser *self, const symbol *function, int given)
{
    const int arity = formula_arity(function->operation);
    if (function->operation == FORMULA_HYPOT2) {
        return scanner_fail(&self->in, "hypot takes 2 or 3 arguments");
    }
    if (given > arity) {
        return scanner_fail(&self->in, "%s takes only %d argument%s", function->name, arity,
                            arity > 1 ? "s" : "");
    }
    return scanner_fail(&self->in, "%s takes %d%s arguments, not %d", function->name, arity,
                        is_variadic(function) ? " or more" : "", given);
}

static bool descend(parser *self)
{
    if (self->depth > FORMULA_MAX_DEPTH) {
        scanner_fail(&self->in, "a formula may nest at most %d deep", FORMULA_MAX_DEPTH);
        self->in.why->code = FAIL_TOO_LARGE;
        return false;
    }
    self->depth++;
    return true;
}

/* NOLINTBEGIN(misc-no-recursion): no deeper than FORMULA_MAX_DEPTH */

static bool read_expression(parser *self);

/* After the opening bracket. min(a, b, c) becomes min(min(a, b), c). */
static bool read_arguments(parser *self, const symbol *function)
{
    const int arity = formula_arity(function->operation);
    const int max_arguments = function->operation == FORMULA_HYPOT2 ? 3 : arity;
    int given = 0;
    do {
        given++;
        if (given > max_arguments && !is_variadic(function)) {
            return refuse_argument_count(self, function, given);
        }
        if (!read_expression(self)) {
            return false;
        }
        if (given >= arity && is_variadic(function)) {
            add_operation(self, function->operation);
        }
    } while (scanner_take(&self->in, ","));
    if (given < arity) {
        return refuse_argument_count(self, function, given);
    }
    if (!is_variadic(function)) {
        add_operation(self, given > arity ? FORMULA_HYPOT3 : function->operation);
    }
    return scanner_take(&self->in, ")") || scanner_expected(&self->in, "an operator or ')'");
}

static bool read_stencil(parser *self, const char *name, int column)
{
    formula_node leaf = {.column = column};
    self->parsed->is_constant = false;
    return stencil_read(&self->in, name, self->fields, &leaf) && add_node(self, leaf);
}

static bool read_name(parser *self)
{
    const char *const start = self->in.next;
    const int column = scanner_column(&self->in);
    const formula_name taken = scanner_take_name(&self->in);
    const char *const name = taken.text;
    if (self->fields != NULL && stencil_begins_with(name, self->fields)) {
        return read_stencil(self, name, column);
    }
    if (add_named_value(self, name, column)) {
        return true;
    }
    const bool is_called = scanner_take(&self->in, "(");
    const symbol *const function = find_function(name);
    if (function != NULL) {
        return is_called ? read_arguments(self, function) : scanner_expected(&self->in, "'('");
    }
    self->in.next = start;
    return refuse_name(self, name, is_called);
}

static bool read_value(parser *self)
{
    if (scanner_take(&self->in, "(")) {
        return read_expression(self) &&
               (scanner_take(&self->in, ")") || scanner_expected(&self->in, "an operator or ')'"));
    }
    if (isdigit((unsigned char)*self->in.next) || *self->in.next == '.') {
        return read_number(self);
    }
    return isalpha((unsigned char)*self->in.next) ? read_name(self)
                                                  : scanner_expected(&self->in, "a number, a name or '('");
}

/* A sign binds less tightly than a power, so -x^2 is -(x^2); and a^b^c is a^(b^c). */
static bool read_power(parser *self)
{
    if (!descend(self)) {
        return false;
    }
    bool read = false;
    if (scanner_take(&self->in, "-")) {
        read = read_power(self) && add_operation(self, FORMULA_NEGATE);
    } else if (scanner_take(&self->in, "+")) {
        read = read_power(self);
    } else {
        read = read_value(self);
        if (read && (scanner_take(&self->in, "^") || scanner_take(&self->in, "**"))) {
            read = read_power(self) && add_operation(self, FORMULA_POWER);
        }
    }
    self->depth--;
    return read;
}

static bool read_chain(parser *self, const symbol *operators, bool (*read_operand)(parser *self))
{
    bool read = read_operand(self);
    for (const symbol *found = NULL; read && (found = take_one_of(self, operators)) != NULL;) {
        read = read_operand(self) && add_operation(self, found->operation);
    }
    return read;
}

static bool read_product(parser *self)
{
    return read_chain(self, PRODUCTS, read_power);
}

static bool read_sum(parser *self)
{
    return read_chain(self, SUMS, read_product);
}

/* 1 < t < 5 means one thing in Python and another in C, so it is refused. */
static bool read_comparison(parser *self)
{
    if (!read_sum(self)) {
        return false;
    }
    const symbol *const found = take_one_of(self, COMPARISONS);
    if (found == NULL) {
        return true;
    }
    return read_sum(self) && add_operation(self, found->operation) &&
           (take_one_of(self, COMPARISONS) == NULL ||
            scanner_fail(&self->in, "comparisons do not chain; write a < b and b < c"));
}

static bool read_negation(parser *self)
{
    if (!scanner_take(&self->in, "not")) {
        return read_comparison(self);
    }
    if (!descend(self)) {
        return false;
    }
    const bool read = read_negation(self) && add_operation(self, FORMULA_NOT);
    self->depth--;
    return read;
}

static bool read_conjunction(parser *self)
{
    return read_chain(self, CONJUNCTIONS, read_negation);
}

static bool read_expression(parser *self)
{
    return read_chain(self, DISJUNCTIONS, read_conjunction);
}

/* NOLINTEND(misc-no-recursion) */

bool formula_is_name(const char *text)
{
    formula_scanner in = {.text = text, .next = text};
    scanner_take_name(&in);
    return isalpha((unsigned char)*text) && *in.next == '\0';
}

int formula_column_of(const char *text, const char *name)
{
    formula_scanner in = {.text = text, .next = text};
    while (*in.next != '\0') {
        const int column = scanner_column(&in);
        if (isalpha((unsigned char)*in.next)) {
            if (strcmp(scanner_take_name(&in).text, name) == 0) {
                return column;
            }
        } else if (isdigit((unsigned char)*in.next)) {
            char *end = NULL;
            strtod(in.next, &end); /* so that the e of 1.e-3 is no name */
            in.next = end;
        } else {
            in.next++;
        }
    }
    return 0;
}

bool formula_is_reserved(const char *name)
{
    return find_function(name) != NULL || strcmp(name, "not") == 0 || strcmp(name, "and") == 0 ||
           strcmp(name, "or") == 0;
}

bool formula_parse(const char *text, formula_scope scope, formula *parsed, failure *why)
{
    return formula_parse_stencil(text, scope, NULL, parsed, why);
}

bool formula_parse_stencil(const char *text, formula_scope scope, const char *const *fields, formula *parsed,
                           failure *why)
{
    if (scope.variables == NULL) {
        scope.variables = NO_NAMES;
    }
    *parsed = (formula){.is_constant = true};
    const size_t length = strlen(text);
    if (length > FORMULA_MAX_CHARACTERS) {
        return fail(why, FAIL_TOO_LARGE, NULL, "a formula may have at most %d characters",
                    FORMULA_MAX_CHARACTERS);
    }
    parsed->nodes = must_allocate((length + 1) * sizeof *parsed->nodes);
    parser self = {{text, text, why}, scope, fields, .parsed = parsed};
    if (read_expression(&self) && (*self.in.next == '\0' || scanner_expected(&self.in, "an operator"))) {
        return true;
    }
    formula_free(parsed);
    return false;
}
