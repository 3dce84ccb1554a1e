/*
 * Dominance that is a formula in s, as straight pieces over the DFE's range. A GPU's exp and log differ from
 * the host's in the last place, so both back ends look h up instead of evaluating the formula.
 */
#pragma once

#include "protocol/genetics/dfe_table.h"
#include "protocol/genetics/model.h"

typedef struct {
    const formula **formulas; /* a column for each that names s */
    int column_count;
    double *starts;        /* the least s of each piece, ascending */
    dominance_line *lines; /* [piece * column_count + column] */
    int piece_count;
} dominance_table;

/* Fills a zeroed table, which stays so if no formula names s. Free it whether or not this succeeds. */
bool dominance_tabulate(dominance_table *table, const population_model *model, const dfe_table *effects,
                        failure *why);
void dominance_table_free(dominance_table *table);

/* That of a deme's `dominance_in_s`; -1 for NULL. */
int dominance_column(const dominance_table *table, const formula *dominance_in_s);
