/* Specs of `relax`, and the arrays that they name. */
#include "protocol/kinds/kinds.h"
#include "tests/unit/relax.h"

#define UPLOAD "{'upload':1}"

static json_t *paths;

/* `header` has the members of a .npy file's header that follow its type. */
static void give_array(const char *key, const char *header, const double *values, size_t count)
{
    const char *const whole = text_of("{'descr': '<f8', %s}\n", header);
    blob file = {0};
    FILE *const stream = open_memstream(&file.bytes, &file.length);
    fprintf(stream, "\x93NUMPY\x01%c%c%c%s", 0, (int)strlen(whole), 0, whole);
    fwrite(values, sizeof *values, count, stream);
    fclose(stream);
    kept(file.bytes);
    const char *const path = write_scratch(key, file);
    paths = paths != NULL ? paths : kept_json(json_object());
    json_object_set_new(paths, key, json_string(path));
    engine_give_file(key, path);
}

#define GIVE(key, fortran_order, shape, ...)                                                              \
    give_array(key, "'fortran_order': " fortran_order ", 'shape': " shape, (const double[]){__VA_ARGS__}, \
               COUNT_OF(((const double[]){__VA_ARGS__})))

/* The recorded spec, or NULL after a refusal. */
static json_t *resolve(const char *members, failure *why)
{
    job_spec job;
    const json_t *const document = parsed(json_text_of("{'kind':'relax',%s}", members));
    const bool resolved =
        spec_read(&job, document, why) && spec_resolve(&job, &(job_inputs){.paths = paths}, why);
    json_t *const recorded = resolved ? kept_json(spec_to_json(&job)) : NULL;
    spec_free(&job);
    return recorded;
}

Test(relax_specs, a_refusal_names_the_key_and_the_cause)
{
    GIVE("rhs", "False", "(3, 2)", 1, 2, 3, 4, 5, 6);
    GIVE("initial", "True", "(2, 3)", 1, NAN, 3, 4, INFINITY, 6);
    GIVE("alpha", "False", "(2, 2)", 1, 2, -3, 4);
    GIVE("exact", "False", "(4,)", 1, 2, 3, 4);
    GIVE("boundary.all.neumann", "False", "(4,)", 1, 2, 3, 4);
    static const char *const CASES[][4] = {
        {"'rhs':1", "invalid", "cells", "needs cells"},
        {"'cells':[16]", "invalid", "cells", "[nx, ny]"},
        {"'cells':[16,0]", "invalid", "cells", "from 1"},
        {"'cells':[1e9,1e9]", "too_large", "cells", "2^40"},
        {"'cells':4,'size':[1,2,3]", "invalid", "size", "2-D"},
        {"'cells':4,'size':'2*x'", "invalid", "size", "column 3"},
        {"'cells':4,'size':-1", "invalid", "size", "from 1e-30"},
        {"'cells':4,'size':1e-20,'precision':'fp32'", "invalid", "size", "other units or fp64"},
        {"'cells':4,'origin':'1/0'", "invalid", "origin", "to 1e+30"},
        {"'cells':4,'rhs':'x*z'", "invalid", "rhs", "no z"},
        {"'cells':4,'rhs':[1,2]", "invalid", "rhs", ".npy"},
        {"'cells':4,'rhs':'rhs.npy'", "invalid", "rhs", "@FILE"},
        {"'cells':4,'lambda':3", "invalid", "lambda", "to 0"},
        {"'cells':4,'alpha':1e-200", "invalid", "alpha", "it must be 0, or from 1e-100"},
        {"'cells':4,'alpha':0,'method':'sor'", "unsupported", "alpha", "use the method multigrid"},
        {"'cells':4,'method':'jacobi','boundary':{'top':{'robin':{'h':1}}}", "unsupported", "boundary",
         "Robin"},
        {"'cells':4,'alpha':'pixel'", "invalid", "alpha", "has no image"},
        {"'cells':4,'boundary':{'top':{'robin':{'ambient':1}}}", "invalid", "boundary", "h"},
        {"'cells':4,'fixed':{'Top':{'where':1,'value':0}}", "invalid", "fixed", "cannot be called top"},
        {"'cells':4,'fixed':{'a':{'where':0,'value':0}}", "invalid", "fixed", "fixed.a holds no cell"},
        {"'cells':4,'through':'x','rhs':1", "invalid", "rhs", "beside through"},
        {"'cells':4,'through':'x','boundary':{'left':'periodic'}", "invalid", "boundary",
         "boundary.left does not"},
        {"'cells':4,'through':'z'", "invalid", "through", "no z"},
        {"'cells':[4,4,4],'geometry':'axisymmetric'", "invalid", "geometry", "2-D"},
        {"'cells':4,'geometry':'axisymmetric','origin':-1", "invalid", "origin", "radius"},
        {"'cells':4,'geometry':'axisymmetric','boundary':{'bottom':{'neumann':0}}", "invalid", "boundary",
         "the axis"},
        {"'cells':[3,2],'rhs':" UPLOAD, "invalid", "rhs",
         "(2, 3) is wanted, indexed [y, x]; save its transpose"},
        {"'initial':" UPLOAD, "invalid", "initial", "initial is inf at [y, x] = [0, 2]"},
        {"'alpha':" UPLOAD, "invalid", "alpha", "alpha is -3 at [y, x] = [1, 0]"},
        {"'exact':" UPLOAD, "invalid", "exact", "(ny, nx) or (nz, ny, nx)"},
        {"'cells':[5,4],'boundary':{'all':{'neumann':" UPLOAD "}}", "invalid", "boundary",
         "(5) is wanted, indexed [x]"},
        {"'cells':4,'boundary':'periodic'", "invalid", "boundary", "{\"all\": \"periodic\"}"},
        {"'cells':4,'boundary':{'north':'periodic'}", "invalid", "boundary", "left, right"},
        {"'cells':4,'boundary':{'top':0}", "invalid", "boundary", "boundary.top must be"},
        {"'cells':4,'boundary':{'top':{'dirichlet':'sin('}}", "invalid", "boundary",
         "top.dirichlet: column 5"},
        {"'cells':4,'boundary':{'top':'periodic'}", "invalid", "boundary", "top is periodic, so bottom"},
        {"'cells':4,'boundary':{'front':{'neumann':0}}", "invalid", "boundary", "no front"},
        {"'cells':4,'omega':1.5", "invalid", "omega", "multigrid"},
        {"'cells':4,'method':'sor','omega':2", "invalid", "omega", "below 2"},
        {"'cells':4,'iterations':5,'tolerance':1e-3", "invalid", "tolerance", "beside iterations"},
        {"'cells':4,'tolerance':-1", "invalid", "tolerance", "a number from 0, not"},
        {"'cells':4,'every':5", "invalid", "every", "without iterations"},
        {"'cells':4,'probes':[0.5,0.5]", "invalid", "probes", "each a list"},
        {"'cells':[4,2],'probes':[[0,0],[1,0.6]]", "invalid", "probes", "probes[1] is outside"},
        {"'cells':4,'interpolation':'nearest'", "invalid", "interpolation", "without probes"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        failure why = {0};
        cr_assert_null(resolve(CASES[i][0], &why), "%s", CASES[i][0]);
        assert_contains(why.detail, CASES[i][3]);
        assert_text(failure_name(why.code), CASES[i][1]);
        assert_text(why.field, CASES[i][2]);
    }
}

Test(relax_specs, the_recorded_spec_has_only_the_defaults_that_keep_its_meaning)
{
    failure why;
    GIVE("rhs", "False", "(3, 2)", 1, 2, 3, 4, 5, 6);
    const json_t *recorded = resolve("'rhs':" UPLOAD, &why);
    assert_json(at(recorded, "cells"), "[2,3]");
    assert_count(integer_at(recorded, "image_size"), 512);
    cr_assert(!json_object_get(recorded, "tolerance") && !json_object_get(recorded, "absolute_tolerance"));
    cr_assert(!json_object_get(recorded, "omega") && !json_object_get(recorded, "interpolation"));

    recorded = resolve("'cells':100,'method':'sor','absolute_tolerance':1e25," COLD_WALLS, &why);
    assert_near(number_at(recorded, "tolerance"), 0, 0);
    assert_near(number_at(recorded, "omega"), 2 / (1 + sin(M_PI / 100)), 1e-12);
}

DEVICE_TEST(relax_specs, arrays_are_indexed_z_y_x_in_either_order)
{
    GIVE("initial", "True", "(2, 2, 3)", 0, 100, 10, 110, 1, 101, 11, 111, 2, 102, 12, 112);
    GIVE("exact", "False", "(2, 2, 3)", 0, 1, 2, 10, 11, 12, 100, 101, 102, 110, 111, 112);
    const json_t *const result = solve("'initial':" UPLOAD ",'exact':" UPLOAD ",'iterations':0");
    assert_near(number_at(result, "max_error"), 0, 0);
    assert_near(solution()[5], 12, 0);
    assert_contains(engine_file("solution.npy").bytes + 10, "(2, 2, 3, )");
}

DEVICE_TEST(relax_specs, a_walls_array_has_the_walls_shape)
{
    GIVE("boundary.top.dirichlet", "False", "(2, 3)", 25.5, 26.5, 27.5, 125.5, 126.5, 127.5);
    const json_t *const result =
        solve("'cells':[3,4,2],'size':3,'origin':[0,-1.5,-0.5],'exact':'x+10*y+100*z','tolerance':1e-13,"
              "'boundary':{'all':{'dirichlet':'x+10*y+100*z'},'top':{'dirichlet':" UPLOAD "}}");
    assert_near(number_at(result, "max_error"), 0, 1e-10);
}

DEVICE_TEST(relax_specs, an_array_of_alpha_puts_its_layers_in_series)
{
    GIVE("alpha", "False", "(1, 4)", 1e6, 1e6, 1, 1);
    solve("'size':4,'alpha':" UPLOAD
          ",'boundary':{'left':{'dirichlet':0},'right':{'dirichlet':1}},'tolerance':1e-12");
    const double resistances[] = {0.5e-6, 1.5e-6, 2e-6 + 0.5, 2e-6 + 1.5};
    for (int x = 0; x < 4; x++) {
        assert_near(solution()[x], resistances[x] / (2e-6 + 2), 1e-12);
    }
}
