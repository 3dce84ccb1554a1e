#include "protocol/json_text.h"
#include "protocol/memory.h"
#include "protocol/sweep.h"
#include "tests/support/checks.h"

static sweep family;

static bool read_sweep(const char *members, failure *why)
{
    sweep_free(&family);
    return sweep_read(&family, parsed(json_text_of("{'kind':'pi',%s}", members)), why);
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
