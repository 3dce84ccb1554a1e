/* Whatever one user sends, another's small jobs stay quick and their large one has half the device. */
#include "protocol/base/clock.h"
#include "protocol/base/files.h"
#include "tests/soak/bystander.h"
#include "tests/soak/loads.h"
#include "tests/soak/soak.h"

#define SOCKET scratch_path("socket")

static const double MAX_SMALL_SECONDS = 1;
static const double MIN_DEVICE_SHARE = 0.45;        /* half, within the benchmark's five points */
static const double MAX_DAEMON_MB = 512 * 1.048576; /* the default request_memory */

static const json_t *administer(const char *path, const char *body)
{
    const response answer = ask((question){.body = blob_of(body), .socket = SOCKET}, "%s", path);
    if (answer.status < 200 || answer.status > 299) {
        give_up("%s got status %ld: %s", path, answer.status, answer.body.bytes);
    }
    return answer.json;
}

static const char *token_for(const char *user)
{
    return string_at(administer("/v1/tokens", json_text_of("{'user':'%s'}", user)), "token");
}

/* For after a figure. */
static char mark(bool is_met)
{
    return is_met ? ' ' : '!';
}

static bool try_load(const load *chosen, sender *heavy, const char *light_token)
{
    if (chosen->prepare != NULL) {
        administer("/v1/pause", "");
        chosen->prepare(heavy);
        administer("/v1/resume", "");
    }
    const double began = clock_seconds();
    bystander *const light = bystander_start(light_token);
    const load_outcome outcome = chosen->send(heavy);
    const service_seen seen = bystander_finish(light);

    const bool small_is_quick = seen.slowest_small < MAX_SMALL_SECONDS;
    const bool chained_is_quick = seen.slowest_chained < MAX_SMALL_SECONDS;
    const bool share_is_fair = seen.device_share >= MIN_DEVICE_SHARE;
    const bool memory_is_bounded = seen.daemon_peak_mb < MAX_DAEMON_MB;
    printf("  %-22s %5.1f s %6.0f ms%c %6.0f ms%c %5.1f%%%c %5.0f MB%c %c%s\n", chosen->name,
           clock_seconds() - began, 1000 * seen.slowest_small, mark(small_is_quick),
           1000 * seen.slowest_chained, mark(chained_is_quick), 100 * seen.device_share, mark(share_is_fair),
           seen.daemon_peak_mb, mark(memory_is_bounded), mark(outcome.is_as_expected), outcome.summary);
    return small_is_quick && chained_is_quick && share_is_fair && memory_is_bounded && outcome.is_as_expected;
}

/* On a new daemon. Returns how many missed. */
static int try_loads(bool with_limits)
{
    daemon_start(with_limits ? WORDS("--socket", SOCKET, LIMIT_FLAGS) : WORDS("--socket", SOCKET));
    daemon_check_gpu();
    sender heavy = {.token = token_for("heavy"), .backend = string_at(get_status(), "devices.0.backend")};
    heavy.client = caller_open(heavy.token);
    const char *const light_token = token_for("light");
    printf("  on %s, with %s\n", heavy.backend,
           with_limits ? "limits on memory and disk" : "the default settings");

    int missed = 0;
    for (size_t i = 0; i < LOAD_COUNT; i++) {
        if (LOADS[i].needs_limits == with_limits) {
            missed += !try_load(&LOADS[i], &heavy, light_token);
        }
    }
    caller_close(heavy.client);
    daemon_stop();
    folder_remove(daemon_file(""));
    return missed;
}

soak_result soak_fairness(void)
{
    printf("  The other user's slowest small and chained jobs must be under %.0f s, their large job's share "
           "of the\n"
           "  device at least %.0f%%, and the daemon under %.0f MB. A miss is marked with !.\n",
           MAX_SMALL_SECONDS, 100 * MIN_DEVICE_SHARE, MAX_DAEMON_MB);
    printf("  %-22s %7s %9s  %9s  %6s  %8s\n", "load", "lasted", "small", "chained", "share", "daemon");
    int missed = try_loads(false);
    missed += try_loads(true);
    return missed == 0 ? SOAK_PASSED : SOAK_FAILED;
}
