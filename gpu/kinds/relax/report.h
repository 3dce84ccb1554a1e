/* What a finished solve leaves: its result, its picture and its field. */
#pragma once

#include "gpu/kinds/relax/problem.h"

/* Adds what describes the solution to `result`, and writes the files that are wanted of it. */
bool relax_report(relax_problem *problem, json_t *result);
