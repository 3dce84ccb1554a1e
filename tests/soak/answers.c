#include "tests/soak/answers.h"

#include "tests/support/plain.h"

#include <inttypes.h>
#include <string.h>

void require_of(const json_t *job, bool holds, const char *claim)
{
    if (!holds) {
        give_up("expected %s: %s", claim, json_dumps(job, JSON_COMPACT));
    }
}

void require_state(const json_t *job, const char *state)
{
    require_of(job, strcmp(string_at(job, "state"), state) == 0, state);
}

void require_small_result(const json_t *job, int64_t seed)
{
    require_state(job, "done");
    const uint64_t inside = plain_lane_inside(PI_KISS, PI_INT64, (uint32_t)seed, 7, 1000);
    require_of(job, integer_at(job, "spec.seed_w") == seed, "the seed that was sent");
    require_of(job, integer_at(job, "result.inside") == (int64_t)inside, "the plain loop's count");
}

void require_small_file(const json_t *job)
{
    const char *const expected = text_of("lane,inside\n0,%" PRId64 "\n", integer_at(job, "result.inside"));
    require_of(job, strcmp(get_file(integer_at(job, "id"), "lanes.csv").bytes, expected) == 0,
               "its count in lanes.csv");
}

bool has_ended(const json_t *job)
{
    return !json_is_null(at(job, "finished_at"));
}

const json_t *cancel_and_await(caller *client, int64_t id)
{
    caller_ask(client, "POST", "", "/v1/jobs/%" PRId64 "/cancel", id);
    return caller_ask(client, "GET", NULL, "/v1/jobs/%" PRId64 "?wait=600", id);
}
