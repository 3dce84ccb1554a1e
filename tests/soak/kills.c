/* SIGKILL at random moments under load. */
#include "tests/soak/soak.h"
#include "tests/soak/workload.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

enum {
    KILLS = 200,
    WORKER_EVERY = 20, /* rare, since a job that sees three workers die is rightly blamed for it */
    MAX_LIFE_MICROSECONDS = 400000,
    MAX_GAP_MICROSECONDS = 20000
};

#define FLAGS WORDS("--checkpoint-interval", "0.05")

typedef struct {
    pid_t victim;
    useconds_t delay;
    atomic_bool is_done;
} killing;

static void *kill_later(void *context)
{
    killing *const plan = context;
    usleep(plan->delay);
    kill(plan->victim, SIGKILL);
    plan->is_done = true;
    return NULL;
}

/* Returns whether the daemon answered every request. */
static bool load_until_killed(pid_t victim)
{
    killing plan = {.victim = victim, .delay = (useconds_t)random_between(0, MAX_LIFE_MICROSECONDS)};
    pthread_t killer;
    if (pthread_create(&killer, NULL, kill_later, &plan) != 0) {
        give_up("cannot start a thread");
    }
    bool answered = true;
    while (answered && !plan.is_done) {
        answered = workload_step();
        usleep((useconds_t)random_size(MAX_GAP_MICROSECONDS));
    }
    pthread_join(killer, NULL);
    return answered;
}

static void kill_worker(void)
{
    const pid_t worker = (pid_t)integer_at(get_status(), "devices.0.pid");
    if (worker <= 0) {
        give_up("the device has no worker");
    }
    if (!load_until_killed(worker)) {
        give_up("the daemon did not outlive its worker:\n%s", daemon_signal(SIGKILL).err);
    }
}

static void kill_and_restart_daemon(void)
{
    load_until_killed(daemon_pid());
    const ending ended = daemon_signal(SIGKILL);
    if (ended.status != 128 + SIGKILL) {
        give_up("the daemon ended by itself, with status %d:\n%s", ended.status, ended.err);
    }
    daemon_start(FLAGS);
}

soak_result soak_kills(void)
{
    daemon_start(FLAGS);
    daemon_check_gpu();
    workload_prepare();
    for (int kills = 0; kills < KILLS; kills++) {
        if (kills % WORKER_EVERY == 0) {
            kill_worker();
        } else {
            kill_and_restart_daemon();
        }
    }
    printf("  %d kills, %d of them of a worker\n", KILLS, KILLS / WORKER_EVERY);
    workload_verify();
    daemon_stop();
    return SOAK_PASSED;
}
