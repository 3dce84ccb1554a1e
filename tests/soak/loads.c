#include "tests/soak/loads.h"

#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "tests/soak/answers.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum {
    LOAD_SECONDS = 2,
    SWEEP_SECONDS = 4, /* long enough for the first and last turns not to sway the share */
    MAX_WAIT_SECONDS = 10,
    LARGE_SPECS = 36,
    LARGE_SPEC_BYTES = 15 << 20,
    SWEEP_CHILDREN = 100000,
    PROBE_POINTS = 100000,
    LISTED_SEEDS = 50000,
    REPLY_READERS = 3
};

static int64_t submit_as(sender *user, const char *spec)
{
    return integer_at(caller_ask(user->client, "POST", spec, "/v1/jobs"), "id");
}

static load_outcome send_nothing(sender *user)
{
    (void)user;
    sleep(1);
    return (load_outcome){true, ""};
}

static bool run_large_spec(caller *client, int64_t number, void *spec)
{
    if (number >= LARGE_SPECS) {
        return false;
    }
    require_state(caller_ask(client, "POST", spec, "/v1/jobs?wait=600"), "done");
    return true;
}

static load_outcome send_large_specs(sender *user)
{
    char *const spec =
        json_text_of("{'kind':'life','generations':1,'pattern':'o!'%*s}", LARGE_SPEC_BYTES, "");
    const int64_t answered = run_in_parallel_as(user->token, LARGE_SPECS, run_large_spec, spec);
    return (load_outcome){true, text_of("%" PRId64 " specs of %d MiB", answered, LARGE_SPEC_BYTES >> 20)};
}

/* The timeout gives each child the same length on any device. */
static void queue_exclusive_sweep(sender *user)
{
    user->sweep = submit_as(user, "{'kind':'pi','samples':1e18,'timeout':0.02,'exclusive':true,"
                                  "'sweep':{'seed':{'from':1,'to':1000}}}");
}

static void queue_chained_sweep(sender *user)
{
    const int64_t soup =
        submit_as(user, "{'kind':'life','width':1024,'seed':1,'generations':0,'files':['final.rle']}");
    user->sweep = submit_as(user, text_of("{'kind':'life','pattern':{'job':%" PRId64 ",'file':'final.rle'},"
                                          "'files':[],'sweep':{'generations':{'from':1,'to':5000}}}",
                                          soup));
}

static void queue_huge_images(sender *user)
{
    user->sweep = submit_as(user, "{'kind':'life','width':8,'generations':1,'image_size':16384,"
                                  "'files':['final.png'],'sweep':{'seed':{'from':1,'to':1000}}}");
}

/* A sweep that never started would show nothing. */
static load_outcome let_sweep_run(sender *user)
{
    sleep(SWEEP_SECONDS);
    const json_t *const sweep = cancel_and_await(user->client, user->sweep);
    const int64_t ended = integer_at(sweep, "children.count") - integer_at(sweep, "children.cancelled");
    return (load_outcome){!json_is_null(at(sweep, "started_at")),
                          text_of("%" PRId64 " children ran, with %.1f s of the device", ended,
                                  number_at(sweep, "timings.compute_ms") / 1000)};
}

static load_outcome submit_and_delete_sweep(sender *user)
{
    const double began = clock_seconds();
    const int64_t id = submit_as(
        user, text_of("{'kind':'pi','samples':1000,'sweep':{'seed':{'from':1,'to':%d}}}", SWEEP_CHILDREN));
    const double submitted = clock_seconds();
    const int64_t children = integer_at(cancel_and_await(user->client, id), "children.count");
    const double cancelled = clock_seconds();
    caller_ask(user->client, "DELETE", NULL, "/v1/jobs/%" PRId64, id);
    return (load_outcome){children == SWEEP_CHILDREN,
                          text_of("submitted in %.1f s, cancelled in %.1f s, deleted in %.1f s",
                                  submitted - began, cancelled - submitted, clock_seconds() - cancelled)};
}

/* With 16 digits in each coordinate, and as many in each value of the result. */
static const char *spec_with_many_probes(const char *more_members)
{
    blob list = {0};
    FILE *const out = open_memstream(&list.bytes, &list.length);
    for (int i = 0; i < PROBE_POINTS; i++) {
        const double x = (i + 1.0) / (PROBE_POINTS + 3);
        fprintf(out, "%s[%.16g,%.16g]", i > 0 ? "," : "", x, 1 - x);
    }
    fclose(out);
    return json_text_of("{'kind':'relax','cells':16,'rhs':'cos(pi*x)','files':[],'probes':[%s]%s}",
                        (char *)kept(list.bytes), more_members);
}

static const char *spec_with_long_seeds(void)
{
    blob list = {0};
    FILE *const out = open_memstream(&list.bytes, &list.length);
    for (int i = 0; i < LISTED_SEEDS; i++) {
        fprintf(out, "%s1%015d", i > 0 ? "," : "", i);
    }
    fclose(out);
    return json_text_of("{'kind':'pi','sweep':{'seed':[%s]}}", (char *)kept(list.bytes));
}

static void queue_sweep_of_large_specs(sender *user)
{
    user->sweep = submit_as(user, spec_with_many_probes(",'sweep':{'iterations':{'from':1,'to':100}}"));
}

typedef struct {
    const char *probes_spec;
    const char *seeds_spec;
    double deadline;
} reply_source;

static bool read_large_reply(caller *client, int64_t number, void *context)
{
    const reply_source *const source = context;
    if (clock_seconds() > source->deadline) {
        return false;
    }
    if (number % 2 == 0) {
        const json_t *const job = caller_ask(client, "POST", source->probes_spec, "/v1/jobs?wait=600");
        require_of(job, json_array_size(at(job, "result.probes")) == PROBE_POINTS, "every probe");
    } else {
        const json_t *const valid = caller_ask(client, "POST", source->seeds_spec, "/v1/validate");
        require_of(valid, json_array_size(at(valid, "spec.sweep.seed")) == LISTED_SEEDS, "every seed");
    }
    return true;
}

static load_outcome ask_for_large_replies(sender *user)
{
    reply_source source = {.probes_spec = spec_with_many_probes(""), .seeds_spec = spec_with_long_seeds()};
    source.deadline = clock_seconds() + LOAD_SECONDS;
    const int64_t replies = run_in_parallel_as(user->token, REPLY_READERS, read_large_reply, &source);
    return (load_outcome){true, text_of("%" PRId64 " replies of 16-digit numbers", replies)};
}

static bool fails_with(sender *user, const char *spec, const char *code)
{
    const json_t *job = caller_ask(user->client, "POST", spec, "/v1/jobs?wait=%d", MAX_WAIT_SECONDS);
    if (!has_ended(job)) {
        job = cancel_and_await(user->client, integer_at(job, "id"));
    }
    return !json_is_null(at(job, "error")) && strcmp(string_at(job, "error.code"), code) == 0;
}

/* Sends the job over and over, to the CPU and to the default device in turn. */
static load_outcome pass_limit(sender *user, const char *members, const char *code)
{
    const char *const backends[] = {"cpu", user->backend};
    const double deadline = clock_seconds() + LOAD_SECONDS;
    int stopped = 0;
    do {
        for (size_t i = 0; i < COUNT_OF(backends); i++) {
            if (!fails_with(user, text_of("{%s,'backend':'%s'}", members, backends[i]), code)) {
                return (load_outcome){false, text_of("a %s job did not fail with %s", backends[i], code)};
            }
            stopped++;
        }
    } while (clock_seconds() < deadline);
    return (load_outcome){true, text_of("all %d failed with %s", stopped, code)};
}

/* No estimate sees the one generation in which the mutations take 1 GB. */
static load_outcome pass_memory_limit(sender *user)
{
    return pass_limit(user,
                      "'kind':'population','sites':500,'mutation_rate':1e-3,'generations':320,'seed':1,"
                      "'size':'if(t == 101, 4e7, 10)'",
                      "out_of_memory");
}

/* The file is estimated to fit, and takes 12 MB. */
static load_outcome pass_disk_quota(sender *user)
{
    return pass_limit(user, "'kind':'life','width':4096,'seed':1,'generations':0,'files':['final.rle']",
                      "storage");
}

const load LOADS[] = {
    {"none", .send = send_nothing},
    {"large specs at once", .send = send_large_specs},
    {"short exclusive jobs", .prepare = queue_exclusive_sweep, .send = let_sweep_run},
    {"huge images", .prepare = queue_huge_images, .send = let_sweep_run},
    {"a sweep of 100,000", .send = submit_and_delete_sweep},
    {"large replies", .send = ask_for_large_replies},
    {"a sweep of large specs", .prepare = queue_sweep_of_large_specs, .send = let_sweep_run},
    {"a chained sweep", .prepare = queue_chained_sweep, .send = let_sweep_run},
    {"memory peaks", .needs_limits = true, .send = pass_memory_limit},
    {"output past the quota", .needs_limits = true, .send = pass_disk_quota},
};

const size_t LOAD_COUNT = COUNT_OF(LOADS);
