/* A device and its streams, as both device.h and the drivers behind it see them. */
#pragma once

#include "protocol/base/failure.h"
#include "protocol/job/backend.h"

#include <stddef.h>
#include <stdint.h>

typedef struct {
    const struct device_driver *driver;
    backend type;
    int index;
    char name[256];
    char pci_bus_id[32]; /* of a GPU */
    uint64_t memory_total;
    int processors;          /* multiprocessors, or cores */
    int architecture;        /* of a GPU: 90 for sm_90 */
    bool shares_page_tables; /* of a GPU, with the host */
} device;

typedef struct {
    const device *owner;
    bool fills_device; /* its slices take turns, so they may use all of the device */
    int processors;    /* as many as it may use */
    int host_threads;  /* for what its job does on the host */
    failure fault;

    struct allowance *memory;          /* of the job that has the stream, or NULL */
    struct device_allocation *counted; /* the allocations that count against it */
    size_t counted_count;

    struct CUstream_st *cuda;
    struct CUevent_st *cuda_events[2];
    double started; /* the CPU's timer */
} device_stream;
