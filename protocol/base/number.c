#include "protocol/base/number.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char DIGITS[] = "0123456789";

enum {
    MAX_DIGITS = 20
};

static number_status read_hexadecimal(const char *digits, uint64_t *value)
{
    if (*digits == '\0' || digits[strspn(digits, "0123456789abcdefABCDEF")] != '\0') {
        return NUMBER_MALFORMED;
    }
    errno = 0;
    *value = strtoull(digits, NULL, 16);
    return errno == ERANGE ? NUMBER_OVERFLOW : NUMBER_OK;
}

/* Reads what follows the digits: nothing, or an exponent. */
static bool read_exponent(const char *text, long *exponent)
{
    *exponent = 0;
    if (*text == '\0') {
        return true;
    }
    if (tolower((unsigned char)*text) != 'e') {
        return false;
    }
    const char *const digits = text + 1 + (text[1] == '+' || text[1] == '-');
    if (*digits == '\0' || digits[strspn(digits, DIGITS)] != '\0') {
        return false;
    }
    *exponent = (long)fmax(-1e9, fmin(strtod(text + 1, NULL), 1e9));
    return true;
}

static bool append_digit(uint64_t *value, int digit)
{
    return !__builtin_mul_overflow(*value, 10, value) && !__builtin_add_overflow(*value, digit, value);
}

static number_status read_decimal(const char *text, uint64_t *value)
{
    const size_t before_point = strspn(text, DIGITS);
    const char *const fraction = text + before_point + (text[before_point] == '.');
    const char *const end = fraction + strspn(fraction, DIGITS);
    long exponent = 0;
    if ((before_point == 0 && end == fraction) || !read_exponent(end, &exponent)) {
        return NUMBER_MALFORMED;
    }

    long whole_digits = (long)before_point + exponent;
    *value = 0;
    for (const char *digit = text; digit < end; digit++) {
        if (*digit == '.') {
            continue;
        }
        if (whole_digits <= 0 && *digit != '0') {
            return NUMBER_FRACTION;
        }
        if (whole_digits > 0 && !append_digit(value, *digit - '0')) {
            return NUMBER_OVERFLOW;
        }
        whole_digits--;
    }
    for (long zeros = 0; zeros < whole_digits && zeros < MAX_DIGITS; zeros++) {
        if (!append_digit(value, 0)) {
            return NUMBER_OVERFLOW;
        }
    }
    return NUMBER_OK;
}

number_status number_read_whole(const char *text, whole_number *number)
{
    const bool minus = *text == '-';
    text += minus || *text == '+';
    number->magnitude = 0;
    const bool hexadecimal = text[0] == '0' && tolower((unsigned char)text[1]) == 'x';
    const number_status status =
        hexadecimal ? read_hexadecimal(text + 2, &number->magnitude) : read_decimal(text, &number->magnitude);
    number->negative = minus && number->magnitude != 0;
    return status;
}

bool number_read_real(const char *text, double *number)
{
    char *end = NULL;
    *number = strtod(text, &end);
    return end != text && *end == '\0' && isfinite(*number);
}
