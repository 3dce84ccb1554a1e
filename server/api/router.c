#include "server/api/router.h"

#include "protocol/base/text.h"
#include "server/api/handlers.h"
#include "server/http/reply.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_ID_DIGITS = 18
};

static const char *const NOTHING[] = {NULL};
static const char *const WAIT[] = {"wait", NULL};
static const char *const ONE_JOB[] = {"job", NULL};
static const char *const FILTERS[] = {"state", "kind", "user", "parent", "limit", "before", NULL};

static const body_use SPEC = {.limit = offsetof(settings, max_spec), .noun = "a spec"};
static const body_use UPLOAD = {offsetof(settings, max_upload), "an upload", begin_upload, drain_upload};

const route ROUTES[] = {
    {"GET", "/status", handle_status, NULL, NULL, FOR_ANYONE},
    {"GET", "/healthz", handle_health, NULL, NULL, FOR_ANYONE},
    {"GET", "/metrics", handle_metrics, NULL, NULL, FOR_ANYONE},
    {"GET", "/openapi.json", handle_openapi, NULL, NULL, FOR_ANYONE},
    {"GET", "/", handle_dashboard, NULL, NULL, FOR_ANYONE},
    {"GET", "/dashboard/*", handle_dashboard, NULL, NULL, FOR_ANYONE},
    {"POST", "/v1/jobs", handle_submit, WAIT, &SPEC, FOR_USERS},
    {"GET", "/v1/jobs", handle_list_jobs, FILTERS, NULL, FOR_USERS},
    {"GET", "/v1/jobs/#", handle_get_job, WAIT, NULL, FOR_USERS},
    {"DELETE", "/v1/jobs/#", handle_delete_job, NOTHING, NULL, FOR_USERS},
    {"POST", "/v1/jobs/#/cancel", handle_cancel, NOTHING, NULL, FOR_USERS},
    {"GET", "/v1/jobs/#/files/*", handle_get_file, NULL, NULL, FOR_USERS},
    {"POST", "/v1/uploads", handle_upload, NOTHING, &UPLOAD, FOR_USERS},
    {"GET", "/v1/uploads", handle_list_uploads, NOTHING, NULL, FOR_USERS},
    {"DELETE", "/v1/uploads/#", handle_delete_upload, NOTHING, NULL, FOR_USERS},
    {"POST", "/v1/validate", handle_validate, WAIT, &SPEC, FOR_USERS},
    {"GET", "/v1/kinds", handle_kinds, NULL, NULL, FOR_USERS},
    {"GET", "/v1/events", handle_events, ONE_JOB, NULL, FOR_USERS},
    {"POST", "/v1/tokens", handle_create_token, NOTHING, &SPEC, FOR_USERS},
    {"GET", "/v1/tokens", handle_list_tokens, NOTHING, NULL, FOR_USERS},
    {"DELETE", "/v1/tokens/#", handle_revoke_token, NOTHING, NULL, FOR_USERS},
    {"POST", "/v1/pause", handle_pause, NOTHING, NULL, FOR_ADMINS},
    {"POST", "/v1/resume", handle_resume, NOTHING, NULL, FOR_ADMINS},
    {0},
};

static bool matches(request *self, const char *pattern, const char *path)
{
    for (; *pattern != '\0'; pattern++) {
        if (*pattern == '*') {
            self->name = path;
            return *path != '\0';
        }
        const size_t length = *pattern == '#' ? strspn(path, "0123456789") : *pattern == *path;
        if (length == 0 || length > MAX_ID_DIGITS) {
            return false;
        }
        if (*pattern == '#') {
            self->id = strtoll(path, NULL, 10);
        }
        path += length;
    }
    return *path == '\0' || strcmp(path, "/") == 0;
}

/* A mistyped filter would otherwise list everything, and a mistyped `wait` return at once. */
static enum MHD_Result check_parameter(void *context, enum MHD_ValueKind kind, const char *key,
                                       const char *value)
{
    (void)kind;
    (void)value;
    request *const self = context;
    const char *const *const known = self->route->query;
    bool is_known = *key == '\0';
    for (size_t i = 0; known[i] != NULL; i++) {
        is_known = is_known || strcmp(known[i], key) == 0;
    }
    if (!is_known) {
        refuse(self, FAIL_INVALID, "this route takes no parameter \"%.60s\"%s%s", key,
               known[0] != NULL ? ", only " : "", phrase_of_choices(known).text);
    }
    return is_known ? MHD_YES : MHD_NO;
}

bool router_find(request *self, const char *method, const char *path)
{
    const char *const wanted = strcmp(method, "HEAD") == 0 ? "GET" : method;
    char allowed[64] = "";
    for (const route *one = ROUTES; one->method != NULL; one++) {
        if (!matches(self, one->pattern, path)) {
            continue;
        }
        if (strcmp(one->method, wanted) == 0) {
            self->route = one;
            if (one->query != NULL) {
                MHD_get_connection_values(self->connection, MHD_GET_ARGUMENT_KIND, check_parameter, self);
            }
            return self->response == NULL;
        }
        const size_t used = strlen(allowed);
        snprintf(allowed + used, sizeof allowed - used, "%s%s", used > 0 ? ", " : "", one->method);
    }
    if (allowed[0] == '\0') {
        refuse(self, FAIL_NOT_FOUND, "there is no route %.100s; try /status, /v1/kinds or /v1/jobs", path);
    } else {
        refuse(self, FAIL_METHOD_NOT_ALLOWED, "%.100s takes %s, not %.20s", path, allowed, method);
        reply_header(self, MHD_HTTP_HEADER_ALLOW, "%s", allowed);
    }
    return false;
}
