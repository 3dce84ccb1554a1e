#include "server/base/fair_queue.h"
#include "tests/support/checks.h"

enum {
    THREADS = 4,
    USERS = 6,
    TASKS_EACH = 3
};

static fair_queue waiting;
static fair_task tasks[USERS][TASKS_EACH];

static void add_tasks_of(int user)
{
    for (int i = 0; i < TASKS_EACH; i++) {
        fair_queue_add(&waiting, user, &tasks[user][i]);
    }
}

static void assert_starts(const fair_task *expected)
{
    cr_assert(fair_queue_start(&waiting, THREADS) == expected);
}

Test(fair_queue, a_busy_user_leaves_threads_for_those_who_come_later)
{
    add_tasks_of(0);
    assert_starts(&tasks[0][0]);
    assert_starts(&tasks[0][1]);
    assert_starts(NULL);
    for (int user = 1; user <= 2; user++) {
        add_tasks_of(user);
        assert_starts(&tasks[user][0]);
        assert_starts(NULL);
    }
    add_tasks_of(3);
    assert_starts(NULL);
    fair_queue_finish(&waiting, &tasks[0][0]);
    assert_starts(&tasks[3][0]);
}

Test(fair_queue, more_users_than_threads_take_turns)
{
    for (int user = 0; user < USERS; user++) {
        add_tasks_of(user);
    }
    for (int turn = 0; turn < USERS * TASKS_EACH + THREADS; turn++) {
        const int ended = turn - THREADS;
        if (ended >= 0) {
            fair_queue_finish(&waiting, &tasks[ended % USERS][ended / USERS]);
        }
        assert_starts(turn < USERS * TASKS_EACH ? &tasks[turn % USERS][turn / USERS] : NULL);
    }
    cr_assert(LIST_EMPTY(&waiting.users));
}
