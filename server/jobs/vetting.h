/* Checks a spec and the files that it names, as submitting and validating do, without holding up the loop. */
#pragma once

#include "protocol/spec.h"
#include "server/service.h"
#include "server/store/records.h"

enum {
    QUICK_BYTES = 4096 /* a spec this short is parsed sooner than the pool could be asked to */
};

typedef struct vetting {
    /* Given. One of `text` and `document` is set, and outlives the vetting. */
    service *owner;
    const char *text;
    size_t length;
    json_t *document; /* of a job that was accepted earlier, to wait for another's file */
    service_task *on_vetted;
    void *context;

    /* Found. */
    failure why;
    int64_t waits_for; /* a job whose file it needs first, in which case `spec` is read but not resolved */
    job_spec spec;
    new_job record; /* all that follows from the spec */

    json_t *parsed;
    json_t *paths;
} vetting;

/* May call back before it returns. */
void vetting_start(vetting *self);

/* Frees what was found, after which it may be started again. */
void vetting_clear(vetting *self);
