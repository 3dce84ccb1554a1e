#include "gpu/kinds/evolve/model/builder.h"

#include "protocol/base/memory.h"

#include <math.h>
#include <stdlib.h>

enum {
    MAX_MULTIPLIED_POWER = 16,
    MAX_EXACT_EXPONENT = 100 /* of a power of two whose reciprocal is exact in either precision */
};

/* What is known of a value, from least to most. */
typedef enum {
    KNOWN_NOTHING,
    KNOWN_FINITE,
    KNOWN_ZERO_OR_ONE
} knowledge;

typedef struct built_instruction {
    evolve_instruction instruction;
    knowledge known;
    int kept_as; /* while finishing: its new index plus 1, or 0 if nothing needs it */
} built_instruction;

/* ---- Sharing what is repeated ---- */

static uint64_t hash_of(const evolve_instruction *instruction)
{
    uint64_t hash = splitmix64(bits_of_double(instruction->number)) + instruction->operation;
    hash = hash * 131 + (uint64_t)instruction->index;
    for (int k = 0; k < AXES; k++) {
        hash = splitmix64(hash + (uint64_t)instruction->operands[k]) + (uint8_t)instruction->offset[k];
    }
    return splitmix64(hash);
}

static bool are_same(const evolve_instruction *one, const evolve_instruction *other)
{
    return one->operation == other->operation && one->index == other->index &&
           memcmp(one->operands, other->operands, sizeof one->operands) == 0 &&
           memcmp(one->offset, other->offset, sizeof one->offset) == 0 &&
           one->is_literal == other->is_literal &&
           bits_of_double(one->number) == bits_of_double(other->number);
}

/* The entry that has this instruction, or the empty one where it belongs. */
static int *entry_for(const program_builder *self, const evolve_instruction *instruction)
{
    const uint64_t mask = (uint64_t)self->table_size - 1;
    uint64_t place = hash_of(instruction) & mask;
    while (self->table[place] != 0 &&
           !are_same(&self->built[self->table[place] - 1].instruction, instruction)) {
        place = (place + 1) & mask;
    }
    return &self->table[place];
}

static void grow_table(program_builder *self)
{
    free(self->table);
    self->table_size = (int)greater(64, 4 * (int64_t)self->table_size);
    self->table = must_allocate((size_t)self->table_size * sizeof *self->table);
    for (int index = 0; index < self->count; index++) {
        *entry_for(self, &self->built[index].instruction) = index + 1;
    }
}

static knowledge known_of(const program_builder *self, const evolve_instruction *instruction)
{
    const int *const operands = instruction->operands;
    const int8_t *const offset = instruction->offset;
    switch (instruction->operation) {
    case OP_NUMBER:
        if (instruction->is_literal && (instruction->number == 0 || instruction->number == 1)) {
            return KNOWN_ZERO_OR_ONE;
        }
        return fabs(instruction->number) < 1e38 ? KNOWN_FINITE : KNOWN_NOTHING;
    case OP_AT_WALL:
    case OP_LESS:
    case OP_LESS_EQUAL:
    case OP_EQUAL:
    case OP_NOT_EQUAL:
        return KNOWN_ZERO_OR_ONE;
    case OP_LOAD: /* a ghost may have overflowed */
        return offset[0] == 0 && offset[1] == 0 && offset[2] == 0 ? KNOWN_FINITE : KNOWN_NOTHING;
    case OP_NEGATE:
        return (knowledge)lesser(self->built[operands[0]].known, KNOWN_FINITE);
    case OP_SELECT:
        return (knowledge)lesser(self->built[operands[1]].known, self->built[operands[2]].known);
    default:
        return KNOWN_NOTHING;
    }
}

static int add(program_builder *self, evolve_instruction instruction)
{
    if (2 * self->count >= self->table_size) {
        grow_table(self);
    }
    int *const entry = entry_for(self, &instruction);
    if (*entry == 0) {
        self->built = must_grow(self->built, (size_t)self->count, sizeof *self->built);
        self->built[self->count] = (built_instruction){instruction, .known = known_of(self, &instruction)};
        *entry = ++self->count;
    }
    return *entry - 1;
}

static int add_operation(program_builder *self, evolve_operation operation, int a, int b, int c)
{
    const bool commutes = operation == OP_ADD || operation == OP_MULTIPLY;
    const bool swaps = commutes && b < a;
    return add(self, (evolve_instruction){operation, .operands = {swaps ? b : a, swaps ? a : b, c}});
}

/* ---- Leaves ---- */

int build_number(program_builder *self, double number, bool is_literal)
{
    return add(self, (evolve_instruction){OP_NUMBER, .is_literal = is_literal, .number = number});
}

int build_literal(program_builder *self, double number)
{
    return build_number(self, number, true);
}

const evolve_instruction *built_number(const program_builder *self, int index)
{
    const evolve_instruction *const instruction = &self->built[index].instruction;
    return instruction->operation == OP_NUMBER ? instruction : NULL;
}

/* NaN for what is not a number. */
static double number_at(const program_builder *self, int index)
{
    return built_number(self, index) != NULL ? built_number(self, index)->number : NAN;
}

int build_leaf(program_builder *self, evolve_instruction leaf)
{
    return add(self, leaf);
}

/* ---- Operations, in their cheapest form ---- */

static int multiply(program_builder *self, int a, int b)
{
    if (number_at(self, a) == 1) {
        return b;
    }
    return number_at(self, b) == 1 ? a : add_operation(self, OP_MULTIPLY, a, b, 0);
}

static bool is_power_of_two(double number)
{
    int exponent = 0;
    return frexp(number, &exponent) == 0.5 && abs(exponent) <= MAX_EXACT_EXPONENT;
}

static int divide(program_builder *self, int a, int b)
{
    const double divisor = number_at(self, b);
    if (!is_power_of_two(fabs(divisor))) {
        return add_operation(self, OP_DIVIDE, a, b, 0);
    }
    return multiply(self, a, build_number(self, 1 / divisor, built_number(self, b)->is_literal));
}

static int modulo(program_builder *self, int a, int b)
{
    const double modulus = number_at(self, b);
    if (!is_power_of_two(modulus) || modulus < 1) {
        return add_operation(self, OP_MOD, a, b, 0);
    }
    const int negated = build_number(self, -modulus, built_number(self, b)->is_literal);
    return add_operation(self, OP_FMA, negated, build_unary(self, OP_FLOOR, divide(self, a, b)), a);
}

/* The one exception to rounding as written: a small whole power is a few products, and a half a root. */
static int power(program_builder *self, int base, int exponent)
{
    const double wanted = number_at(self, exponent);
    if (wanted == 0.5) {
        return build_unary(self, OP_SQRT, base);
    }
    if (wanted != floor(wanted) || fabs(wanted) > MAX_MULTIPLIED_POWER) {
        return add_operation(self, OP_POWER, base, exponent, 0);
    }
    const int one = build_literal(self, 1);
    int product = one;
    for (int bit = MAX_MULTIPLIED_POWER; bit > 0; bit /= 2) {
        product = multiply(self, product, product);
        product = ((int)fabs(wanted) & bit) != 0 ? multiply(self, product, base) : product;
    }
    return wanted < 0 ? divide(self, one, product) : product;
}

int build_unary(program_builder *self, evolve_operation operation, int a)
{
    return add_operation(self, operation, a, 0, 0);
}

int build_binary(program_builder *self, evolve_operation operation, int a, int b)
{
    switch (operation) {
    case OP_MULTIPLY:
        return multiply(self, a, b);
    case OP_DIVIDE:
        return divide(self, a, b);
    case OP_MOD:
        return modulo(self, a, b);
    case OP_POWER:
        return power(self, a, b);
    default:
        return add_operation(self, operation, a, b, 0);
    }
}

int build_ternary(program_builder *self, evolve_operation operation, int a, int b, int c)
{
    const double first = number_at(self, a);
    if (operation == OP_FMA && first == 1) {
        return add_operation(self, OP_ADD, b, c, 0);
    }
    if (operation == OP_IF && !isnan(first)) {
        return first != 0 ? b : c;
    }
    const bool is_plain_choice = operation == OP_IF && self->built[a].known == KNOWN_ZERO_OR_ONE;
    return add_operation(self, is_plain_choice ? OP_SELECT : operation, a, b, c);
}

int build_truth(program_builder *self, int value)
{
    if (self->built[value].known == KNOWN_ZERO_OR_ONE) {
        return value;
    }
    const int one = build_literal(self, 1);
    return build_ternary(self, OP_IF, value, one, build_literal(self, 0));
}

/* ---- Results ---- */

void build_store(program_builder *self, int array, int value)
{
    add(self, (evolve_instruction){OP_STORE, {value}, .index = array});
}

void build_check(program_builder *self, int field, int value, bool is_lasting)
{
    if (self->built[value].known == KNOWN_NOTHING) {
        add(self, (evolve_instruction){OP_CHECK, {value}, .index = field, .is_lasting = is_lasting});
    }
}

static int mark_needed(program_builder *self)
{
    int needed = 0;
    for (int index = self->count - 1; index >= 0; index--) {
        built_instruction *const built = &self->built[index];
        const evolve_operation operation = built->instruction.operation;
        built->kept_as |= operation == OP_STORE || operation == OP_CHECK;
        for (int k = 0; built->kept_as != 0 && k < evolve_arity(operation); k++) {
            self->built[built->instruction.operands[k]].kept_as = 1;
        }
        needed += built->kept_as;
    }
    return needed;
}

evolve_program build_finish(program_builder *self, bool is_single)
{
    evolve_program program = {.instructions =
                                  must_allocate((size_t)mark_needed(self) * sizeof(evolve_instruction))};
    for (int index = 0; index < self->count; index++) {
        if (self->built[index].kept_as == 0) {
            continue;
        }
        evolve_instruction kept = self->built[index].instruction;
        for (int k = 0; k < evolve_arity(kept.operation); k++) {
            kept.operands[k] = self->built[kept.operands[k]].kept_as - 1;
        }
        kept.number = is_single ? (double)(float)kept.number : kept.number;
        program.instructions[program.count++] = kept;
        self->built[index].kept_as = program.count;
    }
    free(self->built);
    free(self->table);
    *self = (program_builder){0};
    return program;
}
