#include "protocol/genetics/spectrum_keys.h"

static const param STATISTICS[] = {
    {"segregating_sites", PARAM_REAL, .required = true, .summary = "in the deme's sample"},
    {"pi", PARAM_REAL, .required = true, .nullable = true,
     .summary = "mean pairwise differences, over all sites"},
    {"theta_w", PARAM_REAL, .required = true, .nullable = true,
     .summary = "Watterson's theta, over all sites"},
    {"tajima_d", PARAM_REAL, .required = true, .nullable = true, .summary = "Tajima's D"},
    {0},
};

static const param STATISTICS_OF_A_DEME = {.type = PARAM_STRUCT, .members = STATISTICS};

const param SPECTRUM_RESULT_KEYS[] = {
    {"sampled", PARAM_LIST, ITEMS(text_field), .summary = "the deme of each axis of the spectrum"},
    {"shape", PARAM_LIST, ITEMS(integer_field), .summary = "n + 1 for each axis"},
    {"spectrum", PARAM_LIST, ITEMS(real_field), .summary = "up to 10,000 cells: flat and row-major"},
    {"statistics", PARAM_MAP, .item = &STATISTICS_OF_A_DEME, .summary = "by sampled deme"},
    {"fst", PARAM_REAL, .nullable = true, .summary = "with a sample of two or more demes"},
    {0},
};
