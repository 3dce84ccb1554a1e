/*
 * The residual of a uniform 3-D grid, restricted without being stored. A thread marches along z through the
 * fine cells of one column of coarse cells, with three planes of them in registers. Neighbours along x come
 * by shuffle, so a warp's first and last lanes are halo. Those along y are loaded again, from the cache.
 *
 * Along an odd side, coarse cell c also overlaps fine cell 2c - 1. For x that one's residual comes from the
 * lane before, for y it is one more row, and for z it is the plane before.
 */
#include "gpu/kinds/relax/cuda/march.cuh"
#include "gpu/kinds/relax/cuda/residual_peaks.cuh"
#include "gpu/kinds/relax/ops/transfer.h"

namespace
{

constexpr int WARPS = 4; /* above each other along y */
constexpr int THREADS = WARPS * WARP_LANES;
constexpr int RESIDENT_BLOCKS = 3;
constexpr int OUTPUT_LANES = WARP_LANES - 2;
constexpr int PREFETCH_PLANES = 2;
constexpr int MAX_COARSE_PLANES = 32;

__host__ __device__ grid_shape blocks_of(grid_shape coarse, int planes_per_block)
{
    return shape_of((int)divide_up(coarse.cells[0], OUTPUT_LANES), (int)divide_up(coarse.cells[1], WARPS),
                    (int)divide_up(coarse.cells[2], planes_per_block));
}

/* Wraps around by one cell. Further out, or beyond a wall, any cell will do: no link or share leads there. */
__device__ unsigned index_within(const relax_level &level, int axis, int at)
{
    const int last = level.shape.cells[axis] - 1;
    if (at < 0) {
        return last;
    }
    return at > last ? 0 : at;
}

struct pair {
    real at[2];
};

template <int ROWS> struct patch {
    pair rows[ROWS];
};

template <int ROWS> struct column {
    const fused_pass &pass;
    const relax_level &level;
    int x; /* of its first fine cell */
    int y;
    bool is_output;
    unsigned columns[2];
    unsigned row_offsets[ROWS + 2]; /* within a plane, from the row below its first */
    patch<ROWS> before;
    patch<ROWS> middle;
    residual_peaks peaks;

    __device__ column(const fused_pass &of_pass, grid_cell coarse, bool has_output)
        : pass(of_pass), level(of_pass.level), x(2 * coarse.at[0]), y(2 * coarse.at[1] + 2 - ROWS),
          is_output(has_output), columns{index_within(level, 0, x), index_within(level, 0, x + 1)}
    {
        UNROLL
        for (int j = 0; j < ROWS + 2; j++) {
            row_offsets[j] = index_within(level, 1, y - 1 + j) * (unsigned)level.shape.pitch;
        }
    }

    __device__ const real *plane_of(const void *field, int z) const
    {
        return static_cast<const real *>(field) +
               (uint64_t)index_within(level, 2, z) * (unsigned)shape_stride(level.shape, 2);
    }

    /* `j` is from -1 to ROWS. */
    __device__ pair load_row(const real *plane, int j) const
    {
        return {{plane[row_offsets[j + 1] + columns[0]], plane[row_offsets[j + 1] + columns[1]]}};
    }

    __device__ patch<ROWS> load_patch(const void *field, int z) const
    {
        const real *const plane = plane_of(field, z);
        const real *const later = plane_of(field, z + PREFETCH_PLANES);
        patch<ROWS> loaded;
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            prefetch(&later[row_offsets[j + 1] + columns[0]]);
            loaded.rows[j] = load_row(plane, j);
        }
        return loaded;
    }

    /* Moves on to plane z, and returns its residuals' mean over the coarse cell. IS_INNER if no cell is at an
     * edge. */
    template <bool IS_INNER> __device__ real advance(int z, const overlap &across, const overlap &up)
    {
        const patch<ROWS> after = load_patch(pass.from, z + 1);
        const patch<ROWS> load = load_patch(pass.load, z);
        const pair below = load_row(plane_of(pass.from, z), -1);
        const pair above = load_row(plane_of(pass.from, z), ROWS);
        real means[3] = {};
        UNROLL
        for (int j = 0; j < ROWS; j++) {
            const pair &row = middle.rows[j];
            const real left = __shfl_up_sync(ALL_LANES, row.at[1], 1);
            const real right = __shfl_down_sync(ALL_LANES, row.at[0], 1);
            pair residuals;
            UNROLL
            for (int i = 0; i < 2; i++) {
                const grid_cell cell = {{x + i, y + j, z}};
                const bool exists = IS_INNER || (y + j >= 0 && z >= 0 && shape_holds(level.shape, cell));
                const cell_links links = IS_INNER ? inner_links(&level, cell, 0) : links_of(&level, cell);
                const neighbourhood u = {row.at[i],
                                         {{i == 0 ? left : row.at[0], i == 0 ? row.at[1] : right},
                                          {j > 0 ? middle.rows[j - 1].at[i] : below.at[i],
                                           j < ROWS - 1 ? middle.rows[j + 1].at[i] : above.at[i]},
                                          {before.rows[j].at[i], after.rows[j].at[i]}}};
                residuals.at[i] = peaks.measure(links, u, load.rows[j].at[i], AXES, is_output && exists);
            }
            const real on_left = __shfl_up_sync(ALL_LANES, residuals.at[1], 1);
            means[3 - ROWS + j] = overlap_mean(&across, on_left, residuals.at[0], residuals.at[1]);
        }
        before = middle;
        middle = after;
        return overlap_mean(&up, means[0], means[1], means[2]);
    }
};

template <int ROWS>
__global__ __launch_bounds__(THREADS, RESIDENT_BLOCKS) void restrict_residual(fused_pass pass,
                                                                              int planes_per_block)
{
    pass.level = level_as_uniform(pass.level);
    const grid_shape coarse = pass.transfer.coarse;
    const grid_cell block = shape_cell_at(blocks_of(coarse, planes_per_block), blockIdx.x, false);
    grid_cell cell = {{block.at[0] * OUTPUT_LANES + lane_index() - 1,
                       block.at[1] * WARPS + (int)threadIdx.x / WARP_LANES, block.at[2] * planes_per_block}};
    const bool is_output = lane_index() > 0 && lane_index() <= OUTPUT_LANES && shape_holds(coarse, cell);
    const overlap across = overlap_of(&pass.level, &pass.transfer, 0, cell.at[0]);
    const overlap up = overlap_of(&pass.level, &pass.transfer, 1, cell.at[1]);
    const int end = min(cell.at[2] + planes_per_block, coarse.cells[2]);

    column<ROWS> fine(pass, cell, is_output);
    int z = 2 * cell.at[2] - pass.level.shape.cells[2] % 2;
    fine.before = fine.load_patch(pass.from, z - 1);
    fine.middle = fine.load_patch(pass.from, z);
    const bool is_inner_warp =
        __all_sync(ALL_LANES, is_inner_cell(&pass.level, {{fine.x, fine.y, 1}}) &&
                                  is_inner_cell(&pass.level, {{fine.x + 1, fine.y + ROWS - 1, 1}}));
    real means[3] = {};
    for (; z < 2 * end; z++) {
        means[0] = means[1];
        means[1] = means[2];
        const bool is_inner = is_inner_warp && z > 0 && z < pass.level.shape.cells[2] - 1;
        means[2] = is_inner ? fine.template advance<true>(z, across, up)
                            : fine.template advance<false>(z, across, up);
        if (is_output && z == 2 * cell.at[2] + 1) {
            const overlap deep = overlap_of(&pass.level, &pass.transfer, 2, cell.at[2]);
            real_store(pass.coarse_load, shape_index(coarse, cell),
                       overlap_mean(&deep, means[0], means[1], means[2]));
            cell.at[2]++;
        }
    }
    fine.peaks.report(pass.reduction);
}

/* It makes no sweeps, so 1 only says that it applies. */
int max_sweeps(const relax_level *level, fusion)
{
    return !level_is_flat(level) && shape_stride(level->shape, 2) <= INT32_MAX;
}

void run(device_stream *stream, const fused_pass *pass)
{
    const grid_shape coarse = pass->transfer.coarse;
    const auto kernel = pass->level.shape.cells[1] % 2 == 1 ? restrict_residual<3> : restrict_residual<2>;
    const int64_t tiles = shape_cells(blocks_of(coarse, coarse.cells[2]));
    const int planes_per_block = slices_per_block(
        coarse.cells[2], tiles, resident_blocks(stream, kernel, THREADS), 1, MAX_COARSE_PLANES);
    trace_launch("relax/restriction");
    device_clear(stream, pass->reduction, sizeof *pass->reduction);
    kernel<<<shape_cells(blocks_of(coarse, planes_per_block)), THREADS, 0, stream->cuda>>>(*pass,
                                                                                           planes_per_block);
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_RESTRICTION) = {max_sweeps, run};
