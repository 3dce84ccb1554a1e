/* A user who keeps one large job running and sends small ones, and measures the service that they get. */
#pragma once

typedef struct bystander bystander;

typedef struct {
    double slowest_small;   /* seconds from the request to the job's end */
    double slowest_chained; /* the same, for a job that reads the file of one sent just before it */
    double device_share;    /* the large job's device time, over the time from its acceptance to its end */
    double daemon_peak_mb;
} service_seen;

bystander *bystander_start(const char *token);

/* Waits for the small jobs under way, and frees `self`. */
service_seen bystander_finish(bystander *self);
