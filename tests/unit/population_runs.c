#include "tests/unit/population_runs.h"

#include "protocol/base/memory.h"

json_t *population_result(const char *members, int64_t max_steps)
{
    return at(engine_run(text_of("{'kind':'population',%s}", members), max_steps), "result");
}

double spectrum_cell(const json_t *result, int index)
{
    return number_at(result, text_of("spectrum.%d", index));
}

npy_table npy_table_of(const char *name)
{
    const blob file = engine_file(name);
    const source_location location = {.text = file.bytes, .length = file.length};
    npy_table read;
    failure why;
    cr_assert(npy_open(&read.array, &location, &why), "%s", why.detail);
    read.values = kept(must_allocate((size_t)(read.array.count + 1) * sizeof *read.values));
    cr_assert(npy_read(&read.array, read.values, (size_t)read.array.count) && npy_close(&read.array, &why));
    return read;
}

double binomial_chance(int trials, int count, double p)
{
    return exp(lgamma(trials + 1) - lgamma(count + 1) - lgamma(trials - count + 1)) * pow(p, count) *
           pow(1 - p, trials - count);
}
