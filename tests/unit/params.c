/* Parameter tables, through a kind that nests every sort of row. */
#include "protocol/base/memory.h"
#include "protocol/grid/spec.h"
#include "protocol/job/describe.h"
#include "protocol/job/spec.h"
#include "tests/support/checks.h"

enum {
    MAX_REGIONS = 64
};

typedef struct {
    json_field given;
    grid_field h;
    real_field ambient;
} surface;

typedef struct {
    json_field given;
    grid_field where;
    surface surface;
    list_field notes;
} region;

typedef struct {
    grid_spec grid;
    map_field regions;
    formula_field rate;
    seed_field seed;
} toy_spec;

static const param SURFACE_PARAMS[] = {
    {PARAM(surface, h), GRID_FIELD, .required = true, .summary = "its conductance"},
    {PARAM(surface, ambient), .default_json = "20"},
    {0},
};

static const param REGION_PARAMS[] = {
    {PARAM(region, where), GRID_FIELD},
    {PARAM(region, surface), .members = SURFACE_PARAMS},
    {PARAM(region, notes), ITEMS(file_field)},
    {0},
};

static const param SEED_GROUP[] = {{"seed", PARAM_SEED, .offset = 0}, {0}};

static const param TOY_PARAMS[] = {
    {GROUP(toy_spec, grid, GRID_BOX_PARAMS)},
    {PARAM(toy_spec, regions), .max = MAX_REGIONS, .max_is_capacity = true, .variables = GRID_COORDINATES,
     ITEMS(region, .members = REGION_PARAMS)},
    {PARAM(toy_spec, rate)},
    {GROUP(toy_spec, seed, SEED_GROUP)},
    {0},
};

static const job_example EXAMPLES[] = {{"A grid", "'cells': 4"}, {0}};
static const param RESULT[] = {{0}};
static const output_kind OUTPUTS[] = {{0}};
static const job_kind TOY = {
    .name = "toy",
    .summary = "A toy",
    .examples = EXAMPLES,
    .params = TOY_PARAMS,
    .spec_size = sizeof(toy_spec),
    .result = RESULT,
    .outputs = OUTPUTS,
    .formula_variables = GRID_COORDINATES,
};
static const job_kind *const TOYS[] = {&TOY, NULL};

static job_spec job;
static failure why;

/* NULL after a refusal. */
static toy_spec *read_toy(const char *members)
{
    spec_free(&job);
    return spec_read_among(&job, TOYS, parsed(json_text_of("{'kind':'toy',%s}", members)), &why) ? job.own
                                                                                                 : NULL;
}

/* Each names two files, under long keys. */
static const char *many_regions(int count)
{
    const char *regions = "'absent':null";
    for (int i = 0; i < count; i++) {
        regions = text_of("%s,'%0100d':{'surface':{'h':{'upload':%d}},'notes':['text']}", regions, i, i + 1);
    }
    return text_of("'regions':{%s}", regions);
}

Test(params, a_map_keeps_its_order_and_its_objects_get_their_defaults)
{
    const char *const regions =
        "{'b':{'surface':{'h':'2*y'}},'c':null,'a':{'surface':{'h':1,'ambient':'5'}}}";
    const toy_spec *const spec = read_toy(text_of("'regions':%s", regions));
    cr_assert_not_null(spec, "%s", why.detail);
    const region *const items = spec->regions.items;
    assert_count(spec->regions.count, 2);
    assert_text(spec->regions.names[1], "a");
    cr_assert(items[0].surface.ambient.origin == DEFAULTED && items[0].surface.ambient.value == 20);
    cr_assert(items[1].surface.ambient.origin == GIVEN && items[1].surface.ambient.value == 5);
    cr_assert(items[0].where.given.origin == ABSENT);
    cr_assert(formula_evaluate(&items[0].surface.h.formula.program, (const double[]){0, 3, 0}) == 6);

    /* The children of a sweep share nested objects, so reading must not change them. */
    assert_json(at(kept_json(spec_to_json(&job)), "regions"), regions);
}

Test(params, files_may_be_at_any_depth_and_in_any_number)
{
    cr_assert_not_null(read_toy(many_regions(MAX_REGIONS)), "%s", why.detail);
    assert_count(job.inputs.count, 2 * MAX_REGIONS);
    const file_field *const last_upload = job.inputs.named[2 * MAX_REGIONS - 2].file;
    assert_text(last_upload->key, text_of("regions.%0100d.surface.h", MAX_REGIONS - 1));
    assert_count(last_upload->upload, MAX_REGIONS);
    assert_text(job.inputs.named[1].file->key, text_of("regions.%0100d.notes[0]", 0));

    cr_assert_null(read_toy(many_regions(MAX_REGIONS + 1)));
    assert_text(failure_name(why.code), "too_large");
}

Test(params, a_refusal_gives_the_whole_key_and_blames_the_top_one)
{
    static const char *const CASES[][2] = {
        {"[]", "regions must be an object"},
        {"{'a':1}", "regions.a must be an object"},
        {"{'a':{'surfase':{}}}", "regions.a has no key \"surfase\"; did you mean \"surface\"?"},
        {"{'a':{'surface':{}}}", "regions.a.surface needs h"},
        {"{'a':{'surface':{'h':true}}}", "regions.a.surface.h must be a number, a formula, or a .npy file"},
        {"{'a':{'where':'x + t'}}", "regions.a.where: column 5"},
        {"{'a':{'where':{'upload':0}}}", "regions.a.where must be {\"upload\": ID}"},
        {"{'a':{'notes':['',null]}}", "regions.a.notes[1] must be the file's text"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        cr_assert_null(read_toy(text_of("'regions':%s", CASES[i][0])), "%s", CASES[i][0]);
        assert_contains(why.detail, CASES[i][1]);
        assert_text(why.field, "regions");
        assert_text(failure_name(why.code), "invalid");
    }
}

Test(params, the_formulas_of_one_key_are_limited_together)
{
    const char *const longest = text_of("{'where':'%*s'}", FORMULA_MAX_CHARACTERS, "x");
    const char *regions = "'none':{}";
    for (int i = 0; i < MAX_FORMULA_CHARACTERS_A_KEY / FORMULA_MAX_CHARACTERS; i++) {
        regions = text_of("%s,'%d':%s", regions, i, longest);
    }
    cr_assert_not_null(read_toy(text_of("'size':'2*pi','regions':{%s}", regions)), "%s", why.detail);
    cr_assert_null(read_toy(text_of("'regions':{%s,'more':{'where':'x'}}", regions)));
    assert_text(failure_name(why.code), "too_large");
}

Test(params, a_formula_whose_row_names_no_variables_is_left_to_its_kind)
{
    toy_spec *const spec = read_toy("'rate':'k * u','constants':{'k':2}");
    cr_assert_not_null(spec, "%s", why.detail);
    const formula_scope scope = {(const char *const[]){"u", NULL}, job.storage.constants};
    cr_assert(formula_field_parse(&spec->rate, scope, &why), "%s", why.detail);
    cr_assert(formula_evaluate(&spec->rate.program, &(double){3}) == 6);
}

Test(params, the_keys_of_a_group_are_the_kinds_own)
{
    const toy_spec *const spec = read_toy("'size':['2*3',1]");
    cr_assert_not_null(spec, "%s", why.detail);
    cr_assert(((const real_field *)spec->grid.size.items)[0].value == 6);
    spec_offer_seed(&job, (seed_field){DEFAULTED, 7});
    assert_json(at(kept_json(spec_to_json(&job)), "seed"), "7");

    cr_assert_null(read_toy("'cels':4"));
    assert_contains(why.detail, "did you mean \"cells\"");
    cr_assert_null(read_toy("'grid':{}"));

    const json_t *const properties = at(kept_json(describe_kinds(TOYS)), "kinds.0.schema.properties");
    assert_json(at(properties, "cells.type"), "['integer','array']");
    assert_json(at(properties, "regions.additionalProperties.properties.surface.required"), "['h']");
}
