/* Copying, grafting from a list, and distances. */
#include "tests/unit/tree.h"
#include "gpu/kinds/tree/backend.h"

#define ALL_FILES "'tips.txt','trees.nwk','mean_distances.npy','distances.npy'"

static tree_texts texts_of(random_phylogeny input)
{
    return (tree_texts){input.newick, .species = input.species[0] != '\0' ? input.species : NULL};
}

static const char *spec_of(random_phylogeny input, int replicas, const char *files)
{
    return spec_of_texts(texts_of(input), replicas, (int)random_between(0, 9999), files);
}

/* Adds a written tree's distances to `sums`, and returns its length. */
static double check_replica(const phylogeny *input, const char *newick, const float *distances, double *sums)
{
    phylogeny written = read_texts((tree_texts){.tree = newick});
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
    phylogeny_free(&written);
    return length;
}

DEVICE_TEST(tree, the_distances_are_those_of_the_written_trees)
{
    for (int trial = 0; trial < 40; trial++) {
        const int tips = 1 + (int)random_size(30);
        const random_phylogeny input = random_phylogeny_of(tips, trial % 8 == 0 ? 0 : (int)random_size(30));
        const int replicas = (int)random_size(40);
        const json_t *const result = at(engine_run(spec_of(input, replicas, ALL_FILES), 300), "result");
        phylogeny tree = read_texts(texts_of(input));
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
        phylogeny_free(&tree);
    }
}

DEVICE_TEST(tree, grafts_fall_as_in_a_plain_simulation)
{
    for (int trial = 0; trial < 4; trial++) {
        assert_grafts_fall_as(texts_of(random_phylogeny_of(2 + 3 * trial, 20)), 3000, graft_free_species);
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
    phylogeny written = read_texts((tree_texts){.tree = engine_file("trees.nwk").bytes});
    assert_count(written.tip_count, RUNGS + 2);
    phylogeny_free(&written);
}

DEVICE_TEST(tree, labels_and_lengths_come_back_as_they_were_given)
{
    static const char NEWICK[] = "(('O''Brien':0.1,'a, b':1e-07,c_d:0)'x:y':2.5,\xC3\xA9:3)0.95;\n";
    engine_run(spec_of((random_phylogeny){NEWICK, ""}, 1, "'trees.nwk','tips.txt'"), 0);
    assert_text(engine_file("trees.nwk").bytes, NEWICK);
    assert_text(engine_file("tips.txt").bytes, "O'Brien\na, b\nc_d\n\xC3\xA9\n");
}

DEVICE_TEST(tree, a_label_that_only_quotes_keep_whole_is_written_in_them)
{
    static const char NEWICK[] = "('\u2018Ewa':1,'\u00A0a\u00A0':1);\n";
    engine_run(spec_of((random_phylogeny){NEWICK, ""}, 1, "'trees.nwk'"), 0);
    assert_text(engine_file("trees.nwk").bytes, NEWICK);
}

DEVICE_TEST(tree, replicas_take_several_trees_in_turn)
{
    static const char FIRST[] = "((A:1,B:1)G:1,C:2);\n";
    static const char SECOND[] = "(C:4,B:4,A:3);\n";
    const random_phylogeny input = {text_of("%s%s", FIRST, SECOND), ""};
    assert_json(at(engine_run(spec_of(input, 5, "'trees.nwk','distances.npy'"), 1), "result"),
                "{'replicas':5,'nodes':5,'bytes':368,'mismatches':0,'trees':2,'tips':3,'mean_length':7.4}");
    assert_text(engine_file("trees.nwk").bytes, text_of("%s%s%s%s%s", FIRST, SECOND, FIRST, SECOND, FIRST));
    const float *const distances = values_of("distances.npy", 15 * sizeof *distances);
    static const float LAST_TWO[] = {7, 7, 8, 2, 4, 4};
    for (size_t i = 0; i < COUNT_OF(LAST_TWO); i++) {
        cr_assert(distances[9 + i] == LAST_TWO[i]);
    }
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
