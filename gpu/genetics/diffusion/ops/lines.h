/*
 * The tridiagonal system of one line, (1 - A) x = given, by Gaussian elimination.
 *
 * A conserves mass, so a row's pivot is its rate up plus a remainder, 1 + down * (the last row's remainder
 * over its pivot). That subtracts nothing, and so keeps its digits however long the time step is.
 */
#pragma once

#include "gpu/genetics/diffusion/ops/rates.h"

enum {
    ROWS_AT_A_TIME = 4
};

typedef struct {
    line_forces forces;
    const grid_node *nodes;
    bool is_reversed; /* its rows run from the highest frequency down */
    int extent;
    int stride;
    const double *given;
    double *eliminated;
    double *ratios; /* those of all lines lie side by side, whichever way the lines run */
    int ratio_stride;

    /* Each result is `scale` times the solution, plus `mass_weight` times the mass. */
    const double *masses;
    double *results;
    double scale;
    double mass_weight;
} line_system;

/*
 * What a row hands to the next, times the matrix's leading minor. In that form a row needs no division, and
 * is a linear map.
 */
typedef struct {
    double minor;
    double remainder; /* over the pivot */
    double flux;      /* of the eliminated row, upwards */
} scaled_row;

PORTABLE double scaled_solution(scaled_row last, double given)
{
    return multiply_add(given, last.minor, last.flux);
}

PORTABLE scaled_row next_row(scaled_row last, double up, double down, double given)
{
    const double remainder = multiply_add(down, last.remainder, last.minor);
    const scaled_row next = {multiply_add(up, last.minor, remainder), remainder,
                             up * scaled_solution(last, given)};
    return next;
}

/* A division takes as long as a dozen products. */
PORTABLE void invert_four(const double *numbers, double *inverses)
{
    const double first_pair = numbers[0] * numbers[1];
    const double second_pair = numbers[2] * numbers[3];
    const double inverse = 1 / (first_pair * second_pair);
    inverses[0] = inverse * second_pair * numbers[1];
    inverses[1] = inverse * second_pair * numbers[0];
    inverses[2] = inverse * first_pair * numbers[3];
    inverses[3] = inverse * first_pair * numbers[2];
}

static_assert(ROWS_AT_A_TIME == 4, "invert_four takes their minors");

/* Takes the rows from `first` together, so that their loads overlap. Those from `end` on are not stored. */
PORTABLE void eliminate_some(const line_system *line, int first, int end, scaled_row *last,
                             double *inverse_pivot)
{
    double downs[ROWS_AT_A_TIME];
    double solutions[ROWS_AT_A_TIME];
    double minors[ROWS_AT_A_TIME + 1] = {1};
    scaled_row row = {1, last->remainder, last->flux};
    UNROLL
    for (int k = 0; k < ROWS_AT_A_TIME; k++) {
        const int place = first + k < end ? first + k : first;
        const grid_node node = line->nodes[line->is_reversed ? -place : place];
        const double given = line->given[place * line->stride];
        const double rising = rate_up(&line->forces, &node);
        const double falling = rate_down(&line->forces, &node);
        downs[k] = line->is_reversed ? rising : falling;
        solutions[k] = scaled_solution(row, given);
        if (first + k < end) {
            row = next_row(row, line->is_reversed ? falling : rising, downs[k], given);
        }
        minors[k + 1] = row.minor;
    }
    double inverses[ROWS_AT_A_TIME];
    invert_four(minors + 1, inverses);
    last->remainder = row.remainder * inverses[ROWS_AT_A_TIME - 1];
    last->flux = row.flux * inverses[ROWS_AT_A_TIME - 1];
    UNROLL
    for (int k = 0; k < ROWS_AT_A_TIME; k++) {
        if (first + k < end) {
            line->eliminated[(first + k) * line->stride] = solutions[k] * inverses[k];
            line->ratios[(first + k) * line->ratio_stride] = downs[k] * *inverse_pivot;
            *inverse_pivot = minors[k] * inverses[k];
        }
    }
}

/*
 * `last` is from the row before `first`, with a minor of 1, and becomes the last row's. The first row's ratio
 * lacks the factor of the inverse pivot before it. Returns the last row's inverse pivot.
 */
PORTABLE double eliminate_rows(const line_system *line, int first, int end, scaled_row *last)
{
    double inverse_pivot = 1;
    for (int place = first; place < end; place += ROWS_AT_A_TIME) {
        eliminate_some(line, place, end, last, &inverse_pivot);
    }
    return inverse_pivot;
}

/* From the row `last` down, but not below `first`. Returns what it adds to the next row. */
PORTABLE double substitute_some(const line_system *line, int first, int last, double carried)
{
    double eliminated[ROWS_AT_A_TIME];
    double ratios[ROWS_AT_A_TIME];
    double masses[ROWS_AT_A_TIME];
    UNROLL
    for (int k = 0; k < ROWS_AT_A_TIME; k++) {
        const int place = last - k >= first ? last - k : last;
        eliminated[k] = line->eliminated[place * line->stride];
        ratios[k] = line->ratios[place * line->ratio_stride];
        masses[k] = line->mass_weight != 0 ? line->masses[place * line->stride] : 0;
    }
    UNROLL
    for (int k = 0; k < ROWS_AT_A_TIME; k++) {
        const double solution = eliminated[k] + carried;
        carried = ratios[k] * solution;
        if (last - k >= first) {
            line->results[(last - k) * line->stride] =
                multiply_add(line->scale, solution, line->mass_weight * masses[k]);
        }
    }
    return carried;
}

/* `carried` is what the row `end` adds to the one below it. */
PORTABLE void substitute_rows(const line_system *line, int first, int end, double carried)
{
    for (int last = end - 1; last >= first; last -= ROWS_AT_A_TIME) {
        carried = substitute_some(line, first, last, carried);
    }
}

PORTABLE void solve_rows(const line_system *line)
{
    scaled_row last = {1, 0, 0};
    eliminate_rows(line, 0, line->extent, &last);
    substitute_rows(line, 0, line->extent, 0);
}
