/* What a back end of `life` provides. Every function queues its work on the board's stream. */
#pragma once

#include "gpu/device/device.h"
#include "gpu/kinds/life/grid.h"
#include "gpu/kinds/life/law.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A grid in device memory. A stepper may swap its words with `spare`, and read one word before either. */
typedef struct {
    life_grid grid;
    uint64_t *spare;
    life_law law;
    bool torus;
    uint32_t round; /* the stepper's own count */
    device_stream *stream;
} life_board;

/* A way to advance a board. From `pack` to `unpack`, which may be NULL, the cells have its own form. */
typedef struct {
    int grain; /* it is quickest over a multiple of this many generations */
    int64_t (*spare_words)(const life_grid *grid);
    void (*pack)(life_board *board);
    void (*advance)(life_board *board, uint64_t generations);
    void (*add_population)(const life_board *board, uint64_t *total);
    void (*unpack)(life_board *board);
} life_stepper;

typedef struct {
    int64_t top;
    int64_t count;
} life_rows;

typedef struct {
    int64_t (*pitch)(int64_t width, bool torus);
    const life_stepper *(*choose_stepper)(const life_board *board);

    /* On a board that is not packed. */
    void (*sow)(const life_board *board, life_rows rows, life_soup soup);
    void (*paint)(const life_board *board, const life_dab *dabs, int64_t count); /* in device memory */
    void (*add_census)(const life_board *board, life_rows rows, life_census *total);
    /* The picture's rows from `top` up to `bottom`. */
    void (*draw)(const life_board *board, life_picture picture, int64_t top, int64_t bottom);
    void (*turn)(const life_board *board, const life_grid *to); /* by turning.h */
} life_backend;

extern const life_backend LIFE_ON_CPU;
extern const life_backend LIFE_ON_CUDA;

#ifdef __cplusplus
}
#endif
