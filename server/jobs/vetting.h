/* Checks a spec and the files that it names, as submitting and validating do, without holding up the loop. */
#pragma once

#include "server/jobs/proposal.h"

enum {
    QUICK_BYTES = 4096 /* a spec this short is parsed sooner than the pool could be asked to */
};

typedef struct vetting {
    /* Given. One of `text` and `document` is set, and outlives the vetting. */
    service *owner;
    caller asking;
    const char *text;
    size_t length;
    json_t *document; /* of a job that was accepted earlier, to wait for another's file */
    seed_field seed;  /* that it was promised */
    service_task *on_vetted;
    void *context;

    /* Found. */
    failure why;
    int64_t waits_for; /* a job whose file it needs first, in which case it is read but not resolved */
    proposal job;

    json_t *parsed;
    resolver means;
    service_task *work; /* on the pool, and what follows it */
    service_task *then;
    STAILQ_ENTRY(vetting) link;
} vetting;

/* May call back before it returns. */
void vetting_start(vetting *self);

/* Frees what was found, after which it may be started again. */
void vetting_clear(vetting *self);
