/* The variants of `pi`. Apart from spec.h so that kernels can name them without jansson. */
#pragma once

typedef enum {
    PI_PHILOX,
    PI_CONG,
    PI_SHR3,
    PI_MWC,
    PI_KISS
} pi_generator;

typedef enum {
    PI_INT32,
    PI_INT64,
    PI_FP32,
    PI_FP64
} pi_precision;
