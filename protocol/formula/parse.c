/* A recursive-descent parser. It recurses only where a formula nests, and reads a chain such as a sum in a
 * loop. */
#include "protocol/formula/formula.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <ctype.h>
#include <math.h>
#include <stdarg.h>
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

typedef struct {
    const char *text;
    const char *next;
    formula_scope scope;
    formula *parsed;
    int depth;
    uint16_t subtrees[FORMULA_MAX_STACK]; /* the roots of those that wait for a parent */
    int subtree_count;
    failure *why;
} parser;

static bool fail_here(const parser *self, const char *format, ...) __attribute__((format(printf, 2, 3)));

static bool fail_here(const parser *self, const char *format, ...)
{
    phrase cause;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause.text, sizeof cause.text, format, arguments);
    va_end(arguments);
    return fail(self->why, FAIL_INVALID, NULL, "column %td: %s", self->next - self->text + 1, cause.text);
}

static bool expected(const parser *self, const char *what)
{
    return fail_here(self, "expected %s, but found %s", what,
                     *self->next == '\0' ? "the end"
                                         : phrase_of_character(self->next, strlen(self->next)).text);
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* A word such as "or" is not taken from the start of a longer name. */
static bool take(parser *self, const char *token)
{
    if (!text_take(&self->next, token)) {
        return false;
    }
    if (is_name_character(*token) && is_name_character(*self->next)) {
        self->next -= strlen(token);
        return false;
    }
    return true;
}

static const symbol *take_one_of(parser *self, const symbol *symbols)
{
    for (; symbols->name != NULL; symbols++) {
        if (take(self, symbols->name)) {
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
    const double number = strtod(self->next, &end);
    if (end == self->next || !isfinite(number)) {
        return end == self->next ? expected(self, "a number") : fail_here(self, "this number is too large");
    }
    self->next = end;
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

/* Adds the constant or variable of this name, or returns false if there is none. */
static bool add_named_value(parser *self, const char *name)
{
    const formula_constants constants = self->scope.constants;
    const formula_constant *const constant =
        constants.count > 0
            ? bsearch(name, constants.items, constants.count, sizeof *constant, compare_with_constant)
            : NULL;
    if (constant != NULL) {
        const int index = (int)(constant - constants.items);
        return add_node(self, (formula_node){FORMULA_CONSTANT, index, .number = constant->value});
    }
    for (int i = 0; self->scope.variables[i] != NULL; i++) {
        if (strcmp(name, self->scope.variables[i]) == 0) {
            self->parsed->is_constant = false;
            return add_node(self, (formula_node){FORMULA_VARIABLE, .index = i});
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
    phrase hint = {""};
    if (guess.nearest != NULL) {
        snprintf(hint.text, sizeof hint.text, ", or a constant such as %.40s", guess.nearest);
    }
    return fail_here(self, "\"%.40s\" means nothing here; use %s%spi or e%s", name,
                     phrase_of_choices(variables).text, *variables != NULL ? ", " : "", hint.text);
}

static bool refuse_name(const parser *self, const char *name, bool is_called)
{
    if (strcmp(name, "not") == 0) {
        return fail_here(self, "not binds less tightly than what is before it; write (not a)");
    }
    if (strcmp(name, "and") == 0 || strcmp(name, "or") == 0) {
        return fail_here(self, "%s goes between two values, as in a < b %s c < d", name, name);
    }
    if (!is_called) {
        return refuse_value_name(self, name);
    }
    text_guess guess = {.typed = name};
    for (const symbol *function = FUNCTIONS; function->name != NULL; function++) {
        text_guess_consider(&guess, function->name);
    }
    return fail_here(self, "there is no function \"%.40s\"; did you mean \"%s\"?", name,
                     strcmp(name, "ln") == 0 ? "log" : guess.nearest);
}

static bool is_variadic(const symbol *function)
{
    return function->operation == FORMULA_MIN || function->operation == FORMULA_MAX;
}

static bool refuse_argument_count(const parser *self, const symbol *function, int given)
{
    const int arity = formula_arity(function->operation);
    if (function->operation == FORMULA_HYPOT2) {
        return fail_here(self, "hypot takes 2 or 3 arguments");
    }
    if (given > arity) {
        return fail_here(self, "%s takes only %d argument%s", function->name, arity, arity > 1 ? "s" : "");
    }
    return fail_here(self, "%s takes %d%s arguments, not %d", function->name, arity,
                     is_variadic(function) ? " or more" : "", given);
}

static bool descend(parser *self)
{
    if (self->depth > FORMULA_MAX_DEPTH) {
        fail_here(self, "a formula may nest at most %d deep", FORMULA_MAX_DEPTH);
        self->why->code = FAIL_TOO_LARGE;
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
    } while (take(self, ","));
    if (given < arity) {
        return refuse_argument_count(self, function, given);
    }
    if (!is_variadic(function)) {
        add_operation(self, given > arity ? FORMULA_HYPOT3 : function->operation);
    }
    return take(self, ")") || expected(self, "an operator or ')'");
}

static bool read_name(parser *self)
{
    const char *const start = self->next;
    while (is_name_character(*self->next)) {
        self->next++;
    }
    char name[FORMULA_MAX_NAME_LENGTH + 2]; /* a longer one is cut to a length that no known name has */
    snprintf(name, sizeof name, "%.*s", (int)(self->next - start), start);
    if (add_named_value(self, name)) {
        return true;
    }
    const bool is_called = take(self, "(");
    const symbol *const function = find_function(name);
    if (function != NULL) {
        return is_called ? read_arguments(self, function) : expected(self, "'('");
    }
    self->next = start;
    return refuse_name(self, name, is_called);
}

static bool read_value(parser *self)
{
    if (take(self, "(")) {
        return read_expression(self) && (take(self, ")") || expected(self, "an operator or ')'"));
    }
    if (isdigit((unsigned char)*self->next) || *self->next == '.') {
        return read_number(self);
    }
    return isalpha((unsigned char)*self->next) ? read_name(self) : expected(self, "a number, a name or '('");
}

/* A sign binds less tightly than a power, so -x^2 is -(x^2); and a^b^c is a^(b^c). */
static bool read_power(parser *self)
{
    if (!descend(self)) {
        return false;
    }
    bool read = false;
    if (take(self, "-")) {
        read = read_power(self) && add_operation(self, FORMULA_NEGATE);
    } else if (take(self, "+")) {
        read = read_power(self);
    } else {
        read = read_value(self);
        if (read && (take(self, "^") || take(self, "**"))) {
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
            fail_here(self, "comparisons do not chain; write a < b and b < c"));
}

static bool read_negation(parser *self)
{
    if (!take(self, "not")) {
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

bool formula_is_reserved(const char *name)
{
    return find_function(name) != NULL || strcmp(name, "not") == 0 || strcmp(name, "and") == 0 ||
           strcmp(name, "or") == 0;
}

bool formula_parse(const char *text, formula_scope scope, formula *parsed, failure *why)
{
    static const char *const NO_VARIABLES[] = {NULL};
    if (scope.variables == NULL) {
        scope.variables = NO_VARIABLES;
    }
    *parsed = (formula){.is_constant = true};
    const size_t length = strlen(text);
    if (length > FORMULA_MAX_CHARACTERS) {
        return fail(why, FAIL_TOO_LARGE, NULL, "a formula may have at most %d characters",
                    FORMULA_MAX_CHARACTERS);
    }
    parsed->nodes = must_allocate((length + 1) * sizeof *parsed->nodes);
    parser self = {text, text, scope, parsed, .why = why};
    if (read_expression(&self) && (*self.next == '\0' || expected(&self, "an operator"))) {
        return true;
    }
    formula_free(parsed);
    return false;
}
