/* Grafting by family, pruning, and the measures of sites, each against the manual's words done plainly. */
#include "protocol/kinds/tree/size.h"
#include "tests/unit/tree.h"

#define SITE_FILES "'trees.nwk','communities.csv'"

enum {
    MEASURES = 3
};

static tree_texts texts_of(flora_shape shape, bool prunes)
{
    const random_flora flora = random_flora_of(shape);
    return (tree_texts){flora.newick, flora.species, flora.taxonomy, flora.communities, prunes};
}

static flora_shape small_untidy_shape(void)
{
    return (flora_shape){.tips = 1 + (int)random_size(60),
                         .trees = (int)random_size(4),
                         .rows = (int)random_size(60),
                         .sites = 6,
                         .max_site_species = (int)random_size(60),
                         .is_untidy = true};
}

static int common_ancestor(const plain_tree *tree, int one, int other)
{
    while (!descends(tree, other, one)) {
        one = tree->parent[one];
    }
    return one;
}

static uint32_t genus_of(const phylogeny *input, uint32_t tip)
{
    return tip < input->tip_count ? input->tip_genera[tip] : input->species[tip - input->tip_count].genus;
}

/* The family's branches that are not below the common ancestor of two tips of a genus, from `first_tip` on.
 */
static void allow_between_genera(const plain_tree *tree, const phylogeny *input, const int *tips,
                                 tree_range family, uint32_t first_tip, bool *is_allowed)
{
    bool is_crown[MAX_PLAIN_NODES] = {0};
    for (uint32_t one = first_tip; one < input->tip_count + input->species_count; one++) {
        for (uint32_t other = first_tip; other < one; other++) {
            if (genus_of(input, one) == genus_of(input, other) && is_in_clade(tree, tips[one], family) &&
                is_in_clade(tree, tips[other], family)) {
                is_crown[common_ancestor(tree, tips[one], tips[other])] = true;
            }
        }
    }
    for (int node = 0; node < tree->count; node++) {
        is_allowed[node] = is_in_clade(tree, node, family);
        for (int above = node; above != 0 && is_allowed[node];) {
            above = tree->parent[above];
            is_allowed[node] = !is_crown[above];
        }
    }
}

static void graft_new_genus(plain_tree *tree, const phylogeny *input, double height, int *tips,
                            tree_range species)
{
    uint32_t order[MAX_SAMPLED_TIPS] = {0};
    shuffle_plainly(order, species.first, species.end);
    const tree_range family = phylogeny_clade(input, 0, species.first);
    bool is_allowed[MAX_PLAIN_NODES] = {0};
    allow_between_genera(tree, input, tips, family, 0, is_allowed);
    int first = graft_plainly(tree, is_allowed, height);
    if (first == 0) {
        allow_between_genera(tree, input, tips, family, input->tip_count + input->new_genera[0].species.first,
                             is_allowed);
        first = graft_plainly(tree, is_allowed, height);
    }
    tips[input->tip_count + order[species.first]] = first;
    for (uint32_t step = species.first + 1; step < species.end; step++) {
        for (int node = 0; node < tree->count; node++) {
            is_allowed[node] = node >= first;
        }
        tips[input->tip_count + order[step]] = graft_plainly(tree, is_allowed, height);
    }
}

static void graft_all(plain_tree *tree, const phylogeny *input, double height, int *tips)
{
    graft_free_species(tree, input, height, tips);
    uint32_t order[MAX_SAMPLED_TIPS] = {0};
    for (uint32_t step = 0; step < input->new_genus_count; step++) {
        if (step == input->new_genera[step].family.first) {
            shuffle_plainly(order, step, input->new_genera[step].family.end);
        }
        graft_new_genus(tree, input, height, tips, input->new_genera[order[step]].species);
    }
}

DEVICE_TEST(diversity, new_genera_fall_as_in_a_plain_simulation)
{
    for (int trial = 0; trial < 16; trial++) {
        const flora_shape shape = {.tips = 2 + trial, .trees = 1, .rows = 12, .is_untidy = true};
        assert_grafts_fall_as(texts_of(shape, trial % 2 == 0), 1500, graft_all);
    }
}

/* The tree's first words say which tips are in a genus. */
static void assert_is_clade(const phylogeny *written, const char *genus)
{
    const plain_tree tree = plain_tree_of(written);
    int crown = -1;
    int members = 0;
    for (uint32_t tip = 0; tip < written->tip_count; tip++) {
        if (strncmp(written->labels + phylogeny_tip_label(written, tip), genus, strlen(genus)) == 0) {
            const int node = (int)written->tip_nodes[tip];
            crown = members++ == 0 ? node : common_ancestor(&tree, crown, node);
        }
    }
    int below = 0;
    for (uint32_t tip = 0; tip < written->tip_count; tip++) {
        below += descends(&tree, (int)written->tip_nodes[tip], crown);
    }
    cr_assert(members > 1 && below == members, "%s", genus);
}

DEVICE_TEST(diversity, no_genus_is_split_by_a_new_one)
{
    const tree_texts texts = {
        "(((Aus_a:5,Aus_b:5):1,Bus_a:6)Aceae:1,(Cus_a:6,Cus_b:6)Caceae:1);",
        .species = "species,family\nNus a,Aceae\nMus a,Aceae\nBus b\nAus c\nNus b\nMus b\nBus c\nNus c\n"
                   "Pus a,Caceae\nRus a,Caceae\nPus b\nRus b\n",
    };
    engine_run(spec_of_texts(texts, 300, 1, "'trees.nwk'"), 500);
    char *lines = engine_file("trees.nwk").bytes;
    for (int replica = 0; replica < 300; replica++) {
        phylogeny written = read_texts((tree_texts){.tree = strsep(&lines, "\n")});
        static const char *const GENERA[] = {"Aus", "Bus", "Nus", "Mus", "Pus", "Rus"};
        for (size_t i = 0; i < COUNT_OF(GENERA); i++) {
            assert_is_clade(&written, GENERA[i]);
        }
        phylogeny_free(&written);
    }
}

/* The nodes of a written tree that are these kept tips. */
static void find_tips(const phylogeny *input, const phylogeny *written, const uint32_t *places,
                      uint32_t count, int *nodes)
{
    for (uint32_t i = 0; i < count; i++) {
        nodes[i] = node_named(written, input->labels + phylogeny_tip_label(input, input->kept[places[i]]));
    }
}

/* Returns the pruned tree's length. */
static double check_pruning(const phylogeny *input, const char *whole_text, const char *pruned_text,
                            const float *distances)
{
    phylogeny whole = read_texts((tree_texts){.tree = whole_text});
    phylogeny pruned = read_texts((tree_texts){.tree = pruned_text});
    const plain_tree before = plain_tree_of(&whole);
    const plain_tree after = plain_tree_of(&pruned);
    int old_tips[MAX_PLAIN_NODES] = {0};
    int new_tips[MAX_PLAIN_NODES] = {0};
    find_tips(input, &whole, input->listed, input->kept_count, old_tips);
    find_tips(input, &pruned, input->listed, input->kept_count, new_tips);
    assert_count(pruned.tip_count, input->kept_count);

    bool is_node[MAX_PLAIN_NODES] = {0};
    uint32_t inner_nodes = input->kept_count == 1;
    for (uint32_t one = 0; one < input->kept_count; one++) {
        for (uint32_t other = one + 1; other < input->kept_count; other++) {
            const double length = path_length(&before, old_tips[one], old_tips[other]);
            cr_assert(fabs(path_length(&after, new_tips[one], new_tips[other]) - length) < 1e-10, "%s",
                      pruned_text);
            cr_assert(fabs(*distances++ - length) < 1e-7 * length + 1e-10);
            const int old_node = common_ancestor(&before, old_tips[one], old_tips[other]);
            const int new_node = common_ancestor(&after, new_tips[one], new_tips[other]);
            assert_text(pruned.labels + pruned.nodes[new_node].label,
                        whole.labels + whole.nodes[old_node].label);
            inner_nodes += !is_node[old_node];
            is_node[old_node] = true;
        }
    }
    assert_count(pruned.node_count, input->kept_count + inner_nodes);
    double length = 0;
    for (int node = 0; node < after.count; node++) {
        length += after.length[node];
    }
    phylogeny_free(&whole);
    phylogeny_free(&pruned);
    return length;
}

DEVICE_TEST(diversity, a_pruned_replica_is_the_whole_one_without_the_other_tips)
{
    const int replicas = 4;
    for (int trial = 0; trial < 30; trial++) {
        tree_texts texts = texts_of(small_untidy_shape(), false);
        texts.communities = NULL;
        engine_run(spec_of_texts(texts, replicas, trial, "'trees.nwk'"), 0);
        char *whole = engine_file("trees.nwk").bytes;
        texts.prunes = true;
        const json_t *const outcome =
            engine_run(spec_of_texts(texts, replicas, trial, "'trees.nwk','distances.npy'"), 40);
        char *pruned = engine_file("trees.nwk").bytes;

        phylogeny input = read_texts(texts);
        const size_t pairs = input.kept_count * (input.kept_count - 1) / 2;
        const float *distances = values_of("distances.npy", (size_t)replicas * pairs * sizeof *distances);
        double length = 0;
        for (int replica = 0; replica < replicas; replica++, distances += pairs) {
            length += check_pruning(&input, strsep(&whole, "\n"), strsep(&pruned, "\n"), distances);
        }
        cr_assert(fabs(number_at(outcome, "result.mean_length") - length / replicas) < 1e-9);
        assert_count(integer_at(outcome, "result.bytes"), 0);
        phylogeny_free(&input);
    }
}

static void measure_plainly(const plain_tree *tree, const int *tips, uint32_t count, double *measures)
{
    bool is_on_a_path[MAX_PLAIN_NODES] = {0};
    for (uint32_t one = 0; one < count; one++) {
        for (int node = tips[one]; !is_on_a_path[node]; node = tree->parent[node]) {
            is_on_a_path[node] = true;
            measures[0] += tree->length[node];
        }
        double nearest = INFINITY;
        for (uint32_t other = 0; other < count; other++) {
            if (other != one) {
                const double length = path_length(tree, tips[one], tips[other]);
                measures[1] += length / count / (count - 1);
                nearest = fmin(nearest, length);
            }
        }
        measures[2] += nearest / count;
    }
}

/* `samples` is [replica][measure]. */
static void check_row(char *row, uint32_t species, double (*samples)[MEASURES], int replicas)
{
    strsep(&row, ",");
    assert_count(strtol(strsep(&row, ","), NULL, 10), species);
    for (int measure = 0; measure < (species > 1 ? MEASURES : 1); measure++) {
        double mean = 0;
        double variance = 0;
        for (int replica = 0; replica < replicas; replica++) {
            mean += samples[replica][measure] / replicas;
        }
        for (int replica = 0; replica < replicas; replica++) {
            variance += pow(samples[replica][measure] - mean, 2) / replicas;
        }
        cr_assert(fabs(strtod(strsep(&row, ","), NULL) - mean) < 1e-9, "mean %d", measure);
        cr_assert(fabs(strtod(strsep(&row, ","), NULL) - sqrt(variance)) < 1e-9, "deviation %d", measure);
    }
    cr_assert(species > 1 ? row == NULL : strcmp(row, ",,,") == 0);
}

DEVICE_TEST(diversity, a_sites_measures_are_those_of_the_written_trees)
{
    enum {
        REPLICAS = 7,
        SITES = 6
    };
    for (int trial = 0; trial < 30; trial++) {
        tree_texts texts = texts_of(small_untidy_shape(), trial % 2 == 0);
        if (trial % 6 == 1) {
            texts.species = texts.taxonomy = NULL;
        }
        engine_run(spec_of_texts(texts, REPLICAS, trial, SITE_FILES), 200);
        phylogeny input = read_texts(texts);
        const uint32_t *const starts = input.communities.starts;
        double samples[SITES][REPLICAS][MEASURES] = {0};
        char *lines = engine_file("trees.nwk").bytes;
        for (int replica = 0; replica < REPLICAS; replica++) {
            phylogeny written = read_texts((tree_texts){.tree = strsep(&lines, "\n")});
            const plain_tree tree = plain_tree_of(&written);
            for (int site = 0; site < SITES && starts[SITES] > 0; site++) {
                int tips[MAX_PLAIN_NODES] = {0};
                find_tips(&input, &written, input.communities.members + starts[site],
                          starts[site + 1] - starts[site], tips);
                measure_plainly(&tree, tips, starts[site + 1] - starts[site], samples[site][replica]);
            }
            phylogeny_free(&written);
        }
        char *rows = engine_file("communities.csv").bytes;
        assert_text(strsep(&rows, "\n"), "community,species,pd,pd_sd,mpd,mpd_sd,mntd,mntd_sd");
        for (int site = 0; site < SITES; site++) {
            check_row(strsep(&rows, "\n"), starts[site + 1] - starts[site], samples[site], REPLICAS);
        }
        assert_text(rows, "");
        phylogeny_free(&input);
    }
}

/* Repeating a tree changes no replica, but makes the file one of those that have the other table of minima.
 */
DEVICE_TEST(diversity, a_large_file_gives_the_distances_that_a_small_one_does)
{
    tree_texts texts = texts_of(
        (flora_shape){3001, .trees = 1, .rows = 200, .sites = 4, .max_site_species = 200, .is_untidy = true},
        true);
    blob files[2][2];
    for (int is_large = 0; is_large < 2; is_large++) {
        const json_t *const outcome =
            engine_run(spec_of_texts(texts, 2, 1, "'distances.npy','communities.csv'"), 0);
        cr_assert((integer_at(outcome, "result.nodes") * integer_at(outcome, "result.trees") >
                   TREE_MAX_SMALL_NODES) == is_large);
        files[is_large][0] = engine_file("distances.npy");
        files[is_large][1] = engine_file("communities.csv");
        texts.tree = text_of("%s%s", texts.tree, texts.tree);
    }
    cr_assert(files[0][0].length == files[1][0].length &&
              memcmp(files[0][0].bytes, files[1][0].bytes, files[0][0].length) == 0);
    assert_text(files[0][1].bytes, files[1][1].bytes);
}

DEVICE_TEST(diversity, a_deviation_is_exact_however_small_beside_its_mean)
{
    const tree_texts texts = {"(A:1e9,B:1e9);(A:1000000000.0009765625,B:1e9);",
                              .communities = "s,A,B\nx,1,0\ny,0,1"};
    engine_run(spec_of_texts(texts, 1000, 1, "'communities.csv'"), 0);
    assert_contains(engine_file("communities.csv").bytes,
                    "\nx,1,1000000000.00049,0.00048828125,,,,\ny,1,1000000000,0,,,,\n");
}

/* Where a branch is one unit long, joints coincide with each other and with nodes. */
DEVICE_TEST(diversity, joints_at_one_point_leave_a_valid_tree)
{
    const tree_texts texts = {
        "((Aus_a:1e-30,Aus_b:1e-30,Bus_a:1e-30)Aceae:1,Cus_a:1);",
        "species,family\nAus c\nAus d\nBus a\nBus b\nNus a,Aceae\nNus b\nMus a,Aceae\nMus b\nCus a",
        .communities = "s,Aus c,Nus a,Nus b,Cus a\nall,1,1,1,1", .prunes = true};
    engine_run(spec_of_texts(texts, 200, 1, SITE_FILES), 0);
    phylogeny written = read_texts((tree_texts){.tree = engine_file("trees.nwk").bytes});
    assert_count(written.tree_count, 200);
    assert_count(written.tip_count, 9);
    assert_contains(engine_file("communities.csv").bytes, "\nall,4,2,");
    phylogeny_free(&written);
}

DEVICE_TEST(diversity, neither_the_device_nor_slices_nor_memory_nor_parking_changes_a_bit)
{
    static const char *const FILES[] = {"trees.nwk", "mean_distances.npy", "species.csv", "communities.csv"};
    const flora_shape shape = {400,
                               .trees = 3,
                               .rows = 300,
                               .sites = 9,
                               .max_site_species = 200,
                               .has_pool = true,
                               .is_untidy = true};
    for (int prunes = 0; prunes < 2; prunes++) {
        const char *const spec = spec_of_texts(texts_of(shape, prunes), 23, 1, "'default'");
        const json_t *const whole = engine_run_on_cpu(spec);
        blob files[COUNT_OF(FILES)];
        for (size_t i = 0; i < COUNT_OF(FILES); i++) {
            files[i] = engine_file(FILES[i]);
        }
        attempt plan = {.checkpoints = scratch_path(text_of("checkpoints%d", prunes)),
                        .memory_bytes = 1,
                        .max_steps = 900,
                        .interrupt = INTERRUPT_PARK,
                        .interrupt_in = 12};
        assert_text(string_at(engine_attempt(spec, &plan), "state"), "queued");
        plan = (attempt){plan.checkpoints, .max_steps = 900};
        const json_t *const resumed = engine_attempt(spec, &plan);
        cr_assert(plan.progress_at_start > 0);
        assert_same_json(at(resumed, "result"), at(whole, "result"));
        assert_same_json(at(resumed, "warnings"), at(whole, "warnings"));
        for (size_t i = 0; i < COUNT_OF(FILES); i++) {
            const blob file = engine_file(FILES[i]);
            cr_assert(file.length == files[i].length && memcmp(file.bytes, files[i].bytes, file.length) == 0,
                      "%s", FILES[i]);
        }
    }
}

static int64_t memory_asked_for(const char *spec, attempt plan)
{
    plan.max_steps = INT32_MAX;
    plan.is_counted = true;
    assert_text(string_at(engine_attempt(spec, &plan), "state"), "done");
    return plan.max_asked[RESOURCE_MEMORY] + plan.max_asked[RESOURCE_HOST_MEMORY];
}

DEVICE_TEST(diversity, the_estimate_covers_the_memory_and_a_lack_of_it_fails_cleanly)
{
    const flora_shape shape = {2000, .trees = 3, .rows = 400, .sites = 50, .max_site_species = 200};
    const tree_texts texts = texts_of(shape, true);
    const char *const spec = spec_of_texts(texts, 3, 1, "'default'");
    phylogeny input = read_texts(texts);
    tree_size size = tree_size_of(&input, true);
    phylogeny_free(&input);
    size.replicas = 3;
    const job_cost cost = tree_cost(&size, true, false, true);
    const int64_t asked = memory_asked_for(spec, (attempt){.memory_bytes = 1});

    /* A job takes the first mebibyte of each memory without asking, and on a GPU it has two memories. */
    const double unasked = engine_is_gpu() ? 0x1p21 : 0x1p20;
    const double share = ((double)asked + unasked) / (cost.memory_bytes + cost.host_bytes);
    cr_assert(share > 0.5 && share <= 1, "%g", share);

    for (int part = 1; part < 12; part++) {
        attempt plan = {.memory_bytes = 1, .max_steps = INT32_MAX, .is_counted = true};
        plan.limits[RESOURCE_MEMORY] = plan.limits[RESOURCE_HOST_MEMORY] = asked * part / 25;
        assert_text(string_at(engine_attempt(spec, &plan), "error.code"), "out_of_memory");
    }
}

DEVICE_TEST(diversity, a_pruned_replica_takes_no_memory_for_the_rest_of_the_tree)
{
    const tree_texts texts = texts_of((flora_shape){20000, .trees = 1, .rows = 20}, true);
    const int64_t for_one = memory_asked_for(spec_of_texts(texts, 1, 1, ""), (attempt){0});
    const int64_t for_many = memory_asked_for(spec_of_texts(texts, 101, 1, ""), (attempt){0});
    cr_assert(for_many - for_one < INT64_C(100) * 20 * 250, "%lld more", (long long)(for_many - for_one));
}

DEVICE_TEST(diversity, names_stay_text_in_every_file_and_warning)
{
    const char *const long_name = text_of("\u00AD%097d\u00E9\u00E9", 0);
    const tree_texts texts = {
        "(Aus_a:1,Bus_a:1);",
        text_of("species,genus\n=1+1,Aus\n\"O'x, (y):2;[\"\"z\"\"]\",Aus\n%s\n", long_name),
        .communities = "s,=1+1,\u200BAus a\n@SUM(A1),1,1\n\"a,\"\"b\",0,0\n",
        .prunes = true,
    };
    const json_t *const outcome = engine_run(spec_of_texts(texts, 2, 1, "'default'"), 0);
    assert_text(
        engine_file("species.csv").bytes,
        text_of("species,status\n'=1+1,genus\n\"O'x, (y):2;[\"\"z\"\"]\",genus\n%s,unplaced\n", long_name));
    assert_contains(engine_file("communities.csv").bytes, "\n'@SUM(A1),1,");
    assert_contains(engine_file("communities.csv").bytes, "\n\"a,\"\"b\",0,0,0,,,,\n");
    assert_text(engine_file("tips.txt").bytes, "=1+1\nO'x,_(y):2;[\"z\"]\n");
    phylogeny written = read_texts((tree_texts){.tree = engine_file("trees.nwk").bytes});
    cr_assert(node_named(&written, "=1+1") + node_named(&written, "O'x,_(y):2;[\"z\"]") == 3);
    phylogeny_free(&written);
    assert_contains(string_at(outcome, "warnings.0.detail"), "1 of them, such as \"<U+00AD SOFT HYPHEN>000");
    assert_contains(string_at(outcome, "warnings.1.detail"), "<U+200B ZERO WIDTH SPACE>Aus a");
}
