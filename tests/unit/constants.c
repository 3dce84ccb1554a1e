/* The common key `constants`. */
#include "protocol/formula/constants.h"
#include "protocol/base/memory.h"
#include "protocol/job/spec.h"
#include "protocol/kinds/kinds.h"
#include "tests/unit/relax.h"

/* Of a relax spec with these constants; "" if there is none. */
static const char *refusal_of(const char *constants)
{
    job_spec spec;
    failure why;
    const bool is_read =
        spec_read(&spec, parsed(json_text_of("{'kind':'relax','cells':4,'constants':%s}", constants)), &why);
    spec_free(&spec);
    return is_read ? "" : text_of("%s (%s) %s", failure_name(why.code), why.field, why.detail);
}

/* The value of a formula in these constants. */
static double value_in(const char *constants, const char *text)
{
    return number_at(
        solve(text_of("'cells':1,'iterations':0,'constants':%s,'initial':'%s'", constants, text)), "mean");
}

/* c0 is c1 + 1, and so on, and the last is 1. */
static const char *chain_of(int count)
{
    json_t *const chain = kept_json(json_object());
    for (int i = 0; i < count; i++) {
        json_object_set_new(chain, text_of("c%d", i),
                            i + 1 < count ? json_sprintf("c%d + 1", i + 1) : json_integer(1));
    }
    return kept(json_dumps(chain, JSON_COMPACT));
}

Test(constants, may_name_each_other_in_any_order)
{
    engine_open(BACKEND_CPU);
    assert_near(value_in("{'big_2':'a*A','a':3,'A':'a + 1','gone':null}", "big_2 + x"), 12.5, 0);
    assert_near(value_in("{'area':'pi*r^2','r':'0.5'}", "4*area"), M_PI, 0);
    assert_near(value_in(chain_of(FORMULA_MAX_CONSTANTS), "c0"), FORMULA_MAX_CONSTANTS, 0);
}

Test(constants, a_name_is_matched_whole_and_may_hide_e)
{
    engine_open(BACKEND_CPU);
    assert_near(value_in("{'e':2,'note':3,'order':5,'sine':7}", "note * order * sine * e * 1e1"), 2100, 0);
    const char *const stem = text_of("n%0*d", FORMULA_MAX_NAME_LENGTH - 2, 0);
    const char *const constants = text_of("{'%sa':1,'%sb':10}", stem, stem);
    assert_near(value_in(constants, text_of("%sa + %sb", stem, stem)), 11, 0);
    assert_contains(refusal_of(text_of("{'%sa':1,'b':'%sab'}", stem, stem)), "means nothing");
}

Test(constants, a_fault_is_refused_by_name)
{
    static const char *const CASES[][2] = {
        {"{'a':'b + 1','b':'2*c','c':'b'}",
         "invalid (constants) constants: b depends on itself (b -> c -> b)"},
        {"{'a':'if(0, a, 1)'}", "a depends on itself (a -> a)"},
        {"{'x':1}", "invalid (constants) constants: x is a variable"},
        {"{'z':1}", "z is a variable"},
        {"{'hypot':1}", "hypot is a function"},
        {"{'not':1}", "not is a function or an operator"},
        {"{'_a':1}", "\"_a\" is not a name"},
        {"{'a b':1}", "is not a name"},
        {"{'':1}", "is not a name"},
        {"{'a':'1/0'}", "a is inf; it must be a finite number"},
        {"{'a':'2*x'}", "constants: a: column 3: \"x\" means nothing"},
        {"{'radius':1,'b':'2*radios'}", "a constant such as radius"},
        {"{'a':true}", "invalid (constants) constants.a must be a number or a formula"},
        {"[1]", "constants must be an object"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(refusal_of(CASES[i][0]), CASES[i][1]);
    }
    assert_contains(refusal_of(chain_of(FORMULA_MAX_CONSTANTS + 1)), "too_large (constants)");
    assert_contains(refusal_of(text_of("{'n%0*d':1}", FORMULA_MAX_NAME_LENGTH, 0)), "too_large (constants)");
    assert_text(refusal_of("{}"), "");
}

Test(constants, a_kind_without_formulas_refuses_them)
{
    job_spec spec;
    failure why;
    cr_assert_not(spec_read(&spec, parsed("{\"kind\":\"pi\",\"samples\":1,\"constants\":{\"a\":1}}"), &why));
    spec_free(&spec);
    assert_text(why.field, "constants");
    assert_contains(why.detail, "does not apply to pi");
}

DEVICE_TEST(constants, reach_every_formula_of_relax)
{
    const json_t *const named = solve(
        "'constants':{'w':2,'k':'w + 1'},'cells':16,'size':'w','origin':['-w',0],'alpha':'k + y','rhs':'k',"
        "'boundary':{'all':{'dirichlet':'w*x'}}");
    const json_t *const written = solve(
        "'cells':16,'size':2,'origin':[-2,0],'alpha':'3 + y','rhs':3,'boundary':{'all':{'dirichlet':'2*x'}}");
    assert_same_json(named, written);
}

Test(constants, reach_every_formula_of_population)
{
    engine_open(BACKEND_CPU);
    const char *const common = "'kind':'population','sites':1e4,'generations':20,'sample':6,'seed':1";
    const json_t *const named = engine_run(
        text_of("{%s,'constants':{'N':64,'mu':'1/(16*N)'},'size':{'pop0':'N + t'},'mutation_rate':'mu'}",
                common),
        0);
    const json_t *const written =
        engine_run(text_of("{%s,'size':'64 + t','mutation_rate':'1/1024'}", common), 0);
    assert_same_json(at(named, "result"), at(written, "result"));
}
