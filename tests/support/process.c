#include "tests/support/process.h"

#include "protocol/base/memory.h"

#include <fcntl.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

char *built(const char *name)
{
    return text_of("%s/%s", dirname(kept(realpath("/proc/self/exe", NULL))), name);
}

static _Noreturn void exec_child(char *const *words, const char *const paths[3])
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    signal(SIGINT, SIG_DFL);
    for (int descriptor = 0; descriptor < 3; descriptor++) {
        dup2(open(paths[descriptor], O_CLOEXEC | (descriptor == 0 ? O_RDONLY : O_WRONLY | O_APPEND)),
             descriptor);
    }
    execvp(words[0], words);
    _exit(EXIT_NOT_FOUND);
}

process process_start(const char *program, const char *const *arguments, const char *input)
{
    static int started;
    started++;
    size_t count = 0;
    while (arguments[count] != NULL) {
        count++;
    }
    const char **const words = kept(must_allocate((count + 2) * sizeof *words));
    words[0] = program;
    memcpy(words + 1, arguments, count * sizeof *words);

    process child = {.out_path = write_scratch(text_of("out-%d", started), blob_of("")),
                     .err_path = write_scratch(text_of("err-%d", started), blob_of(""))};
    child.pid = fork();
    if (child.pid < 0) {
        give_up("cannot start %s", program);
    }
    if (child.pid == 0) {
        exec_child((char *const *)words,
                   WORDS(input != NULL ? input : "/dev/null", child.out_path, child.err_path));
    }
    return child;
}

bool process_has_ended(process running)
{
    siginfo_t info = {0};
    return waitid(P_PID, (id_t)running.pid, &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

ending process_finish(process running)
{
    int status = 0;
    waitpid(running.pid, &status, 0);
    const ending ended = {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                          read_whole(running.out_path).bytes, read_whole(running.err_path).bytes};
    if (strstr(ended.err, "Sanitizer") != NULL || strstr(ended.err, "runtime error") != NULL) {
        give_up("%s", ended.err);
    }
    return ended;
}
