/* What a job shows before it ends. */
#include "tests/e2e/e2e.h"

/* Hundreds of thousands of spectra, on the CPU. */
#define LONG_FIT                                                                                   \
    "{'kind':'fit','backend':'cpu','starts':4096,'data':'3 3\\n0 90 20 80 30 20 10 20 0','demes':" \
    "'{time_units: generations, demes: [{name: a, epochs: [{start_size: 1e4}]}, "                  \
    "{name: b, ancestors: [a], start_time: T, epochs: [{start_size: N}]}], "                       \
    "migrations: [{demes: [a, b], rate: m}]}','parameters':{'N':[100,1e6],'T':[10,1e5],'m':[1e-7,1e-3]}}"

DAEMON_TEST(interim, a_fit_shows_its_best_likelihood_until_it_ends, NO_FLAGS)
{
    const int64_t id = submit(LONG_FIT);
    json_t *job = NULL;
    while (json_is_null(at(job = get_job(id), "interim"))) {
        pause_briefly("a fit's first likelihood");
    }
    cr_assert_lt(number_at(job, "interim.log_likelihood"), 0);
    cr_assert_gt(integer_at(job, "interim.searching"), 0);
    const ending shown = process_finish(process_start(built("gpusimctl"), WORDS("show", "1"), NULL));
    assert_contains(shown.out, "so far\n  log_likelihood  -");
    assert_json(at(cancel(id), "interim"), "null");
}
