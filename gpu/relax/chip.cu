/*
 * Jacobi on a small 2-D grid, kept on one multiprocessor for all its sweeps. Each thread holds a tile of
 * 4 x 8 cells and their loads in registers, and the tiles trade their rims through an image of the grid in
 * shared memory.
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
 * The image has a row and a column of zeros, which stand for everything beyond a wall. Within a row, the
 * tiles' first columns come first, then their second, so that neighbouring threads use neighbouring banks.
 */
struct image_layout {
    int tiles_across;
    int pitch;
    int values;

    __host__ __device__ explicit image_layout(relax_shape shape)
        : tiles_across((int)divide_up(shape.cells[0], WIDTH)), pitch(WIDTH * tiles_across + 2),
          values(pitch * (shape.cells[1] + 1))
    {
    }

    __device__ int column(const relax_level &level, int x) const
    {
        const int within = wrap(x, level.shape.cells[0]);
        return within == x || level_wraps(&level, 0) ? within % WIDTH * tiles_across + within / WIDTH : pitch - 1;
    }

    __device__ int row(const relax_level &level, int y) const
    {
        const int within = wrap(y, level.shape.cells[1]);
        return pitch * (within == y || level_wraps(&level, 1) ? within : level.shape.cells[1]);
    }
};

constexpr __device__ bool is_on_rim(int x, int y)
{
    return x == 0 || x == WIDTH - 1 || y == 0 || y == HEIGHT - 1;
}

/* 0 at the first index, 2 at the last, and 1 between. */
constexpr __device__ int third_of(int index, int count)
{
    return (index > 0) + (index == count - 1);
}

struct tile {
    relax_cell corner;
    relax_cell first_own; /* within it: the cells before are its neighbours' */
    int columns[WIDTH + 2]; /* in the image, from the one before the tile */
    int rows[HEIGHT + 2];
    real own[3][3];
    real scale[3][3];
    real gained_load[HEIGHT][WIDTH];
    real values[HEIGHT][WIDTH];

    __device__ int64_t index_of(relax_shape shape, int x, int y) const
    {
        return shape_index(shape, {{corner.at[0] + x, corner.at[1] + y, 0}});
    }

    __device__ bool owns(int x, int y) const
    {
        return x >= first_own.at[0] && y >= first_own.at[1];
    }
};

__device__ __forceinline__ void place_tile(tile &mine, const relax_level &level, const image_layout &image)
{
    const int x = (int)threadIdx.x % image.tiles_across * WIDTH;
    const int y = (int)threadIdx.x / image.tiles_across * HEIGHT;
    mine.corner = {{min(x, level.shape.cells[0] - WIDTH), min(y, level.shape.cells[1] - HEIGHT), 0}};
    mine.first_own = {{x - mine.corner.at[0], y - mine.corner.at[1], 0}};
    UNROLL
    for (int i = 0; i < WIDTH + 2; i++) {
        mine.columns[i] = image.column(level, mine.corner.at[0] + i - 1);
    }
    UNROLL
    for (int j = 0; j < HEIGHT + 2; j++) {
        mine.rows[j] = image.row(level, mine.corner.at[1] + j - 1);
    }
    UNROLL
    for (int part = 0; part < 9; part++) {
        const int i = part % 3;
        const int j = part / 3;
        const relax_cell cell = {{mine.corner.at[0] + i * (WIDTH - 1) / 2, mine.corner.at[1] + j * (HEIGHT - 1) / 2, 0}};
        const place_weights here = weights_at(&level, cell);
        mine.own[j][i] = (real)here.own;
        mine.scale[j][i] = (real)here.scale;
    }
}

/* A tile that has moved back, and its neighbour, read cells from inside each other. */
template <bool OVERLAPS> __device__ __forceinline__ void publish(const tile &mine, real *image)
{
    UNROLL
    for (int y = 0; y < HEIGHT; y++) {
        UNROLL
        for (int x = 0; x < WIDTH; x++) {
            if (OVERLAPS ? mine.owns(x, y) : is_on_rim(x, y)) {
                image[mine.rows[y + 1] + mine.columns[x + 1]] = mine.values[y][x];
            }
        }
    }
}

__device__ __forceinline__ void sweep_tile(tile &mine, const uniform_weights &weights, const real *image)
{
    real old[HEIGHT + 2][WIDTH + 2];
    UNROLL
    for (int j = 0; j < HEIGHT + 2; j++) {
        UNROLL
        for (int i = 0; i < WIDTH + 2; i++) {
            const bool is_inside = i > 0 && i <= WIDTH && j > 0 && j <= HEIGHT;
            old[j][i] = is_inside ? mine.values[j - 1][i - 1] : image[mine.rows[j] + mine.columns[i]];
        }
    }
    UNROLL
    for (int y = 0; y < HEIGHT; y++) {
        UNROLL
        for (int x = 0; x < WIDTH; x++) {
            const neighbourhood u = {old[y + 1][x + 1], {{old[y + 1][x], old[y + 1][x + 2]}, {old[y][x + 1], old[y + 2][x + 1]}, {}}};
            const int i = third_of(x, WIDTH);
            const int j = third_of(y, HEIGHT);
            const real sum = uniform_sum(&weights, 2, mine.gained_load[y][x], is_on_rim(x, y) ? mine.own[j][i] : weights.own, &u);
            mine.values[y][x] = is_on_rim(x, y) ? mine.scale[j][i] * sum : sum;
        }
    }
}

template <bool OVERLAPS>
__global__ __launch_bounds__(MOST_TILES) void sweep_on_chip(relax_level level, uniform_weights weights, const real *from,
                                                            real *to, const real *load, int sweeps)
{
    extern __shared__ real images[]; /* two, used in turn */
    const image_layout image(level.shape);
    for (int i = (int)threadIdx.x; i < 2 * image.values; i += (int)blockDim.x) {
        images[i] = 0;
    }
    tile mine;
    place_tile(mine, level, image);
    UNROLL
    for (int cell = 0; cell < WIDTH * HEIGHT; cell++) {
        const int64_t index = mine.index_of(level.shape, cell % WIDTH, cell / WIDTH);
        mine.values[cell / WIDTH][cell % WIDTH] = from[index];
        mine.gained_load[cell / WIDTH][cell % WIDTH] = weights.gain * load[index];
    }
    __syncthreads();
    publish<OVERLAPS>(mine, images);

    for (int sweep = 0; sweep < sweeps; sweep++) {
        __syncthreads();
        sweep_tile(mine, weights, images + sweep % 2 * image.values);
        publish<OVERLAPS>(mine, images + (sweep + 1) % 2 * image.values);
    }
    UNROLL
    for (int cell = 0; cell < WIDTH * HEIGHT; cell++) {
        if (mine.owns(cell % WIDTH, cell / WIDTH)) {
            to[mine.index_of(level.shape, cell % WIDTH, cell / WIDTH)] = mine.values[cell / WIDTH][cell % WIDTH];
        }
    }
}

int64_t tiles_in(relax_shape shape)
{
    return divide_up(shape.cells[0], WIDTH) * divide_up(shape.cells[1], HEIGHT);
}

size_t shared_bytes_for(relax_shape shape)
{
    return 2 * sizeof(real) * image_layout(shape).values;
}

/* A worker has one device. */
size_t most_shared_bytes()
{
    int index = 0;
    int bytes = 0;
    cudaGetDevice(&index);
    cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, index);
    return bytes;
}

} // namespace

bool IN_PRECISION(chip_holds)(const relax_level *level)
{
    const relax_shape shape = level->shape;
    return level->weights.by_place != nullptr && level_is_flat(level) && shape.cells[0] >= WIDTH &&
           shape.cells[1] >= HEIGHT && tiles_in(shape) <= MOST_TILES && shared_bytes_for(shape) <= most_shared_bytes();
}

void IN_PRECISION(chip_run)(device_stream *stream, const relax_task *jacobi)
{
    const relax_shape shape = jacobi->level.shape;
    const bool overlaps = shape.cells[0] % WIDTH != 0 || shape.cells[1] % HEIGHT != 0;
    const auto kernel = overlaps ? sweep_on_chip<true> : sweep_on_chip<false>;
    allow_shared_bytes(stream, kernel, most_shared_bytes()); /* always the same, as other jobs launch it too */
    kernel<<<1, tiles_in(shape), shared_bytes_for(shape), stream->cuda>>>(
        jacobi->level, uniform_weights_of(&jacobi->level), static_cast<const real *>(jacobi->from),
        static_cast<real *>(jacobi->phases % 2 == 0 ? jacobi->from : jacobi->to),
        static_cast<const real *>(jacobi->other), jacobi->phases);
}
