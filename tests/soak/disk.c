/* The state directory's file system really fills up, and then has room again. */
#include "tests/soak/answers.h"
#include "tests/soak/soak.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HELD_JOBS = 40,
    MAX_JOBS = 20000,
    UPLOAD_BYTES = 100000
};

#define FLAGS WORDS("--backend", "cpu")

/* By seed. */
static int64_t acknowledged[MAX_JOBS];
static int count;

static bool write_setting(const char *path, const char *text)
{
    FILE *const file = fopen(path, "we");
    if (file == NULL) {
        return false;
    }
    fputs(text, file);
    return fclose(file) == 0;
}

/* In namespaces of this process's own, as `unshare -rm` makes them, so that it takes no privilege. */
static bool mount_small_disk(const char *folder)
{
    const char *const users = text_of("0 %u 1", getuid());
    const char *const groups = text_of("0 %u 1", getgid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && write_setting("/proc/self/setgroups", "deny") &&
           write_setting("/proc/self/uid_map", users) && write_setting("/proc/self/gid_map", groups) &&
           mkdir(folder, 0700) == 0 && mount("tmpfs", folder, "tmpfs", 0, "size=128M,mode=700") == 0;
}

static void fill_disk(void)
{
    static const char BLOCK[4096];
    const int ballast = open(daemon_file("ballast"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    while (ballast >= 0 && write(ballast, BLOCK, sizeof BLOCK) > 0) {
    }
    if (errno != ENOSPC) {
        give_up("cannot fill the disk: %s", strerror(errno));
    }
    close(ballast);
}

static void require_status(response answer, long status, const char *request)
{
    if (answer.status != status) {
        give_up("%s got status %ld, not %ld: %s", request, answer.status, status, answer.body.bytes);
    }
}

/* False if it is refused for lack of room. */
static bool try_submit(void)
{
    if (count == MAX_JOBS) {
        give_up("%d jobs were accepted on a full disk", count);
    }
    const blob spec = blob_of(json_text_of("{" SMALL_PI ",'seed_w':%d}", count));
    const response answer = ask((question){.body = spec}, "/v1/jobs");
    if (answer.status != 200 && answer.status != 202) {
        require_status(answer, 507, "a submission");
        return false;
    }
    acknowledged[count++] = integer_at(answer.json, "id");
    return true;
}

static response try_upload(void)
{
    return ask((question){.body = blob_of(text_of("%*s", UPLOAD_BYTES, ""))}, "/v1/uploads");
}

/* The worker is held still meanwhile, so that these jobs end on a full disk. */
static void fill_disk_under_jobs(void)
{
    const pid_t worker = (pid_t)integer_at(get_status(), "devices.0.pid");
    kill(worker, SIGSTOP);
    while (count < HELD_JOBS) {
        if (!try_submit()) {
            give_up("a job was refused before the disk was full");
        }
    }
    fill_disk();
    require_status(try_upload(), 507, "an upload");
    while (try_submit()) {
        /* The store may have room left inside its own files. */
    }
    kill(worker, SIGCONT);
}

static void verify_acknowledged(void)
{
    for (int seed = 0; seed < count; seed++) {
        require_small_result(await_end(acknowledged[seed]), seed);
    }
}

soak_result soak_disk(void)
{
    if (!mount_small_disk(daemon_file(""))) {
        printf("  cannot mount a tmpfs in a user namespace: %s\n", strerror(errno));
        return SOAK_SKIPPED;
    }
    daemon_start(FLAGS);
    const int64_t old = integer_at(run_to_end("{" SMALL_PI ",'files':['lanes.csv']}"), "id");
    const int64_t endless = submit(ENDLESS);
    await_progress(endless);

    fill_disk_under_jobs();
    printf("  507 for uploads, and for jobs after %d more\n", count - HELD_JOBS);
    cancel(endless);
    require_state(await_end(endless), "cancelled");
    require_status(ask((question){.method = "DELETE"}, "/v1/jobs/%" PRId64, old), 204, "a deletion");
    puts("  cancel and delete work on the full disk");

    unlink(daemon_file("ballast"));
    verify_acknowledged();
    while (!json_is_null(at(get_status(), "storage")) || !try_submit()) {
        pause_briefly("service to resume");
    }
    require_status(try_upload(), 201, "an upload with room for it");

    daemon_signal(SIGKILL);
    daemon_start(FLAGS);
    verify_acknowledged();
    require_state(get_job(endless), "cancelled");
    require_status(ask((question){0}, "/v1/jobs/%" PRId64, old), 404, "the deleted job");
    printf("  service resumed, and all %d acknowledged jobs ended right\n", count);
    daemon_stop();
    umount2(daemon_file(""), MNT_DETACH);
    return SOAK_PASSED;
}
