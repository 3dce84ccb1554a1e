#include "gpu/kinds/tree/backend.h"
#include "protocol/base/memory.h"
#include "protocol/kinds/tree/phylogeny.h"
#include "protocol/kinds/tree/read.h"
#include "tests/support/engine.h"
#include "tests/support/phylogenies.h"

#include <stdlib.h>

#define ALL_FILES "'tips.txt','trees.nwk','mean_distances.npy','distances.npy'"

enum {
    MAX_PLAIN_NODES = 400
};

/* A tree of nodes that know only their parents. Node 0 is the root. */
typedef struct {
    int count;
    int parent[MAX_PLAIN_NODES];
    double length[MAX_PLAIN_NODES];
} plain_tree;

static phylogeny read_texts(const char *newick, const char *species)
{
    phylogeny tree;
    failure why = {0};
    const source_location list = {.text = species, .length = species != NULL ? strlen(species) : 0};
    cr_assert(phylogeny_read(&tree, &(source_location){.text = newick, .length = strlen(newick)},
                             species != NULL ? &list : NULL, &why),
              "%s", why.detail);
    kept(tree.nodes);
    kept(tree.species);
    kept(tree.labels);
    return tree;
}

static plain_tree plain_tree_of(const phylogeny *tree)
{
    plain_tree plain = {.count = (int)tree->node_count};
    cr_assert(tree->node_count + 2 * tree->species_count <= MAX_PLAIN_NODES);
    for (int node = 0; node < plain.count; node++) {
        plain.parent[node] = (int)tree->nodes[node].parent;
        plain.length[node] = tree->nodes[node].length;
    }
    return plain;
}

static int node_named(const phylogeny *tree, const char *name)
{
    uint32_t node = 0;
    while (strcmp(tree->labels + tree->nodes[node].label, name) != 0) {
        cr_assert(++node < tree->node_count, "%s is missing", name);
    }
    return (int)node;
}

static bool descends(const plain_tree *tree, int node, int ancestor)
{
    while (node != ancestor && node != 0) {
        node = tree->parent[node];
    }
    return node == ancestor;
}

static double path_length(const plain_tree *tree, int one, int other)
{
    double length = 0;
    for (; !descends(tree, other, one); one = tree->parent[one]) {
        length += tree->length[one];
    }
    for (; other != one; other = tree->parent[other]) {
        length += tree->length[other];
    }
    return length;
}

static double height_of(const plain_tree *tree)
{
    double height = 0;
    for (int node = 0; node < tree->count; node++) {
        height = fmax(height, path_length(tree, 0, node));
    }
    return height;
}

static const void *values_of(const char *name, size_t bytes)
{
    const blob array = engine_file(name);
    cr_assert(array.length > bytes && (array.length - bytes) % 64 == 0 && array.length - bytes < 256, "%s",
              name);
    return array.bytes + array.length - bytes;
}

static const char *spec_of(random_phylogeny input, int replicas, const char *files)
{
    engine_give_file("tree", write_scratch("tree", blob_of(input.newick)));
    engine_give_file("species", write_scratch("species", blob_of(input.species)));
    return text_of("{'kind':'tree','tree':{'upload':1},%s'replicas':%d,'seed':%d,'files':[%s]}",
                   input.species[0] != '\0' ? "'species':{'upload':2}," : "", replicas,
                   (int)random_between(0, 9999), files);
}

/* Adds a written tree's distances to `sums`, and returns its length. */
static double check_replica(const phylogeny *input, const char *newick, const float *distances, double *sums)
{
    const phylogeny written = read_texts(newick, NULL);
    const plain_tree tree = plain_tree_of(&written);
    const plain_tree original = plain_tree_of(input);
    assert_count(written.node_count, input->node_count + 2 * input->species_count);

    int tips[MAX_PLAIN_NODES];
    int count = 0;
    char *names = engine_file("tips.txt").bytes;
    for (const char *name = strsep(&names, "\n"); *name != '\0'; name = strsep(&names, "\n")) {
        const int tip = tips[count++] = node_named(&written, name);
        const bool is_original = count <= (int)input->tip_count;
        const double depth =
            is_original ? path_length(&original, 0, node_named(input, name)) : height_of(&original);
        cr_assert(fabs(path_length(&tree, 0, tip) - depth) < 1e-11, "%s in %s", name, newick);
    }
    assert_count(count, written.tip_count);
    for (int one = 0; one < count; one++) {
        for (int other = one + 1; other < count; other++) {
            const double length = path_length(&tree, tips[one], tips[other]);
            cr_assert(fabs(*distances++ - length) <= 1e-7 * length + 1e-11, "%d and %d in %s", one, other,
                      newick);
            *sums++ += length;
        }
    }
    double length = 0;
    for (int node = 0; node < tree.count; node++) {
        length += tree.length[node];
    }
    return length;
}

DEVICE_TEST(tree, the_distances_are_those_of_the_written_trees)
{
    for (int trial = 0; trial < 40; trial++) {
        const int tips = 1 + (int)random_size(30);
        const random_phylogeny input = random_phylogeny_of(tips, trial % 8 == 0 ? 0 : (int)random_size(30));
        const int replicas = (int)random_size(40);
        const json_t *const result = at(engine_run(spec_of(input, replicas, ALL_FILES), 300), "result");
        const phylogeny tree = read_texts(input.newick, input.species[0] != '\0' ? input.species : NULL);
        assert_count(integer_at(result, "tips"), tree.tip_count + tree.species_count);
        assert_count(integer_at(result, "mismatches"), 0);

        const size_t pairs = (size_t)(integer_at(result, "tips") * (integer_at(result, "tips") - 1) / 2);
        const float *const distances =
            values_of("distances.npy", (size_t)replicas * pairs * sizeof *distances);
        const double *const means = values_of("mean_distances.npy", pairs * sizeof *means);
        double *const sums = kept(must_allocate(pairs * sizeof *sums));
        char *lines = engine_file("trees.nwk").bytes;
        double length = 0;
        for (int replica = 0; replica < replicas; replica++) {
            length += check_replica(&tree, strsep(&lines, "\n"), distances + (size_t)replica * pairs, sums);
        }
        assert_text(lines, "");
        cr_assert(fabs(number_at(result, "mean_length") - length / replicas) < 1e-10);
        for (size_t pair = 0; pair < pairs; pair++) {
            cr_assert(fabs(means[pair] - sums[pair] / replicas) < 1e-10);
        }
    }
}

/* The manual's words. `owner` is, for each branch, the original one that it is part of or grows from. */
static int graft_plainly(plain_tree *tree, int *owner, const tree_species *species, double height)
{
    double weights[MAX_PLAIN_NODES] = {0};
    double total = 0;
    for (int node = 1; node < tree->count; node++) {
        weights[node] =
            owner[node] >= (int)species->first && owner[node] < (int)species->end ? tree->length[node] : 0;
        total += weights[node];
    }
    double along = total * (double)random_between(0, 999999999) / 1e9;
    int host = 1;
    for (; along >= weights[host]; host++) {
        along -= weights[host];
    }
    const int joint = tree->count++;
    const int tip = tree->count++;
    owner[joint] = owner[tip] = owner[host];
    tree->parent[joint] = tree->parent[host];
    tree->parent[host] = tree->parent[tip] = joint;
    tree->length[joint] = along;
    tree->length[host] -= along;
    tree->length[tip] = height - path_length(tree, 0, joint);
    return tip;
}

enum {
    MAX_SAMPLED_TIPS = 32
};

typedef struct {
    double sum[MAX_SAMPLED_TIPS][MAX_SAMPLED_TIPS];
    double sum_of_squares[MAX_SAMPLED_TIPS][MAX_SAMPLED_TIPS];
} distance_sample;

static void sample_plainly(const phylogeny *input, distance_sample *sample)
{
    plain_tree tree = plain_tree_of(input);
    const double height = height_of(&tree);
    int owner[MAX_PLAIN_NODES];
    int tips[MAX_SAMPLED_TIPS] = {0};
    int count = 0;
    for (int node = 0; node < tree.count; node++) {
        owner[node] = node;
        if (phylogeny_is_tip(input, (uint32_t)node)) {
            tips[count++] = node;
        }
    }
    for (uint32_t grafted = 0; grafted < input->species_count;) {
        const int species = (int)random_between(0, input->species_count - 1);
        if (tips[count + species] == 0) {
            tips[count + species] = graft_plainly(&tree, owner, &input->species[species], height);
            grafted++;
        }
    }
    for (int later = 1; later < count + (int)input->species_count; later++) {
        for (int earlier = 0; earlier < later; earlier++) {
            const double length = path_length(&tree, tips[earlier], tips[later]);
            sample->sum[earlier][later] += length;
            sample->sum_of_squares[earlier][later] += length * length;
        }
    }
}

DEVICE_TEST(tree, grafts_fall_as_in_a_plain_simulation)
{
    const int samples = 3000;
    for (int trial = 0; trial < 4; trial++) {
        const random_phylogeny input = random_phylogeny_of(2 + 3 * trial, 20);
        const int tips = (int)integer_at(engine_run(spec_of(input, 4 * samples, "'mean_distances.npy'"), 0),
                                         "result.tips");
        const double *means =
            values_of("mean_distances.npy", (size_t)(tips * (tips - 1) / 2) * sizeof *means);
        const phylogeny tree = read_texts(input.newick, input.species);
        distance_sample sample = {0};
        for (int replica = 0; replica < samples; replica++) {
            sample_plainly(&tree, &sample);
        }
        for (int earlier = 0; earlier < tips; earlier++) {
            for (int later = earlier + 1; later < tips; later++, means++) {
                const double mean = sample.sum[earlier][later] / samples;
                const double variance =
                    fmax(sample.sum_of_squares[earlier][later] / samples - mean * mean, 0);
                cr_assert(fabs(*means - mean) < 5.5 * sqrt(variance / samples) + 0.005, "%g, not %g", *means,
                          mean);
            }
        }
    }
}

DEVICE_TEST(tree, neither_the_device_nor_the_batches_change_a_bit)
{
    static const char *const FILES[] = {"trees.nwk", "mean_distances.npy", "distances.npy"};
    const char *const spec = spec_of(random_phylogeny_of(60, 50), 200 * engine_cpu_threads() + 1, ALL_FILES);
    const json_t *const whole = engine_run_on_cpu(spec);
    blob files[COUNT_OF(FILES)];
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        files[i] = engine_file(FILES[i]);
    }
    assert_same_json(at(engine_run(spec, 5000), "result"), at(whole, "result"));
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        const blob file = engine_file(FILES[i]);
        cr_assert(file.length == files[i].length && memcmp(file.bytes, files[i].bytes, file.length) == 0,
                  "%s", FILES[i]);
    }
}

DEVICE_TEST(tree, the_memory_that_a_job_is_given_changes_no_bit)
{
    const char *const spec = spec_of(random_phylogeny_of(60, 50), 41, "'trees.nwk'");
    const json_t *const whole = engine_run(spec, 0);
    const char *const trees = engine_file("trees.nwk").bytes;
    for (int64_t bytes = 1; bytes < 200000; bytes += 60000) {
        attempt plan = {.memory_bytes = bytes, .max_steps = 1000000};
        assert_same_json(at(engine_attempt(spec, &plan), "result"), at(whole, "result"));
        assert_text(engine_file("trees.nwk").bytes, trees);
        /* Writing a batch's trees ends a slice, so this tells batches of one from larger ones. */
        cr_assert((plan.slices >= 41) == (bytes == 1), "%d slices", plan.slices);
    }
}

Test(tree, replicas_that_pass_a_gpus_batch_are_the_same_as_on_the_cpu)
{
    engine_open(BACKEND_CUDA);
    const char *const spec = spec_of(random_phylogeny_of(20000, 300), 12001, "");
    assert_same_json(at(engine_run(spec, 0), "result"), at(engine_run_on_cpu(spec), "result"));
}

DEVICE_TEST(tree, a_ladder_of_any_depth_is_read_and_written)
{
    enum {
        RUNGS = 200000
    };
    char *const ladder = kept(must_allocate((size_t)20 * RUNGS));
    char *end = stpcpy((char *)memset(ladder, '(', RUNGS) + RUNGS, "t:1");
    for (int rung = 0; rung < RUNGS; rung++) {
        end += sprintf(end, ",t%d:1):1", rung);
    }
    const json_t *const outcome =
        engine_run(spec_of((random_phylogeny){ladder, "new t"}, 1, "'trees.nwk'"), 0);
    cr_assert(fabs(number_at(outcome, "result.mean_length") - (2 * RUNGS + 0.5)) < 0.5);
    assert_count(read_texts(engine_file("trees.nwk").bytes, NULL).tip_count, RUNGS + 2);
}

DEVICE_TEST(tree, labels_and_lengths_come_back_as_they_were_given)
{
    static const char NEWICK[] = "(('O''Brien':0.1,'a, b':1e-07,c_d:0)'x:y':2.5,\xC3\xA9:3)0.95;\n";
    engine_run(spec_of((random_phylogeny){NEWICK, ""}, 1, "'trees.nwk','tips.txt'"), 0);
    assert_text(engine_file("trees.nwk").bytes, NEWICK);
    assert_text(engine_file("tips.txt").bytes, "O'Brien\na, b\nc_d\n\xC3\xA9\n");
}

DEVICE_TEST(tree, a_branch_too_short_for_the_unit_is_warned_of)
{
    assert_json(at(engine_run("{'kind':'tree','tree':'(A:1e6,B:1e-6,C:0);','replicas':1}", 0), "warnings"),
                "[]");
    const json_t *const coarse = engine_run("{'kind':'tree','tree':'(A:1e30,B:1);','replicas':1}", 0);
    assert_text(string_at(coarse, "warnings.0.code"), "coarse_lengths");
}

DEVICE_TEST(tree, the_benchmark_copies_every_record)
{
    for (int trial = 0; trial < 30; trial++) {
        const int nodes = (int)random_size(INT16_MAX);
        const int replicas = (int)random_size(300000 / nodes);
        const json_t *const outcome =
            engine_run(text_of("{'kind':'tree','nodes':%d,'replicas':%d}", nodes, replicas), 99999);
        assert_json(at(outcome, "result"), text_of("{'replicas':%d,'nodes':%d,'bytes':%d,'mismatches':0}",
                                                   replicas, nodes, 16 * nodes * replicas));
    }
}

DEVICE_TEST(tree, the_check_counts_each_corrupted_record)
{
    enum {
        NODES = 7,
        RECORDS = 1001 * NODES
    };
    device_stream *const stream = engine_stream();
    const tree_backend *const side = tree_backend_for(stream);
    tree_record original[NODES];
    for (uint32_t node = 0; node < NODES; node++) {
        original[node] = (tree_record){node + 1, node, node};
    }
    const tree_plan plan = {.nodes = NODES, .original = device_copy_of(stream, original, sizeof original)};
    tree_record *const copies = device_allocate(stream, (RECORDS + 1) * sizeof *copies);
    uint64_t *const total = device_allocate(stream, sizeof *total);
    side->copy(stream, &plan, copies, (tree_span){0, RECORDS});

    static const size_t DAMAGED_BYTES[] = {0, 16 * 1024 + 5, 16 * RECORDS - 1};
    for (size_t damaged = 0; damaged <= COUNT_OF(DAMAGED_BYTES); damaged++) {
        uint64_t mismatches = 0;
        device_clear(stream, total, sizeof *total);
        side->add_mismatches(stream, &plan, copies, (tree_span){0, RECORDS}, total);
        cr_assert(device_read(stream, &mismatches, total, sizeof mismatches));
        assert_count(mismatches, damaged);
        device_write(stream, (char *)copies + DAMAGED_BYTES[damaged % COUNT_OF(DAMAGED_BYTES)], "?", 1);
    }
    tree_record beyond;
    cr_assert(device_read(stream, &beyond, copies + RECORDS, sizeof beyond) && beyond.parent == 0);
    device_release(stream, total);
    device_release(stream, copies);
    device_release(stream, (void *)plan.original);
}
