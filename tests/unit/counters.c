#include "server/monitor/counters.h"
#include "protocol/kinds/kinds.h"
#include "tests/support/checks.h"

Test(counters, recent_work_is_that_of_the_last_minute)
{
    counters counts = {0};
    double ends[500];
    double now = 1000;
    for (int ended = 0; ended < 500; ended++) {
        now += (double)random_size(100000) / 1e3;
        ends[ended] = now;
        counters_record_state(&counts, &(job_event){.kind = KINDS[0], .state = JOB_FAILED}, now);
        counters_record_device_time(&counts, 2, now);

        const double asked_at = now + (double)random_between(0, 70);
        int recent = 0;
        for (int earlier = 0; earlier <= ended; earlier++) {
            recent += (int64_t)asked_at - (int64_t)ends[earlier] < 60;
        }
        assert_count(counters_recent(&counts, asked_at).jobs, recent);
        assert_count(counters_recent(&counts, asked_at).device_seconds, 2 * recent);
    }
}
