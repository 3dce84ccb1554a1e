/* Writing reals, against the plain way of trying each precision in turn. */
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/number.h"
#include "tests/support/checks.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void assert_written_as_by_trial(double number)
{
    char expected[32];
    const bool is_subnormal = fabs(number) < DBL_MIN; /* and so may not have 15 digits of precision */
    for (int digits = is_subnormal ? 1 : DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(expected, sizeof expected, "%.*g", digits, number);
        if (strtod(expected, NULL) == number) {
            break;
        }
    }
    const real_text written = number_write_real(number);
    if (strcmp(written.text, expected) != 0) {
        cr_assert_fail("%a is written %s, not %s", number, written.text, expected);
    }
}

Test(numbers, a_real_has_the_fewest_digits_that_read_back)
{
    static const double EDGES[] = {0,    0.1,  0.3,  1e-4,   1e-5,    1e14,    1e15,
                                   1e16, 1e17, 1e23, 0x1p53, DBL_MAX, DBL_MIN, DBL_TRUE_MIN};
    for (size_t i = 0; i < COUNT_OF(EDGES); i++) {
        assert_written_as_by_trial(EDGES[i]);
        assert_written_as_by_trial(-nextafter(EDGES[i], 0));
        assert_written_as_by_trial(nextafter(EDGES[i], DBL_MAX));
    }
    for (int trial = 0; trial < 100000; trial++) {
        char typed[64];
        const int exponent = (int)(trial % 4 == 0 ? random_between(-323, 307) : random_between(-8, 20));
        snprintf(typed, sizeof typed, "%.*e", (int)random_between(0, 16),
                 (double)random_between(-(INT64_C(1) << 53), INT64_C(1) << 53) * 0x1p-53 * pow(10, exponent));
        assert_written_as_by_trial(strtod(typed, NULL));
    }
}

/* The doubles below a power of two are closer together, so its shortest digits may not be the nearest ones.
 */
Test(numbers, a_power_of_two_has_its_shortest_digits)
{
    assert_text(text_of("%s", number_write_real(0x1p-44).text), "5.684341886080802e-14");
    assert_text(text_of("%s", number_write_real(DBL_TRUE_MIN).text), "5e-324");
    for (int exponent = -1074; exponent <= 1023; exponent++) {
        cr_assert(strtod(number_write_real(ldexp(1, exponent)).text, NULL) == ldexp(1, exponent));
    }
}

Test(numbers, what_is_not_finite_is_written_as_printf_does)
{
    assert_text(text_of("%s", number_write_real(-INFINITY).text), "-inf");
    assert_text(text_of("%s", number_write_real(NAN).text), "nan");
}

Test(numbers, are_rounded_as_printf_does)
{
    for (int i = 0; i < 2000; i++) {
        const double number = ldexp((double)random_between(-100000, 100000), (int)random_between(-70, 70));
        const int digits = (int)random_between(1, DBL_DECIMAL_DIG);
        assert_text(text_of("%s", number_write_rounded(number, digits).text),
                    text_of("%.*g", digits, number));
    }
}

Test(numbers, are_read_in_every_form_that_strtod_knows)
{
    static const char *const FINITE[] = {"0.1", "-.5E+3", "7.", "+2", " 3", "0x1p-2", "1e-400", "5e-324"};
    static const char *const OTHERS[] = {"", "-", "1e", "1 ", "1,5", "1e400", "inf", "NaN"};
    double number = 0;
    for (size_t i = 0; i < COUNT_OF(FINITE); i++) {
        cr_assert(number_read_real(FINITE[i], &number) && number == strtod(FINITE[i], NULL), "%s", FINITE[i]);
    }
    for (size_t i = 0; i < COUNT_OF(OTHERS); i++) {
        cr_assert_not(number_read_real(OTHERS[i], &number), "%s", OTHERS[i]);
    }
}

Test(numbers, json_keeps_a_real_a_real_and_drops_its_spare_digits)
{
    static const char TEXT[] =
        "[0.1,-0.7999999999999999,0.30000000000000004,1e-05,1.2345678901234566e-7,1e+23,"
        "100000000000000.0,1234567890123456,\"0.10000000000000001\"]";
    assert_text(kept(json_write(parsed(TEXT))), TEXT);
}
