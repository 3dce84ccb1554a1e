#include "client/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static int first_error;

/* The number of a closed standard stream would go to the next socket or file opened, and so would whatever
 * is printed. /dev/null holds the number, opened the wrong way round so that using it still fails. */
static void reserve_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++) {
        const int mode = descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY;
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", mode) < 0) {
            quit(EXIT_FAILED, "cannot open /dev/null: %s", strerror(errno));
        }
    }
}

void output_init(void)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    reserve_standard_descriptors();
}

void output_fail(int error)
{
    if (first_error == 0) {
        first_error = error;
    }
}

/* Returns an errno if a write has failed since the last call, or else 0. */
static int flush(void)
{
    const int error = fflush(stdout) != 0 || ferror(stdout) ? errno : 0;
    clearerr(stdout);
    return error;
}

void output_flush(void)
{
    output_fail(flush());
}

void output_flush_summary(void)
{
    const int error = flush();
    if (error != EPIPE) {
        output_fail(error);
    }
}

exit_status output_close(exit_status status)
{
    output_flush();
    /* NFS may report a full disk only here. */
    if (close(STDOUT_FILENO) != 0) {
        output_fail(errno);
    }
    /* A reader that left early knows that it did. */
    if (first_error != 0 && first_error != EPIPE) {
        print_message("cannot write to standard output: %s", strerror(first_error));
    }
    return first_error != 0 && status == EXIT_DONE ? EXIT_FAILED : status;
}
