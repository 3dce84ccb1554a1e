#include "server/api/rows.h"

#include "protocol/base/json_text.h"
#include "server/api/job_document.h"
#include "server/http/reply.h"

#include <inttypes.h>

json_t *row_or_refuse(request *self, const char *noun, json_t *rows, const failure *why)
{
    if (rows == NULL) {
        reply_problem(self, why);
    } else if (json_array_size(rows) == 0) {
        refuse(self, FAIL_NOT_FOUND, "there is no %s %" PRId64, noun, self->id);
    }
    return json_array_get(rows, 0);
}

bool may_access_job(request *self, const char *owner)
{
    failure why;
    const bool is_allowed = caller_check(&self->caller, owner, "job", self->id, &why);
    if (!is_allowed) {
        reply_problem(self, &why);
    }
    return is_allowed;
}

json_t *job_row_or_refuse(request *self, json_t *rows, const failure *why)
{
    json_t *const row = row_or_refuse(self, "job", rows, why);
    return row != NULL && may_access_job(self, json_string_at(row, "user")) ? row : NULL;
}

char *rows_to_list(const char *key, json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++) {
        document_format_times(json_array_get(rows, i));
    }
    json_t *const list = json_pack("{s:O}", key, rows);
    char *const text = json_write(list);
    json_decref(list);
    return text;
}
