/* What a back end of `life` provides. Every function queues its work on the board's stream. */
#pragma once

#include "gpu/device/device.h"
#include "gpu/device/module.h"
#include "gpu/kinds/life/ops/batch.h"
#include "gpu/kinds/life/ops/census.h"
#include "gpu/kinds/life/ops/picture.h"
#include "gpu/kinds/life/ops/region.h"
#include "gpu/kinds/life/ops/soup.h"
#include "gpu/kinds/life/ops/stats.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The kernels that can be compiled for a job's rule. A module has one, by this name. */
typedef enum {
    LIFE_NO_KERNEL,
    LIFE_STRIPS_KERNEL,
    LIFE_BLOCKS_KERNEL,
    LIFE_WARP_TILES_KERNEL,
    LIFE_WHOLE_SOUPS_KERNEL,
    LIFE_STACKED_SOUPS_KERNEL,
    LIFE_BANDED_SOUPS_KERNEL
} life_kernel;

#define LIFE_COMPILED_KERNEL "advance_compiled"

/* A grid in device memory. A stepper may swap its words with `spare`, and may read one word before either. */
typedef struct {
    life_grid grid;
    uint64_t *spare;
    life_compiled_rule rule;
    kernel_module *module; /* with its stepper's kernel for this rule, or NULL */
    bool torus;
    bool is_sparse;     /* by the back end's function of that name */
    life_census census; /* of the next call of `advance` */
    uint32_t round;     /* of a stepper that works in rounds */
    device_stream *stream;
} life_board;

typedef struct {
    life_kernel kernel;
    bool takes_census; /* else a built-in kernel runs whenever one is wanted */
} life_compilable;

/*
 * An algorithm that advances a board. Between `pack` and `unpack`, the cells are in a layout of its own.
 * Either may be NULL. Without `unpack`, a packed board can be read as it is.
 */
typedef struct {
    int granularity;      /* it is quickest over a multiple of this many generations */
    int max_census_every; /* with records further apart, add_population is quicker; 0 if it takes no census */
    life_compilable compilable;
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

/* What a back end wants for a batch of soups. */
typedef struct {
    int slots;
    int64_t scratch_words; /* for each */
} life_batch_needs;

typedef struct {
    /* Cells round a pattern on the plane. A wider margin costs cells, and saves looks at the pattern's box.
     */
    int plane_margin;

    /* Whether a pattern on the plane is best advanced where its cells are. */
    bool (*is_sparse)(const life_board *board, life_box box, uint64_t population);

    int64_t (*pitch)(int64_t width, bool torus);
    /* `is_compiled` says whether the board would get a module for the stepper's kernel. */
    const life_stepper *(*choose_stepper)(const life_board *board, bool is_compiled);

    /* On a board that is not packed. */
    void (*fill_soup)(const life_board *board, life_rows rows, life_soup soup);
    void (*paint)(const life_board *board, const life_patch *patches, int64_t count); /* in device memory */
    void (*add_stats)(const life_board *board, life_rows rows, bool with_checksum, life_stats *total);
    /* Draws the picture's rows from `top` up to, but not including, `bottom`. */
    void (*draw)(const life_board *board, life_picture picture, int64_t top, int64_t bottom);
    void (*transpose)(const life_board *board, const life_grid *to);

    /* The rows are the region's. */
    void (*do_region_task)(device_stream *stream, const life_region_task *task, life_rows rows,
                           uint64_t *sum);

    /* The first is asked before the batch has any memory. The second runs one slice. `module` may be NULL. */
    life_batch_needs (*batch_needs)(device_stream *stream, const life_batch *batch, kernel_module *module);
    void (*run_batch)(device_stream *stream, const life_batch *batch, kernel_module *module);
} life_backend;

extern const life_backend LIFE_ON_CPU;
extern const life_backend LIFE_ON_CUDA;

static inline const life_backend *life_backend_of(const device_stream *stream)
{
#ifdef GPUSIM_CUDA
    if (stream->owner->type == BACKEND_CUDA) {
        return &LIFE_ON_CUDA;
    }
#endif
    (void)stream;
    return &LIFE_ON_CPU;
}

#ifdef __cplusplus
}
#endif
