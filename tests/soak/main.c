/* Puts the daemon through what takes too long for the ordinary tests. */
#include "protocol/base/clock.h"
#include "protocol/base/memory.h"
#include "tests/soak/soak.h"

#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    const char *name;
    soak_result (*run)(void);
} part;

static const part PARTS[] = {
    {"kills", soak_kills}, {"leaks", soak_leaks}, {"disk", soak_disk}, {"fairness", soak_fairness}};

/* In a process of its own, so that it has its own state directory and namespaces, and fails alone. */
static bool run_part(const part *chosen)
{
    printf("%s\n", chosen->name);
    const double began = clock_seconds();
    const pid_t child = fork();
    if (child == 0) {
        exit((int)chosen->run());
    }
    int status = 0;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        give_up("cannot run %s", chosen->name);
    }
    if (WIFEXITED(status) && WEXITSTATUS(status) == SOAK_SKIPPED) {
        printf("%s: skipped\n", chosen->name);
        return true;
    }
    printf("%s: %s after %.0f s\n", chosen->name, status == 0 ? "passed" : "FAILED", clock_seconds() - began);
    return status == 0;
}

int main(int argc, char **argv)
{
    setlinebuf(stdout);
    bool chosen[COUNT_OF(PARTS)] = {false};
    for (int word = 1; word < argc; word++) {
        size_t index = 0;
        while (index < COUNT_OF(PARTS) && strcmp(PARTS[index].name, argv[word]) != 0) {
            index++;
        }
        if (index == COUNT_OF(PARTS)) {
            fputs("Usage: gpusim-soak [kills] [leaks] [disk] [fairness]\n", stderr);
            return 2;
        }
        chosen[index] = true;
    }
    int failures = 0;
    for (size_t index = 0; index < COUNT_OF(PARTS); index++) {
        if (argc == 1 || chosen[index]) {
            failures += !run_part(&PARTS[index]);
        }
    }
    return failures > 0;
}
