/*
 * Soups of a rule of range 1, up to 2048 cells wide. A block runs one, in shared memory if that holds it.
 *
 * The soup is cut into bands of rows, and each band has a thread for every 64 columns, all in one warp. A
 * thread marches down its rows and updates them in place. It gets the cells beside them by shuffles, and
 * reads the rows just outside its band before any thread starts.
 *
 * In shared memory the threads' words are interleaved, so that no size of soup has bank conflicts.
 *
 * Invariant: a bit that is no cell of the soup is 0.
 */
#pragma once

#include "gpu/kinds/life/nvrtc/rules.cuh"
#include "gpu/kinds/life/ops/slot.h"

/* A thread's rows of one grid, and the two rows round them. */
struct band_view {
    uint64_t *first;
    const uint64_t *above; /* NULL past a dead edge */
    const uint64_t *below;
    int plane_step; /* words; a row has a step for each plane */
};

template <typename Rule> class band
{
    static constexpr int PLANES = life_planes_for(Rule::MAX_STATES);

    struct row_states {
        life_word of_half[2][PLANES];
    };

    struct row_words {
        row_word of_half[2];
    };

    const life_soup_launch &job;
    int planes;
    int column; /* of 64 cells */
    int top;
    int rows; /* 0 for a thread that has no band */
    int lane_west;
    int lane_east;
    int last_bit;
    life_word has_west;     /* 1, or 0 at a dead edge */
    life_word last_cell[2]; /* as a bit of each half; 0 at a dead edge */
    life_word within[2];

    __device__ int pitch() const
    {
        return (int)job.batch.shape.pitch;
    }

    /* `word_of_row(y)` is where this column's word of a row lies. */
    template <typename Find> __device__ band_view view_by(Find word_of_row, int plane_step) const
    {
        const int height = (int)job.batch.shape.height;
        const bool has_above = rows > 0 && (job.batch.torus || top > 0);
        const bool has_below = rows > 0 && (job.batch.torus || top + rows < height);
        return {word_of_row(rows > 0 ? top : 0), has_above ? word_of_row(wrap(top - 1, height)) : nullptr,
                has_below ? word_of_row(wrap(top + rows, height)) : nullptr, plane_step};
    }

    /* Leaves `row` as it is unless `exists`. */
    __device__ row_states load(const uint64_t *word, int plane_step, bool exists, row_states row = {}) const
    {
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++) {
            if (exists && (plane == 0 || plane < planes)) {
                const uint64_t cells = word[plane * plane_step];
                row.of_half[0][plane] = (life_word)cells;
                row.of_half[1][plane] = (life_word)(cells >> 32);
            }
        }
        return row;
    }

    __device__ void store(const row_states &row, uint64_t *word, int plane_step) const
    {
#pragma unroll
        for (int plane = 0; plane < PLANES; plane++) {
            if (plane == 0 || plane < planes) {
                word[plane * plane_step] = (uint64_t)row.of_half[1][plane] << 32 | row.of_half[0][plane];
            }
        }
    }

    /* The cells from other lanes are put in by multiply-adds, which spare the logic pipe. */
    __device__ row_words with_neighbours(const row_states &row) const
    {
        const life_word low = life_alive(Rule::MAX_STATES, row.of_half[0]);
        const life_word high = life_alive(Rule::MAX_STATES, row.of_half[1]);
        const life_word last = (life_word)(((uint64_t)high << 32 | low) >> last_bit);
        const life_word west = __shfl_sync(ALL_LANES, last, lane_west);
        const life_word east = __shfl_sync(ALL_LANES, low & 1, lane_east);
        return {
            {row_word_of(west * has_west + 2 * low, low, east * last_cell[0] + __funnelshift_r(low, high, 1)),
             row_word_of(__funnelshift_l(low, high, 1), high, east * last_cell[1] + (high >> 1))}};
    }

  public:
    __device__ explicit band(const life_soup_launch &job) : job(job)
    {
        const life_grid &shape = job.batch.shape;
        const int lane = team_rank() % WARP_LANES;
        const int bands_in_warp = WARP_LANES / pitch();
        planes = PLANES == 1 ? 1 : shape.planes;
        column = lane % pitch();
        top = (team_rank() / WARP_LANES * bands_in_warp + lane / pitch()) * job.band_rows;
        rows = lane / pitch() < bands_in_warp ? max(min((int)shape.height - top, job.band_rows), 0) : 0;

        const bool is_last = column + 1 == pitch();
        lane_west = column > 0 ? lane - 1 : lane + pitch() - 1;
        lane_east = is_last ? lane - column : lane + 1;
        last_bit = is_last ? (int)(shape.width - 1) % 64 : 63;
        has_west = opaque(job.batch.torus || column > 0);
        for (int half = 0; half < 2; half++) {
            last_cell[half] = (life_word)((uint64_t)(job.batch.torus || !is_last) << last_bit >> 32 * half);
            within[half] = (life_word)(low_bits(last_bit + 1) >> 32 * half);
        }
    }

    __device__ band_view in_slot(uint64_t *grid) const
    {
        return view_by([&](int y) { return grid + y * planes * pitch() + column; }, pitch());
    }

    /* Of the block's first or second grid in shared memory. */
    __device__ band_view on_chip(int index) const
    {
        extern __shared__ uint64_t shared_words[];
        uint64_t *const grid = shared_words + index * job.band_rows * planes * team_size();
        const auto word_of_row = [&](int y) {
            const int number = y / job.band_rows;
            const int bands_in_warp = WARP_LANES / pitch();
            const int thread =
                number / bands_in_warp * WARP_LANES + number % bands_in_warp * pitch() + column;
            return grid + y % job.band_rows * planes * team_size() + thread;
        };
        return view_by(word_of_row, team_size());
    }

    /* Returns `to`. */
    __device__ band_view copy(band_view to, band_view from) const
    {
#pragma unroll 1
        for (int i = 0; i < rows * planes; i++) {
            to.first[i * to.plane_step] = from.first[i * from.plane_step];
        }
        return to;
    }

    __device__ __forceinline__ void step(band_view view) const
    {
        const life_compiled_rule &tables = job.batch.rule;
        const int row_step = planes * view.plane_step;
        team_sync();
        const row_states before = load(view.above, view.plane_step, view.above != nullptr);
        const row_states after = load(view.below, view.plane_step, view.below != nullptr);
        row_states own = load(view.first, view.plane_step, rows > 0);
        team_sync();

        row_words above = with_neighbours(before);
        row_words middle = with_neighbours(own);
        uint64_t *word = view.first;
        uint64_t *next_word = word + row_step;
        row_states next = load(next_word, view.plane_step, rows > 1, after);
#pragma unroll 3
        for (int row = 0; row < job.band_rows; row++) {
            uint64_t *const word_ahead = next_word + row_step;
            const row_states ahead = load(word_ahead, view.plane_step, row + 2 < rows, after);
            const row_words below = with_neighbours(next);
#pragma unroll
            for (int half = 0; half < 2; half++) {
                step_word<Rule>(tables, own.of_half[half], above.of_half[half], middle.of_half[half],
                                below.of_half[half], within[half]);
            }
            if (row < rows) {
                store(own, word, view.plane_step);
            }
            above = middle;
            middle = below;
            own = next;
            next = ahead;
            word = next_word;
            next_word = word_ahead;
        }
    }

    __device__ uint32_t population(const band_view &view) const
    {
        uint32_t count = 0;
#pragma unroll 2
        for (int row = 0; row < rows; row++) {
            const row_states own = load(view.first + row * planes * view.plane_step, view.plane_step, true);
#pragma unroll
            for (int half = 0; half < 2; half++) {
                count += count_live(own.of_half[half][0] | life_dying(Rule::MAX_STATES, own.of_half[half]));
            }
        }
        return count;
    }

    __device__ bool differ(const band_view &one, const band_view &other, int first_row, int end_row) const
    {
        uint64_t differing = 0;
#pragma unroll 2
        for (int i = first_row * planes; i < min(end_row, rows) * planes; i++) {
            differing |= one.first[i * one.plane_step] ^ other.first[i * other.plane_step];
        }
        return __syncthreads_or(differing != 0);
    }

    /* The bands' first rows seldom agree before a soup has settled, and spare a look at the others. */
    __device__ bool are_equal(const band_view &one, const band_view &other) const
    {
        return !differ(one, other, 0, 1) && !differ(one, other, 1, rows);
    }
};

template <typename Rule>
__device__ __forceinline__ life_leg_end run_banded_leg(const life_soup_launch &job, const life_leg &leg)
{
    const band<Rule> own(job);
    band_view cells = own.in_slot(leg.cells);
    band_view copy = own.in_slot(leg.copy);
    if (job.grids_on_chip > 0) {
        cells = own.copy(own.on_chip(0), cells);
    }
    if (job.grids_on_chip > 1) {
        copy = own.copy(own.on_chip(1), copy);
    }

    life_leg_end end = {0, false};
    while (end.generations < leg.generations && !end.has_met_copy) {
        band_view stepped = cells;
#pragma unroll 1
        for (int grid = 0; grid < (leg.stage == LIFE_SLOT_PAIRED ? 2 : 1); grid++, stepped = copy) {
            own.step(stepped);
        }
        end.generations++;
        if (leg.stage == LIFE_SLOT_COUNTING) {
            const uint64_t population = team_sum(own.population(cells));
            if (team_rank() == 0) {
                *life_history_at(leg.history, leg.generation + end.generations) = population;
            }
        }
        end.has_met_copy = life_leg_has_copy(&leg) && own.are_equal(cells, copy);
    }

    if (job.grids_on_chip > 0) {
        own.copy(own.in_slot(leg.cells), cells);
    }
    if (job.grids_on_chip > 1) {
        own.copy(own.in_slot(leg.copy), copy);
    }
    team_sync();
    return end;
}

template <typename Rule> __device__ __forceinline__ void run_banded_soups(const life_soup_launch &job)
{
    run_slot(job.batch, [&](const life_leg &leg) { return run_banded_leg<Rule>(job, leg); });
}
