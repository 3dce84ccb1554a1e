#include "gpu/runtime/park_grace.h"

#include "protocol/base/files.h"
#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static char *count_path(const char *folder)
{
    return must_format("%s/unsaved-parks", folder);
}

static int read_count(const char *folder)
{
    char *const path = count_path(folder);
    failure absent;
    json_t *const record = json_read_file(path, &absent);
    const int count = (int)json_integer_at(record, "count");
    json_decref(record);
    free(path);
    return count;
}

double park_grace_seconds(const char *folder, double first_seconds)
{
    return ldexp(first_seconds, folder != NULL ? read_count(folder) : 0);
}

void park_grace_double(const char *folder)
{
    failure ignored; /* the job is parked either way */
    if (folder == NULL || !folder_create(folder, &ignored)) {
        return;
    }
    char *const path = count_path(folder);
    char *const text = must_format("{\"count\": %d}\n", read_count(folder) + 1);
    file_write(path, text, &ignored);
    free(text);
    free(path);
}

void park_grace_reset(const char *folder)
{
    char *const path = count_path(folder);
    unlink(path);
    free(path);
}
