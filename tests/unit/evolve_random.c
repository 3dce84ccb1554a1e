/* Random models against plain loops, and on a GPU against the CPU in every bit. */
#include "tests/support/plain_evolve.h"
#include "tests/support/random_models.h"
#include "tests/unit/evolve.h"

static void require_near(const char *spec, const char *what, double found, double expected, double tolerance)
{
    if (!(fabs(found - expected) <= tolerance * fmax(1, fabs(expected)))) {
        cr_assert_fail("%s is %.17g, not %.17g, in %s", what, found, expected, spec);
    }
}

static void compare_with_plain(const char *spec, const json_t *result, double tolerance)
{
    const plain_evolution expected = plain_evolve(spec);
    const double *const fields = array_in("final.npy");
    for (int field = 0; field < expected.field_count; field++) {
        const json_t *const found = at(result, field == 0 ? "fields.a" : text_of("fields.f%d", field - 1));
        double sum = 0;
        for (int place = field * expected.cells; place < (field + 1) * expected.cells; place++) {
            require_near(spec, "a cell", fields[place], expected.fields[place], tolerance);
            sum += fields[place];
        }
        require_near(spec, "a mean", number_at(found, "mean"), sum / expected.cells, 1e-13);
        require_near(spec, "a probe", number_at(found, "probes.0"), expected.probes[(ptrdiff_t)2 * field],
                     tolerance);
        require_near(spec, "a probe", number_at(found, "probes.1"), expected.probes[2 * field + 1],
                     tolerance);
    }
    require_near(spec, "m0", number_at(result, "measures.m0"), expected.measures[0],
                 tolerance * expected.cells);
    require_near(spec, "m1", number_at(result, "measures.m1"), expected.measures[1],
                 tolerance * expected.cells);
}

static void try_model(model_recipe recipe)
{
    const char *const spec = random_model(recipe);
    const json_t *const result = at(engine_run(spec, 3), "result");
    if (!recipe.is_single || !recipe.is_rough) {
        compare_with_plain(spec, result, recipe.is_single ? 1e-4 : 1e-11);
    }
    if (engine_is_gpu()) {
        const blob fields = engine_file("final.npy");
        cr_assert(json_equal(result, at(engine_run_on_cpu(spec), "result")), "%s", spec);
        cr_assert(memcmp(fields.bytes, engine_file("final.npy").bytes, fields.length) == 0, "%s", spec);
    }
}

DEVICE_TEST(evolve_random, small_models_agree_with_plain_loops)
{
    for (int trial = 0; trial < 200; trial++) {
        const bool is_single = trial % 3 == 0;
        const bool is_rough = !is_single || (engine_is_gpu() && trial % 2 == 0);
        try_model(
            (model_recipe){.is_single = is_single, .is_rough = is_rough, .steps = (int)random_between(0, 5)});
    }
}

/* Rows longer than a block, blocks that touch no wall, several threads, and sums of several chunks. */
DEVICE_TEST(evolve_random, larger_models_agree_with_plain_loops)
{
    static const model_recipe RECIPES[] = {
        {{3079, 5}, .is_flat = true, .is_single = true, .steps = 2},
        {{2048, 4}, .is_flat = true, .is_rough = true, .steps = 2},
        {{259, 131}, .is_flat = true, .is_rough = true, .steps = 1},
        {{33, 41, 7}, .is_single = true, .steps = 2},
        {{3, 2, 700}, .is_rough = true, .steps = 2},
    };
    for (size_t i = 0; i < COUNT_OF(RECIPES); i++) {
        try_model(RECIPES[i]);
    }
}
