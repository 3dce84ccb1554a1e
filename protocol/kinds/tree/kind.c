/* The keys, result, files and costs of `tree`. */
#include "protocol/kinds/tree/spec.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/formats/memo.h"
#include "protocol/kinds/tree/read.h"

#include <math.h>
#include <stdlib.h>

static const int64_t MAX_BATCH_BYTES = INT64_C(5) << 29;
static const double MAX_USUAL_TIPS_IN_ALL = 1 << 20;
static const int64_t MAX_USUAL_MEASURED_TIPS = 2000;

static const param PARAMS[] = {
    {PARAM(tree_spec, replicas), .min = 1, .max = INT64_C(1) << 58, .max_is_capacity = true, .required = true,
     .summary = "how many copies to make"},
    {PARAM(tree_spec, tree), .summary = "a Newick file of one tree, with named tips and branch lengths"},
    {PARAM(tree_spec, nodes), .min = 1, .max = INT16_MAX, .max_is_capacity = true,
     .summary = "in place of tree, the benchmark: records of 16 bytes to copy"},
    {PARAM(tree_spec, species), .summary = "a file with a line NAME CLADE for each species to graft"},
    {PARAM(tree_spec, seed), .summary = "of the grafts; drawn and recorded if absent"},
    {0},
};

static const param RESULT[] = {
    {"replicas", PARAM_INTEGER, .required = true, .summary = "the copies that were made"},
    {"nodes", PARAM_INTEGER, .required = true, .summary = "of one copy, before grafting"},
    {"bytes", PARAM_INTEGER, .required = true, .summary = "of all copies"},
    {"mismatches", PARAM_INTEGER, .required = true,
     .summary = "the copied records that differ from the original"},
    {"tips", PARAM_INTEGER, .summary = "with tree: of one copy, after grafting"},
    {"mean_length", PARAM_REAL, .summary = "with tree: the total branch length, averaged over the copies"},
    {0},
};

static const job_example EXAMPLES[] = {
    {"Two apes that the tree lacks",
     "'tree': "
     "'(((Pan_troglodytes:6,Homo_sapiens:6)Hominini:3,Gorilla_gorilla:9)Homininae:6,Pongo_abelii:15);', "
     "'species': 'Pan_paniscus Pan_troglodytes\\nGorilla_beringei Homininae', 'replicas': 1000"},
    {"The copying benchmark", "'nodes': 1000, 'replicas': 10000"},
    {0},
};

static const output_kind OUTPUTS[] = {
    [TREE_TIPS_TXT] = {"tips.txt", "text/plain",
                       "the tips' names, in the order of the distances; usual with tree"},
    [TREE_TREES_NWK] = {"trees.nwk", "text/plain",
                        "a Newick tree a line; usual with species, up to 2^20 tips in all"},
    [TREE_MEAN_DISTANCES_NPY] = {"mean_distances.npy", "application/octet-stream",
                                 "float64, each pair's mean distance; usual up to 2000 tips"},
    [TREE_DISTANCES_NPY] = {"distances.npy", "application/octet-stream",
                            "float32, [replica, pair]; on request"},
    {0},
};

static bool read_files(tree_spec *spec, const job_inputs *inputs, failure *why)
{
    const source_location newick = job_input(inputs, &spec->tree);
    const source_location species = job_input(inputs, &spec->species);
    char *const question =
        must_format("tree|%p|%s", (const void *)species.text, species.path != NULL ? species.path : "");
    bool is_known = memo_recall(&newick, question, &spec->size, sizeof spec->size);
    if (!is_known &&
        phylogeny_read(&spec->read, &newick, spec->species.origin != ABSENT ? &species : NULL, why)) {
        const phylogeny *const read = &spec->read;
        spec->size = (tree_size){read->node_count, read->tip_count + read->species_count, read->species_count,
                                 read->label_bytes};
        memo_keep(&newick, question, &spec->size, sizeof spec->size);
        is_known = true;
    }
    free(question);
    return is_known;
}

static bool resolve(job_spec *job, const job_inputs *inputs, failure *why)
{
    tree_spec *const spec = job->own;
    if (spec->tree.origin == ABSENT && spec->nodes.origin == ABSENT) {
        return fail(why, FAIL_INVALID, "tree",
                    "give tree, a Newick file; or nodes, for the copying benchmark");
    }
    if (spec->species.origin != ABSENT) {
        param_draw_seed(&spec->seed);
    }
    spec->size.nodes = spec->nodes.value;
    const bool ok =
        spec->tree.origin == ABSENT
            ? param_drop(&spec->species.origin, "species", "without a tree", why)
            : param_drop(&spec->nodes.origin, "nodes", "beside a tree", why) && read_files(spec, inputs, why);
    if (!ok) {
        return false;
    }
    const double each = (double)(tree_replica_bytes(&spec->size) + tree_pairs(&spec->size));
    return (double)spec->replicas.value * each < 0x1p62 ||
           fail(why, FAIL_TOO_LARGE, "replicas",
                "so many copies would pass 2^62 bytes, or pairs of tips, in all");
}

static void release(void *typed)
{
    tree_spec *const spec = typed;
    phylogeny_free(&spec->read);
}

static output_plan plan_output(const void *typed, int output)
{
    const tree_spec *const spec = typed;
    const tree_size *const size = &spec->size;
    const double replicas = (double)spec->replicas.value;
    if (spec->tree.origin == ABSENT) {
        return (output_plan){.impossible = "the benchmark has no tree"};
    }
    switch (output) {
    case TREE_TIPS_TXT:
        return (output_plan){.usual = true, .bytes = (double)size->label_bytes};
    case TREE_TREES_NWK:
        return (output_plan){.usual = size->species > 0,
                             .too_big_to_be_usual = replicas * (double)size->tips > MAX_USUAL_TIPS_IN_ALL,
                             .bytes = replicas *
                                      (double)(size->label_bytes + 12 * size->nodes + 54 * size->species)};
    case TREE_MEAN_DISTANCES_NPY:
        return (output_plan){.usual = true,
                             .too_big_to_be_usual = size->tips > MAX_USUAL_MEASURED_TIPS,
                             .bytes = 8 * (double)tree_pairs(size)};
    default:
        return (output_plan){.bytes = 4 * replicas * (double)tree_pairs(size)};
    }
}

int64_t tree_replica_bytes(const tree_size *size)
{
    return TREE_RECORD_BYTES * size->nodes +
           (size->species > 0 ? TREE_BYTES_A_GRAFT * (size->species + 1) : 0);
}

int64_t tree_batch_limit(const tree_spec *spec, int64_t extra_bytes)
{
    const int64_t fitting = 1 + extra_bytes / tree_replica_bytes(&spec->size);
    return spec->size.species > 0 ? lesser(spec->replicas.value, fitting) : spec->replicas.value;
}

static job_cost cost(const void *typed, output_set outputs)
{
    const tree_spec *const spec = typed;
    const double replicas = (double)spec->replicas.value;
    const double nodes = (double)spec->size.nodes;
    const double species = (double)spec->size.species;
    const bool wants_means = output_in(outputs, TREE_MEAN_DISTANCES_NPY);
    const double varying_pairs = wants_means ? species * (double)spec->size.tips : 0;

    double tables = 48 * (nodes + species);
    double values = 0;
    if (wants_means || output_in(outputs, TREE_DISTANCES_NPY)) {
        values = (double)tree_pairs(&spec->size) * (output_in(outputs, TREE_DISTANCES_NPY) ? replicas : 1);
        tables += 8 * nodes * (log2(nodes) + 1) + 8 * fmin(values, TREE_VALUES_AT_A_TIME);
    }
    const int64_t each = tree_replica_bytes(&spec->size);
    const int64_t min_batch = tree_batch_limit(spec, 0);
    const int64_t best_batch = tree_batch_limit(spec, MAX_BATCH_BYTES - each);
    const double copying = replicas * nodes * TREE_RECORD_BYTES;
    const double measuring = replicas * varying_pairs + values;
    return (job_cost){
        .memory_bytes = (double)(min_batch * each) + tables + 16 * varying_pairs,
        .extra_bytes = (double)((best_batch - min_batch) * each),
        .host_bytes = 2 * tables + 2 * (double)spec->size.label_bytes,
        .seconds = {[BACKEND_CUDA] =
                        copying / 3e12 + species * fmax(2e-6, replicas * 2e-10) + measuring * 1e-11,
                    [BACKEND_CPU] = copying / 1e10 + species * replicas * 2e-8 + measuring * 2e-9},
    };
}

const job_kind TREE_KIND = {
    .name = "tree",
    .summary = "Copies of a phylogeny, with missing species grafted at random, and their distances",
    .examples = EXAMPLES,
    .params = PARAMS,
    .spec_size = sizeof(tree_spec),
    .result = RESULT,
    .outputs = OUTPUTS,
    .resolve = resolve,
    .release = release,
    .plan_output = plan_output,
    .cost = cost,
};
