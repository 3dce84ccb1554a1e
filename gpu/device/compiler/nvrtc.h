/*
 * `gpusim-worker compile`, the child process in which NVRTC runs.
 *
 * Its input is a JSON object: `library`, `options`, `text`, and `headers`, a text for each name. Its output
 * is NVRTC's name and version, a zero byte and the cubin; or, if it fails, the reason.
 */
#pragma once

/* Its exit status. */
typedef enum {
    NVRTC_COMPILED,
    NVRTC_REFUSED,  /* the text or the options */
    NVRTC_NOT_FOUND /* the library */
} nvrtc_status;

/* Exits without tidying up, which the job would have to wait for. */
_Noreturn void nvrtc_serve(void);
