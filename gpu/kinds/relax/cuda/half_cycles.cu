/*
 * Half a cycle on a 2-D level with varying coefficients, in one pass over memory. The descent smooths from 0
 * and restricts the residual; the ascent adds the coarser level's correction and smooths backwards.
 *
 * A block holds a tile and its coefficients in registers, a patch of 2 x ROWS cells to a thread. Neighbours
 * along x come by shuffle, and those of other warps through shared memory. Each colour of a sweep spoils one
 * more cell at the tile's rim, so tiles overlap by a halo of two cells a sweep. From 0 the first colour
 * spoils none, which leaves room for the residual.
 *
 * Patches start at even coordinates. So a cell's colour is a constant of the code, and a coarse cell's or an
 * aggregate's members lie in one patch. Tiles that touch no wall run a copy of the code that knows of none.
 */
#include "gpu/kinds/relax/amg/trial.h"
#include "gpu/kinds/relax/cuda/kernels.cuh"
#include "gpu/kinds/relax/ops/aggregation.h"
#include "gpu/kinds/relax/ops/blocks.h"

namespace
{

constexpr int COLUMNS = 2;
constexpr int ROWS = 4;
constexpr int WARPS = 8;
constexpr int THREADS = WARPS * WARP_LANES;
constexpr int RESIDENT_BLOCKS = 2;
constexpr int TILE_COLUMNS = WARP_LANES * COLUMNS;
constexpr int TILE_ROWS = WARPS * ROWS;
constexpr int MAX_SWEEPS = 4;

__host__ __device__ int halo_of(const fused_pass &pass)
{
    return 2 * pass.sweeps;
}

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

/* The lowest cell that the block stores. */
__device__ grid_cell corner_of_block(const fused_pass &pass, int tiles_across)
{
    return {{(int)blockIdx.x % tiles_across * (TILE_COLUMNS - 2 * halo_of(pass)),
             (int)blockIdx.x / tiles_across * (TILE_ROWS - 2 * halo_of(pass)), 0}};
}

__device__ bool is_inner_tile(const fused_pass &pass, grid_cell corner)
{
    const int left = corner.at[0] - halo_of(pass);
    const int bottom = corner.at[1] - halo_of(pass);
    const int *const cells = pass.level.shape.cells;
    return left > 0 && left + TILE_COLUMNS < cells[0] && bottom > 0 && bottom + TILE_ROWS < cells[1];
}

__device__ patch_place place_of_thread(const fused_pass &pass, grid_cell corner, bool is_inner)
{
    const int halo = halo_of(pass);
    const int x = corner.at[0] - halo + (int)threadIdx.x % WARP_LANES * COLUMNS;
    const int y = corner.at[1] - halo + uniform_warp_index() * ROWS;
    const int right = min(corner.at[0] + TILE_COLUMNS - 2 * halo, pass.level.shape.cells[0]);
    const int top = min(corner.at[1] + TILE_ROWS - 2 * halo, pass.level.shape.cells[1]);
    return {
        {pass.level, 0, x, is_inner},     {pass.level, 1, y, is_inner}, is_inner, corner.at[1] - y, top - y,
        x >= corner.at[0] ? right - x : 0};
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

    /* Gives the values that links_of would. It is apart from `read`, so that other loads can be issued first.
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
            const cell_links own = links(row, column);
            gain[row][column] = relaxation_gain((real)level.omega, links_diagonal(&own));
        }
    }
};

/* Each warp's lowest and highest row. */
using tile_edges = real[WARPS][2][COLUMNS][WARP_LANES];

struct patch {
    patch_equations equations;
    real u[ROWS][COLUMNS];
    tile_edges &edges;
    int warp;
    int lane;

    /* At the tile's rim it takes any cell's value for a neighbour. */
    __device__ real residual(int row, int column) const
    {
        const real west = column > 0 ? u[row][column - 1] : __shfl_up_sync(ALL_LANES, u[row][COLUMNS - 1], 1);
        const real east =
            column + 1 < COLUMNS ? u[row][column + 1] : __shfl_down_sync(ALL_LANES, u[row][0], 1);
        const real south = row > 0 ? u[row - 1][column] : edges[(warp + WARPS - 1) % WARPS][1][column][lane];
        const real north = row + 1 < ROWS ? u[row + 1][column] : edges[(warp + 1) % WARPS][0][column][lane];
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
        edges[warp][0][column_of(colour, 0)][lane] = u[0][column_of(colour, 0)];
        edges[warp][1][column_of(colour, ROWS - 1)][lane] = u[ROWS - 1][column_of(colour, ROWS - 1)];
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

/* Brings into L2 what the patch so many rows further up will read, since few blocks are resident. */
__device__ void prefetch_patch(const fused_pass &pass, const patch_place &place, int rows_ahead)
{
    const relax_level &level = pass.level;
    const int row = place.y.cells[0] + rows_ahead + (int)threadIdx.x % ROWS;
    if (rows_ahead > 0 && row < level.shape.cells[1]) {
        const grid_cell cell = {{place.x.cells[0], row, 0}};
        const void *const arrays[] = {pass.load, pass.from, level.lambdas, level.alphas[1], level.alphas[0]};
        UNROLL
        for (int k = 0; k < 5; k++) {
            const grid_shape shape = k == 4 ? shape_of_faces(level.shape, 0) : level.shape;
            if (arrays[k] != nullptr) {
                prefetch(static_cast<const real *>(arrays[k]) + shape_index(shape, cell));
            }
        }
    }
}

template <fusion TYPE, bool IS_INNER>
__device__ __forceinline__ void run_tile(const fused_pass &pass, grid_cell corner, int rows_ahead,
                                         tile_edges &edges)
{
    const patch_place place = place_of_thread(pass, corner, IS_INNER);
    patch own = {{}, {}, edges, uniform_warp_index(), (int)threadIdx.x % WARP_LANES};
    own.equations.read(pass, place);
    prefetch_patch(pass, place, rows_ahead);
    if (TYPE == FUSED_DESCENT) {
        descend(pass, place, own);
    } else {
        ascend(pass, place, own);
    }
}

template <fusion TYPE>
__global__ __launch_bounds__(THREADS,
                             RESIDENT_BLOCKS) void run_half_cycle(const __grid_constant__ fused_pass pass,
                                                                  int tiles_across, int rows_ahead)
{
    __shared__ tile_edges edges;
    const grid_cell corner = corner_of_block(pass, tiles_across);
    if (is_inner_tile(pass, corner)) {
        run_tile<TYPE, true>(pass, corner, rows_ahead, edges);
    } else {
        run_tile<TYPE, false>(pass, corner, rows_ahead, edges);
    }
}

int max_sweeps(const relax_level *level, fusion)
{
    return level_is_flat(level) && level_colours(level) == 2 ? MAX_SWEEPS : 0;
}

void run(device_stream *stream, const fused_pass *pass)
{
    const int *const cells = pass->level.shape.cells;
    const int across = (int)divide_up(cells[0], TILE_COLUMNS - 2 * halo_of(*pass));
    const int64_t tiles = across * divide_up(cells[1], TILE_ROWS - 2 * halo_of(*pass));
    const auto kernel =
        pass->type == FUSED_DESCENT ? run_half_cycle<FUSED_DESCENT> : run_half_cycle<FUSED_ASCENT>;
    const int64_t blocks_ahead =
        (int64_t)(stream->processors * RESIDENT_BLOCKS * (cells[0] >= 2048 ? trial("ahead", 0) : 0));
    const int rows_ahead = (int)divide_up(blocks_ahead, across) * (TILE_ROWS - 2 * halo_of(*pass));
    trace_launch(has_nodes(*pass) ? "relax/half_cycles/nodes" : "relax/half_cycles/blocks");
    kernel<<<tiles, THREADS, 0, stream->cuda>>>(*pass, across, rows_ahead);
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_HALF_CYCLES) = {max_sweeps, run};
