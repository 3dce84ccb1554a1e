/* /status against nginx giving the same text as a fixed reply, each with one thread, under wrk. */
#include "protocol/base/json_text.h"
#include "tests/bench/report.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

/* 0 if any request failed. */
static double requests_a_second(int port)
{
    static const char HEADING[] = "Requests/sec:";
    const ending load = process_finish(process_start(
        "wrk", WORDS("-t1", "-c64", "-d2s", text_of("http://127.0.0.1:%d/status", port)), NULL));
    const char *const figure = strstr(load.out, HEADING);
    if (load.status != 0 || figure == NULL) {
        give_up("wrk did not run:\n%s%s", load.out, load.err);
    }
    const bool all_answered =
        strstr(load.out, "Non-2xx") == NULL && strstr(load.out, "Socket errors") == NULL;
    return all_answered ? strtod(figure + strlen(HEADING), NULL) : 0;
}

static process start_nginx(int port, const char *reply)
{
    const char *const settings =
        text_of("daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"
                "http { access_log off; keepalive_requests 1000000000; default_type application/json;\n"
                "client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t;\n"
                "scgi_temp_path t; server { listen 127.0.0.1:%d; return 200 '%s'; } }\n",
                port, reply);
    const char *const path = write_scratch("nginx.conf", blob_of(settings));
    const process nginx =
        process_start("nginx", WORDS("-e", "stderr", "-p", scratch_path(""), "-c", path), NULL);
    while (ask((question){0}, "/status").status != 200) {
        if (process_has_ended(nginx)) {
            give_up("nginx did not start:\n%s", process_finish(nginx).err);
        }
        pause_briefly("nginx's start");
    }
    return nginx;
}

void bench_status(void)
{
    const char *const reply = kept(json_write(get_status()));
    const double ours = requests_a_second(daemon_port());
    daemon_stop();

    const process nginx = start_nginx(daemon_port(), reply);
    const double theirs = requests_a_second(daemon_port());
    kill(nginx.pid, SIGTERM);
    process_finish(nginx);
    daemon_start(NO_FLAGS);
    report_row((row){"/status, 64 connections", "requests/s", ours, "nginx's fixed reply", theirs,
                     0.3 * theirs, .answer_is_right = ours > 0 && theirs > 0});
}
