/* This file is C++ because no packaged C library prints the shortest digits of a double. */
extern "C" {
#include "protocol/base/number.h"
}

#include <algorithm>
#include <cctype>
#include <cfloat>
#include <charconv>
#include <cstdlib>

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
