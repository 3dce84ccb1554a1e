/* gpusimctl: the command line. It knows no kind of job; the daemon describes them. */
#include "client/commands.h"
#include "client/files.h"

#include <errno.h>
#include <getopt.h>
#include <string.h>

static const char HELP[] =
    "gpusimctl runs simulations on a gpusimd server.\n"
    "\n"
    "Run a job and see its result:\n"
    "  gpusimctl run pi samples=1e9\n"
    "  gpusimctl run life pattern=@gun.rle generations=1e4 -o out/     save its files in out/\n"
    "  gpusimctl run life pattern=@1.in --print frames.txt > 1.out     print one file instead\n"
    "  gpusimctl run spec.json seed=7 --json                           a spec file, one key changed\n"
    "\n"
    "Or come back for it:\n"
    "  gpusimctl submit life width=4096 height=4096 generations=1e6    prints the job's id\n"
    "  gpusimctl list state=running       also kind=, user=, limit=, before=ID\n"
    "  gpusimctl show 17\n"
    "  gpusimctl wait 17                  ends as run does, and takes -o and --print\n"
    "  gpusimctl get 17 -o out/           saves all its files\n"
    "  gpusimctl get 17 final.rle         prints one; with -o, saves it\n"
    "  gpusimctl cancel 17\n"
    "  gpusimctl rm 17\n"
    "\n"
    "Find out what there is:\n"
    "  gpusimctl kinds                    the kinds of job\n"
    "  gpusimctl kinds life               one kind's parameters and files\n"
    "  gpusimctl validate spec.json       checks a spec, and estimates its memory\n"
    "  gpusimctl status\n"
    "\n"
    "In KEY=VALUE, the value is JSON if it parses as JSON, and text otherwise. @PATH uploads a file and\n"
    "@- standard input. a.b=1 nests, as in pattern.job=17 pattern.file=final.rle. A spec file has a dot\n"
    "or a slash in its name, or is - for standard input.\n"
    "\n"
    "  --url URL    http://, https:// or unix:PATH; else $GPUSIM_URL, else this machine's daemon\n"
    "  --json       prints the server's document\n"
    "\n"
    "Ctrl-C in run cancels the job.\n"
    "Exit status: 0 done, 1 failed or cancelled, 2 bad usage or refused, 3 server unreachable.\n";

static const command *find_command(const char *name, int word_count, const invocation *asked)
{
    const command *found = COMMANDS;
    while (found->name != NULL && strcmp(found->name, name) != 0) {
        found++;
    }
    if (found->name == NULL) {
        quit(EXIT_REFUSED, "there is no command \"%s\"; see gpusimctl --help", name);
    }
    if (word_count < found->least_words || word_count > found->most_words) {
        quit(EXIT_REFUSED, "usage: gpusimctl %s %s", name, found->operands);
    }
    if (!found->fetches_files && (asked->folder != NULL || asked->printed != NULL)) {
        quit(EXIT_REFUSED, "only run, wait and get take -o and --print");
    }
    if (asked->json && asked->printed != NULL) {
        quit(EXIT_REFUSED, "--json and --print both write to standard output; give one");
    }
    return found;
}

static exit_status run_command(const command *chosen, invocation *asked, const char *url)
{
    /* Before the job, so that a bad folder does not waste a run. */
    if (asked->folder != NULL) {
        files_prepare(asked->folder);
    }
    asked->daemon = server_open(url);
    if (asked->json) {
        server_print_refusals(asked->daemon);
    }
    const exit_status status = chosen->run(asked);
    server_close(asked->daemon);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        quit(EXIT_FAILED, "cannot write to standard output: %s", strerror(errno));
    }
    return status;
}

int main(int argc, char **argv)
{
    static const struct option OPTIONS[] = {
        {"url", required_argument, NULL, 'u'},
        {"json", no_argument, NULL, 'j'},
        {"output", required_argument, NULL, 'o'},
        {"print", required_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    invocation asked = {0};
    const char *url = NULL;
    for (int option = 0; (option = getopt_long(argc, argv, "ho:", OPTIONS, NULL)) != -1;) {
        switch (option) {
        case 'u':
            url = optarg;
            break;
        case 'j':
            asked.json = true;
            break;
        case 'o':
            asked.folder = *optarg != '\0' ? optarg : ".";
            break;
        case 'p':
            asked.printed = optarg;
            break;
        case 'h':
            fputs(HELP, stdout);
            return EXIT_DONE;
        case 'v':
            puts("gpusimctl " GPUSIM_VERSION);
            return EXIT_DONE;
        default:
            quit(EXIT_REFUSED, "see gpusimctl --help");
        }
    }
    if (optind == argc || strcmp(argv[optind], "help") == 0) {
        fputs(HELP, optind == argc ? stderr : stdout);
        return optind == argc ? EXIT_REFUSED : EXIT_DONE;
    }
    asked.words = argv + optind + 1;
    return (int)run_command(find_command(argv[optind], argc - optind - 1, &asked), &asked, url);
}
