/*
 * Small grids: a launch would take longer than a generation, so persistent warps exchange halos instead.
 *
 * The grid is cut into square tiles. A warp holds a window of its tile and a halo of 16 cells, so the tile is
 * still valid after a round of 16 generations. The warp then posts the tile's rows to mailboxes in global
 * memory (in practice, L2) and reads its neighbours'. A message carries the number of its round in the same
 * 64-bit word as its 32 cells, so polling for that number is the only synchronisation, and no fence is
 * needed.
 *
 * A lane has SIDE rows of SIDE words. With 2, tiles have up to 32 cells a side, and spread a small grid over
 * the card. With 4 they have up to 96, and less of the work is halo.
 *
 * Invariant: a tile reads from exactly the tiles that read from it, so none gets two rounds ahead of a
 * reader, and double-buffered mailboxes are enough. Warps wait for each other only under a cooperative
 * launch; otherwise each launch runs one round, whose messages are already there.
 */
#pragma once

#include "gpu/kinds/life/backend.h"
#include "gpu/kinds/life/nvrtc/rules.cuh"

#include <cuda/atomic>

constexpr int HALO = 16;                     /* and so the generations in a round */
constexpr int TILE_THREADS = 2 * WARP_LANES; /* few, to spread tiles over the multiprocessors */

using mailbox = cuda::atomic_ref<uint64_t, cuda::thread_scope_device>;

struct span {
    int start;
    int size;
};

template <int SIDE> struct tiling {
    static constexpr int WORDS = SIDE - 1; /* in a row of a tile */
    static constexpr int TILE = 32 * WORDS;

    uint64_t *mailboxes; /* [round % 2][column of words][y % SIDE][y / SIDE], so that lanes read together */
    int width;
    int height;
    int period; /* the width as tiled: a torus narrower than the halo is repeated until it is not */
    int across;
    int down;
    int row_groups; /* of SIDE rows */
    bool torus;

    tiling(const life_grid &grid, bool torus, uint64_t *mailboxes)
        : mailboxes(mailboxes), width((int)grid.width), height((int)grid.height),
          period(torus ? (int)divide_up(HALO, width) * width : width), across((int)divide_up(period, TILE)),
          down((int)divide_up(height, TILE)), row_groups((int)divide_up(height, SIDE)), torus(torus)
    {
    }

    explicit tiling(const life_board *board) : tiling(board->grid, board->torus, board->spare)
    {
    }

    int64_t blocks() const
    {
        return divide_up((int64_t)across * down, TILE_THREADS / WARP_LANES);
    }

    __host__ __device__ int message_count() const
    {
        return across * WORDS * height;
    }

    __device__ uint64_t &slot(uint32_t round, int word, int y) const
    {
        const unsigned row = y;
        return mailboxes[((round % 2 * across * WORDS + word) * SIDE + row % SIDE) * row_groups + row / SIDE];
    }

    /* Tiles share the width evenly. A tile's last word is wide enough for all of its neighbour's halo. */
    __device__ span columns_of(int word) const
    {
        const int column = word / WORDS;
        const int start = (int)((int64_t)column * period / across) + 32 * (word % WORDS);
        return {start, min((int)((int64_t)(column + 1) * period / across) - start, 32)};
    }

    /* The same, less the repeats. */
    __device__ span real_columns_of(int word) const
    {
        const span columns = columns_of(word);
        return {columns.start, min(columns.size, width)};
    }
};

__device__ inline uint64_t message_of(uint32_t round, uint32_t cells)
{
    return (uint64_t)round << 32 | cells;
}

/* A lane's part of its warp's window. */
template <int SIDE> struct window {
    static constexpr int WORDS = tiling<SIDE>::WORDS;

    const tiling<SIDE> &tiles;
    life_word cells[SIDE][SIDE];
    int sources[1 + WORDS + 1]; /* the tile's columns of words, and one on each side */
    int west_size;
    int last_size;          /* of the tile's last word */
    life_word last_counted; /* its cells, less any repeats */
    int y[SIDE];
    bool is_read[SIDE];
    bool is_own[SIDE];
    life_word rows_within[SIDE]; /* these two are of a grid with dead edges */
    life_word columns_within[SIDE];

    __device__ window(const tiling<SIDE> &tiles, int tile, bool torus) : tiles(tiles)
    {
        const int first = tile % tiles.across * WORDS;
        for (int k = 0; k < 1 + WORDS + 1; k++) {
            sources[k] = wrap(first - 1 + k, tiles.across * WORDS);
        }
        west_size = tiles.columns_of(sources[0]).size;
        last_size = tiles.columns_of(sources[WORDS]).size;
        last_counted = low_bits(min(last_size, tiles.width));

        const int left = tiles.columns_of(first).start - HALO;
        const int top = tile / tiles.across * tiles.TILE;
        const int tile_rows = min(+tiles.TILE, tiles.height - top);
        for (int k = 0; k < SIDE; k++) {
            const int offset = lane_index() * SIDE + k - HALO;
            y[k] = wrap(top + offset, tiles.height);
            is_read[k] = offset < tile_rows + HALO && (torus || y[k] == top + offset);
            is_own[k] = offset >= 0 && offset < tile_rows;
            rows_within[k] = is_read[k] ? ~0U : 0;
            columns_within[k] = low_bits(tiles.width - left - 32 * k) & ~low_bits(-left - 32 * k);
        }
    }

    /* Polls until all that the warp reads has come. */
    __device__ __forceinline__ void await(uint32_t round, life_word (&words)[SIDE][1 + WORDS + 1]) const
    {
        bool arrived;
        do {
            arrived = true;
#pragma unroll
            for (int row = 0; row < SIDE; row++) {
#pragma unroll
                for (int k = 0; k < 1 + WORDS + 1; k++) {
                    /* A row that is not read has the mailbox of some other, so the load needs no branch. */
                    const uint64_t message =
                        mailbox(tiles.slot(round, sources[k], y[row])).load(cuda::memory_order_relaxed);
                    words[row][k] = (life_word)message;
                    arrived &= !is_read[row] | (message >> 32 == round);
                }
            }
        } while (!__all_sync(ALL_LANES, arrived));
    }

    template <bool TORUS> __device__ __forceinline__ void receive(uint32_t round)
    {
        life_word words[SIDE][1 + WORDS + 1];
        await(round, words);
#pragma unroll
        for (int row = 0; row < SIDE; row++) {
            life_word *const line = words[row];
            const uint64_t end = line[WORDS] | (uint64_t)line[WORDS + 1] << last_size;
            line[0] <<= 32 - west_size;
            line[WORDS] = (life_word)end;
            line[WORDS + 1] = (life_word)(end >> 32);
#pragma unroll
            for (int k = 0; k < SIDE; k++) {
                const life_word word = __funnelshift_l(line[k], line[k + 1], HALO);
                cells[row][k] = TORUS ? word : gate_all(word, rows_within[row], columns_within[k]);
            }
        }
    }

    template <typename Rule, bool TORUS>
    __device__ __forceinline__ void step(const life_compiled_rule &tables)
    {
        row_word lines[1 + SIDE + 1][SIDE] = {};
#pragma unroll
        for (int row = 0; row < SIDE; row++) {
            const life_word *const own = cells[row];
#pragma unroll
            for (int k = 0; k < SIDE; k++) {
                const life_word west =
                    k > 0 ? __funnelshift_l(own[(k + SIDE - 1) % SIDE], own[k], 1) : own[k] << 1;
                const life_word east =
                    k + 1 < SIDE ? __funnelshift_r(own[k], own[(k + 1) % SIDE], 1) : own[k] >> 1;
                lines[1 + row][k] = row_word_of(west, own[k], east);
            }
        }
        const int lane = lane_index();
#pragma unroll
        for (int k = 0; k < SIDE; k++) {
            lines[0][k].sum = sum_from_lane(lines[SIDE][k].sum, lane - 1);
            lines[SIDE + 1][k].sum = sum_from_lane(lines[1][k].sum, lane + 1);
        }
#pragma unroll
        for (int row = 0; row < SIDE; row++) {
#pragma unroll
            for (int k = 0; k < SIDE; k++) {
                const life_word next =
                    Rule::next_alive(tables, lines[row][k], lines[row + 1][k], lines[row + 2][k]);
                cells[row][k] = TORUS ? next : gate_all(next, rows_within[row], columns_within[k]);
            }
        }
    }

    /* Word k of a row of the tile. `last` is what is kept of the last one. */
    __device__ life_word tile_word(int row, int k, life_word last) const
    {
        return __funnelshift_r(cells[row][k], cells[row][k + 1], HALO) & (k + 1 < WORDS ? ~0U : last);
    }

    __device__ uint32_t population() const
    {
        uint32_t alive = 0;
#pragma unroll
        for (int row = 0; row < SIDE; row++) {
#pragma unroll
            for (int k = 0; k < WORDS; k++) {
                alive += count_live(tile_word(row, k, last_counted) & (is_own[row] ? ~0U : 0));
            }
        }
        return warp_total(alive);
    }

    __device__ void post(uint32_t round) const
    {
#pragma unroll
        for (int row = 0; row < SIDE; row++) {
#pragma unroll
            for (int k = 0; k < WORDS; k++) {
                const uint64_t message = message_of(round, tile_word(row, k, low_bits(last_size)));
                if (is_own[row]) {
                    mailbox(tiles.slot(round, sources[1 + k], y[row]))
                        .store(message, cuda::memory_order_relaxed);
                }
            }
        }
    }

    static __device__ life_row_sum sum_from_lane(life_row_sum sum, int lane)
    {
        return {__shfl_sync(ALL_LANES, sum.ones, lane), __shfl_sync(ALL_LANES, sum.twos, lane)};
    }
};
