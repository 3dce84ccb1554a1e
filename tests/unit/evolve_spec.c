/* Specs of `evolve`: what is refused, and what is recorded. */
#include "protocol/kinds/kinds.h"
#include "tests/unit/evolve.h"

#define GRID "'cells':8,'steps':2,"
#define NEXT(formula) GRID "'fields':{'u':{'next':'" formula "'}}"
#define HEAT "'fields':{'u':{'rate':'laplace(u)'}}"
#define PERIODIC_IN_X "'boundary':{'left':'periodic','right':'periodic'},"

/* The recorded spec, or NULL after a refusal. */
static json_t *resolve(const char *members, failure *why)
{
    static const double ZEROS[12] = {0};
    const char *const stack =
        write_scratch("stack", npy_of("<f8", false, "1, 2, 3", ZEROS, sizeof ZEROS / 2));
    const char *const slab = write_scratch("slab", npy_of("<f8", false, "2, 2, 3", ZEROS, sizeof ZEROS));
    const job_inputs inputs = {
        .paths = kept_json(json_pack("{s:s, s:s}", "fields.v.initial", stack, "fields.w.initial", slab))};
    job_spec job;
    const bool resolved = spec_read(&job, parsed(json_text_of("{'kind':'evolve',%s}", members)), why) &&
                          spec_resolve(&job, &inputs, why);
    json_t *const recorded = resolved ? kept_json(spec_to_json(&job)) : NULL;
    spec_free(&job);
    return recorded;
}

Test(evolve_specs, a_refusal_names_the_key_and_the_cause)
{
    static const struct {
        const char *members;
        const char *field;
        const char *detail;
        failure_code code; /* unless it is FAIL_INVALID */
    } CASES[] = {
        {NEXT("u + w"), "fields",
         .detail = "fields.u.next: column 5: \"w\" means nothing here; use a field (u), x, y"},
        {NEXT("laplce(u)"), "fields", .detail = "or one of dx, dy, dz, laplace or diffuse?"},
        {NEXT("u(1,0)"), "fields", .detail = "u is a field; its neighbour is written as u[1,0]"},
        {GRID "'fields':{'u':{'initial':'dx(u)'}}", "fields",
         .detail = "column 1: dx takes a field, and this formula may name none"},
        {NEXT("u[3,0]"), "fields", .detail = "column 3: a neighbour may be at most 2 cells away"},
        {NEXT("u[0, -99999999999999999999]"), "fields", .detail = "column 7: a neighbour may be at most 2"},
        {NEXT("u[i,0]"), "fields", .detail = "column 3: expected a whole number of cells"},
        {NEXT("u[0.5,0]"), "fields", .detail = "column 4: expected ',' or ']'"},
        {NEXT("u[0,0,0,0]"), "fields", .detail = "column 8: expected ']'"},
        {NEXT("1 + u[0,0,1]"), "fields", .detail = "column 5: this neighbour needs a z axis"},
        {NEXT("dz(u)"), "fields", .detail = "column 1: dz needs a z axis"},
        {NEXT("u*k"), "fields", .detail = "column 3: k needs a z axis"},
        {NEXT("laplace(u^2)"), "fields",
         .detail = "column 10: laplace takes the name of a field, not a formula"},
        {NEXT("diffuse(2, u)"), "fields", .detail = "column 9: diffuse takes the name of a field"},
        {NEXT("diffuse(u)"), "fields", .detail = "column 10: expected ',' and a second field"},
        {NEXT("dx"), "fields", .detail = "column 3: expected '('"},
        {NEXT("pixel"), "fields", .detail = "column 1: pixel needs an image"},
        {NEXT("u") ",'measure':{'m':'u*random'}", "measure",
         .detail = "measure.m: column 3: random may be used only in"},
        {NEXT("u") ",'every':1,'measure':{'time':'t'}", "measure",
         .detail = "a column of series.csv already"},
        {NEXT("u") ",'method':'rk4'", "method", .detail = "without a rate"},
        {NEXT("u") ",'show':'v'", "show", .detail = "show must be a field (u)"},
        {NEXT("u") ",'time':1", "steps", .detail = "not both"},
        {NEXT("u") ",'constants':{'u':1}", "fields", .detail = "u is both a field and a constant"},
        {NEXT("u") ",'constants':{'random':1}", "constants", .detail = "choose another name"},
        {NEXT("u") ",'files':['animation.gif']", "files", .detail = "needs every"},
        {NEXT("u") ",'precision':'fp32','size':1e-20", "size", .detail = "choose other units or fp64"},
        {NEXT("u") ",'boundary':{'left':{'robin':{'h':1}}}", "boundary", "no Robin walls", FAIL_UNSUPPORTED},
        {NEXT("u") ",'boundary':{'left':{'dirichlet':'u'}}", "boundary", .detail = "use x, y, z or t"},
        {"'cells':8,'steps':20000,'every':2,'fields':{'u':{}},'files':['animation.gif']", "every",
         "10001 frames, and may have 10000; make every at least 3", FAIL_TOO_LARGE},
        {"'cells':8,'fields':{'u':{}}", "steps", .detail = "needs steps or time"},
        {"'cells':8,'time':1e30,'fields':{'u':{}}", "time", "the most is 2^53", FAIL_TOO_LARGE},
        {GRID HEAT, "dt", .detail = "a rate needs dt"},
        {GRID HEAT ",'dt':'-h'", "dt", .detail = "dt is -0.125"},
        {GRID "'fields':{}", "fields", .detail = "an object of fields by name"},
        {GRID "'fields':{'u-1':{}}", "fields", .detail = "is not a name"},
        {GRID "'fields':{'t':{}}", "fields", .detail = "t has a meaning in formulas"},
        {GRID "'fields':{'exp':{}}", "fields", .detail = "exp has a meaning in formulas"},
        {GRID "'dt':1,'fields':{'u':{'rate':1},'v':{'next':1}}", "fields",
         .detail = "u has a rate and v a next"},
        {GRID "'fields':{'u':{'next':1,'value':1}}", "fields", .detail = "only one of rate, next and value"},
        {GRID "'fields':{'u':{'initial':1,'value':1}}", "fields", .detail = "so it has no initial"},
        {GRID "'fields':{'u':{'value':'normal'}}", "fields", .detail = "normal may be used only in"},
        {GRID "'fields':{'u':{'value':'1 + u[1,0]'}}", "fields",
         .detail = "column 5: u cannot be its own value"},
        {GRID "'fields':{'u':{},'v':{'value':'diffuse(w, u)'},'w':{'value':1}}", "fields",
         .detail = "w is a value too"},
        {GRID "'fields':{'u':{},'v':{'initial':'u'}}", "fields",
         .detail = "fields.v.initial: column 1: \"u\" means nothing"},
        {GRID "'fields':{'h':{},'v':{'initial':'2*h'}}", "fields",
         .detail = "column 3: h is a field, which hides"},
        {GRID "'fields':{'s':{'initial':'1.e-3 - e'},'e':{}}", "fields", .detail = "column 9: e is a field"},
        {GRID "'fields':{'u':{'boundary':{'all':{'neumann':'pi'}}},'pi':{}}", "fields",
         .detail = "column 1: pi is a field"},
        {GRID "'boundary':{'left':{'dirichlet':'e'}},'fields':{'e':{}}", "boundary",
         .detail = "column 1: e is a field"},
        {GRID "'dt':'0.1/sqrt(h)','fields':{'h':{}}", "dt", .detail = "column 10: h is a field"},
        {NEXT("-hbar^2*laplace(u)/hbar") ",'precision':'fp32','constants':{'hbar':1e-34}", "fields",
         .detail = "fields.u.next: a part of it is -1e-68, which fp32 cannot hold"},
        {NEXT("u") ",'precision':'fp32','boundary':{'left':{'dirichlet':'1e-50*(1+t)*1e30'}}", "boundary",
         .detail = "a part of it is 1e-50"},
        {NEXT("y") ",'precision':'fp32','origin':[0,5e6]", "origin",
         .detail = "fields.u.next names y, which fp32 holds only"},
        {"'cells':8,'time':1,'constants':{'dt':0.01},'fields':{'u':{'next':'u - dt*u'}}", "constants",
         .detail = "fields.u.next names the constant dt, 0.01, but each step adds 1"},
        {"'steps':0,'fields':{'v':{'initial':{'upload':1}}}", "cells",
         .detail = "give cells as [3, 2, 1] or [3, 2]"},
        {"'cells':[3,2],'steps':0,'fields':{'v':{'initial':{'job':1,'file':'frames.npy'}}}", "fields",
         .detail = "but (2, 3) is wanted"},
        {NEXT("u/(dt*1e-20)") ",'precision':'fp32','dt':1e-20", "fields", .detail = "a part of it is 1e-40"},
        {NEXT("u") ",'precision':'fp32','measure':{'m':'u + 1e30*1e30'}", "measure",
         .detail = "a part of it is 1e+60"},
        {GRID "'fields':{'u':{'boundary':{'all':'periodic'}}}", "fields",
         .detail = "the job's left wall is not periodic"},
        {GRID PERIODIC_IN_X "'fields':{'u':{'boundary':{'right':{'neumann':0}}}}", "fields",
         .detail = "right wall is periodic"},
        {GRID "'boundary':{'all':'periodic'},'fields':{'u':{'boundary':{'all':{'neumann':0}}}}", "fields",
         .detail = "left wall is periodic"},
        {GRID "'fields':{'u':{'boundary':{'back':{'neumann':0}}}}", "fields",
         .detail = "a 2-D box has no such wall"},
        {GRID "'fields':{'v':{'initial':{'upload':1}}}", "fields", .detail = "but (fields, 8, 8) is wanted"},
        {"'cells':[3,2],'steps':0,'fields':{'u':{},'v':{'initial':{'upload':1}}}", "fields",
         .detail = "field 2 in the list, but the array holds only 1"},
        {"'steps':0,'fields':{'v':{'initial':{'job':1,'file':'final.npy'}}}", "cells",
         .detail = "to go on from final.npy, give cells"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        failure why = {0};
        cr_assert(resolve(CASES[i].members, &why) == NULL, "%s", CASES[i].members);
        assert_contains(why.detail, CASES[i].detail);
        assert_text(why.field, CASES[i].field);
        assert_count(why.code, CASES[i].code != FAIL_NONE ? CASES[i].code : FAIL_INVALID);
    }
}

Test(evolve_specs, defaults_are_recorded)
{
    failure why = {0};
    const json_t *const recorded =
        resolve("'steps':1,'fields':{'w':{'initial':{'upload':1},'next':'w[ +1 , - 1 ] + w[]'}}", &why);
    cr_assert(recorded != NULL, "%s", why.detail);
    assert_json(at(recorded, "cells"), "[3, 2, 2]");
    assert_json(at(recorded, "dt"), "1");
    assert_json(at(recorded, "show"), "'w'");
    cr_assert(json_is_integer(at(recorded, "seed")) && json_object_get(recorded, "method") == NULL);
    assert_json(at(resolve(GRID HEAT ",'dt':'h^2/5'", &why), "method"), "'euler'");
}

Test(evolve_specs, a_fields_all_passes_periodic_walls_by)
{
    failure why = {0};
    cr_assert(resolve(GRID PERIODIC_IN_X "'fields':{'u':{'boundary':{'all':{'dirichlet':1}}}}", &why) != NULL,
              "%s", why.detail);
}

Test(evolve_specs, what_fp32_may_lose_without_harm_is_accepted)
{
    static const char *const CASES[] = {
        NEXT("min(u, 1e99) + (u < 1e300) + 1e-50"),
        NEXT("random < exp(-200)"),
        NEXT("u*1e-50^0.5*x") ",'origin':[0,5e6]",
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        failure why = {0};
        cr_assert_not_null(resolve(text_of("%s,'precision':'fp32'", CASES[i]), &why), "%s", why.detail);
    }
}
