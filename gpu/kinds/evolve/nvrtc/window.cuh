/*
 * The latest planes of one array at one stage, in a thread's registers. See tile.cuh for the terms.
 *
 * Of each plane the thread holds a patch: its own cells, and room for their neighbours within the plane. To
 * extend a patch is to fetch those: along x from the next lanes, and along y through shared memory. Ghosts
 * then replace what lies beyond a wall, first along x and last along the stream. Every index is a constant
 * once the loops are unrolled, so only the cells that some stage reads take a register.
 */
#pragma once

#include "gpu/kinds/evolve/nvrtc/tile.cuh"

/* Shared memory, in rows that have the cells of each thread of the block. */
static __device__ __forceinline__ cells *shared_rows(int first)
{
    extern __shared__ cells buffers[];
    return buffers + first * TILE_THREADS;
}

static __device__ __attribute__((noinline)) real g_for_corners(const real *table, const grid_shape &shape,
                                                               int axis, int x, int y, int z)
{
    const evolve_wall tabulated = {WALL_NEUMANN, 0, table, {0, 0}};
    return wall_value(&tabulated, shape, axis, {{x, y, z}});
}

/* Of a wall with a table, opposite a cell. Only the ghosts of a corner need it past the wall's own edges. */
template <int AXIS, bool IS_FOR_CORNERS>
static __device__ __forceinline__ real tabulated_g(const tile &here, const real *tables, int time,
                                                   grid_cell opposite)
{
    const grid_shape faces = shape_of_wall(here.shape, AXIS);
    const real *const table = tables + time * shape_values(faces);
    UNROLL
    for (int along = 0; along < AXES; along++) {
        if (along == AXIS || along >= DIMENSIONS) {
            opposite.at[along] = 0;
        } else if (is_periodic(along) || !IS_FOR_CORNERS) {
            opposite.at[along] = here.into_box(along, opposite.at[along]);
        }
    }
    if constexpr (IS_FOR_CORNERS) {
        return g_for_corners(table, here.shape, AXIS, opposite.at[0], opposite.at[1], opposite.at[2]);
    } else {
        return table[shape_index(faces, opposite)];
    }
}

/* One field's walls. The last three are masks of wall_bit. */
template <int FIELD, unsigned DIRICHLET, unsigned TABLES, unsigned TIMED> struct field_walls {
    /* `value` becomes the ghost if it is wanted. It is opposite the cell at column k and row dy of a patch.
     */
    template <int AXIS, int SIDE, bool IS_FOR_CORNERS>
    static __device__ __forceinline__ void reflect(const tile &here, bool is_wanted, int layer, int time,
                                                   int plane, int dy, int k, real mirror_image, real &value)
    {
        constexpr unsigned WALL = 1U << (2 * AXIS + SIDE); /* wall_bit */
        const fused_wall &wall = here.given.walls[FIELD][AXIS][SIDE];
        real g = wall.value;
        if constexpr ((TABLES & WALL) != 0) {
            const grid_cell opposite = PLANES_HAVE_ROWS ? grid_cell{{here.x + k, here.y + dy, plane}}
                                                        : grid_cell{{here.x + k, plane, 0}};
            if (is_wanted) {
                g = tabulated_g<AXIS, IS_FOR_CORNERS>(
                    here, wall.values, (TIMED & WALL) != 0 ? here.given.first_time + time : 0, opposite);
            }
        }
        const double *const distance = here.given.distance[AXIS];
        const evolve_wall rule = {
            (DIRICHLET & WALL) != 0 ? WALL_DIRICHLET : WALL_NEUMANN, 0, nullptr, {distance[layer]}};
        const real ghost = ghost_of(&rule, 0, mirror_image, g);
        value = is_wanted ? ghost : value;
    }
};

/*
 * A plane's age is 0 in the iteration that makes it, and it is extended at the age EXTENDED_AT. REACH_Y is 0
 * if a plane is a row. With HAS_CORNERS some stage reads a cell that is off more than one axis, and
 * EXTENDED_AT is 0.
 */
template <typename Walls, int DEPTH, int REACH_X, int REACH_Y, int REACH_STREAM, int EXTENDED_AT,
          bool HAS_CORNERS>
struct window {
    static constexpr int PATCH_ROWS = HEIGHT + 2 * REACH_Y;
    static constexpr int PATCH_COLUMNS = WIDTH + 2 * REACH_X;

    /* How far past the thread's own cells the ghosts of later axes are needed. */
    static constexpr int CORNER_X = HAS_CORNERS ? REACH_X : 0;
    static constexpr int CORNER_Y = HAS_CORNERS ? REACH_Y : 0;

    real patches[DEPTH][PATCH_ROWS][PATCH_COLUMNS] = {};

    __device__ __forceinline__ real &at(int age, int dy, int k)
    {
        return patches[age][REACH_Y + dy][REACH_X + k];
    }

    __device__ __forceinline__ cells own_cells(int age, int r)
    {
        cells own;
        UNROLL
        for (int k = 0; k < WIDTH; k++) {
            own.of[k] = at(age, r, k);
        }
        return own;
    }

    __device__ __forceinline__ void put(int age, int dy, const cells values)
    {
        UNROLL
        for (int k = 0; k < WIDTH; k++) {
            at(age, dy, k) = values.of[k];
        }
    }

    /* Makes room for a new plane. */
    __device__ __forceinline__ void shift()
    {
        UNROLL
        for (int age = DEPTH - 1; age > 0; age--) {
            UNROLL
            for (int i = 0; i < PATCH_ROWS * PATCH_COLUMNS; i++) {
                patches[age][i / PATCH_COLUMNS][i % PATCH_COLUMNS] =
                    patches[age - 1][i / PATCH_COLUMNS][i % PATCH_COLUMNS];
            }
        }
    }

    /* For the threads above and below, which may extend their patches after a barrier. */
    __device__ __forceinline__ void publish(cells *shared)
    {
        UNROLL
        for (int r = 0; r < HEIGHT; r++) {
            if (r < REACH_Y || r >= HEIGHT - REACH_Y) {
                shared[shared_row_of(r) * TILE_THREADS + threadIdx.x] = own_cells(EXTENDED_AT, r);
            }
        }
    }

    /* `newest` is the index of the plane of age 0, and `time` counts walls' tables from the pass's first. */
    __device__ __forceinline__ void extend(const tile &here, int newest, int time, const cells *shared)
    {
        const int plane = newest - EXTENDED_AT;
        UNROLL
        for (int dy = -REACH_Y; dy < HEIGHT + REACH_Y; dy++) {
            const bool is_own = dy >= 0 && dy < HEIGHT;
            if (!is_own) {
                put(EXTENDED_AT, dy, published_row(shared, dy));
            }
            if (is_own || HAS_CORNERS) {
                extend_along_x(here, plane, time, dy);
            }
        }
        if constexpr (REACH_Y > 0 && !is_periodic(1)) {
            reflect_along_y(here, plane, time);
        }
    }

    /* For each new plane of a band that is near a wall. */
    __device__ __forceinline__ void reflect_along_stream(const tile &here, int newest, int time)
    {
        UNROLL
        for (int layer = 0; layer < REACH_STREAM; layer++) {
            if (newest == here.plane_count() + layer) {
                reflect_plane<1>(here, time, layer, 0, 1 + 2 * layer);
            }
        }
        UNROLL
        for (int layer = 0; layer < REACH_STREAM; layer++) {
            if (newest == layer) {
                reflect_plane<0>(here, time, layer, 1 + 2 * layer, 0);
            }
        }
    }

  private:
    /* Only the rows within reach of another thread are published. */
    static __device__ constexpr int shared_row_of(int r)
    {
        return r < REACH_Y || HEIGHT <= 2 * REACH_Y ? r : r - (HEIGHT - 2 * REACH_Y);
    }

    /* Past the tile's edge it is some other row, which spoils only the halo. */
    static __device__ __forceinline__ cells published_row(const cells *shared, int dy)
    {
        const int shifted = dy + REACH_Y * HEIGHT; /* not negative */
        const int threads_on = (shifted / HEIGHT - REACH_Y) * TILE_LANES;
        const unsigned owner = (threadIdx.x + REACH_Y * TILE_THREADS + threads_on) % TILE_THREADS;
        return shared[shared_row_of(shifted % HEIGHT) * TILE_THREADS + owner];
    }

    __device__ __forceinline__ void extend_along_x(const tile &here, int plane, int time, int dy)
    {
        real *const row = &at(EXTENDED_AT, dy, 0);
        UNROLL
        for (int d = 1; d <= REACH_X; d++) {
            row[-d] = __shfl_up_sync(~0U, row[WIDTH - d], 1, TILE_LANES);
            row[WIDTH - 1 + d] = __shfl_down_sync(~0U, row[d - 1], 1, TILE_LANES);
        }
        if constexpr (!is_periodic(0)) {
            UNROLL
            for (int layer = 0; layer < REACH_X; layer++) {
                Walls::template reflect<0, 0, HAS_CORNERS>(here, here.x == 0, layer, time, plane, dy, 0,
                                                           row[layer], row[-1 - layer]);

                /* The upper wall is before column LAST_WIDTH of a row's last lane. The lane before may reach
                 * it too. */
                UNROLL
                for (int wall = LAST_WIDTH; wall + layer < WIDTH + REACH_X; wall += WIDTH) {
                    Walls::template reflect<0, 1, HAS_CORNERS>(here, here.x + wall == here.shape.cells[0],
                                                               layer, time, plane, dy, 0,
                                                               row[wall - 1 - layer], row[wall + layer]);
                }
            }
        }
    }

    __device__ __forceinline__ void reflect_along_y(const tile &here, int plane, int time)
    {
        UNROLL
        for (int layer = 0; layer < REACH_Y; layer++) {
            /* A wall is before this row of the patch, if it is before this thread's rows or a neighbour's. */
            UNROLL
            for (int wall = 0; wall - 1 - layer >= -REACH_Y; wall -= HEIGHT) {
                reflect_row<0>(here, here.y + wall == 0, plane, time, layer, wall - 1 - layer, wall + layer);
            }
            UNROLL
            for (int wall = LAST_HEIGHT; wall + layer < HEIGHT + REACH_Y; wall += HEIGHT) {
                reflect_row<1>(here, here.y + wall == here.shape.cells[1], plane, time, layer, wall + layer,
                               wall - 1 - layer);
            }
        }
    }

    template <int SIDE>
    __device__ __forceinline__ void reflect_row(const tile &here, bool is_wanted, int plane, int time,
                                                int layer, int dy, int mirror_dy)
    {
        UNROLL
        for (int k = -CORNER_X; k < WIDTH + CORNER_X; k++) {
            Walls::template reflect<1, SIDE, HAS_CORNERS>(here, is_wanted, layer, time, plane, 0, k,
                                                          at(EXTENDED_AT, mirror_dy, k),
                                                          at(EXTENDED_AT, dy, k));
        }
    }

    template <int SIDE>
    __device__ __forceinline__ void reflect_plane(const tile &here, int time, int layer, int age,
                                                  int mirror_age)
    {
        UNROLL
        for (int dy = -CORNER_Y; dy < HEIGHT + CORNER_Y; dy++) {
            UNROLL
            for (int k = -CORNER_X; k < WIDTH + CORNER_X; k++) {
                Walls::template reflect<STREAM_AXIS, SIDE, HAS_CORNERS>(
                    here, true, layer, time, 0, dy, k, at(mirror_age, dy, k), at(age, dy, k));
            }
        }
    }
};
