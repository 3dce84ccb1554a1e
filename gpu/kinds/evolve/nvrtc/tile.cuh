/*
 * A fused kernel takes several steps, with all their stages, in one pass over memory. NVRTC compiles it with
 * a job's formulas. There are two, in streamed.cuh and looped.cuh, and this is where their threads are.
 *
 * A plane is the cells at one place along STREAM_AXIS. A block takes a tile of it, and a thread WIDTH by
 * HEIGHT cells of the tile. Each stage spoils as many cells at the edge of a tile as it reaches. Tiles
 * therefore overlap by a halo, which is computed twice and stored once, and no block waits for another.
 *
 * The generated text defines these constants before it includes this file:
 *
 *   DIMENSIONS, PERIODIC_AXES  the second has a bit for each
 *   STREAM_AXIS                1 if a plane is a row, so that a tile is one warp; else 2
 *   WIDTH, LAST_WIDTH          a thread's columns, and those of the last in a row of the grid
 *   HEIGHT, LAST_HEIGHT        likewise its rows
 *   TILE_LANES, TILE_ROWS      a block's threads along x and y
 *   ROWS_ARE_ALIGNED           each row starts at a multiple of WIDTH
 *   PLANES_WRAP_ONCE           no plane that is touched is a whole period away from the box
 */
#pragma once

#include "gpu/kinds/evolve/nvrtc/cell.cuh"

constexpr bool PLANES_HAVE_ROWS = STREAM_AXIS == 2;
constexpr int TILE_THREADS = TILE_LANES * TILE_ROWS;
constexpr int NO_FAILURE = INT32_MAX;

/* A thread's cells in one row. */
struct alignas(WIDTH * sizeof(real) < 16 ? WIDTH * sizeof(real) : 16) cells {
    real of[WIDTH];
};

static __device__ constexpr bool is_periodic(int axis)
{
    return (PERIODIC_AXES >> axis & 1) != 0;
}

struct tile {
    const fused_arguments &given;
    const grid_shape &shape;

    /* Of the thread's first cell. In the halo they may be outside the box. */
    int x;
    int y; /* 0 if a plane is a row */

    /* The places in the box that it loads instead. Beyond a wall, what is loaded is never used. */
    int columns[WIDTH];
    int rows[HEIGHT];

    bool is_aligned; /* its columns are one vector */
    bool is_kept;    /* it is not in the halo */
    int first_plane; /* of the band */
    int end_plane;
    int first_failure = NO_FAILURE; /* as divergence_of, counting from the pass's first step */

    __device__ __forceinline__ explicit tile(const fused_arguments &arguments)
        : given(arguments), shape(arguments.common.task.shape)
    {
        const int kept_columns = TILE_LANES * WIDTH - 2 * given.halo[0];
        const int kept_rows = TILE_ROWS * HEIGHT - 2 * given.halo[1];
        const unsigned tiles_before_row = blockIdx.x / given.tiles[0];
        const int within_x = (int)(threadIdx.x % TILE_LANES) * WIDTH - given.halo[0];
        const int within_y = (int)(threadIdx.x / TILE_LANES) * HEIGHT - given.halo[1];
        x = (int)(blockIdx.x % given.tiles[0]) * kept_columns + within_x;
        y = PLANES_HAVE_ROWS ? (int)(tiles_before_row % given.tiles[1]) * kept_rows + within_y : 0;
        is_kept = within_x >= 0 && within_x < kept_columns && x < shape.cells[0] &&
                  (!PLANES_HAVE_ROWS || (within_y >= 0 && within_y < kept_rows && y < shape.cells[1]));

        const int band_start =
            (int)(tiles_before_row / given.tiles[1]) * given.band_planes - given.band_shift;
        first_plane = max(band_start, 0);
        end_plane = min(band_start + given.band_planes, plane_count());
        UNROLL
        for (int r = 0; r < HEIGHT; r++) {
            rows[r] = PLANES_HAVE_ROWS ? into_box(1, y + r) : 0;
        }
        find_columns();
    }

    __device__ __forceinline__ int plane_count() const
    {
        return STREAM_AXIS < DIMENSIONS ? shape.cells[STREAM_AXIS] : 1;
    }

    __device__ __forceinline__ int into_box(int axis, int at) const
    {
        const int count = axis == STREAM_AXIS ? plane_count() : shape.cells[axis];
        if (!is_periodic(axis)) {
            return max(0, min(at, count - 1));
        }
        if (axis == STREAM_AXIS && PLANES_WRAP_ONCE) {
            return at + (at < 0 ? count : 0) - (at >= count ? count : 0);
        }
        return wrap(at, count);
    }

    __device__ __forceinline__ void find_columns()
    {
        constexpr bool ALL_ARE_ALIGNED = ROWS_ARE_ALIGNED && (!is_periodic(0) || LAST_WIDTH == WIDTH);
        const int first = is_periodic(0) ? into_box(0, x) : into_box(0, x) / WIDTH * WIDTH;
        is_aligned =
            ALL_ARE_ALIGNED || (ROWS_ARE_ALIGNED && first % WIDTH == 0 && first + WIDTH <= shape.cells[0]);
        UNROLL
        for (int k = 0; k < WIDTH; k++) {
            columns[k] = ALL_ARE_ALIGNED ? first + k : into_box(0, x + k);
        }
    }

    /* One of the thread's own, in its row r and column k. */
    __device__ __forceinline__ grid_cell cell_at(int plane, int r, int k) const
    {
        const int inside = into_box(STREAM_AXIS, plane);
        return PLANES_HAVE_ROWS ? grid_cell{{columns[k], rows[r], inside}}
                                : grid_cell{{columns[k], inside, 0}};
    }

    __device__ __forceinline__ real *row_in(int array, int plane, int r) const
    {
        return (real *)given.common.task.arrays[array] + plane * shape_stride(shape, STREAM_AXIS) +
               rows[r] * shape.pitch;
    }

    __device__ __forceinline__ cells load(int array, int plane, int r) const
    {
        const real *const from = row_in(array, into_box(STREAM_AXIS, plane), r);
        if (is_aligned) {
            return *(const cells *)(from + columns[0]);
        }
        cells loaded;
        UNROLL
        for (int k = 0; k < WIDTH; k++) {
            loaded.of[k] = from[columns[k]];
        }
        return loaded;
    }

    __device__ __forceinline__ bool keeps(int plane, int r) const
    {
        const bool has_row = r < LAST_HEIGHT || y + HEIGHT <= shape.cells[1];
        return is_kept & has_row & (plane >= first_plane) & (plane < end_plane);
    }

    /* Of a thread that is kept. The last of a row may have fewer cells than the others. */
    __device__ __forceinline__ bool has_cell(int k) const
    {
        return k < LAST_WIDTH || x + WIDTH <= shape.cells[0];
    }

    __device__ __forceinline__ void store(int array, int plane, int r, const cells &values) const
    {
        if (!keeps(plane, r)) {
            return;
        }
        real *const to = row_in(array, plane, r) + x;
        if constexpr (ROWS_ARE_ALIGNED) {
            *(cells *)to = values; /* into the padding too, which nothing reads */
        } else {
            UNROLL
            for (int k = 0; k < WIDTH; k++) {
                if (has_cell(k)) {
                    to[k] = values.of[k];
                }
            }
        }
    }

    /* Aligned cells share one Philox block. */
    __device__ __forceinline__ cells random(int stream, uint64_t step, int plane, int r) const
    {
        cells drawn;
        if (is_aligned) {
            const uint64_t place = random_group_of(shape, cell_at(plane, r, 0));
            const random_group group = random_numbers(&given.common.keys, stream, place, step);
            UNROLL
            for (int k = 0; k < WIDTH; k++) {
                drawn.of[k] = pick_random(group, (columns[0] & ~(WIDTH - 1)) | k);
            }
        } else {
            UNROLL
            for (int k = 0; k < WIDTH; k++) {
                drawn.of[k] = random_at(given.common, stream, step, cell_at(plane, r, k));
            }
        }
        return drawn;
    }

    __device__ __forceinline__ void check(int step_in_pass, int field, int plane, int r, const cells &values)
    {
        bool are_finite = true;
        UNROLL
        for (int k = 0; k < WIDTH; k++) {
            are_finite &= real_is_finite(values.of[k]) | !has_cell(k);
        }
        if (!are_finite & keeps(plane, r)) {
            first_failure = min(first_failure, (int)divergence_of(step_in_pass, field));
        }
    }

    __device__ __forceinline__ void report_failure() const
    {
        if (first_failure != NO_FAILURE) {
            report_divergence(given.common.task, divergence_of(given.common.task.step, 0) + first_failure);
        }
    }
};
