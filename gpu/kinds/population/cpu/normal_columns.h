#pragma once

#include "gpu/device/philox_columns.h"
#include "gpu/kinds/population/ops/binomial.h"

/* Copies the table's pieces at `count` indices, with a column for each of their coefficients. */
void normal_columns_gather(const normal_piece *table, const uint32_t *indices, int count,
                           float (*columns)[PHILOX_COLUMN_BLOCKS]);
