/* Runs each target over its folder of a corpus, in a build that has no libFuzzer. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/basics.h"

#include <glob.h>
#include <stdio.h>

static void replay(const fuzz_target *target, const char *corpus)
{
    glob_t files;
    if (glob(text_of("%s/%s/*", corpus, target->name), 0, NULL, &files) != 0) {
        give_up("%s has no inputs for %s", corpus, target->name);
    }
    fprintf(stderr, "%s: %zu inputs\n", target->name, files.gl_pathc);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        const blob input = read_whole(files.gl_pathv[i]);
        target->run(input.bytes, input.length);
    }
    globfree(&files);
}

int main(int count, char **arguments)
{
    if (count != 2) {
        give_up("usage: gpusim-fuzz-replay CORPUS");
    }
    for (const fuzz_target *target = FUZZ_TARGETS; target->name != NULL; target++) {
        replay(target, arguments[1]);
    }
    return 0;
}
