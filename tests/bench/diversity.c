/* `tree` from a species table to a table of sites. */
#include "protocol/kinds/tree/read.h"
#include "tests/bench/report.h"
#include "tests/support/phylogenies.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    MPD_COLUMN = 4
};

static const flora_shape PLOTS = {
    .tips = 72570, .trees = 1, .rows = 92, .sites = 100, .max_site_species = 60};
static const flora_shape REGION = {
    .tips = 72570, .trees = 1, .rows = 10000, .sites = 3000, .max_site_species = 400};
static const flora_shape WITH_POOL = {
    .tips = 20000, .trees = 1, .rows = 10000, .sites = 300, .max_site_species = 400, .has_pool = true};
static const flora_shape POSTERIOR = {
    .tips = 1000, .trees = 1000, .rows = 500, .sites = 100, .max_site_species = 200};

/* Of ape and picante on one core, for the first of those. */
static const double R_SECONDS_A_REPLICA = 0.6;

static const char *diversity_spec(random_flora flora)
{
    return text_of("'kind':'tree','tree':{'upload':%" PRId64 "},'species':{'upload':%" PRId64
                   "},'taxonomy':{'upload':%" PRId64 "},'communities':{'upload':%" PRId64
                   "},'keep':'species','seed':1,'files':['default']",
                   upload(blob_of(flora.newick)), upload(blob_of(flora.species)),
                   upload(blob_of(flora.taxonomy)), upload(blob_of(flora.communities)));
}

static const char *sites_of(const json_t *job)
{
    return get_file(integer_at(job, "id"), "communities.csv").bytes;
}

/* The whole job, with its usual files. The CPU back end checks the first replicas, or all. */
static void bench_diversity(const char *name, flora_shape shape, int checked_replicas, double floor)
{
    const char *const spec = diversity_spec(random_flora_of(shape));
    const json_t *const job = best_run(text_of("%s,'replicas':1000", spec), 2);
    const char *const checked = text_of("%s,'replicas':%d", spec, checked_replicas);
    const json_t *const on_gpu = checked_replicas == 1000 ? job : best_run(checked, 1);
    const json_t *const on_cpu = best_run(text_of("%s,'backend':'cpu'", checked), 1);
    report_row((row){name, "s", whole_milliseconds(job) / 1e3, floor > 0 ? "ape and picante" : NULL,
                     1000 * R_SECONDS_A_REPLICA, floor, .less_is_better = true,
                     .answer_is_right = json_equal(at(on_gpu, "result"), at(on_cpu, "result")) &&
                                        strcmp(sites_of(on_gpu), sites_of(on_cpu)) == 0});
}

void bench_diversity_on_gpu(void)
{
    bench_diversity("1,000 x 92 of 72,570 tips, 100 sites", PLOTS, 1000, 1);
    bench_diversity("1,000 x 10,000 of those, 3,000 sites", REGION, 50, 0);
    bench_diversity("1,000 x 10,000, one of 300 sites with all", WITH_POOL, 50, 0);
    bench_diversity("1,000 trees, 500 of 1,000 tips, 100 sites", POSTERIOR, 1000, 0);
}

static source_location location_of(const char *text)
{
    return (source_location){.text = text, .length = strlen(text)};
}

/* Over the pairs of one site, which the job does not visit one by one. */
static double mean_of_pairs(const phylogeny *input, const double *distances, uint32_t site)
{
    const tree_communities *const sites = &input->communities;
    bool *const is_there = kept(calloc(input->kept_count, sizeof *is_there));
    for (uint32_t member = sites->starts[site]; member < sites->starts[site + 1]; member++) {
        is_there[sites->members[member]] = true;
    }
    double sum = 0;
    int pairs = 0;
    for (uint32_t one = 0; one < input->kept_count; one++) {
        for (uint32_t other = one + 1; other < input->kept_count; other++, distances++) {
            const bool counts = is_there[input->listed[one]] && is_there[input->listed[other]];
            sum += counts ? *distances : 0;
            pairs += counts;
        }
    }
    return pairs > 0 ? sum / pairs : 0;
}

static bool mpds_agree_with_distances(const json_t *job, random_flora flora)
{
    const source_location files[] = {location_of(flora.newick), location_of(flora.species),
                                     location_of(flora.taxonomy), location_of(flora.communities)};
    phylogeny input;
    failure why = {0};
    if (!phylogeny_read(&input, &(phylogeny_files){&files[0], &files[1], &files[2], &files[3], true}, &why)) {
        give_up("%s", why.detail);
    }
    const blob array = get_file(integer_at(job, "id"), "mean_distances.npy");
    const size_t pairs = (size_t)input.kept_count * (input.kept_count - 1) / 2;
    const double *const distances = (const double *)(array.bytes + array.length) - pairs;
    const char *cell = sites_of(job);
    bool agree = true;
    for (uint32_t site = 0; site < input.communities.count; site++) {
        cell = strchr(cell, '\n');
        for (int column = 0; column < MPD_COLUMN; column++) {
            cell = strchr(cell, ',') + 1;
        }
        agree &= fabs(strtod(cell, NULL) - mean_of_pairs(&input, distances, site)) < 1e-8;
    }
    phylogeny_free(&input);
    return agree;
}

void bench_diversity_on_cpu(void)
{
    const random_flora flora = random_flora_of(PLOTS);
    const json_t *const job = best_run(text_of("%s,'replicas':1000", diversity_spec(flora)), 2);
    report_row((row){"1,000 x 92 of 72,570 tips, 100 sites", "s", whole_milliseconds(job) / 1e3,
                     "ape and picante", 1000 * R_SECONDS_A_REPLICA, 10, .less_is_better = true,
                     .answer_is_right = mpds_agree_with_distances(job, flora)});
}
