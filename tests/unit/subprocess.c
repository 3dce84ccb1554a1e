#include "server/intake/subprocess.h"
#include "tests/support/checks.h"
#include "tests/support/process.h"

#include <errno.h>
#include <signal.h>

static const atomic_bool NEVER = false;
static const subprocess_limits AMPLE = {600, 1 << 30, &NEVER};

static subprocess start_shell(const char *script)
{
    subprocess child = {0};
    cr_assert(subprocess_start(&child, "/bin/sh", WORDS("sh", "-c", script), &(failure){0}));
    return child;
}

/* Calls a script that must not reply, and checks that it is gone afterwards. */
static const char *refusal_of(const char *script, subprocess_limits limits)
{
    subprocess child = start_shell(script);
    const pid_t pid = child.pid;
    failure why = {0};
    cr_assert_null(subprocess_call(&child, json_object(), limits, &why));
    cr_assert(child.pid == 0 && kill(pid, 0) != 0 && errno == ESRCH);
    return text_of("%s: %s", failure_name(why.code), why.detail);
}

Test(subprocess, one_child_answers_many_requests)
{
    subprocess child = start_shell("exec cat >&0");
    for (int i = 0; i < 3; i++) {
        json_t *const request = kept_json(json_pack("{s:s}", "text", text_of("%*d", 10000, i)));
        assert_same_json(kept_json(subprocess_call(&child, json_incref(request), AMPLE, &(failure){0})),
                         request);
    }
    subprocess_stop(&child);
}

Test(subprocess, a_crash_is_named)
{
    assert_text(refusal_of("ulimit -c 0; kill -SEGV $$", AMPLE), "invalid: crashed (Segmentation fault)");
    assert_text(refusal_of("exit 3", AMPLE), "invalid: crashed (exit status 3)");
}

Test(subprocess, a_child_past_a_limit_is_killed)
{
    static const atomic_bool ALREADY = true;
    assert_text(refusal_of("exec sleep 600", (subprocess_limits){0.05, 1 << 30, &NEVER}),
                "too_large: took over 0.05 s");
    assert_contains(
        refusal_of("ulimit -v 2000000; exec tail /dev/zero", (subprocess_limits){600, 16 << 20, &NEVER}),
        "too_large: took over 16");
    assert_text(refusal_of("exec sleep 600", (subprocess_limits){600, 1 << 30, &ALREADY}),
                "cancelled: was interrupted");
}
