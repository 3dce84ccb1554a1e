/* gpusimctl: the command line. It knows no kind of job; the daemon describes them. */
#include "client/commands.h"
#include "client/files.h"
#include "client/output.h"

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
    "  gpusimctl run 17 generations=2e4                                job 17 again, one key changed\n"
    "\n"
    "Or come back for it:\n"
    "  gpusimctl submit life width=4096 height=4096 generations=1e6    prints the job's id\n"
    "  gpusimctl list state=running       also kind=, user=, parent=ID, limit=, before=ID\n"
    "  gpusimctl list name=gun            by part of the name\n"
    "  gpusimctl list parent=none         without sweeps' children\n"
    "  gpusimctl show 17\n"
    "  gpusimctl wait 17                  ends as run does, and takes -o and --print\n"
    "  gpusimctl get 17 -o out/           saves all its files\n"
    "  gpusimctl get 17 final.rle         prints one; with -o, saves it\n"
    "  gpusimctl cancel 17\n"
    "  gpusimctl rm 17 20..30             both also take list's filters, as in rm state=failed\n"
    "\n"
    "Keep a result:\n"
    "  gpusimctl pin 17                   it is then never deleted; unpin 17\n"
    "  gpusimctl export 17 -o paper/      spec, inputs and results; run paper/spec.json repeats it\n"
    "\n"
    "Sweep over values, one job for each combination:\n"
    "  gpusimctl run life width=256 generations=1e3 sweep.density=[0.1,0.2] sweep.seed=1..50 -o out/\n"
    "  gpusimctl run life width=256 generations=1e3 sweep.density=0..1..0.25 --print results.csv\n"
    "  gpusimctl run life generations=1e3 sweep.pattern=[@a.rle,@b.rle]\n"
    "  gpusimctl run life width=256 generations=1e3 replicates=20 --print summary.csv    error bars\n"
    "\n"
    "Find out what there is:\n"
    "  gpusimctl kinds                    the kinds of job\n"
    "  gpusimctl kinds life               one kind's parameters and files\n"
    "  gpusimctl validate spec.json       checks a spec, and estimates its memory\n"
    "  gpusimctl status\n"
    "  gpusimctl uploads                  uploaded files; uploads rm ID deletes one\n"
    "  gpusimctl whoami\n"
    "  gpusimctl usage since=2026-01-01   jobs, device time and disk by user; also until=\n"
    "\n"
    "Manage access and the daemon:\n"
    "  gpusimctl token create             on the server's machine; takes --label TEXT and --days N,\n"
    "                                     and from an administrator --user NAME\n"
    "  gpusimctl token list\n"
    "  gpusimctl token revoke 3\n"
    "  gpusimctl pause                    frees the GPUs, while jobs wait\n"
    "  gpusimctl resume\n"
    "  gpusimctl backup                   prints a folder on the server to copy; backup rm deletes it\n"
    "\n"
    "In KEY=VALUE, the value is JSON if it parses as JSON, and text otherwise. @PATH uploads a file and\n"
    "@- standard input; @job:17/final.rle is another job's file. a.b=1 nests. A spec file has a dot or\n"
    "a slash in its name, or is - for standard input.\n"
    "\n"
    "  --url URL      http://, https:// or unix:PATH; else $GPUSIM_URL, else this machine's daemon\n"
    "  --cacert FILE  trusts this certificate for https://; else $GPUSIM_CACERT\n"
    "  --json         prints the server's document\n"
    "\n"
    "The token is $GPUSIM_TOKEN, else the content of ~/.config/gpusim/token.\n"
    "Ctrl-C in run cancels the job.\n"
    "Exit status: 0 done; 1 failed, cancelled or output lost; 2 bad usage or refused; 3 server "
    "unreachable.\n";

/* How many of the words spell the command's name; 0 if they do not. */
static int count_name_words(const command *candidate, char *const *words)
{
    const size_t length = strcspn(candidate->name, " ");
    if (strlen(words[0]) != length || strncmp(words[0], candidate->name, length) != 0) {
        return 0;
    }
    if (candidate->name[length] == '\0') {
        return 1;
    }
    return words[1] != NULL && strcmp(words[1], candidate->name + length + 1) == 0 ? 2 : 0;
}

static const command *find_command(char *const *words)
{
    for (const command *candidate = COMMANDS; candidate->name != NULL; candidate++) {
        if (count_name_words(candidate, words) > 0) {
            return candidate;
        }
    }
    if (strcmp(*words, "token") == 0) {
        quit(EXIT_REFUSED, "usage: gpusimctl token create [OPTION]... | list | revoke ID...");
    }
    quit(EXIT_REFUSED, "there is no command \"%s\"; see gpusimctl --help", *words);
}

static void check_usage(const command *chosen, const command_line *args)
{
    int word_count = 0;
    while (args->words[word_count] != NULL) {
        word_count++;
    }
    if (word_count < chosen->min_words || word_count > chosen->max_words) {
        quit(EXIT_REFUSED, "usage: gpusimctl %s %s", chosen->name, chosen->operands);
    }
    if (chosen->options != TAKES_FILE_OPTIONS && (args->folder != NULL || args->printed != NULL)) {
        quit(EXIT_REFUSED, "only run, wait and get take -o and --print, and export -o");
    }
    if (chosen->options != TAKES_TOKEN_OPTIONS &&
        (args->user != NULL || args->label != NULL || args->days != NULL)) {
        quit(EXIT_REFUSED, "only token create takes --user, --label and --days; list takes user=NAME");
    }
    if (args->json && args->printed != NULL) {
        quit(EXIT_REFUSED, "--json and --print both write to standard output; give one");
    }
}

static exit_status run_command(char *const *words, command_line *args, const char *url,
                               const char *certificates)
{
    const command *const chosen = find_command(words);
    args->words = words + count_name_words(chosen, words);
    check_usage(chosen, args);

    /* Before the job, so that a bad folder does not waste a run. */
    if (args->folder != NULL) {
        files_create_folder(args->folder);
    }
    args->daemon = server_open(url, certificates);
    if (args->json) {
        server_print_refusals(args->daemon);
    }
    const exit_status status = chosen->run(args);
    server_close(args->daemon);
    return status;
}

static exit_status run_arguments(int argc, char **argv)
{
    static const struct option OPTIONS[] = {
        {"url", required_argument, NULL, 'u'},
        {"cacert", required_argument, NULL, 'c'},
        {"user", required_argument, NULL, 'U'},
        {"label", required_argument, NULL, 'L'},
        {"days", required_argument, NULL, 'D'},
        {"json", no_argument, NULL, 'j'},
        {"output", required_argument, NULL, 'o'},
        {"print", required_argument, NULL, 'p'},
        {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'v'},
        {0},
    };
    command_line args = {0};
    const char *url = NULL;
    const char *certificates = NULL;
    for (int option = 0; (option = getopt_long(argc, argv, "ho:", OPTIONS, NULL)) != -1;) {
        switch (option) {
        case 'u':
            url = optarg;
            break;
        case 'c':
            certificates = optarg;
            break;
        case 'U':
            args.user = optarg;
            break;
        case 'L':
            args.label = optarg;
            break;
        case 'D':
            args.days = optarg;
            break;
        case 'j':
            args.json = true;
            break;
        case 'o':
            args.folder = *optarg != '\0' ? optarg : ".";
            break;
        case 'p':
            args.printed = optarg;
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
    return run_command(argv + optind, &args, url, certificates);
}

int main(int argc, char **argv)
{
    memory_take_over_json();
    output_init();
    return (int)output_close(run_arguments(argc, argv));
}
