#pragma once

#include <time.h>

/* A bare number, since SQL takes it too. */
#define MICROSECONDS_A_DAY 86400000000

/* Seconds since some fixed moment, for measuring intervals. */
static inline double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline long long clock_microseconds_since_1970(void)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return (long long)time.tv_sec * 1000000 + time.tv_nsec / 1000;
}
