/*
 * Red-black sweeps with varying coefficients on a 2-D tile that a block holds in registers, a patch of 2 x
 * ROWS cells to a thread. Neighbours along x come by shuffle, and those along y through shared memory. Each
 * colour of a sweep spoils one more cell at the tile's rim, so tiles overlap by a halo.
 *
 * Patches start at even coordinates, so a cell's colour is a constant of the code.
 */
#pragma once

#include "gpu/kinds/relax/cuda/kernels.cuh"
#include "gpu/kinds/relax/ops/stencil.h"

namespace
{

constexpr int COLUMNS = 2;
constexpr int ROWS = 4;
constexpr int THREADS = 256;
constexpr int WARP_BITS = 5;

/* A tile is a warp wide, unless fewer lanes span the grid. Then it is taller, and needs no halo along x. */
struct tile_shape {
    int lane_bits;
    int halo[2];

    __host__ __device__ int cells(int axis) const
    {
        return axis == 0 ? COLUMNS << lane_bits : ROWS * THREADS >> lane_bits;
    }

    __host__ __device__ int stored_cells(int axis) const
    {
        return cells(axis) - 2 * halo[axis];
    }
};

/*
 * A patch's cells along one axis, and the faces below them and above the last. A cell beyond a wall is a copy
 * of the nearest within, so no load has a condition. It is not swept, and the wall is closed, so it affects
 * no other cell.
 */
template <int CELLS> struct patch_span {
    int cells[CELLS];
    int faces[CELLS + 1];

    __device__ patch_span(const relax_level &level, int axis, int first, bool is_inner)
    {
        const int count = level.shape.cells[axis];
        const bool wraps = !is_inner && level_wraps(&level, axis);
        int at = wraps ? wrap(first, count) : first;
        UNROLL
        for (int k = 0; k <= CELLS; k++) {
            faces[k] = is_inner ? at : max(0, min(at, count));
            if (k < CELLS) {
                cells[k] = is_inner ? at : min(faces[k], count - 1);
            }
            at = wraps && at == count - 1 ? 0 : at + 1;
        }
    }

    __device__ bool is_beyond_wall(const relax_level &level, int axis, int k) const
    {
        return faces[k] == faces[k + 1] && !level_wraps(&level, axis);
    }
};

/* Where a thread's patch lies. */
struct patch_place {
    patch_span<COLUMNS> x;
    patch_span<ROWS> y;
    bool is_inner; /* as is its whole tile */

    /* The part of it that is neither halo nor beyond the box. These may lie outside the patch. */
    int first_row;
    int end_row;
    int end_column;

    __device__ bool is_output(int row, int column) const
    {
        return row >= first_row && row < end_row && (is_inner ? 0 : column) < end_column;
    }

    __device__ grid_cell cell(int row, int column) const
    {
        return {{x.cells[column], y.cells[row], 0}};
    }
};

/* A block's tile. `corner` is the lowest cell that it stores. */
struct tile {
    tile_shape shape;
    grid_cell corner;

    __device__ int first(int axis) const
    {
        return corner.at[axis] - shape.halo[axis];
    }

    __device__ bool is_inner_along(grid_shape grid, int axis) const
    {
        return first(axis) > 0 && first(axis) + shape.cells(axis) < grid.cells[axis];
    }

    __device__ int end_of_stored(grid_shape grid, int axis) const
    {
        return min(corner.at[axis] + shape.stored_cells(axis), grid.cells[axis]);
    }
};

__device__ patch_place place_of_thread(const relax_level &level, const tile &own, bool is_inner)
{
    const int x = own.first(0) + ((int)threadIdx.x & ((1 << own.shape.lane_bits) - 1)) * COLUMNS;
    const int y = own.first(1) + ((int)threadIdx.x >> own.shape.lane_bits) * ROWS;
    const int first_row = own.corner.at[1] - y;
    const int end_row = own.end_of_stored(level.shape, 1) - y;
    const int end_column = x >= own.corner.at[0] ? own.end_of_stored(level.shape, 0) - x : 0;
    return {{level, 0, x, is_inner}, {level, 1, y, is_inner}, is_inner, first_row, end_row, end_column};
}

/* Where there is no array, all the values are `uniform`. */
template <int HEIGHT, int WIDTH>
__device__ void read_patch(real (&values)[HEIGHT][WIDTH], const void *array, grid_shape shape,
                           const int (&rows)[HEIGHT], const int (&columns)[WIDTH], real uniform)
{
    UNROLL
    for (int k = 0; k < HEIGHT * WIDTH; k++) {
        values[k / WIDTH][k % WIDTH] = uniform;
    }
    if (array != nullptr) {
        UNROLL
        for (int k = 0; k < HEIGHT * WIDTH; k++) {
            const int64_t first = rows[0] * shape.pitch + columns[0];
            const int64_t further =
                (rows[k / WIDTH] - rows[0]) * shape.pitch + (columns[k % WIDTH] - columns[0]);
            values[k / WIDTH][k % WIDTH] = (static_cast<const real *>(array) + first)[further];
        }
    }
}

template <int HEIGHT, int WIDTH> __device__ void scale_patch(real (&values)[HEIGHT][WIDTH], real factor)
{
    UNROLL
    for (int k = 0; k < HEIGHT * WIDTH; k++) {
        values[k / WIDTH][k % WIDTH] *= factor;
    }
}

/* The equations of a patch's cells. */
struct patch_equations {
    real to_west[ROWS][COLUMNS + 1];
    real to_south[ROWS + 1][COLUMNS];
    real sink[ROWS][COLUMNS];
    real load[ROWS][COLUMNS];
    real gain[ROWS][COLUMNS];

    __device__ cell_links links(int row, int column) const
    {
        return {{{to_west[row][column], to_west[row][column + 1]},
                 {to_south[row][column], to_south[row + 1][column]},
                 {}},
                sink[row][column],
                0};
    }

    /* Reads the alphas and lambdas into the places of what follows from them. */
    __device__ void read(const fused_pass &pass, const patch_place &place)
    {
        const relax_level &level = pass.level;
        read_patch(to_west, level.alphas[0], shape_of_faces(level.shape, 0), place.y.cells, place.x.faces, 1);
        read_patch(to_south, level.alphas[1], level.shape, place.y.faces, place.x.cells, 1);
        read_patch(sink, level.lambdas, level.shape, place.y.cells, place.x.cells, (real)level.lambda);
        read_patch(load, pass.load, level.shape, place.y.cells, place.x.cells, 0);
    }

    /* If a cell's face is a wall, its conductance goes to the sink or nowhere. */
    static __device__ void close_wall(const relax_level &level, int axis, int side, int face,
                                      real &conductance, real &sink)
    {
        if (face == side * level.shape.cells[axis] && !level_wraps(&level, axis)) {
            sink += level.walls[axis][side] == WALL_DIRICHLET ? 2 * conductance : 0;
            conductance = 0;
        }
    }

    /*
     * Turns the alphas and lambdas into links, as links_of gives them, and finds the gains. It is apart from
     * `read`, so that other loads can be issued first.
     */
    __device__ void complete(const relax_level &level, const patch_place &place)
    {
        scale_patch(to_west, (real)level.coupling[0]);
        scale_patch(to_south, (real)level.coupling[1]);
        scale_patch(sink, -1);
        UNROLL
        for (int cell = 0; cell < ROWS * COLUMNS; cell++) {
            const int row = cell / COLUMNS;
            const int column = cell % COLUMNS;
            real &own_sink = sink[row][column];
            if (!place.is_inner) {
                close_wall(level, 0, 0, place.x.faces[column], to_west[row][column], own_sink);
                close_wall(level, 0, 1, place.x.faces[column + 1], to_west[row][column + 1], own_sink);
                close_wall(level, 1, 0, place.y.faces[row], to_south[row][column], own_sink);
                close_wall(level, 1, 1, place.y.faces[row + 1], to_south[row + 1][column], own_sink);
            }

            /* Beyond a corner the diagonal has only walls, and a tiny one would make u overflow. */
            const bool is_copy = !place.is_inner && (place.x.is_beyond_wall(level, 0, column) ||
                                                     place.y.is_beyond_wall(level, 1, row));
            const cell_links own = links(row, column);
            gain[row][column] = relaxation_gain((real)level.omega, is_copy ? 0 : links_diagonal(&own));
        }
    }
};

/* Each patch's lowest and highest row. */
using tile_edges = real[2][COLUMNS][THREADS];

struct patch {
    patch_equations equations;
    real u[ROWS][COLUMNS];
    tile_edges &edges;
    unsigned lanes; /* across the tile */

    /* At the tile's rim it takes any cell's value for a neighbour. */
    __device__ real residual(int row, int column) const
    {
        const real west = column > 0 ? u[row][column - 1] : __shfl_up_sync(ALL_LANES, u[row][COLUMNS - 1], 1);
        const real east =
            column + 1 < COLUMNS ? u[row][column + 1] : __shfl_down_sync(ALL_LANES, u[row][0], 1);
        const real south = row > 0 ? u[row - 1][column] : edges[1][column][(threadIdx.x - lanes) % THREADS];
        const real north =
            row + 1 < ROWS ? u[row + 1][column] : edges[0][column][(threadIdx.x + lanes) % THREADS];
        const cell_links links = equations.links(row, column);
        const neighbourhood around = {u[row][column], {{west, east}, {south, north}, {}}};
        return residual_of(&links, &around, equations.load[row][column], 2);
    }

    static constexpr __device__ int column_of(int colour, int row)
    {
        return (colour + row) % 2;
    }

    __device__ void share_edges(int colour)
    {
        edges[0][column_of(colour, 0)][threadIdx.x] = u[0][column_of(colour, 0)];
        edges[1][column_of(colour, ROWS - 1)][threadIdx.x] = u[ROWS - 1][column_of(colour, ROWS - 1)];
    }

    /* It reads only the other colour's edges, so one barrier is enough. */
    template <int COLOUR> __device__ void sweep()
    {
        UNROLL
        for (int row = 0; row < ROWS; row++) {
            const int column = column_of(COLOUR, row);
            u[row][column] = real_fma(equations.gain[row][column], residual(row, column), u[row][column]);
        }
        share_edges(COLOUR);
        __syncthreads();
    }

    template <int FIRST_COLOUR> __device__ void smooth(int sweeps)
    {
        share_edges(1 - FIRST_COLOUR);
        __syncthreads();
        for (int done = 0; done < sweeps; done++) {
            sweep<FIRST_COLOUR>();
            sweep<1 - FIRST_COLOUR>();
        }
    }
};

} // namespace
