/* This file is C++ because no packaged C library prints the shortest digits of a double, or reads them fast.
 */
extern "C" {
#include "protocol/base/number.h"
}

#include <algorithm>
#include <cctype>
#include <cfloat>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>

/* strtod takes three times as long, but also reads a plus sign, hexadecimal and numbers that round to 0. */
bool number_read_real(const char *text, double *number)
{
    const char *const last = text + std::strlen(text);
    const std::from_chars_result plain = std::from_chars(text, last, *number);
    if (plain.ec == std::errc() && plain.ptr == last) {
        return std::isfinite(*number);
    }
    char *end = nullptr;
    *number = std::strtod(text, &end);
    return end != text && end == last && std::isfinite(*number);
}

real_text number_write_real(double number)
{
    real_text written = {};
    char *const first = written.text;
    char *const last = first + sizeof written.text - 1;
    char *const end = std::to_chars(first, last, number, std::chars_format::scientific).ptr;
    char *const e = std::find(first, end, 'e');
    if (e == end) {
        return written; /* inf or nan */
    }

    /* "%g" has no exponent where it would be from -4 to just below the precision. */
    const long digits = std::count_if(first, e, [](unsigned char byte) { return std::isdigit(byte); });
    const long exponent = std::strtol(e + 1, nullptr, 10);
    if (exponent >= -4 && exponent < std::max<long>(digits, DBL_DIG)) {
        *std::to_chars(first, last, number, std::chars_format::fixed).ptr = '\0';
    }
    return written;
}

real_text number_write_rounded(double number, int digits)
{
    real_text written = {};
    std::to_chars(written.text, written.text + sizeof written.text - 1, number, std::chars_format::general,
                  digits);
    return written;
}

integer_text number_write_integer(int64_t number)
{
    integer_text written = {};
    std::to_chars(written.text, written.text + sizeof written.text - 1, number);
    return written;
}
