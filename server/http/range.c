#include "server/http/range.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A number too large reads as the largest, which means the same here. */
static bool take_number(const char **text, uint64_t *number)
{
    if (!isdigit((unsigned char)**text)) {
        return false;
    }
    char *end = NULL;
    *number = strtoull(*text, &end, 10);
    *text = end;
    return true;
}

byte_range range_read(const char *header, uint64_t size)
{
    static const char UNIT[] = "bytes=";
    const byte_range whole = {RANGE_WHOLE, 0, size};
    if (header == NULL || strncasecmp(header, UNIT, strlen(UNIT)) != 0) {
        return whole;
    }
    const char *next = header + strlen(UNIT);
    uint64_t first = 0;
    uint64_t last = UINT64_MAX;
    const bool has_first = take_number(&next, &first);
    if (*next++ != '-') {
        return whole;
    }
    const bool has_last = take_number(&next, &last);
    if (*next != '\0' || !(has_first || has_last) || first > last) {
        return whole;
    }
    if (!has_first) {
        first = last < size ? size - last : 0; /* "-500" is the last 500 bytes */
        last = UINT64_MAX;
    }
    if (first >= size) {
        return (byte_range){.type = RANGE_UNSATISFIABLE};
    }
    return (byte_range){RANGE_PART, first, (last < size ? last + 1 : size) - first};
}
