/* What the tests of `evolve` share. */
#pragma once

#include "tests/support/images.h"
#include "tests/unit/relax.h"

static inline json_t *evolved(const char *members)
{
    return at(engine_run(text_of("{'kind':'evolve',%s}", members), 7), "result");
}

static inline void assert_fails(const char *members, const char *code, const char *detail)
{
    const json_t *const outcome = engine_try(text_of("{'kind':'evolve',%s}", members));
    cr_assert(json_is_object(at(outcome, "error")), "%s", members);
    assert_contains(string_at(outcome, "error.detail"), detail);
    assert_text(string_at(outcome, "error.code"), code);
}
