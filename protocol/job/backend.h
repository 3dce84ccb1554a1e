#pragma once

typedef enum {
    BACKEND_CUDA,
    BACKEND_CPU,
    BACKEND_AUTO,
    DEVICE_BACKENDS = BACKEND_AUTO /* the count of those that a device can have */
} backend;

/* Ends with NULL. */
extern const char *const BACKEND_NAMES[];
