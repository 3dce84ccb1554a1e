/*
 * Builds a program. Each function returns the index of an instruction that has the value asked for, which may
 * be one that is there already. Nothing is rewritten in a way that would round differently.
 */
#pragma once

#include "gpu/kinds/evolve/ops/program.h"

/* Start with zeros. */
typedef struct {
    struct built_instruction *built;
    int count;
    int *table; /* a hash table of indices plus 1 */
    int table_size;
} program_builder;

/* Numbers keep the digits of a double until the program is finished. */
int build_number(program_builder *self, double number, bool is_literal);
int build_literal(program_builder *self, double number);

/* The instruction if it is a number, and else NULL. It is valid until the next is built. */
const evolve_instruction *built_number(const program_builder *self, int index);

/* For one that has no operands. */
int build_leaf(program_builder *self, evolve_instruction leaf);

int build_unary(program_builder *self, evolve_operation operation, int a);
int build_binary(program_builder *self, evolve_operation operation, int a, int b);
int build_ternary(program_builder *self, evolve_operation operation, int a, int b, int c);

/* 1 for a value that is not 0, and NaN for NaN. */
int build_truth(program_builder *self, int value);

void build_store(program_builder *self, int array, int value);

/* Builds nothing for a value that is finite whenever the fields are. */
void build_check(program_builder *self, int field, int value, bool is_lasting);

/* Moves what the stores and checks need into a program, whose instructions the caller frees. */
evolve_program build_finish(program_builder *self, bool is_single);
