/* What a back end of `life` provides. Every function queues its work on the board's stream. */
#pragma once

#include "gpu/device/device.h"
#include "gpu/kinds/life/ops/compiled_rule.h"
#include "gpu/kinds/life/ops/picture.h"
#include "gpu/kinds/life/ops/soup.h"
#include "gpu/kinds/life/ops/stats.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A grid in device memory. A stepper may swap its words with `spare`, and may read one word before either. */
typedef struct {
    life_grid grid;
    uint64_t *spare;
    life_compiled_rule rule;
    bool torus;
    uint32_t round; /* of halo exchanges, in cuda/tiles.cu */
    device_stream *stream;
} life_board;

/*
 * An algorithm that advances a board. Between `pack` and `unpack`, the cells are in a layout of its own.
 * Either may be NULL.
 */
typedef struct {
    int granularity; /* it is quickest over a multiple of this many generations */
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
    void (*fill_soup)(const life_board *board, life_rows rows, life_soup soup);
    void (*paint)(const life_board *board, const life_patch *patches, int64_t count); /* in device memory */
    void (*add_stats)(const life_board *board, life_rows rows, life_stats *total);
    /* Draws the picture's rows from `top` up to, but not including, `bottom`. */
    void (*draw)(const life_board *board, life_picture picture, int64_t top, int64_t bottom);
    void (*transpose)(const life_board *board, const life_grid *to);
} life_backend;

extern const life_backend LIFE_ON_CPU;
extern const life_backend LIFE_ON_CUDA;

#ifdef __cplusplus
}
#endif
