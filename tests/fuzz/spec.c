/* A spec of any kind. What is recorded of one that resolves must resolve again, to the same. */
#include "protocol/job/spec.h"
#include "protocol/base/json_text.h"
#include "protocol/kinds/kinds.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static bool resolve(job_spec *spec, const char *text, size_t length, failure *why)
{
    json_t *const document = json_read_object(text, length, why);
    const bool resolved =
        document != NULL && spec_read(spec, document, why) && spec_resolve(spec, &(job_inputs){0}, why);
    json_decref(document);
    return resolved;
}

static char *recorded_text(const job_spec *spec)
{
    json_t *const recorded = spec_to_json(spec);
    char *const text = json_write(recorded);
    json_decref(recorded);
    return text;
}

/* A NaN would pass every limit that the daemon holds an estimate to. */
static void check_estimates(const job_spec *spec)
{
    REQUIRE(spec->output_bytes >= 0 && spec->cost.memory_bytes >= 0);
    REQUIRE(spec->cost.seconds[BACKEND_CUDA] >= 0 && spec->cost.seconds[BACKEND_CPU] >= 0);
}

static void check_recorded_form(const job_spec *spec)
{
    char *const recorded = recorded_text(spec);
    job_spec again = {0};
    failure why = {0};
    REQUIRE(resolve(&again, recorded, strlen(recorded), &why));
    char *const recorded_again = recorded_text(&again);
    REQUIRE(strcmp(recorded_again, recorded) == 0);
    REQUIRE(again.outputs == spec->outputs && again.output_bytes == spec->output_bytes);
    REQUIRE(again.cost.memory_bytes == spec->cost.memory_bytes);
    free(recorded_again);
    free(recorded);
    spec_free(&again);
}

void fuzz_spec(const char *bytes, size_t length)
{
    job_spec spec = {0};
    failure why = {0};
    if (resolve(&spec, bytes, length, &why)) {
        check_estimates(&spec);
        check_recorded_form(&spec);
    } else {
        require_refusal(&why);
    }
    spec_free(&spec);
}
