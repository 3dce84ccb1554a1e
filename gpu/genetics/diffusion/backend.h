#pragma once

#include "gpu/device/device.h"
#include "gpu/genetics/diffusion/ops/pass.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    const diffusion_solve *on_host; /* a copy */
    const diffusion_solve *on_device;
    int count;
} solve_list;

/* Some items of one pass. */
typedef struct {
    int instruction;
    int pass;
    int first_item;
    int end_item;
} pass_part;

typedef struct {
    /* Each solve on one processor, through those of its instructions from `first` until `end`. */
    void (*run_solves)(device_stream *stream, const solve_list *solves, int first, int end);

    /* One solve, in the device's memory, on all processors. */
    void (*run_pass)(device_stream *stream, const diffusion_solve *solve, pass_part part);

    /* Rough times, in microseconds. */
    double visit_time; /* of a mass, on one processor */
    double row_time;   /* that a tridiagonal system takes for each row, however many processors there are */
    double start_time; /* of run_pass */
    double wave_time;  /* of enough solves to be run together */
} diffusion_backend;

const diffusion_backend *diffusion_on_cpu(void);
const diffusion_backend *diffusion_on_cuda(void);

#ifdef __cplusplus
}
#endif
