/* A Range header. What it is given must lie within the file, and asking for just that must give it again. */
#include "server/http/range.h"
#include "protocol/base/memory.h"
#include "tests/fuzz/fuzz.h"

#include <inttypes.h>
#include <stdlib.h>

static void check_part(byte_range part, uint64_t size)
{
    REQUIRE(part.length > 0 && part.first < size && part.length <= size - part.first);
    char *const header = must_format("bytes=%" PRIu64 "-%" PRIu64, part.first, part.first + part.length - 1);
    const byte_range again = range_read(header, size);
    REQUIRE(again.type == RANGE_PART && again.first == part.first && again.length == part.length);
    free(header);
}

void fuzz_range(const char *bytes, size_t length)
{
    static const uint64_t SIZES[] = {0, 1, 1000, UINT64_C(1) << 32, UINT64_MAX};
    char *const header = fuzz_text(bytes, length);
    for (size_t i = 0; i < COUNT_OF(SIZES); i++) {
        const byte_range range = range_read(header, SIZES[i]);
        if (range.type == RANGE_PART) {
            check_part(range, SIZES[i]);
        } else if (range.type == RANGE_WHOLE) {
            REQUIRE(range.first == 0 && range.length == SIZES[i]);
        }
    }
    free(header);
}
