/*
 * Where a thread of the fused kernel is, and how it reads and writes a plane. See fused.cuh for the terms,
 * and for the constants that this expects.
 */
#pragma once

#include "gpu/kinds/evolve/nvrtc/cell.cuh"

constexpr int STREAM_AXIS = DIMENSIONS - 1;
constexpr int TILE_THREADS = TILE_LANES * TILE_ROWS;
constexpr int NO_FAILURE = INT32_MAX;

/* A thread's cells in one plane. */
struct alignas(WIDTH * sizeof(real)) cells {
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
    int y; /* 0 on a 2-D grid */

    /* The places in the box that it loads instead. Beyond a wall, what is loaded is never used. */
    int columns[WIDTH];
    int row;
    int64_t row_start;

    bool is_aligned; /* its columns are one vector */
    bool is_kept;    /* it is not in the halo */
    int first_plane; /* of the band */
    int end_plane;
    int first_failure = NO_FAILURE; /* as divergence_of, counting from the pass's first step */

    __device__ __forceinline__ explicit tile(const fused_arguments &arguments)
        : given(arguments), shape(arguments.common.task.shape)
    {
        constexpr int KEPT_COLUMNS = TILE_LANES * WIDTH - 2 * HALO_X;
        constexpr int KEPT_ROWS = TILE_ROWS - 2 * HALO_Y;
        const unsigned tiles_before_row = blockIdx.x / given.tiles[0];
        const int within_x = (int)(threadIdx.x % TILE_LANES) * WIDTH - HALO_X;
        const int within_y = (int)(threadIdx.x / TILE_LANES) - HALO_Y;
        x = (int)(blockIdx.x % given.tiles[0]) * KEPT_COLUMNS + within_x;
        y = DIMENSIONS == 3 ? (int)(tiles_before_row % given.tiles[1]) * KEPT_ROWS + within_y : 0;
        is_kept = within_x >= 0 && within_x < KEPT_COLUMNS && x < shape.cells[0] &&
                  (DIMENSIONS == 2 || (within_y >= 0 && within_y < KEPT_ROWS && y < shape.cells[1]));

        const int band_start =
            (int)(tiles_before_row / given.tiles[1]) * given.band_planes - given.band_shift;
        first_plane = max(band_start, 0);
        end_plane = min(band_start + given.band_planes, plane_count());
        row = DIMENSIONS == 3 ? into_box(1, y) : 0;
        row_start = row * shape.pitch;
        find_columns();
    }

    __device__ __forceinline__ int plane_count() const
    {
        return shape.cells[STREAM_AXIS];
    }

    __device__ __forceinline__ int into_box(int axis, int at) const
    {
        const int count = shape.cells[axis];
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

    /* One of the thread's own. */
    __device__ __forceinline__ grid_cell cell_at(int k, int plane) const
    {
        const int inside = into_box(STREAM_AXIS, plane);
        return DIMENSIONS == 3 ? grid_cell{{columns[k], row, inside}} : grid_cell{{columns[k], inside, 0}};
    }

    __device__ __forceinline__ real *row_in(int array, int plane) const
    {
        return (real *)given.common.task.arrays[array] + plane * shape_stride(shape, STREAM_AXIS) + row_start;
    }

    __device__ __forceinline__ cells load(int array, int plane) const
    {
        const real *const from = row_in(array, into_box(STREAM_AXIS, plane));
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

    __device__ __forceinline__ bool keeps(int plane) const
    {
        return is_kept & (plane >= first_plane) & (plane < end_plane);
    }

    /* Of a thread that is kept. The last of a row may have fewer cells than the others. */
    __device__ __forceinline__ bool has_cell(int k) const
    {
        return k < LAST_WIDTH || x + WIDTH <= shape.cells[0];
    }

    __device__ __forceinline__ void store(int array, int plane, const cells &values) const
    {
        if (!keeps(plane)) {
            return;
        }
        real *const to = row_in(array, plane) + x;
        if (ROWS_ARE_ALIGNED) {
            *(cells *)to = values; /* into the padding too, which nothing reads */
            return;
        }
        UNROLL
        for (int k = 0; k < WIDTH; k++) {
            if (has_cell(k)) {
                to[k] = values.of[k];
            }
        }
    }

    /* Aligned cells share one Philox block. */
    __device__ __forceinline__ cells random(int stream, uint64_t step, int plane) const
    {
        cells drawn;
        if (is_aligned) {
            const uint64_t place = random_group_of(shape, cell_at(0, plane));
            const random_group group = random_numbers(&given.common.keys, stream, place, step);
            UNROLL
            for (int k = 0; k < WIDTH; k++) {
                drawn.of[k] = pick_random(group, (columns[0] & ~(WIDTH - 1)) | k);
            }
        } else {
            UNROLL
            for (int k = 0; k < WIDTH; k++) {
                drawn.of[k] = random_at(given.common, stream, step, cell_at(k, plane));
            }
        }
        return drawn;
    }

    __device__ __forceinline__ void check(int step_in_pass, int field, int plane, const cells &values)
    {
        bool are_finite = true;
        UNROLL
        for (int k = 0; k < WIDTH; k++) {
            are_finite &= real_is_finite(values.of[k]) | !has_cell(k);
        }
        if (!are_finite & keeps(plane)) {
            first_failure = min(first_failure, (int)divergence_of(step_in_pass, field));
        }
    }
};
