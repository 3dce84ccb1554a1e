#include "gpu/kinds/life/soup_report.h"

#include "gpu/runtime/parallel_chunks.h"
#include "protocol/kinds/life/cost.h"

#include <inttypes.h>
#include <math.h>

enum {
    CHUNK_ROWS = 2048
};

bool life_write_soup_header(job_run *run)
{
    if (!run_wants(run, LIFE_SOUPS_CSV)) {
        return true;
    }
    const life_spec *const spec = run->spec->own;
    FILE *const file = run_output(run, LIFE_SOUPS_CSV);
    if (file != NULL) {
        fprintf(file, "seed,generations,population,checksum%s\n",
                spec->until.origin != ABSENT ? ",lifespan,period" : "");
    }
    return file != NULL;
}

typedef struct {
    bool has_fates;
    uint64_t first_seed;
    const life_soup_end *ends;
    int64_t count;
} table_part;

static void format_rows(void *context, int64_t chunk, FILE *text)
{
    const table_part *const part = context;
    for (int64_t k = chunk * CHUNK_ROWS; k < lesser((chunk + 1) * CHUNK_ROWS, part->count); k++) {
        const life_soup_end *const end = &part->ends[k];
        fprintf(text, "%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%016" PRIx64, part->first_seed + (uint64_t)k,
                end->generations, end->population, end->checksum);
        if (end->period != 0) {
            fprintf(text, ",%" PRIu64 ",%" PRIu64 "\n", end->lifespan, end->period);
        } else {
            fputs(part->has_fates ? ",,\n" : "\n", text);
        }
    }
}

bool life_write_soup_rows(job_run *run, uint64_t first, const life_soup_end *ends, int64_t count)
{
    if (!run_wants(run, LIFE_SOUPS_CSV) || count == 0) {
        return true;
    }
    const life_spec *const spec = run->spec->own;
    FILE *const file = run_output(run, LIFE_SOUPS_CSV);
    table_part part = {spec->until.origin != ABSENT, spec->seed.value + first, ends, count};
    return file != NULL && write_parallel_chunks(run, file, divide_up(count, CHUNK_ROWS), format_rows, &part);
}

void life_expect_soups(job_run *run, uint64_t done, uint64_t soups, uint64_t generations)
{
    const double each = (double)life_expected_generations(run->spec->own) + LIFE_SOUP_START_STEPS;
    const double left = fmax((double)soups * each - (double)generations, (double)soups);
    run->steps = done + (uint64_t)fmin(left, 0x1p62);
}

typedef struct {
    seed_field seed;
    integer_field lifespan;
} longest_soup;

/* Written by the table of parameters, so that the seed is spelt as a spec spells it. */
static json_t *longest_to_json(const life_spec *spec, const life_tally *tally)
{
    static const param MEMBERS[] = {{PARAM(longest_soup, seed)}, {PARAM(longest_soup, lifespan)}, {0}};
    const longest_soup longest = {{GIVEN, spec->seed.value + tally->longest_soup},
                                  {GIVEN, (int64_t)tally->longest_lifespan}};
    json_t *const object = json_object();
    params_write(MEMBERS, &longest, object);
    return object;
}

json_t *life_soups_result(job_run *run, const life_tally *tally)
{
    const life_spec *const spec = run->spec->own;
    run->work = (double)spec->width.value * (double)spec->height.value * (double)tally->generations;
    json_t *const result = json_object();
    json_object_set_new(result, "width", json_integer(spec->width.value));
    json_object_set_new(result, "height", json_integer(spec->height.value));
    json_object_set_new(result, "rule", json_string(spec->rule_name.text));
    json_object_set_new(result, "soups", json_integer(spec->soups.value));
    json_object_set_new(result, "mean_population",
                        json_real((double)tally->population / (double)spec->soups.value));
    json_object_set_new(result, "checksum", json_sprintf("%016" PRIx64, tally->checksum));
    if (spec->until.origin != ABSENT) {
        const bool has_any = tally->settled > 0;
        json_object_set_new(result, "settled", json_integer((json_int_t)tally->settled));
        json_object_set_new(result, "mean_lifespan",
                            has_any ? json_real((double)tally->lifespans / (double)tally->settled)
                                    : json_null());
        json_object_set_new(result, "longest", has_any ? longest_to_json(spec, tally) : json_null());
    }
    return result;
}
