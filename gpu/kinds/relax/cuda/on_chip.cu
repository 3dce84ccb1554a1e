/*
 * Sweeps of a small 2-D grid that stays on one multiprocessor for all of them. Each thread holds a tile of
 * 4 x 8 cells and their right-hand sides in registers. After each stage (a Jacobi sweep, or one colour of a
 * red-black one), tiles exchange their edge cells through shared memory.
 *
 * Where the grid is no multiple of the tile, the last tile is shifted inwards to end at the wall, and
 * duplicates some of its neighbour's cells. So a wall is always on a tile's edge, and only edge cells need
 * wall weights.
 *
 * A larger grid is covered by overlapping windows, one for each block, shifted in the same way. Each stage
 * invalidates one more cell of a window's halo, so a launch makes at most as many as the halo is wide.
 */
#include "gpu/kinds/relax/cuda/march.cuh"

namespace
{

constexpr int WIDTH = 4;
constexpr int HEIGHT = 8;
constexpr int MAX_TILES = 256;

/*
 * In shared memory each tile is double-buffered, with one value of padding against bank conflicts. After the
 * tiles comes one of zeros, which is read for everything beyond a wall.
 */
constexpr int BUFFER_VALUES = WIDTH * HEIGHT;
constexpr int TILE_VALUES = 2 * BUFFER_VALUES + 1;

constexpr __device__ bool is_tile_edge(int x, int y)
{
    return x == 0 || x == WIDTH - 1 || y == 0 || y == HEIGHT - 1;
}

/* 0 at the first index, 2 at the last, and 1 between. */
constexpr __device__ int edge_class(int index, int count)
{
    return (index > 0) + (index == count - 1);
}

__host__ __device__ int tiles_along(grid_shape shape, int axis)
{
    return (int)divide_up(shape.cells[axis], axis == 0 ? WIDTH : HEIGHT);
}

__host__ __device__ int64_t tiles_in(grid_shape shape)
{
    return (int64_t)tiles_along(shape, 0) * tiles_along(shape, 1);
}

__device__ int first_cell_of(grid_shape shape, int axis, int tile_at)
{
    const int side = axis == 0 ? WIDTH : HEIGHT;
    return min(tile_at * side, shape.cells[axis] - side);
}

struct windowing {
    grid_shape shape; /* of each window */
    int halos[2];     /* 0 where one window spans the axis */

    __host__ __device__ int output_cells(int axis) const
    {
        return shape.cells[axis] - 2 * halos[axis];
    }

    __host__ __device__ int count(grid_shape grid, int axis) const
    {
        return (int)divide_up(grid.cells[axis], output_cells(axis));
    }
};

/* The offset in shared memory of the column (axis 0) or row at `at`, which borders this thread's tile. */
__device__ int halo_offset(grid_shape window, bool wraps, int axis, int at)
{
    const int within = wrap(at, window.cells[axis]);
    if (within != at && !wraps) {
        return (int)blockDim.x * TILE_VALUES;
    }
    const int across = tiles_along(window, 0);
    const int owner = within / (axis == 0 ? WIDTH : HEIGHT);
    const int line = within - first_cell_of(window, axis, owner);
    const int column = (int)threadIdx.x % across;
    return axis == 0 ? ((int)threadIdx.x - column + owner) * TILE_VALUES + line
                     : (owner * across + column) * TILE_VALUES + line * WIDTH;
}

__device__ int first_output(const windowing &windows, int axis)
{
    return (int)(axis == 0 ? blockIdx.x : blockIdx.y) * windows.output_cells(axis);
}

struct tile {
    grid_cell corner; /* which may lie past a periodic edge */
    int beside[2][2]; /* halo_offset for each axis and side */
    real own[3][3];
    real scale[3][3];
    real scaled_rhs[HEIGHT][WIDTH];
    real values[HEIGHT][WIDTH];
    uint32_t colour_bits[2] = {}; /* the lower and the upper of each cell's colour */

    __device__ tile(const relax_level &level, const windowing &windows) : corner{}
    {
        const grid_shape window = windows.shape;
        const int across = tiles_along(window, 0);
        UNROLL
        for (int axis = 0; axis < 2; axis++) {
            const bool wraps = level_wraps(&level, axis);
            const int wanted = first_output(windows, axis) - windows.halos[axis];
            const int origin =
                wraps ? wanted : max(min(wanted, level.shape.cells[axis] - window.cells[axis]), 0);
            const int first = first_cell_of(
                window, axis, axis == 0 ? (int)threadIdx.x % across : (int)threadIdx.x / across);
            corner.at[axis] = origin + first;
            beside[axis][0] = halo_offset(window, wraps, axis, first - 1);
            beside[axis][1] = halo_offset(window, wraps, axis, first + (axis == 0 ? WIDTH : HEIGHT));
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

    __device__ grid_cell cell_at(int x, int y) const
    {
        return {{corner.at[0] + x, corner.at[1] + y, 0}};
    }

    /* A shifted tile and its neighbour read each other's interior, so with OVERLAPS all cells are stored. */
    template <bool OVERLAPS> __device__ void store_halo(real *buffers) const
    {
        UNROLL
        for (int cell = 0; cell < BUFFER_VALUES; cell++) {
            if (OVERLAPS || is_tile_edge(cell % WIDTH, cell / WIDTH)) {
                buffers[threadIdx.x * TILE_VALUES + cell] = values[cell / WIDTH][cell % WIDTH];
            }
        }
    }

    __device__ neighbourhood around(int x, int y, const real *buffers) const
    {
        neighbourhood u = {values[y][x], {}};
        u.beside[0][0] = x > 0 ? values[y][x - 1] : buffers[beside[0][0] + y * WIDTH];
        u.beside[0][1] = x < WIDTH - 1 ? values[y][x + 1] : buffers[beside[0][1] + y * WIDTH];
        u.beside[1][0] = y > 0 ? values[y - 1][x] : buffers[beside[1][0] + x];
        u.beside[1][1] = y < HEIGHT - 1 ? values[y + 1][x] : buffers[beside[1][1] + x];
        return u;
    }

    /* A bit for each. */
    __device__ uint32_t cells_of_colour(int colour) const
    {
        return (colour & 1 ? colour_bits[0] : ~colour_bits[0]) &
               (colour & 2 ? colour_bits[1] : ~colour_bits[1]);
    }

    /* A shifted tile may begin on either colour, so all cells are computed and the `chosen` ones kept. */
    template <bool OVERLAPS>
    __device__ void sweep(const uniform_weights &weights, uint32_t chosen, const real *from, real *to)
    {
        __syncthreads();
        const tile old = *this;
        UNROLL
        for (int cell = 0; cell < BUFFER_VALUES; cell++) {
            const int x = cell % WIDTH;
            const int y = cell / WIDTH;
            const int i = edge_class(x, WIDTH);
            const int j = edge_class(y, HEIGHT);
            const neighbourhood u = old.around(x, y, from);
            const real sum =
                uniform_sum(&weights, 2, scaled_rhs[y][x], is_tile_edge(x, y) ? own[j][i] : weights.own, &u);
            const real swept = is_tile_edge(x, y) ? scale[j][i] * sum : sum;
            values[y][x] = chosen >> cell & 1 ? swept : u.centre;
        }
        store_halo<OVERLAPS>(to);
    }
};

/* No window overhangs by more than the grid's width, so one wrap is enough. */
__device__ grid_cell wrapped_cell(grid_shape shape, grid_cell cell)
{
    UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const int cells = shape.cells[axis];
        cell.at[axis] += cell.at[axis] < 0 ? cells : (cell.at[axis] >= cells ? -cells : 0);
    }
    return cell;
}

__device__ bool is_output(grid_shape shape, const windowing &windows, grid_cell cell)
{
    bool is_within = true;
    UNROLL
    for (int axis = 0; axis < 2; axis++) {
        const int first = first_output(windows, axis);
        is_within &= cell.at[axis] >= first &&
                     cell.at[axis] < min(first + windows.output_cells(axis), shape.cells[axis]);
    }
    return is_within;
}

template <fusion TYPE, bool OVERLAPS>
__global__ __launch_bounds__(MAX_TILES) void sweep_on_chip(relax_level level, windowing windows,
                                                           uniform_weights weights, const real *from,
                                                           real *to, const real *load, int sweeps)
{
    extern __shared__ real buffers[];
    for (unsigned i = threadIdx.x; i < TILE_VALUES; i += blockDim.x) {
        buffers[blockDim.x * TILE_VALUES + i] = 0;
    }
    tile own_tile(level, windows);
    UNROLL
    for (int cell = 0; cell < BUFFER_VALUES; cell++) {
        const grid_cell place = wrapped_cell(level.shape, own_tile.cell_at(cell % WIDTH, cell / WIDTH));
        const int64_t index = shape_index(level.shape, place);
        const uint32_t colour = TYPE == FUSED_JACOBI ? 0 : level_colour(&level, place);
        own_tile.colour_bits[0] |= (colour & 1) << cell;
        own_tile.colour_bits[1] |= (colour >> 1) << cell;
        own_tile.values[cell / WIDTH][cell % WIDTH] = from[index];
        own_tile.scaled_rhs[cell / WIDTH][cell % WIDTH] = weights.gain * load[index];
    }
    own_tile.store_halo<OVERLAPS>(buffers);

    const int colours = stages_per_sweep(&level, TYPE);
    for (int pair = 0; pair < sweeps * colours / 2; pair++) {
        const int colour = colour_of_phase(2 * pair, colours, false);
        const int next_colour = colour_of_phase(2 * pair + 1, colours, false);
        own_tile.sweep<OVERLAPS>(weights, own_tile.cells_of_colour(colour), buffers, buffers + BUFFER_VALUES);
        own_tile.sweep<OVERLAPS>(weights, own_tile.cells_of_colour(next_colour), buffers + BUFFER_VALUES,
                                 buffers);
    }
    if (TYPE == FUSED_JACOBI && sweeps % 2 == 1) {
        own_tile.sweep<OVERLAPS>(weights, UINT32_MAX, buffers, buffers + BUFFER_VALUES);
    }

    /* Tiles that overlap write the same values. */
    UNROLL
    for (int cell = 0; cell < BUFFER_VALUES; cell++) {
        const grid_cell place = own_tile.cell_at(cell % WIDTH, cell / WIDTH);
        if (is_output(level.shape, windows, place)) {
            to[shape_index(level.shape, place)] = own_tile.values[cell / WIDTH][cell % WIDTH];
        }
    }
}

size_t shared_bytes_for(grid_shape shape)
{
    return (tiles_in(shape) + 1) * TILE_VALUES * sizeof(real);
}

bool fits_in_block(const relax_level *level, grid_shape window)
{
    return level->weights.by_place != nullptr && level_is_flat(level) && window.cells[0] >= WIDTH &&
           window.cells[1] >= HEIGHT && tiles_in(window) <= MAX_TILES &&
           shared_bytes_for(window) <= shared_bytes_allowed();
}

struct window_size {
    int64_t max_cells; /* of the grid */
    int sides[2];
    int halo;
};

/*
 * Small windows are quicker while each has a multiprocessor to itself. Past the last size the marching
 * kernels win, and for red-black sweeps, which waste half of a window's arithmetic, past the first.
 */
constexpr window_size WINDOW_SIZES[] = {{1 << 17, {64, 64}, 16}, {(5 << 20) / sizeof(real), {96, 80}, 12}};

const window_size *window_size_for(grid_shape grid)
{
    for (const window_size &size : WINDOW_SIZES) {
        if (shape_cells(grid) <= size.max_cells) {
            return &size;
        }
    }
    return nullptr;
}

windowing windows_over(grid_shape grid, const window_size &size)
{
    windowing windows = {grid, {0, 0}};
    for (int axis = 0; axis < 2; axis++) {
        if (grid.cells[axis] > size.sides[axis]) {
            windows.shape.cells[axis] = size.sides[axis];
            windows.halos[axis] = size.halo;
        }
    }
    return windows;
}

void launch(device_stream *stream, const fused_pass &pass, const windowing &windows)
{
    const grid_shape window = windows.shape;
    const bool overlaps = window.cells[0] % WIDTH != 0 || window.cells[1] % HEIGHT != 0;
    const auto jacobi = overlaps ? sweep_on_chip<FUSED_JACOBI, true> : sweep_on_chip<FUSED_JACOBI, false>;
    const auto kernel = pass.type == FUSED_JACOBI ? jacobi : sweep_on_chip<FUSED_RED_BLACK, true>;

    /* The limit belongs to the kernel, which other jobs launch too, so it must not depend on this grid. */
    allow_shared_bytes(stream, kernel, shared_bytes_allowed());
    const dim3 blocks(windows.count(pass.level.shape, 0), windows.count(pass.level.shape, 1));
    kernel<<<blocks, tiles_in(window), shared_bytes_for(window), stream->cuda>>>(
        pass.level, windows, uniform_weights_of(&pass.level), static_cast<const real *>(pass.from),
        static_cast<real *>(pass.to), static_cast<const real *>(pass.load), pass.sweeps);
}

int sweeps_in_windows(const relax_level *level, fusion type)
{
    const window_size *const size = window_size_for(level->shape);
    const bool is_quickest =
        type == FUSED_JACOBI ? size != nullptr : type == FUSED_RED_BLACK && size == WINDOW_SIZES;
    if (!is_quickest || !fits_in_block(level, windows_over(level->shape, *size).shape)) {
        return 0;
    }
    return size->halo / stages_per_sweep(level, type);
}

void run_in_windows(device_stream *stream, const fused_pass *pass)
{
    trace_launch("relax/on_chip/windows");
    launch(stream, *pass, windows_over(pass->level.shape, *window_size_for(pass->level.shape)));
}

} // namespace

bool IN_PRECISION(fits_on_chip)(const relax_level *level)
{
    return fits_in_block(level, level->shape);
}

void IN_PRECISION(run_on_chip)(device_stream *stream, const relax_task *sweeps)
{
    const bool is_jacobi = sweeps->operation == TASK_JACOBI;
    fused_pass pass = {};
    pass.type = is_jacobi ? FUSED_JACOBI : FUSED_RED_BLACK;
    pass.level = sweeps->level;
    pass.sweeps = sweeps->phases / stages_per_sweep(&pass.level, pass.type);
    pass.to = is_jacobi && pass.sweeps % 2 == 0 ? sweeps->from : sweeps->to;
    pass.from = is_jacobi ? sweeps->from : sweeps->to;
    pass.load = sweeps->other;
    trace_launch("relax/on_chip/whole");
    launch(stream, pass, {pass.level.shape, {0, 0}});
}

const fused_kernel IN_PRECISION(RELAX_WINDOWS) = {sweeps_in_windows, run_in_windows};
