/*
 * Jacobi on a small 2-D grid, kept on one multiprocessor for all its sweeps. Each thread holds a tile of
 * 4 x 8 cells and their loads in registers, and the tiles trade their rims through shared memory.
 *
 * Where a side is no multiple of the tile's, the last tile moves back to end at the wall, and repeats some of
 * its neighbour's cells. So a wall is always at a rim, and only rims need a wall's weights.
 */
#include "gpu/relax/kernels.cuh"
#include "gpu/relax/stencil.h"

namespace
{

constexpr int WIDTH = 4;
constexpr int HEIGHT = 8;
constexpr int MOST_TILES = 256;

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

/* Where in shared memory the line of cells begins that has this coordinate, beside the thread's own tile. */
__device__ int line_at(const relax_level &level, int axis, int at)
{
    const int within = wrap(at, level.shape.cells[axis]);
    if (within != at && !level_wraps(&level, axis)) {
        return (int)blockDim.x * TILE_VALUES;
    }
    const int across = tiles_along(level.shape, 0);
    const int holder = within / (axis == 0 ? WIDTH : HEIGHT);
    const int line = within - first_cell_of(level.shape, axis, holder);
    const int column = (int)threadIdx.x % across;
    return axis == 0 ? ((int)threadIdx.x - column + holder) * TILE_VALUES + line
                     : (holder * across + column) * TILE_VALUES + line * WIDTH;
}

struct tile {
    relax_cell corner;
    int beside[2][2]; /* by line_at, for each axis and side */
    real own[3][3];
    real scale[3][3];
    real gained_load[HEIGHT][WIDTH];
    real values[HEIGHT][WIDTH];

    __device__ explicit tile(const relax_level &level)
    {
        const int across = tiles_along(level.shape, 0);
        corner = {{first_cell_of(level.shape, 0, (int)threadIdx.x % across),
                   first_cell_of(level.shape, 1, (int)threadIdx.x / across), 0}};
        UNROLL
        for (int axis = 0; axis < 2; axis++) {
            beside[axis][0] = line_at(level, axis, corner.at[axis] - 1);
            beside[axis][1] = line_at(level, axis, corner.at[axis] + (axis == 0 ? WIDTH : HEIGHT));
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

template <bool OVERLAPS>
__global__ __launch_bounds__(MOST_TILES) void sweep_on_chip(relax_level level, uniform_weights weights,
                                                            const real *from, real *to, const real *load,
                                                            int sweeps)
{
    extern __shared__ real copies[];
    for (unsigned i = threadIdx.x; i < TILE_VALUES; i += blockDim.x) {
        copies[blockDim.x * TILE_VALUES + i] = 0;
    }
    tile mine(level);
    UNROLL
    for (int cell = 0; cell < COPY_VALUES; cell++) {
        const int64_t index = shape_index(level.shape, mine.cell_at(cell % WIDTH, cell / WIDTH));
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
        to[shape_index(level.shape, mine.cell_at(cell % WIDTH, cell / WIDTH))] =
            mine.values[cell / WIDTH][cell % WIDTH];
    }
}

size_t shared_bytes_for(relax_shape shape)
{
    return (tiles_in(shape) + 1) * TILE_VALUES * sizeof(real);
}

} // namespace

bool IN_PRECISION(chip_holds)(const relax_level *level)
{
    const relax_shape shape = level->shape;
    return level->weights.by_place != nullptr && level_is_flat(level) && shape.cells[0] >= WIDTH &&
           shape.cells[1] >= HEIGHT && tiles_in(shape) <= MOST_TILES &&
           shared_bytes_for(shape) <= shared_bytes_allowed();
}

void IN_PRECISION(chip_run)(device_stream *stream, const relax_task *jacobi)
{
    const relax_shape shape = jacobi->level.shape;
    const bool overlaps = shape.cells[0] % WIDTH != 0 || shape.cells[1] % HEIGHT != 0;
    const auto kernel = overlaps ? sweep_on_chip<true> : sweep_on_chip<false>;
    allow_shared_bytes(stream, kernel,
                       shared_bytes_allowed()); /* always the same, as other jobs launch it too */
    kernel<<<1, tiles_in(shape), shared_bytes_for(shape), stream->cuda>>>(
        jacobi->level, uniform_weights_of(&jacobi->level), static_cast<const real *>(jacobi->from),
        static_cast<real *>(jacobi->phases % 2 == 0 ? jacobi->from : jacobi->to),
        static_cast<const real *>(jacobi->other), jacobi->phases);
}
