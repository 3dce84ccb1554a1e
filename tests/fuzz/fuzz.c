#include "tests/fuzz/fuzz.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const fuzz_target FUZZ_TARGETS[] = {
    {"communities", fuzz_communities},
    {"demes", fuzz_demes},
    {"formula", fuzz_formula},
    {"fs", fuzz_fs},
    {"image", fuzz_image},
    {"life", fuzz_life},
    {"message", fuzz_message},
    {"newick", fuzz_newick},
    {"npy", fuzz_npy},
    {"range", fuzz_range},
    {"spec", fuzz_spec},
    {"species", fuzz_species},
    {"taxonomy", fuzz_taxonomy},
    {0},
};

void fuzz_abort(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

void require_refusal(const failure *why)
{
    REQUIRE(why->code == FAIL_MALFORMED || why->code == FAIL_INVALID || why->code == FAIL_UNSUPPORTED ||
            why->code == FAIL_TOO_LARGE);
    REQUIRE(why->detail[0] != '\0');
    REQUIRE(text_is_utf8(why->detail) && text_is_utf8(why->field));
}

char *fuzz_text(const char *bytes, size_t length)
{
    return memcpy(must_allocate(length + 1), bytes, length);
}
