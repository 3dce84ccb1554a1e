#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/formats/npy.h"
#include "protocol/job/spec.h"
#include "protocol/job/sweep.h"
#include "protocol/kinds/kinds.h"
#include "tests/support/checks.h"

static sweep family;

static bool read_sweep(const char *members, failure *why)
{
    sweep_free(&family);
    return sweep_read(&family, KINDS, parsed(json_text_of("{'kind':'pi',%s}", members)), why);
}

Test(sweeps, a_range_includes_its_ends_and_has_no_stray_digits)
{
    static const char *const CASES[][2] = {
        {"{'from':1,'to':3}", "[1,2,3]"},
        {"{'from':'1e3','to':0,'step':-4e2}", "[1000,600,200]"},
        {"{'from':0.1,'to':0.3,'step':0.1}", "[0.1,0.2,0.3]"},
        {"{'from':-0.3,'to':0.1,'step':0.1}", "[-0.3,-0.2,-0.1,0.0,0.1]"},
        {"{'from':9007199254740993,'to':9007199254740994}", "[9007199254740993,9007199254740994]"},
        {"{'from':5,'to':5}", "[5]"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        failure why;
        cr_assert(read_sweep(text_of("'sweep':{'x':%s}", CASES[i][0]), &why), "%s", why.detail);
        assert_text(kept(json_write(family.axes[0].values)), CASES[i][1]);
    }
}

Test(sweeps, the_last_key_varies_fastest_and_a_dotted_one_changes_only_its_child)
{
    failure why;
    cr_assert(
        read_sweep("'seed':7,'dfe':{'mean':1,'shape':0},'sweep':{'a':[1,2],'dfe':{'shape':[3,4,5]}}", &why));
    assert_count(family.count, 6);
    assert_json(kept_json(sweep_child(&family, 4)),
                "{'kind':'pi','seed':7,'a':2,'dfe':{'mean':1,'shape':4}}");
    assert_count(integer_at(family.base, "dfe.shape"), 0);
    cr_assert(sweep_child_seed(&family, 4).origin == ABSENT);
}

Test(sweeps, a_refusal_names_the_cause)
{
    static const char *const CASES[][3] = {
        {"'sweep':[1]", "invalid", "an object of keys"},
        {"'sweep':{}", "invalid", "an object of keys"},
        {"'sweep':{'seed':3}", "invalid", "seed: give a list"},
        {"'sweep':{'seed':[]}", "invalid", "give a list"},
        {"'sweep':{'seed':{'from':1}}", "invalid", "both"},
        {"'sweep':{'seed':{'from':1,'to':2,'stop':1}}", "invalid", "\"step\""},
        {"'sweep':{'seed':{'from':2,'to':1}}", "invalid", "must lead"},
        {"'sweep':{'seed':{'from':1,'to':1,'step':0}}", "invalid", "must lead"},
        {"'sweep':{'seed':{'from':'a','to':1}}", "invalid", "from must be a number"},
        {"'sweep':{'seed':{'from':0,'to':1e5}}", "too_large", "100000"},
        {"'sweep':{'a':{'from':1,'to':400},'b':{'from':1,'to':400}}", "too_large", "100000"},
        {"'sweep':{'kind':['pi']}", "invalid", "cannot be swept"},
        {"'sweep':{'a..b':[1]}", "invalid", "not a key"},
        {"'sweep':{'a':[1],'a.b':[1]}", "invalid", "overlaps"},
        {"'seed':1,'sweep_seed':2,'sweep':{'a':[1]}", "invalid", "does not apply"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        failure why;
        cr_assert_not(read_sweep(CASES[i][0], &why), "%s", CASES[i][0]);
        assert_contains(why.detail, CASES[i][2]);
        assert_text(failure_name(why.code), CASES[i][1]);
    }
}

Test(sweeps, a_new_one_drops_nothing_that_it_was_given)
{
    static const char *const CASES[][2] = {
        {"'kind':'life','sweep':{'density':{'from':0.1,'to':0.9}}", "density: the range is shorter"},
        {"'kind':'life','sweep':{'density':{'from':0.1,'to':0.1}}", NULL},
        {"'kind':'life','sweep':{'density':{'from':0.1,'to':0.9,'step':1}}", NULL},
        {"'kind':'spectrum','selection':-0.1,'sweep':{'selection.west':[0]}",
         "the one value that selection has"},
        {"'kind':'population','size':'9*t','sweep':{'size':{'west':[5]}}", "the one value that size has"},
        {"'kind':'population','dominance':0.5,'sweep':{'dominance.west':[0]}", NULL},
        {"'kind':'population','selection':'0','sweep':{'selection.west':[0]}", NULL},
        {"'kind':'population','size':{'east':9},'sweep':{'size.west':[5]}", NULL},
        {"'kind':'population','size':9,'start':'empty','sweep':{'size':[5],'start.copies':[1]}", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        failure why = {0};
        sweep_free(&family);
        cr_assert(sweep_read(&family, KINDS, parsed(json_text_of("{%s}", CASES[i][0])), &why), "%s",
                  why.detail);
        cr_assert(sweep_check_nothing_is_dropped(&family, KINDS, &why) == (CASES[i][1] == NULL), "%s",
                  CASES[i][0]);
        assert_contains(why.detail, CASES[i][1] != NULL ? CASES[i][1] : "");
    }
}

static bool count_reading(void *context)
{
    ++*(int *)context;
    return true;
}

/* How often the reader asked whether to go on, which is 0 if it read nothing. */
static int readings_to_resolve(const char *text, const char *key, const char *path, json_t *memo,
                               failure *why)
{
    int readings = 0;
    const job_inputs inputs = {kept_json(json_pack("{s:s}", key, path)),
                               {.keep_going = count_reading, .context = &readings, .memo = memo}};
    job_spec spec;
    *why = (failure){0};
    cr_assert(spec_read(&spec, parsed(text), why), "%s", why->detail);
    spec_resolve(&spec, &inputs, why);
    spec_free(&spec);
    return readings;
}

static const char *file_of_sevens(const char *name, const int64_t *shape, int dimensions)
{
    const char *const path = scratch_path(name);
    FILE *const file = fopen(path, "w");
    npy_write_header(file, "|u1", shape, dimensions);
    fputs("\7\7\7\7", file);
    fclose(file);
    return path;
}

Test(sweeps, a_file_is_read_once_and_still_checked_against_each_child)
{
    const struct {
        const char *key;
        const char *path;
        const char *shared;
        const char *children[3]; /* the last does not suit the file */
    } CASES[] = {
        {"pattern",
         write_scratch("glider", blob_of("bo$2bo$3o!")),
         "'kind':'life','generations':1",
         {"'width':9", "'width':8", "'width':2"}},
        {"rhs",
         file_of_sevens("field", (int64_t[]){2, 2}, 2),
         "'kind':'relax'",
         {"'cells':2", "'cells':2,'tolerance':1e-3", "'cells':3"}},
        {"start",
         file_of_sevens("counts", (int64_t[]){4}, 1),
         "'kind':'population','generations':1,'sites':9,'mutation_rate':0",
         {"'size':9", "'size':4", "'size':3"}},
        {"demes",
         "docs/examples/three-demes.yaml",
         "'kind':'population','mutation_rate':1e-9",
         {"'sites':9", "'sites':8", "'sites':8,'sample':{'nobody':2}"}},
    };
    json_t *const memo = kept_json(json_object());
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        for (int child = 0; child < 3; child++) {
            failure why;
            const char *const spec = json_text_of("{%s,%s,'%s':{'upload':1}}", CASES[i].shared,
                                                  CASES[i].children[child], CASES[i].key);
            const int readings = readings_to_resolve(spec, CASES[i].key, CASES[i].path, memo, &why);
            cr_assert(why.code == (child < 2 ? FAIL_NONE : FAIL_INVALID), "%s: %s", spec, why.detail);
            cr_assert(child == 2 || (readings > 0) == (child == 0), "%s", spec);
        }
    }
}
