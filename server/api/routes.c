#include "server/api/routes.h"

#include "server/api/handlers.h"

static const char *const NOTHING[] = {NULL};
static const char *const WAIT[] = {"wait", NULL};
static const char *const ONE_JOB[] = {"job", NULL};
static const char *const DATES[] = {"since", "until", NULL};
static const char *const FILTERS[] = {"state", "kind", "user", "name", "parent", "limit", "before", NULL};

static const body_reader SPEC = {.limit_offset = offsetof(settings, max_spec), .noun = "a spec"};
static const body_reader UPLOAD = {offsetof(settings, max_upload), "an upload", begin_upload, drain_upload};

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
    {"POST", "/v1/jobs/#/pin", handle_pin, NOTHING, NULL, FOR_USERS},
    {"POST", "/v1/jobs/#/unpin", handle_unpin, NOTHING, NULL, FOR_USERS},
    {"GET", "/v1/jobs/#/export", handle_export, NOTHING, NULL, FOR_USERS},
    {"GET", "/v1/jobs/#/files/*", handle_get_file, NULL, NULL, FOR_USERS},
    {"POST", "/v1/uploads", handle_upload, NOTHING, &UPLOAD, FOR_USERS},
    {"GET", "/v1/uploads", handle_list_uploads, NOTHING, NULL, FOR_USERS},
    {"GET", "/v1/uploads/#", handle_get_upload, NULL, NULL, FOR_USERS},
    {"DELETE", "/v1/uploads/#", handle_delete_upload, NOTHING, NULL, FOR_USERS},
    {"POST", "/v1/validate", handle_validate, WAIT, &SPEC, FOR_USERS},
    {"GET", "/v1/kinds", handle_kinds, NULL, NULL, FOR_USERS},
    {"GET", "/v1/events", handle_events, ONE_JOB, NULL, FOR_USERS},
    {"GET", "/v1/whoami", handle_whoami, NOTHING, NULL, FOR_USERS},
    {"GET", "/v1/usage", handle_usage, DATES, NULL, FOR_USERS},
    {"POST", "/v1/tokens", handle_create_token, NOTHING, &SPEC, FOR_USERS},
    {"GET", "/v1/tokens", handle_list_tokens, NOTHING, NULL, FOR_USERS},
    {"DELETE", "/v1/tokens/#", handle_revoke_token, NOTHING, NULL, FOR_USERS},
    {"POST", "/v1/pause", handle_pause, NOTHING, NULL, FOR_ADMINS},
    {"POST", "/v1/resume", handle_resume, NOTHING, NULL, FOR_ADMINS},
    {"POST", "/v1/backup", handle_create_backup, NOTHING, NULL, FOR_ADMINS},
    {"DELETE", "/v1/backup", handle_delete_backup, NOTHING, NULL, FOR_ADMINS},
    {0},
};

const char SUGGESTED_ROUTES[] = "/status, /v1/kinds or /v1/jobs";
