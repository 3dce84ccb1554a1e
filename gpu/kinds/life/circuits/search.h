/* Searches for a short circuit for a rule of range 1. A rule always gives the same, within about 0.2 s. */
#pragma once

#include "gpu/kinds/life/circuits/netlist.h"
#include "gpu/kinds/life/ops/compiled_rule.h"

/* For an outer totalistic Moore rule: 6 to 9 gates, which read only the cell and the row sums. */
void life_search_totalistic(const life_table *table, life_netlist *found);

/* For any rule of range 1. On a totalistic one it needs about a gate more than life_search_totalistic. */
void life_search_any_rule(const life_compiled_rule *rule, life_netlist *found);
