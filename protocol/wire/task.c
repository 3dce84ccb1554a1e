#include "protocol/wire/task.h"

#include "protocol/base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

char *task_path(const char *folder, task_file file, int64_t number)
{
    static const char *const ENDINGS[] = {[TASK_ORDER] = "order",
                                          [TASK_CANCEL] = "cancel",
                                          [TASK_GRANT] = "grant",
                                          [TASK_REPORT] = "report",
                                          [TASK_LOG] = "log"};
    return file == TASK_BASE ? must_format("%s/base", folder)
                             : must_format("%s/%" PRId64 ".%s", folder, number, ENDINGS[file]);
}

json_t *task_read(const char *folder, task_file file, int64_t number)
{
    char *const path = task_path(folder, file, number);
    json_t *const content = json_load_file(path, 0, NULL);
    free(path);
    return content;
}

bool task_write(const char *folder, task_file file, int64_t number, const json_t *content, failure *why)
{
    char *const path = task_path(folder, file, number);
    char *const temporary = must_format("%s.%d", path, (int)getpid());
    const bool written =
        (json_dump_file(content, temporary, JSON_COMPACT) == 0 && rename(temporary, path) == 0) ||
        fail_errno(why, "cannot write %s", path);
    free(temporary);
    free(path);
    return written;
}
