/*
 * Half a cycle on a 2-D level with varying coefficients, in one pass over memory. The descent smooths from 0
 * and restricts the residual; the ascent adds the coarser level's correction and smooths backwards.
 *
 * The sweeps are those of patches.cuh, with a halo of two cells for each. From 0 the first colour spoils no
 * cell, which leaves room for the residual. The members of a coarse cell or an aggregate all lie in one
 * patch. Tiles that touch no wall run a copy of the code that knows of none.
 */
#include "gpu/kinds/relax/cuda/patches.cuh"
#include "gpu/kinds/relax/ops/aggregation.h"
#include "gpu/kinds/relax/ops/blocks.h"

namespace
{

constexpr int RESIDENT_BLOCKS = 2;
constexpr int MAX_SWEEPS = 4; /* whose halo leaves half of a tile's rows */

__host__ __device__ bool has_nodes(const fused_pass &pass)
{
    return pass.nodes.labels != nullptr;
}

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
