#define REAL_IS_SINGLE
#include "tests/unit/evolve_functions.h"

Test(evolve_functions, are_accurate_in_fp32)
{
    check_accuracy();
    check_exact_values();
    check_large_angles();
}
