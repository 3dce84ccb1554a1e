/*
 * One line's system, solved by several lanes of a warp: by all of them, or by two from its ends.
 *
 * Elimination and substitution are both recurrences whose steps are linear maps. So where a whole warp shares
 * a line, a lane composes the maps of its own run of rows, a scan over the lanes gives it what the others
 * hand to it, and it goes on as one thread would.
 */
#pragma once

#include "gpu/device/warp.cuh"
#include "gpu/genetics/diffusion/ops/evolve.h"

constexpr int LINE_ENDS = 2;

/* What some rows make of each part of a scaled_row. Only its ratios matter. */
struct row_map {
    scaled_row of_minor;
    scaled_row of_remainder;
    double of_flux;
};

static __device__ __forceinline__ scaled_row scaled_by(scaled_row row, double factor)
{
    return {row.minor * factor, row.remainder * factor, row.flux * factor};
}

/* By a power of two, which needs no division, so that the minors are near 1. */
static __device__ __forceinline__ row_map normalised(row_map map)
{
    constexpr long long EXPONENT_BITS = 0x7FFLL << 52;
    constexpr long long TWICE_THE_BIAS = 0x7FELL << 52;
    const double size = fabs(map.of_minor.minor) + fabs(map.of_remainder.minor);
    const double factor = __longlong_as_double(TWICE_THE_BIAS - (__double_as_longlong(size) & EXPONENT_BITS));
    return {scaled_by(map.of_minor, factor), scaled_by(map.of_remainder, factor), map.of_flux * factor};
}

static __device__ __forceinline__ scaled_row applied(const row_map &map, scaled_row row)
{
    const double flux = fma(map.of_remainder.flux, row.remainder, map.of_flux * row.flux);
    return {fma(map.of_minor.minor, row.minor, map.of_remainder.minor * row.remainder),
            fma(map.of_minor.remainder, row.minor, map.of_remainder.remainder * row.remainder),
            fma(map.of_minor.flux, row.minor, flux)};
}

static __device__ __forceinline__ row_map map_of_rows(const line_system &line, int first, int end)
{
    row_map map = {{1, 0, 0}, {0, 1, 0}, 1};
#pragma unroll 2
    for (int place = first; place < end; place++) {
        const grid_node node = line.nodes[place];
        const double up = rate_up(&line.forces, &node);
        const double down = rate_down(&line.forces, &node);
        const double given = line.given[place * line.stride];
        map = normalised({next_row(map.of_minor, up, down, given),
                          next_row(map.of_remainder, up, down, given), up * map.of_flux});
    }
    return map;
}

static __device__ __forceinline__ scaled_row from_lane_below(scaled_row row, int distance)
{
    return {__shfl_up_sync(ALL_LANES, row.minor, distance),
            __shfl_up_sync(ALL_LANES, row.remainder, distance),
            __shfl_up_sync(ALL_LANES, row.flux, distance)};
}

/* What the rows of the lanes below hand to this one's. */
static __device__ __forceinline__ scaled_row row_before(row_map map, int lane)
{
    for (int distance = 1; distance < WARP_LANES; distance *= 2) {
        const scaled_row of_minor = from_lane_below(map.of_minor, distance);
        const scaled_row of_remainder = from_lane_below(map.of_remainder, distance);
        const double of_flux = __shfl_up_sync(ALL_LANES, map.of_flux, distance);
        if (lane >= distance) {
            map = normalised({applied(map, of_minor), applied(map, of_remainder), map.of_flux * of_flux});
        }
    }
    const scaled_row before = from_lane_below(map.of_minor, 1);
    return lane > 0 ? scaled_by(before, 1 / before.minor) : scaled_row{1, 0, 0};
}

/* What the rows of the lanes above add to this one's last, whose inverse pivot is given. */
static __device__ __forceinline__ double carried_down(const line_system &line, int first, int end,
                                                      double inverse_pivot, int lane)
{
    /* Its rows hand down offset + slope * what they are handed. */
    double offset = 0;
    double slope = inverse_pivot;
    for (int place = end - 1; place >= first; place--) {
        const double ratio = line.ratios[place * line.ratio_stride];
        offset = ratio * (line.eliminated[place * line.stride] + offset);
        slope *= ratio;
    }
    for (int distance = 1; distance < WARP_LANES; distance *= 2) {
        const double offset_above = __shfl_down_sync(ALL_LANES, offset, distance);
        const double slope_above = __shfl_down_sync(ALL_LANES, slope, distance);
        if (lane + distance < WARP_LANES) {
            offset = fma(slope, offset_above, offset);
            slope *= slope_above;
        }
    }
    const double handed = __shfl_down_sync(ALL_LANES, offset, 1);
    return lane + 1 < WARP_LANES ? inverse_pivot * handed : 0;
}

/* For one deme. */
static __device__ __forceinline__ void solve_by_warp(const diffusion_pass *pass, int part, int line_index)
{
    const int lane = (int)threadIdx.x % WARP_LANES;
    const line_system line = system_of_line(pass, 1, part, 0, line_index);

    /* Odd, to spread the lanes over the banks; and lane 0 has row 1, where mutations enter. */
    const int rows = max((line.extent + WARP_LANES - 1) / WARP_LANES | 1, 3);
    const int first = lane * rows;
    const int end = min(first + rows, line.extent);
    if (lane == 0) {
        mutate_lone_deme(pass, 1, part, line_index);
    }
    scaled_row handed = row_before(map_of_rows(line, first, end), lane);
    const double inverse_pivot = eliminate_rows(&line, first, end, &handed);
    substitute_rows(&line, first, end, carried_down(line, first, end, inverse_pivot, lane));
    if (lane == 0) {
        mutate_lone_deme(pass, 1, part, line_index);
    }
}

static __device__ __forceinline__ line_system reversed(line_system line)
{
    const int last = line.extent - 1;
    line.is_reversed = true;
    line.nodes += last;
    line.given += last * line.stride;
    line.eliminated += last * line.stride;
    line.masses += last * line.stride;
    line.results += last * line.stride;
    line.ratios += last * line.ratio_stride;
    line.stride = -line.stride;
    line.ratio_stride = -line.ratio_stride;
    return line;
}

/*
 * Two lanes eliminate from the line's two ends, which takes no more arithmetic than one would. Where they
 * meet, each half hands on its own flux, and all but its remainder of the flux that it is handed.
 *
 * All the lanes of a warp must call it. Those that have no line give one that exists, but is not wanted.
 */
static __device__ __forceinline__ void solve_from_both_ends(const diffusion_pass *pass, int axis_count,
                                                            int part, int along, int line_index,
                                                            bool is_wanted)
{
    const bool is_upper = threadIdx.x % LINE_ENDS != 0;
    const line_system whole = system_of_line(pass, axis_count, part, along, line_index);
    const line_system line = is_upper ? reversed(whole) : whole;
    const int rows = is_wanted ? (line.extent + is_upper) / 2 : 0;
    scaled_row own = {1, 0, 0};
    const double inverse_pivot = eliminate_rows(&line, 0, rows, &own);
    const double other_remainder = __shfl_xor_sync(ALL_LANES, own.remainder, 1);
    const double other_flux = __shfl_xor_sync(ALL_LANES, own.flux, 1);
    const double returned = 1 - other_remainder;
    const double handed = fma(returned, own.flux, other_flux) / fma(returned, own.remainder, other_remainder);
    substitute_rows(&line, 0, rows, inverse_pivot * handed);
}
