/* The keys, result and files of `tree`. */
#include "protocol/kinds/tree/spec.h"

#include "protocol/base/memory.h"
#include "protocol/formats/memo.h"
#include "protocol/kinds/tree/read.h"

#include <stdlib.h>

static const double MAX_USUAL_TIPS_IN_ALL = 1 << 20;
static const int64_t MAX_USUAL_MEASURED_TIPS = 2000;

static const char *const KEEP_CHOICES[] = {[TREE_KEEP_ALL] = "all", [TREE_KEEP_SPECIES] = "species", NULL};

static const param PARAMS[] = {
    {PARAM(tree_spec, replicas), .min = 1, .max = INT64_C(1) << 58, .max_is_capacity = true, .required = true,
     .summary = "how many copies to make"},
    {PARAM(tree_spec, tree), .summary = "a Newick or NEXUS file: one tree, or several with the same tips"},
    {PARAM(tree_spec, nodes), .min = 1, .max = INT16_MAX, .max_is_capacity = true,
     .summary = "in place of tree, the benchmark: records of 16 bytes to copy"},
    {PARAM(tree_spec, species),
     .summary = "to graft: a table with the columns species, genus and family; or lines of NAME CLADE"},
    {PARAM(tree_spec, taxonomy), .summary = "a table with the columns genus and family"},
    {PARAM(tree_spec, keep), .choices = KEEP_CHOICES, .default_json = "\"all\"",
     .summary = "the tips of each finished copy: all, or only those in species"},
    {PARAM(tree_spec, communities), .summary = "a table of sites by species, for their PD, MPD and MNTD"},
    {PARAM(tree_spec, seed), .summary = "of the grafts; drawn and recorded if absent"},
    {0},
};

static const param STATUS_COUNTS[] = {
    {"duplicate", PARAM_INTEGER, .required = true, .summary = "an earlier row has the name"},
    {"present", PARAM_INTEGER, .required = true, .summary = "it is a tip already"},
    {"clade", PARAM_INTEGER, .required = true, .summary = "grafted in the clade that it gives"},
    {"genus", PARAM_INTEGER, .required = true, .summary = "grafted in its genus"},
    {"family", PARAM_INTEGER, .required = true, .summary = "grafted in its family"},
    {"unplaced", PARAM_INTEGER, .required = true, .summary = "left out"},
    {0},
};

static const param RESULT[] = {
    {"replicas", PARAM_INTEGER, .required = true, .summary = "the copies that were made"},
    {"nodes", PARAM_INTEGER, .required = true, .summary = "of one copy, before grafting"},
    {"bytes", PARAM_INTEGER, .required = true, .summary = "of all copies; with keep, none are made"},
    {"mismatches", PARAM_INTEGER, .required = true,
     .summary = "the copied records that differ from the original"},
    {"trees", PARAM_INTEGER, .summary = "with tree: how many the file holds"},
    {"tips", PARAM_INTEGER, .summary = "with tree: of one copy, after grafting and pruning"},
    {"mean_length", PARAM_REAL, .summary = "with tree: the total branch length, averaged over the copies"},
    {"statuses", PARAM_STRUCT, .members = STATUS_COUNTS,
     .summary = "with a table of species: its rows by status"},
    {0},
};

static const job_example EXAMPLES[] = {
    {"Two apes that the tree lacks",
     "'tree': "
     "'(((Pan_troglodytes:6,Homo_sapiens:6)Hominini:3,Gorilla_gorilla:9)Homininae:6,Pongo_abelii:15);', "
     "'species': 'Pan_paniscus Pan_troglodytes\\nGorilla_beringei Homininae', 'replicas': 1000"},
    {"The diversity of two sites",
     "'tree': '((Pinus_mugo:30,Pinus_nigra:30):290,(Fagus_sylvatica:80,Quercus_robur:80)Fagaceae:240);', "
     "'species': 'species,family\\nPinus mugo\\nPinus cembra\\nQuercus robur\\nCastanea sativa,Fagaceae', "
     "'communities': 'site,Pinus mugo,Pinus cembra,Quercus robur,Castanea sativa\\n"
     "ridge,1,1,0,0\\nvalley,0,1,1,1', 'keep': 'species', 'replicas': 1000"},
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
    [TREE_SPECIES_CSV] = {"species.csv", "text/csv", "each row's status; usual with a table of species"},
    [TREE_COMMUNITIES_CSV] = {"communities.csv", "text/csv",
                              "each site's PD, MPD and MNTD, with their deviations; usual with communities"},
    {0},
};

static const char *path_of(const source_location *file)
{
    return file->path != NULL ? file->path : "";
}

static bool read_files(tree_spec *spec, const job_inputs *inputs, failure *why)
{
    const source_location tree = job_input(inputs, &spec->tree);
    const source_location species = job_input(inputs, &spec->species);
    const source_location taxonomy = job_input(inputs, &spec->taxonomy);
    const source_location communities = job_input(inputs, &spec->communities);
    const phylogeny_files files = {
        .tree = &tree,
        .species = spec->species.origin != ABSENT ? &species : NULL,
        .taxonomy = spec->taxonomy.origin != ABSENT ? &taxonomy : NULL,
        .communities = spec->communities.origin != ABSENT ? &communities : NULL,
        .prunes = spec->keep.value == TREE_KEEP_SPECIES,
    };
    char *const question = must_format("tree|%p|%s|%p|%s|%p|%s|%d", (const void *)species.text,
                                       path_of(&species), (const void *)taxonomy.text, path_of(&taxonomy),
                                       (const void *)communities.text, path_of(&communities), files.prunes);
    bool is_known = memo_recall(&tree, question, &spec->size, sizeof spec->size);
    if (!is_known && phylogeny_read(&spec->read, &files, why)) {
        spec->size = tree_size_of(&spec->read, files.prunes);
        memo_keep(&tree, question, &spec->size, sizeof spec->size);
        is_known = true;
    }
    free(question);
    return is_known;
}

static bool check(job_spec *job, failure *why)
{
    tree_spec *const spec = job->own;
    if (spec->tree.origin == ABSENT && spec->nodes.origin == ABSENT) {
        return fail(why, FAIL_INVALID, "tree",
                    "give tree, a Newick or NEXUS file; or nodes, for the copying benchmark");
    }
    const bool has_one_input =
        spec->tree.origin != ABSENT
            ? param_drop(&spec->nodes.origin, "nodes", "beside a tree", why)
            : param_drop(&spec->species.origin, "species", "without a tree", why) &&
                  param_drop(&spec->communities.origin, "communities", "without a tree", why);
    if (!has_one_input || spec->species.origin != ABSENT) {
        return has_one_input;
    }
    return param_drop(&spec->taxonomy.origin, "taxonomy", "without species", why) &&
           (spec->keep.value == TREE_KEEP_ALL ||
            param_drop(&spec->keep.origin, "keep", "without species", why));
}

static bool resolve(job_spec *job, const job_inputs *inputs, failure *why)
{
    tree_spec *const spec = job->own;
    if (spec->species.origin != ABSENT) {
        param_draw_seed(&spec->seed);
    }
    const int64_t nodes = spec->nodes.value;
    spec->size = (tree_size){.trees = 1, .nodes = nodes, .most_nodes = nodes, .all_nodes = nodes};
    if (spec->tree.origin != ABSENT && !read_files(spec, inputs, why)) {
        return false;
    }
    tree_size *const size = &spec->size;
    size->replicas = spec->replicas.value;
    const double each = (double)(tree_replica_bytes(size) + tree_pairs(size) + size->members + size->sites);
    return (double)size->replicas * each < 0x1p62 ||
           fail(why, FAIL_TOO_LARGE, "replicas",
                "so many copies would pass 2^62 bytes, or pairs of tips, in all");
}

static void release(void *typed)
{
    tree_spec *const spec = typed;
    phylogeny_free(&spec->read);
}

static output_plan plan_trees(const tree_size *size)
{
    const double replicas = (double)size->replicas;
    const int64_t lengths = size->prunes ? 40 * size->tips : 12 * size->most_nodes + 54 * size->species;
    return (output_plan){.usual = size->rows > 0,
                         .too_big_to_be_usual = replicas * (double)size->tips > MAX_USUAL_TIPS_IN_ALL,
                         .bytes = replicas * (double)(size->name_bytes + lengths)};
}

static output_plan plan_output(const void *typed, int output)
{
    const tree_spec *const spec = typed;
    const tree_size *const size = &spec->size;
    if (spec->tree.origin == ABSENT) {
        return (output_plan){.impossible = "the benchmark has no tree"};
    }
    switch (output) {
    case TREE_TIPS_TXT:
        return (output_plan){.usual = true, .bytes = (double)size->name_bytes};
    case TREE_TREES_NWK:
        return plan_trees(size);
    case TREE_MEAN_DISTANCES_NPY:
        return (output_plan){.usual = true,
                             .too_big_to_be_usual = size->tips > MAX_USUAL_MEASURED_TIPS,
                             .bytes = 8 * (double)tree_pairs(size)};
    case TREE_DISTANCES_NPY:
        return (output_plan){.bytes = 4 * (double)size->replicas * (double)tree_pairs(size)};
    case TREE_SPECIES_CSV:
        return size->has_table
                   ? (output_plan){.usual = true, .bytes = (double)(size->row_name_bytes + 12 * size->rows)}
                   : (output_plan){.impossible = "species is not a table with a column headed species"};
    default:
        return size->sites > 0 ? (output_plan){.usual = true,
                                               .bytes = (double)(size->site_name_bytes + 120 * size->sites)}
                               : (output_plan){.impossible = "the spec has no communities"};
    }
}

static job_cost cost(const void *typed, output_set outputs)
{
    return tree_cost(&((const tree_spec *)typed)->size, output_in(outputs, TREE_MEAN_DISTANCES_NPY),
                     output_in(outputs, TREE_DISTANCES_NPY), output_in(outputs, TREE_TREES_NWK));
}

const job_kind TREE_KIND = {
    .name = "tree",
    .summary =
        "Copies of a phylogeny with missing species grafted at random, and their distances and diversity",
    .examples = EXAMPLES,
    .params = PARAMS,
    .spec_size = sizeof(tree_spec),
    .result = RESULT,
    .outputs = OUTPUTS,
    .check = check,
    .resolve = resolve,
    .release = release,
    .plan_output = plan_output,
    .cost = cost,
};
