#include "gpu/worker/outputs.h"

#include "protocol/files.h"
#include "protocol/memory.h"

#include <stdlib.h>
#include <unistd.h>

static char *temporary_path(const outputs *files, int output)
{
    return must_format("%s/%s.part", files->folder, files->kinds[output].name);
}

static bool fail_to_write(const outputs *files, int output, failure *why)
{
    return fail_errno(why, "cannot write %s", files->kinds[output].name);
}

FILE *outputs_open(outputs *files, int output, failure *why)
{
    if (files->open[output] != NULL) {
        return files->open[output];
    }
    if (!files->has_folder && !folder_create(files->folder, why)) {
        return NULL;
    }
    files->has_folder = true;
    char *const path = temporary_path(files, output);
    files->open[output] = fopen(path, "we");
    if (files->open[output] == NULL) {
        fail_to_write(files, output, why);
    }
    free(path);
    return files->open[output];
}

bool outputs_check(const outputs *files, failure *why)
{
    for (int output = 0; output < MOST_OUTPUTS; output++) {
        if (files->open[output] != NULL && ferror(files->open[output])) {
            return fail_to_write(files, output, why);
        }
    }
    return true;
}

static bool commit_one(outputs *files, int output, json_t *list, failure *why)
{
    FILE *const file = files->open[output];
    const char *const name = files->kinds[output].name;
    char *const temporary = temporary_path(files, output);
    char *const final = must_format("%s/%s", files->folder, name);
    const bool committed =
        fflush(file) == 0 && !ferror(file) && fsync(fileno(file)) == 0 && rename(temporary, final) == 0;
    if (committed) {
        json_array_append_new(list, json_pack("{s:s, s:I}", "name", name, "bytes", (json_int_t)ftello(file)));
        fclose(file);
        files->open[output] = NULL;
    } else {
        fail_to_write(files, output, why);
    }
    free(temporary);
    free(final);
    return committed;
}

json_t *outputs_commit(outputs *files, failure *why)
{
    json_t *const list = json_array();
    bool committed = true;
    for (int output = 0; output < MOST_OUTPUTS && committed; output++) {
        committed = files->open[output] == NULL || commit_one(files, output, list, why);
    }
    if (!committed || (files->has_folder && !folder_sync(files->folder, why))) {
        json_decref(list);
        return NULL;
    }
    return list;
}

void outputs_discard(outputs *files)
{
    for (int output = 0; output < MOST_OUTPUTS; output++) {
        if (files->open[output] != NULL) {
            fclose(files->open[output]);
            files->open[output] = NULL;
            char *const path = temporary_path(files, output);
            unlink(path);
            free(path);
        }
    }
}
