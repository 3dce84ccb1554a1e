#include "gpu/runtime/outcome.h"

#include <math.h>

static json_t *milliseconds(double seconds)
{
    return json_real(round(fmax(seconds, 0) * 1e6) / 1e3);
}

static json_t *timings_of(const job_outcome *outcome)
{
    // clang-format off
    return json_pack("{s:o, s:o, s:o}",
                     "setup_ms", milliseconds(outcome->setup_seconds),
                     "compute_ms", milliseconds(outcome->compute_seconds),
                     "output_ms", milliseconds(outcome->output_seconds));
    // clang-format on
}

static json_t *work_of(const job_outcome *outcome)
{
    const double seconds = outcome->compute_seconds;
    const double work = outcome->work;
    json_t *const count = work < 0x1p63 ? json_integer((json_int_t)work) : json_real(work);
    json_t *const rate = seconds > 0 ? json_real(round(work / seconds)) : json_null();
    return json_pack("{s:s, s:o, s:o}", "unit", outcome->work_unit, "count", count, "per_second", rate);
}

static const char *state_of(const job_outcome *outcome)
{
    switch (outcome->why.code) {
    case FAIL_NONE:
        return outcome->is_parked ? "queued" : "done";
    case FAIL_CANCELLED:
        return "cancelled";
    default:
        return "failed";
    }
}

json_t *job_outcome_to_json(const job_outcome *outcome)
{
    const failure_code code = outcome->why.code;
    const bool has_failed = code != FAIL_NONE && code != FAIL_CANCELLED;
    const bool has_files = outcome->files != NULL;
    // clang-format off
    json_t *const json = json_pack("{s:s, s:O?, s:o?, s:o, s:O, s:o, s:o?}",
                                   "state", state_of(outcome),
                                   "result", has_files ? outcome->result : NULL,
                                   "error", has_failed ? failure_to_json(&outcome->why) : NULL,
                                   "files", has_files ? json_incref(outcome->files) : json_array(),
                                   "warnings", outcome->warnings,
                                   "timings", timings_of(outcome),
                                   "work", has_files ? work_of(outcome) : NULL);
    // clang-format on
    if (outcome->is_parked && code == FAIL_NONE) {
        json_object_set_new(json, "progress", json_real(outcome->saved_progress));
        json_object_set_new(json, "run_s", json_real(outcome->run_seconds));
    }
    return json;
}
