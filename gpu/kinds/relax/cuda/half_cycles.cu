/*
 * Half a cycle on a 2-D level with varying coefficients, in one pass over memory. The descent smooths from 0
 * and restricts the residual; the ascent adds the coarser level's correction and smooths backwards.
 *
 * A block holds a tile and its coefficients in registers, a patch of 2 x ROWS cells to a thread. Neighbours
 * along x come by shuffle, and those along y through shared memory. Each colour of a sweep spoils one
 * more cell at the tile's rim, so tiles overlap by a halo of two cells a sweep. From 0 the first colour
 * spoils none, which leaves room for the residual.
 *
 * Patches start at even coordinates. So a cell's colour is a constant of the code, and a coarse cell's or an
 * aggregate's members lie in one patch. Tiles that touch no wall run a copy of the code that knows of none.
 */
#include "gpu/kinds/relax/cuda/kernels.cuh"
#include "gpu/kinds/relax/ops/aggregation.h"
#include "gpu/kinds/relax/ops/blocks.h"

namespace
{

constexpr int COLUMNS = 2;
constexpr int ROWS = 4;
constexpr int THREADS = 256;
constexpr int WARP_BITS = 5;
constexpr int RESIDENT_BLOCKS = 2;
constexpr int MAX_SWEEPS = 4; /* whose halo leaves half of a tile's rows */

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

__host__ __device__ bool has_nodes(const fused_pass &pass)
{
    return pass.nodes.labels != nullptr;
}

/*
 * A patch's cells along one axis, and the faces below them and above the last. A cell beyond a wall is a copy
 * of the nearest within, so no load has a condition. The wall is closed, so its values reach no other cell.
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

    /* To what links_of gives. It is apart from `read`, so that other loads can be issued first. */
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
            const cell_links own = links(row, column);
            gain[row][column] = relaxation_gain((real)level.omega, links_diagonal(&own));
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

__device__ void store_patch(const fused_pass &pass, const patch_place &place, const patch &own)
{
    UNROLL
    for (int cell = 0; cell < ROWS * COLUMNS; cell++) {
        const int row = cell / COLUMNS;
        const int column = cell % COLUMNS;
        if (place.is_output(row, column)) {
            real_store(pass.to, shape_index(pass.level.shape, place.cell(row, column)), own.u[row][column]);
        }
    }
}

/* The residuals of the 2 x 2 cells from this row up, numbered as in a block, go to their coarse cells. */
__device__ void restrict_to_blocks(const fused_pass &pass, const patch_place &place, int row,
                                   const real residuals[4])
{
    const relax_level *const level = &pass.level;
    const bool along_x = is_halved(level, &pass.transfer, 0);
    const bool along_y = is_halved(level, &pass.transfer, 1);
    UNROLL
    for (int number = 0; number < 4; number++) {
        const bool is_first_child = !(along_x && number & 1) && !(along_y && number & 2);
        if (is_first_child && place.is_output(row + number / 2, number % 2)) {
            real sum = residuals[number];
            sum += along_x ? residuals[number | 1] : 0;
            sum += along_y ? residuals[number | 2] : 0;
            sum += along_x && along_y ? residuals[3] : 0;
            const grid_cell parent =
                parent_of(level, &pass.transfer, place.cell(row + number / 2, number % 2));
            real_store(pass.coarse_load, shape_index(pass.transfer.coarse, parent),
                       sum * child_share(level, &pass.transfer));
        }
    }
}

__device__ void restrict_to_nodes(const fused_pass &pass, const patch_place &place, int row,
                                  const real residuals[4])
{
    if (!place.is_output(row, 0)) {
        return;
    }
    const int64_t block = block_of_cell(&pass.nodes, place.cell(row, 0));
    const uint32_t labels = pass.nodes.labels[block];
    const int first = pass.nodes.first_node[block];
    const int count = pass.nodes.first_node[block + 1] - first;
    for (int label = 0; label < count; label++) {
        double sum = 0;
        UNROLL
        for (int number = 0; number < 4; number++) {
            sum += label_of(labels, number) == label ? rhs_of_residual(&pass.nodes, residuals[number]) : 0;
        }
        static_cast<double *>(pass.coarse_load)[first + label] = sum;
    }
}

__device__ __forceinline__ void descend(const fused_pass &pass, const patch_place &place, patch &own)
{
    own.equations.complete(pass.level, place);
    own.smooth<0>(pass.sweeps);
    store_patch(pass, place, own);
    UNROLL
    for (int row = 0; row < ROWS; row += 2) {
        real residuals[4];
        UNROLL
        for (int number = 0; number < 4; number++) {
            const real residual = own.residual(row + number / 2, number % 2);
            residuals[number] =
                place.is_inner || place.is_output(row + number / 2, number % 2) ? residual : 0;
        }
        if (has_nodes(pass)) {
            restrict_to_nodes(pass, place, row, residuals);
        } else {
            restrict_to_blocks(pass, place, row, residuals);
        }
    }
}

template <bool HAS_NODES>
__device__ void add_corrections(const fused_pass &pass, const patch_place &place, patch &own)
{
    UNROLL
    for (int k = 0; k < ROWS * COLUMNS; k++) {
        const grid_cell cell = place.cell(k / COLUMNS, k % COLUMNS);
        real &u = own.u[k / COLUMNS][k % COLUMNS];
        u = HAS_NODES ? corrected_by_node(&pass.nodes, pass.correction, cell, u)
                      : corrected_by_block(&pass.level, &pass.transfer, pass.correction, cell, u);
    }
}

__device__ __forceinline__ void ascend(const fused_pass &pass, const patch_place &place, patch &own)
{
    read_patch(own.u, pass.from, pass.level.shape, place.y.cells, place.x.cells, 0);
    if (has_nodes(pass)) {
        add_corrections<true>(pass, place, own);
    } else {
        add_corrections<false>(pass, place, own);
    }
    own.equations.complete(pass.level, place);
    own.smooth<1>(pass.sweeps);
    store_patch(pass, place, own);
}

template <fusion TYPE, bool IS_INNER>
__device__ __forceinline__ void run_tile(const fused_pass &pass, tile whole, tile_edges &edges)
{
    if (IS_INNER) {
        whole.shape.lane_bits = WARP_BITS; /* which it is, as a constant */
    }
    const patch_place place = place_of_thread(pass.level, whole, IS_INNER);
    patch own = {{}, {}, edges, 1U << whole.shape.lane_bits};
    own.equations.read(pass, place);
    if (TYPE == FUSED_DESCENT) {
        descend(pass, place, own);
    } else {
        ascend(pass, place, own);
    }
}

template <fusion TYPE>
__global__ __launch_bounds__(THREADS,
                             RESIDENT_BLOCKS) void run_half_cycle(const __grid_constant__ fused_pass pass,
                                                                  tile_shape shape, unsigned tiles_across)
{
    __shared__ tile_edges edges;
    const tile own = {shape,
                      {{(int)(blockIdx.x % tiles_across) * shape.stored_cells(0),
                        (int)(blockIdx.x / tiles_across) * shape.stored_cells(1), 0}}};
    if (own.is_inner_along(pass.level.shape, 0) && own.is_inner_along(pass.level.shape, 1)) {
        run_tile<TYPE, true>(pass, own, edges);
    } else {
        run_tile<TYPE, false>(pass, own, edges);
    }
}

int max_sweeps(const relax_level *level, fusion)
{
    return level_is_flat(level) && level_colours(level) == 2 ? MAX_SWEEPS : 0;
}

tile_shape tile_shape_for(const relax_level *level, int sweeps)
{
    const int halo = 2 * sweeps;
    const int width = level->shape.cells[0];
    if (width > WARP_LANES * COLUMNS || level_wraps(level, 0)) {
        return {WARP_BITS, {halo, halo}};
    }
    int lane_bits = 0;
    while (COLUMNS << lane_bits < width) {
        lane_bits++;
    }
    return {lane_bits, {0, halo}};
}

void run(device_stream *stream, const fused_pass *pass)
{
    const int *const cells = pass->level.shape.cells;
    const tile_shape shape = tile_shape_for(&pass->level, pass->sweeps);
    const int64_t across = divide_up(cells[0], shape.stored_cells(0));
    const int64_t tiles = across * divide_up(cells[1], shape.stored_cells(1));
    const auto kernel =
        pass->type == FUSED_DESCENT ? run_half_cycle<FUSED_DESCENT> : run_half_cycle<FUSED_ASCENT>;
    trace_launch(has_nodes(*pass) ? "relax/half_cycles/nodes" : "relax/half_cycles/blocks");
    kernel<<<tiles, THREADS, 0, stream->cuda>>>(*pass, shape, across);
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_HALF_CYCLES) = {max_sweeps, run};
