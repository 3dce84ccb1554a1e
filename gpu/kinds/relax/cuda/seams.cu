/*
 * Fused red-black sweeps on a grid with an odd periodic axis, which cannot be two-coloured. Run the
 * two-colour kernel (strips.cu, relay.cu or slabs.cu), then redo the cells near the wrap-around, the seam,
 * with four colours.
 *
 * A fused pass never overwrites its input, so the second kernel can start again from the same values.
 */
#include "gpu/kinds/relax/cuda/march.cuh"
#include "gpu/kinds/relax/ops/transfer.h"

namespace
{

constexpr int COLOURS = 4;

/*
 * In 2-D, square windows in shared memory tile each seam. The two-colour result is wrong for two more cells
 * on either side of it with each sweep, and a window's output must cover those.
 */
constexpr __host__ __device__ int output_side(int sweeps)
{
    return 2 * (2 * sweeps + 2);
}

/*
 * A change travels two cells in a sweep, and one more for each seam that it crosses. On the relay's long
 * rings that is one seam at most. On a short ring it may be many, but never more than a cell for each colour.
 */
constexpr __host__ __device__ int halo_for(int sweeps)
{
    return sweeps > STRIP_STAGES / 2 ? 2 * sweeps + 4 : COLOURS * sweeps;
}

constexpr __host__ __device__ int window_side(int sweeps)
{
    return output_side(sweeps) + 2 * halo_for(sweeps);
}

/* For a pass of up to this many stages. */
template <int STAGES> struct window_config {
    static constexpr int THREAD_ROWS = STAGES > STRIP_STAGES ? 16 : 8;

    static constexpr __host__ __device__ int threads(int sweeps)
    {
        return window_side(sweeps) * ((window_side(sweeps) + THREAD_ROWS - 1) / THREAD_ROWS);
    }

    static constexpr size_t bytes(int sweeps)
    {
        return sizeof(real) * THREAD_ROWS * threads(sweeps);
    }
};

__device__ real initial_value(const fused_pass &pass, grid_cell cell)
{
    const real before = pass.from != nullptr ? real_at(pass.from, shape_index(pass.level.shape, cell)) : 0;
    return pass.type == FUSED_CORRECTION
               ? before + prolonged(&pass.level, &pass.transfer, pass.correction, cell)
               : before;
}

/* The cell at this place in a block's window. A coordinate beyond a wall is -1. */
__device__ grid_cell cell_in_window(const fused_pass &pass, int x, int y)
{
    const int output = output_side(pass.sweeps);
    grid_cell cell = {{x, y, 0}};
    UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const int first_output = axis == (int)blockIdx.y ? -output / 2 : (int)blockIdx.x * output;
        cell.at[axis] = wrapped_index(pass.level, axis, first_output - halo_for(pass.sweeps) + cell.at[axis]);
    }
    return cell;
}

__device__ bool is_within(int x, int y, int side, int halo)
{
    return min(x, y) >= halo && max(x, y) < side - halo;
}

/* A thread's cells. Their colours and places are packed, since a large window leaves it few registers. */
template <int ROWS> struct window_column {
    real scaled_rhs[ROWS] = {};

    /* A bit for each cell, but none beyond a wall or on the window's edge. */
    unsigned of_colour[COLOURS] = {};
    uint64_t places = 0; /* four bits each */

    __device__ void add(int j, int colour, int place, real rhs)
    {
        scaled_rhs[j] = rhs;
        places |= (uint64_t)place << 4 * j;
        UNROLL
        for (int k = 0; k < COLOURS; k++) {
            of_colour[k] |= (unsigned)(colour == k) << j;
        }
    }

    __device__ unsigned cells_in_phase(int phase) const
    {
        return phase & 2 ? (phase & 1 ? of_colour[3] : of_colour[2])
                         : (phase & 1 ? of_colour[1] : of_colour[0]);
    }

    __device__ int place_of(int j) const
    {
        return (int)(places >> 4 * j) & (FLAT_PLACES - 1);
    }
};

/* blockIdx.y is the axis that has the seam. Windows that overlap write the same values. */
template <int STAGES>
__global__
__launch_bounds__(window_config<STAGES>::threads(STAGES / 2)) void redo_seams_2d(fused_pass pass,
                                                                                 uniform_weights weights)
{
    constexpr int THREAD_ROWS = window_config<STAGES>::THREAD_ROWS;
    extern __shared__ real window[];
    __shared__ wall_weights by_place[FLAT_PLACES];
    const relax_level &level = pass.level;
    if (STAGES == RELAY_STAGES) {
        pass.sweeps = STAGES / 2; /* as it is already, but the compiler then knows the window's size */
    }
    const int length = blockIdx.y == 0 ? level.shape.cells[1] : level.shape.cells[0];
    const bool has_seam = blockIdx.y == 0 ? level_has_seam(&level, 0) : level_has_seam(&level, 1);
    if (!has_seam || (int)blockIdx.x * output_side(pass.sweeps) >= length) {
        return;
    }
    copy_wall_weights(by_place, level, FLAT_PLACES);
    const int side = window_side(pass.sweeps);
    const int x = (int)threadIdx.x % side;
    const int first_y = (int)threadIdx.x / side * THREAD_ROWS;

    /* Odd columns swap each pair of rows, so that a warp's j-th cells have one colour. */
    const auto row_of = [=](int j) { return first_y + j + (x % 2) * (1 - 2 * (j % 2)); };
    window_column<THREAD_ROWS> own_cells;
    UNROLL
    for (int j = 0; j < THREAD_ROWS; j++) {
        const grid_cell cell = cell_in_window(pass, x, row_of(j));
        const bool exists = cell.at[0] >= 0 && cell.at[1] >= 0;
        window[row_of(j) * side + x] = exists ? initial_value(pass, cell) : 0;
        if (exists && is_within(x, row_of(j), side, 1)) {
            const int place = place_index(level_place(&level, 0, cell.at[0]),
                                          level_place(&level, 1, cell.at[1]), PLACE_LOWEST);
            own_cells.add(j, level_colour(&level, cell), place,
                          weights.gain * real_at(pass.load, shape_index(level.shape, cell)));
        }
    }
#pragma unroll 1
    for (int phase = 0; phase < COLOURS * pass.sweeps; phase++) {
        __syncthreads();
        UNROLL
        for (int j = 0; j < THREAD_ROWS; j++) {
            real *const value = &window[row_of(j) * side + x];
            if (own_cells.cells_in_phase(phase) >> j & 1) {
                const neighbourhood u = {*value, {{value[-1], value[1]}, {value[-side], value[side]}, {}}};
                const wall_weights here = by_place[own_cells.place_of(j)];
                *value = here.scale * uniform_sum(&weights, 2, own_cells.scaled_rhs[j], here.own, &u);
            }
        }
    }
#pragma unroll 1
    for (int y = first_y; y < first_y + THREAD_ROWS; y++) {
        const grid_cell cell = cell_in_window(pass, x, y);
        if (cell.at[0] >= 0 && cell.at[1] >= 0 && is_within(x, y, side, halo_for(pass.sweeps))) {
            real_store(pass.to, shape_index(level.shape, cell), window[y * side + x]);
        }
    }
}

template <int STAGES> void redo_in_windows(device_stream *stream, const fused_pass *pass)
{
    using Config = window_config<STAGES>;
    const relax_level *const level = &pass->level;
    const int64_t longest = greater(level_has_seam(level, 0) ? level->shape.cells[1] : 0,
                                    level_has_seam(level, 1) ? level->shape.cells[0] : 0);
    const dim3 windows(divide_up(longest, output_side(pass->sweeps)), 2);
    const auto kernel = redo_seams_2d<STAGES>;
    if (STAGES > STRIP_STAGES) {
        allow_shared_bytes(stream, kernel, Config::bytes(STAGES / 2));
    }
    kernel<<<windows, Config::threads(pass->sweeps), Config::bytes(pass->sweeps), stream->cuda>>>(
        *pass, uniform_weights_of(level));
}

void run_2d(device_stream *stream, const fused_pass *pass)
{
    static_assert(window_config<STRIP_STAGES>::bytes(STRIP_STAGES / 2) + FLAT_PLACES * sizeof(wall_weights) <=
                  USUAL_SHARED_BYTES);
    IN_PRECISION(RELAX_STRIPS).run(stream, pass);
    trace_launch("relax/seams/2d");
    redo_in_windows<STRIP_STAGES>(stream, pass);
}

int sweeps_in_relay(const relax_level *level, fusion type)
{
    const int64_t min_cells = 3 << 20; /* below which the large windows cost more than the relay saves */
    return shape_cells(level->shape) >= min_cells ? IN_PRECISION(RELAX_RELAY).max_sweeps(level, type) : 0;
}

void run_in_relay(device_stream *stream, const fused_pass *pass)
{
    IN_PRECISION(RELAX_RELAY).run(stream, pass);
    trace_launch("relax/seams/relay");
    redo_in_windows<RELAY_STAGES>(stream, pass);
}

/*
 * In 3-D no window would fit in shared memory, so a pass is one sweep. That leaves a band to redo: the seam's
 * plane, and one on either side.
 */
constexpr int BAND_PLANES = 3;

__device__ bool is_in_band(const relax_level &level, int axis, int at)
{
    return level_has_seam(&level, axis) && (at == 0 || at >= level.shape.cells[axis] - 2);
}

__host__ __device__ grid_shape band_of(const relax_level &level, int axis)
{
    grid_shape band = level.shape;
    band.cells[axis] = level_has_seam(&level, axis) ? BAND_PLANES : 0;
    return band;
}

/* The launch for colour 0 also resets the band's other cells to their input. Later colours work in place. */
__global__ void redo_seams_3d(fused_pass pass, int colour)
{
    const relax_level level = level_as_uniform(pass.level);
    UNROLL
    for (int axis = 0; axis < AXES; axis++) {
        const grid_shape band = band_of(level, axis);
        for (int64_t place = thread_index(); place < shape_cells(band); place += thread_count()) {
            grid_cell cell = shape_cell_at(band, place, false);
            cell.at[axis] = wrap(cell.at[axis] - 2, level.shape.cells[axis]);
            if ((axis > 0 && is_in_band(level, 0, cell.at[0])) ||
                (axis > 1 && is_in_band(level, 1, cell.at[1]))) {
                continue;
            }
            const int64_t index = shape_index(level.shape, cell);
            if (level_colour(&level, cell) == colour) {
                real_store(
                    pass.to, index,
                    swept_value(&level, colour == 0 ? pass.from : pass.to, pass.load, cell, false, false));
            } else if (colour == 0) {
                real_store(pass.to, index, real_at(pass.from, index));
            }
        }
    }
}

void run_3d(device_stream *stream, const fused_pass *pass)
{
    IN_PRECISION(RELAX_SLABS).run(stream, pass);
    int64_t largest = 0;
    for (int axis = 0; axis < AXES; axis++) {
        largest = greater(largest, shape_cells(band_of(pass->level, axis)));
    }
    trace_launch("relax/seams/3d");
    for (int colour = 0; colour < COLOURS; colour++) {
        launch_striding(stream, largest, redo_seams_3d, *pass, colour);
    }
}

int max_sweeps(const relax_level *level, fusion type)
{
    if (level_is_flat(level)) {
        return type == FUSED_CYCLE ? 0 : IN_PRECISION(RELAX_STRIPS).max_sweeps(level, type);
    }
    return (int)lesser(IN_PRECISION(RELAX_SLABS).max_sweeps(level, type), 1);
}

void run(device_stream *stream, const fused_pass *pass)
{
    (level_is_flat(&pass->level) ? run_2d : run_3d)(stream, pass);
}

} // namespace

const fused_kernel IN_PRECISION(RELAX_SEAMS) = {max_sweeps, run};
const fused_kernel IN_PRECISION(RELAX_RELAY_SEAMS) = {sweeps_in_relay, run_in_relay};
