/* The handlers of the routes that routes.c lists. */
#pragma once

#include "server/api/context.h"
#include "server/http/request.h"

/* submit.c */
request_handler handle_submit;
request_handler handle_validate;

/* jobs.c */
request_handler handle_get_job;
request_handler handle_cancel;
request_handler handle_delete_job;
request_handler handle_pin;
request_handler handle_unpin;

/* listing.c */
request_handler handle_list_jobs;

/* download.c */
request_handler handle_get_file;
request_handler handle_get_upload;

/* uploads.c */
request_handler begin_upload;
request_handler drain_upload;
request_handler handle_upload;
request_handler handle_list_uploads;
request_handler handle_delete_upload;

/* tokens.c */
request_handler handle_create_token;
request_handler handle_list_tokens;
request_handler handle_revoke_token;

/* pause.c */
request_handler handle_pause;
request_handler handle_resume;

/* backup.c */
request_handler handle_create_backup;
request_handler handle_delete_backup;

/* Each in the file of its name. */
request_handler handle_dashboard;
request_handler handle_events;
request_handler handle_export;
request_handler handle_metrics;
request_handler handle_openapi;
request_handler handle_usage;

/* status.c */
request_handler handle_status;
request_handler handle_health;
request_handler handle_kinds;
request_handler handle_whoami;

/* "ok", "degraded" or "paused" */
const char *status_state(const api_context *api);
