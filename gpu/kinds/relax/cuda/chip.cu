/*
 * Jacobi on a small 2-D grid, kept on one multiprocessor for all its sweeps. Each thread holds a tile of
 * 4 x 8 cells and their loads in registers, and the tiles trade their rims through shared memory.
 *
 * Where a side is no multiple of the tile's, the last tile moves back to end at the wall, and repeats some of
 * its neighbour's cells. So a wall is always at a rim, and only rims need a wall's weights.
 *
 * A larger grid is covered by overlapping windows, a block to each, which move back from a wall in the same
 * way. Each sweep spoils one more cell at a window's open sides, so a launch makes as many as its margin is
 * wide.
 */
#include "gpu/kinds/relax/cuda/kernels.cuh"
#include "gpu/kinds/relax/ops/stencil.h"

namespace
{

constexpr int WIDTH = 4;
constexpr int HEIGHT = 8;
constexpr int MAX_TILES = 256;

/*
 * In shared memory each tile has two copies of its cells, used in turn, and a value more so that tiles begin
 * in different banks. After them comes a tile of zeros, which stands for everything beyond a wall.
 */
constexpr int COPY_VALUES = WIDTH * HEIGHT;
constexpr int TILE_VALUES = 2 * COPY_VALUES + 1;

constexpr __device__ bool is_on_rim(int x, int y)
{
    return x == 0 || x == WIDTH - 1 || y == 0 || y == HEIGHT - 1;
}

/* 0 at the first index, 2 at the last, and 1 between. */
constexpr __device__ int third_of(int index, int count)
{
    return (index > 0) + (index == count - 1);
}

__host__ __device__ int tiles_along(relax_shape shape, int axis)
{
    return (int)divide_up(shape.cells[axis], axis == 0 ? WIDTH : HEIGHT);
}

__host__ __device__ int64_t tiles_in(relax_shape shape)
{
    return (int64_t)tiles_along(shape, 0) * tiles_along(shape, 1);
}

__device__ int first_cell_of(relax_shape shape, int axis, int tile_at)
{
    const int side = axis == 0 ? WIDTH : HEIGHT;
    return min(tile_at * side, shape.cells[axis] - side);
}

struct windowing {
    relax_shape shape; /* of each */
    int margins[2];    /* 0 where one spans the axis */

    __host__ __device__ int kept(int axis) const
    {
        return shape.cells[axis] - 2 * margins[axis];
    }

    __host__ __device__ int count(relax_shape grid, int axis) const
    {
        return (int)divide_up(grid.cells[axis], kept(axis));
    }
};

/* Where in shared memory the line of cells begins that has this coordinate, beside the thread's own tile. */
__device__ int line_at(relax_shape window, bool wraps, int axis, int at)
{
    const int within = wrap(at, window.cells[axis]);
    if (within != at && !wraps) {
        return (int)blockDim.x * TILE_VALUES;
    }
    const int across = tiles_along(window, 0);
    const int holder = within / (axis == 0 ? WIDTH : HEIGHT);
    const int line = within - first_cell_of(window, axis, holder);
    const int column = (int)threadIdx.x % across;
    return axis == 0 ? ((int)threadIdx.x - column + holder) * TILE_VALUES + line
                     : (holder * across + column) * TILE_VALUES + line * WIDTH;
}

__device__ int first_kept(const windowing &windows, int axis)
{
    return (int)(axis == 0 ? blockIdx.x : blockIdx.y) * windows.kept(axis);
}

struct tile {
    relax_cell corner; /* which may lie past a periodic edge */
    int beside[2][2];  /* by line_at, for each axis and side */
    real own[3][3];
    real scale[3][3];
    real gained_load[HEIGHT][WIDTH];
    real values[HEIGHT][WIDTH];

    __device__ tile(const relax_level &level, const windowing &windows) : corner{}
    {
        const relax_shape window = windows.shape;
        const int across = tiles_along(window, 0);
        UNROLL
        for (int axis = 0; axis < 2; axis++) {
            const bool wraps = level_wraps(&level, axis);
            const int wanted = first_kept(windows, axis) - windows.margins[axis];
            const int origin =
                wraps ? wanted : max(min(wanted, level.shape.cells[axis] - window.cells[axis]), 0);
            const int first = first_cell_of(
                window, axis, axis == 0 ? (int)threadIdx.x % across : (int)threadIdx.x / across);
            corner.at[axis] = origin + first;
            beside[axis][0] = line_at(window, wraps, axis, first - 1);
            beside[axis][1] = line_at(window, wraps, axis, first + (axis == 0 ? WIDTH : HEIGHT));
        }
        UNROLL
        for (int part = 0; part < 9; part++) {
            const int i = part % 3;
            const int j = part / 3;
            const place_weights here = weights_at(&level, cell_at(i * (WIDTH - 1) / 2, j * (HEIGHT - 1) / 2));
            own[j][i] = (real)here.own;
            scale[j][i] = (real)here.scale;
        }
    }

    __device__ relax_cell cell_at(int x, int y) const
    {
        return {{corner.at[0] + x, corner.at[1] + y, 0}};
    }

    /* A tile that has moved back, and its neighbour, read cells from inside each other. */
    template <bool OVERLAPS> __device__ void publish(real *copies) const
    {
        UNROLL
        for (int cell = 0; cell < COPY_VALUES; cell++) {
            if (OVERLAPS || is_on_rim(cell % WIDTH, cell / WIDTH)) {
                copies[threadIdx.x * TILE_VALUES + cell] = values[cell / WIDTH][cell % WIDTH];
            }
        }
    }

    __device__ neighbourhood around(int x, int y, const real *copies) const
    {
        neighbourhood u = {values[y][x], {}};
        u.beside[0][0] = x > 0 ? values[y][x - 1] : copies[beside[0][0] + y * WIDTH];
        u.beside[0][1] = x < WIDTH - 1 ? values[y][x + 1] : copies[beside[0][1] + y * WIDTH];
        u.beside[1][0] = y > 0 ? values[y - 1][x] : copies[beside[1][0] + x];
        u.beside[1][1] = y < HEIGHT - 1 ? values[y + 1][x] : copies[beside[1][1] + x];
        return u;
    }

    template <bool OVERLAPS> __device__ void sweep(const uniform_weights &weights, const real *from, real *to)
    {
        __syncthreads();
        const tile old = *this;
        UNROLL
        for (int cell = 0; cell < COPY_VALUES; cell++) {
            const int x = cell % WIDTH;
            const int y = cell / WIDTH;
            const int i = third_of(x, WIDTH);
            const int j = third_of(y, HEIGHT);
            const neighbourhood u = old.around(x, y, from);
            const real sum =
                uniform_sum(&weights, 2, gained_load[y][x], is_on_rim(x, y) ? own[j][i] : weights.own, &u);
            values[y][x] = is_on_rim(x, y) ? scale[j][i] * sum : sum;
        }
        publish<OVERLAPS>(to);
    }
};

/* No window reaches further past an edge than the grid is wide. */
__device__ int64_t index_within(relax_shape shape, relax_cell cell)
{
    UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const int cells = shape.cells[axis];
        cell.at[axis] += cell.at[axis] < 0 ? cells : (cell.at[axis] >= cells ? -cells : 0);
    }
    return shape_index(shape, cell);
}

__device__ bool is_kept(relax_shape shape, const windowing &windows, relax_cell cell)
{
    bool is_within = true;
    UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const int first = first_kept(windows, axis);
        is_within &=
            cell.at[axis] >= first && cell.at[axis] < min(first + windows.kept(axis), shape.cells[axis]);
    }
    return is_within;
}

template <bool OVERLAPS>
__global__ __launch_bounds__(MAX_TILES) void sweep_on_chip(relax_level level, windowing windows,
                                                           uniform_weights weights, const real *from,
                                                           real *to, const real *load, int sweeps)
{
    extern __shared__ real copies[];
    for (unsigned i = threadIdx.x; i < TILE_VALUES; i += blockDim.x) {
        copies[blockDim.x * TILE_VALUES + i] = 0;
    }
    tile mine(level, windows);
    UNROLL
    for (int cell = 0; cell < COPY_VALUES; cell++) {
        const int64_t index = index_within(level.shape, mine.cell_at(cell % WIDTH, cell / WIDTH));
        mine.values[cell / WIDTH][cell % WIDTH] = from[index];
        mine.gained_load[cell / WIDTH][cell % WIDTH] = weights.gain * load[index];
    }
    mine.publish<OVERLAPS>(copies);

    for (int pair = 0; pair < sweeps / 2; pair++) {
        mine.sweep<OVERLAPS>(weights, copies, copies + COPY_VALUES);
        mine.sweep<OVERLAPS>(weights, copies + COPY_VALUES, copies);
    }
    if (sweeps % 2 == 1) {
        mine.sweep<OVERLAPS>(weights, copies, copies + COPY_VALUES);
    }

    /* Tiles that overlap write the same values. */
    UNROLL
    for (int cell = 0; cell < COPY_VALUES; cell++) {
        const relax_cell place = mine.cell_at(cell % WIDTH, cell / WIDTH);
        if (is_kept(level.shape, windows, place)) {
            to[shape_index(level.shape, place)] = mine.values[cell / WIDTH][cell % WIDTH];
        }
    }
}

size_t shared_bytes_for(relax_shape shape)
{
    return (tiles_in(shape) + 1) * TILE_VALUES * sizeof(real);
}

bool block_holds(const relax_level *level, relax_shape window)
{
    return level->weights.by_place != nullptr && level_is_flat(level) && window.cells[0] >= WIDTH &&
           window.cells[1] >= HEIGHT && tiles_in(window) <= MAX_TILES &&
           shared_bytes_for(window) <= shared_bytes_allowed();
}

struct window_size {
    int64_t max_cells; /* of the grid */
    int sides[2];
    int margin;
};

/* Small windows while each has a multiprocessor to itself. Past the last size, strips.cu is quicker. */
constexpr window_size WINDOW_SIZES[] = {{1 << 17, {64, 64}, 16}, {3 << 19, {96, 80}, 12}};

const window_size *window_size_for(relax_shape grid)
{
    for (const window_size &size : WINDOW_SIZES) {
        if (shape_cells(grid) <= size.max_cells) {
            return &size;
        }
    }
    return nullptr;
}

windowing windows_over(relax_shape grid, const window_size &size)
{
    windowing windows = {grid, {0, 0}};
    for (int axis = 0; axis < 2; axis++) {
        if (grid.cells[axis] > size.sides[axis]) {
            windows.shape.cells[axis] = size.sides[axis];
            windows.margins[axis] = size.margin;
        }
    }
    return windows;
}

void launch(device_stream *stream, const fused_pass &pass, const windowing &windows)
{
    const relax_shape window = windows.shape;
    const bool overlaps = window.cells[0] % WIDTH != 0 || window.cells[1] % HEIGHT != 0;
    const auto kernel = overlaps ? sweep_on_chip<true> : sweep_on_chip<false>;

    /* Always the same, as other jobs launch it too. */
    allow_shared_bytes(stream, kernel, shared_bytes_allowed());
    const dim3 blocks(windows.count(pass.level.shape, 0), windows.count(pass.level.shape, 1));
    kernel<<<blocks, tiles_in(window), shared_bytes_for(window), stream->cuda>>>(
        pass.level, windows, uniform_weights_of(&pass.level), static_cast<const real *>(pass.from),
        static_cast<real *>(pass.to), static_cast<const real *>(pass.load), pass.sweeps);
}

int sweeps_in_windows(const relax_level *level, fusion type)
{
    const window_size *const size = type == FUSED_JACOBI ? window_size_for(level->shape) : nullptr;
    return size != nullptr && block_holds(level, windows_over(level->shape, *size).shape) ? size->margin : 0;
}

void run_in_windows(device_stream *stream, const fused_pass *pass)
{
    launch(stream, *pass, windows_over(pass->level.shape, *window_size_for(pass->level.shape)));
}

} // namespace

bool IN_PRECISION(chip_holds)(const relax_level *level)
{
    return block_holds(level, level->shape);
}

void IN_PRECISION(chip_run)(device_stream *stream, const relax_task *jacobi)
{
    fused_pass pass = {};
    pass.sweeps = jacobi->phases;
    pass.level = jacobi->level;
    pass.to = jacobi->phases % 2 == 0 ? jacobi->from : jacobi->to;
    pass.from = jacobi->from;
    pass.load = jacobi->other;
    launch(stream, pass, {pass.level.shape, {0, 0}});
}

const fused_kernel IN_PRECISION(RELAX_WINDOWS) = {sweeps_in_windows, run_in_windows};
