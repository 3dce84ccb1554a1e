/* Checks a spec and the files that it names, as submitting and validating do, without holding up the loop. */
#pragma once

#include "server/intake/proposal.h"

enum {
    QUICK_BYTES = 4096 /* a spec this short is parsed sooner than the pool could be asked to */
};

typedef struct vetting {
    /* Given. `text` outlives the vetting. */
    service *owner;
    caller asking;
    const char *text;
    size_t length;
    service_task *on_vetted;
    void *context;

    /* Found. */
    failure why;
    proposal job;
    resolver means; /* whose `awaits_files` says that the job is read but not resolved */

    json_t *parsed;
    void *next_reference; /* an iterator over those that are still to be looked up */
} vetting;

/* May call back before it returns. */
void vetting_start(vetting *self);

/* Whether it is short, and neither a sweep nor one that reads a file. */
bool vetting_is_quick(const vetting *self);

/* Frees what was found, after which it may be started again. */
void vetting_clear(vetting *self);
