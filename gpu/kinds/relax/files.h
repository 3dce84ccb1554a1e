/* The output files of `relax`, but for residuals.csv. */
#pragma once

#include "gpu/kinds/relax/ops/report_tasks.h"
#include "gpu/kinds/relax/problem.h"

/* Writes those that the spec wants. The picture's colours run from `lowest` to `highest`. */
bool relax_write_files(relax_problem *problem, solved_field field, double lowest, double highest);
