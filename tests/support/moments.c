#include "tests/support/moments.h"

#include "protocol/base/memory.h"
#include "tests/support/basics.h"

#include <math.h>

static int power_of(const moments *self, int index, int deme)
{
    return self->strides[deme] == 0 ? 0 : index / self->strides[deme] % (self->degree + 1);
}

static size_t table_bytes(const moments *self)
{
    return (size_t)(self->indexes[self->count - 1] + 1) * sizeof(double);
}

moments moments_at_equilibrium(int demes, int degree, double size)
{
    moments made = {.degree = degree};
    int length = 1;
    for (int deme = 0; deme < demes; deme++) {
        made.strides[deme] = length;
        length *= degree + 1;
    }
    made.indexes = kept(must_allocate((size_t)length * sizeof(int)));
    for (int index = 1; index < length; index++) {
        int total = 0;
        for (int deme = 0; deme < demes; deme++) {
            total += power_of(&made, index, deme);
        }
        if (total <= degree) {
            made.indexes[made.count++] = index;
        }
    }
    made.sums = kept(must_allocate(table_bytes(&made)));
    for (int power = 1; power <= degree; power++) {
        made.sums[power] = 4 * size / power;
    }
    return made;
}

static double size_at(const moment_epoch *epoch, int deme, double time)
{
    const double ratio = epoch->end_sizes[deme] > 0 ? epoch->end_sizes[deme] / epoch->sizes[deme] : 1;
    return epoch->sizes[deme] * pow(ratio, time / epoch->generations);
}

/* next = sums + step * (the rates of change of `at`) */
static void take_step(const moments *self, const moment_epoch *epoch, double time, double step,
                      const double *at, double *next)
{
    for (int i = 0; i < self->count; i++) {
        next[self->indexes[i]] = self->sums[self->indexes[i]];
    }
    for (int deme = 0; deme < MOMENT_DEMES && self->strides[deme] > 0; deme++) {
        if (epoch->sizes[deme] == 0) {
            continue;
        }
        const double coalescence = 1 / (4 * size_at(epoch, deme, time));
        next[self->strides[deme]] += step;
        for (const int *index = self->indexes; index < self->indexes + self->count; index++) {
            const int power = power_of(self, *index, deme);
            const int lower = power > 0 ? *index - self->strides[deme] : *index;
            double rate = (power - 1) * coalescence * (at[lower] - at[*index]);
            for (int from = 0; from < MOMENT_DEMES && power > 0; from++) {
                rate += epoch->migration[deme][from] * (at[lower + self->strides[from]] - at[*index]);
            }
            next[*index] += step * power * rate;
        }
    }
}

/* By the midpoint rule, in steps that are short against the fastest rate. */
void moments_evolve(moments *self, moment_epoch epoch)
{
    double fastest = 0;
    for (int deme = 0; deme < MOMENT_DEMES; deme++) {
        if (epoch.sizes[deme] > 0) {
            const double least = fmin(epoch.sizes[deme], size_at(&epoch, deme, epoch.generations));
            double rate = self->degree / (4 * least);
            for (int from = 0; from < MOMENT_DEMES; from++) {
                rate += 2 * epoch.migration[deme][from];
            }
            fastest = fmax(fastest, rate * self->degree);
        }
    }
    const int steps = 400 + (int)(2 * fastest * epoch.generations);
    const double step = epoch.generations / steps;
    double *const middle = kept(must_allocate(table_bytes(self)));
    for (int i = 0; i < steps; i++) {
        take_step(self, &epoch, i * step, step / 2, self->sums, middle);
        take_step(self, &epoch, (i + 0.5) * step, step, middle, self->sums);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the degree */
static double mixed_sum(const moments *self, int others, int power, const double *shares)
{
    double sum = power == 0 ? self->sums[others] : 0;
    for (int from = 0; from < MOMENT_DEMES && power > 0; from++) {
        if (shares[from] != 0) {
            sum += shares[from] * mixed_sum(self, others + self->strides[from], power - 1, shares);
        }
    }
    return sum;
}

void moments_mix(moments *self, int deme, const double *shares)
{
    double *const mixed = kept(must_allocate(table_bytes(self)));
    for (const int *index = self->indexes; index < self->indexes + self->count; index++) {
        const int power = power_of(self, *index, deme);
        mixed[*index] = mixed_sum(self, *index - power * self->strides[deme], power, shares);
    }
    self->sums = mixed;
}

void moments_copy(moments *self, int deme, int from)
{
    double shares[MOMENT_DEMES] = {0};
    shares[from] = 1;
    moments_mix(self, deme, shares);
}

static double ways(int n, int k)
{
    return round(exp(lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)));
}

/* Expands the binomial terms of the demes from `deme` down. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as there are demes */
static double cell_of(const moments *self, const int *chromosomes, int deme, int cell, int index)
{
    if (deme < 0) {
        return self->sums[index];
    }
    const int n = chromosomes[deme];
    const int copies = cell % (n + 1);
    double sum = 0;
    for (int more = 0; more <= n - copies; more++) {
        sum += (more % 2 == 0 ? 1 : -1) * ways(n - copies, more) *
               cell_of(self, chromosomes, deme - 1, cell / (n + 1),
                       index + (copies + more) * self->strides[deme]);
    }
    return ways(n, copies) * sum;
}

double *moments_spectrum(const moments *self, const int *chromosomes)
{
    int cells = 1;
    for (int deme = 0; deme < MOMENT_DEMES; deme++) {
        cells *= chromosomes[deme] + 1;
    }
    double *const spectrum = kept(must_allocate((size_t)cells * sizeof *spectrum));
    for (int cell = 1; cell < cells - 1; cell++) {
        spectrum[cell] = cell_of(self, chromosomes, MOMENT_DEMES - 1, cell, 0);
    }
    return spectrum;
}

#define AFRICAN_MODEL(more_demes, more_migrations)                                                  \
    "{time_units: generations, demes: ["                                                            \
    "{name: YRI, epochs: [{start_size: 7300, end_time: 8800}, {start_size: 12300}]},"               \
    "{name: OOA, ancestors: [YRI], start_time: 5600, epochs: [{start_size: 2100, end_time: 850}]}," \
    "{name: CEU, ancestors: [OOA], epochs: [{start_size: 1000, end_size: 30000}]},"                 \
    "{name: CHB, ancestors: [OOA], epochs: [{start_size: 500, end_size: 54000}]}" more_demes "],"   \
    "migrations: [{demes: [YRI, OOA], rate: 2.5e-4}, {demes: [YRI, CEU], rate: 3e-5},"              \
    "{demes: [YRI, CHB], rate: 2e-5}, {demes: [CEU, CHB], rate: 1e-4}" more_migrations "]}"

const char OUT_OF_AFRICA[] = AFRICAN_MODEL("", "");
const char FIVE_DEMES[] =
    AFRICAN_MODEL(",{name: south, ancestors: [YRI], start_time: 850, epochs: [{start_size: 4000}]},"
                  "{name: north, ancestors: [OOA], epochs: [{start_size: 3000}]}",
                  ",{demes: [YRI, south], rate: 1e-4}, {demes: [CEU, north], rate: 2e-4}");

moments moments_out_of_africa(int demes, int degree)
{
    moments made = moments_at_equilibrium(demes, degree, 7300);
    moments_evolve(&made, (moment_epoch){3200, .sizes = {12300}});
    moments_copy(&made, 1, 0);
    moments_evolve(&made, (moment_epoch){4750, {12300, 2100}, .migration = {{0, 2.5e-4}, {2.5e-4}}});
    moments_copy(&made, 2, 1);
    moment_epoch last = {
        850, {12300, 1000, 500}, {0, 30000, 54000}, {{0, 3e-5, 2e-5}, {3e-5, 0, 1e-4}, {2e-5, 1e-4}}};
    if (demes == MOMENT_DEMES) {
        moments_copy(&made, 3, 0);
        moments_copy(&made, 4, 1);
        last.sizes[3] = 4000;
        last.sizes[4] = 3000;
        last.migration[0][3] = last.migration[3][0] = 1e-4;
        last.migration[1][4] = last.migration[4][1] = 2e-4;
    }
    moments_evolve(&made, last);
    return made;
}
