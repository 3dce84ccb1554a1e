#include "protocol/base/memory.h"
#include "protocol/formula/formula.h"
#include "tests/unit/relax.h"

#include <math.h>

static const char *const VARIABLES[] = {"t", "x", NULL};

/* With t = 3 and x = -0.5; or the reason for a refusal. */
static const char *value_of(const char *text)
{
    formula compiled;
    failure why;
    if (!formula_parse(text, (formula_scope){.variables = VARIABLES}, &compiled, &why)) {
        return text_of("%s: %s", failure_name(why.code), why.detail);
    }
    const double value = formula_evaluate(&compiled, (const double[]){3, -0.5});
    formula_free(&compiled);
    return isnan(value) ? "nan" : text_of("%.12g", value);
}

static char *repeated(const char *text, int count)
{
    char *const all = kept(must_allocate(strlen(text) * (size_t)count + 1));
    for (char *end = all; count > 0; count--) {
        end = stpcpy(end, text);
    }
    return all;
}

Test(formulas, have_the_values_that_mathematics_gives_them)
{
    static const char *const CASES[][2] = {
        {" 1 + 2*t - 8/4/2\n", "6"},
        {"-t^2", "-9"},
        {"2^3**2", "512"},
        {"2^-1 * +4", "2"},
        {"x^3", "-0.125"},
        {"1e3 + .5", "1000.5"},
        {"1 + 1 < t", "1"},
        {"(t<=3) + (t>3) + (t>=4) + (t==3) + (t!=3)", "2"},
        {"if(t <= 100, 400, log(x))", "400"},
        {"if(x > 0, 1/0, if(t, 5, 6)) + 1", "6"},
        {"if(sqrt(x), 1, 2)", "nan"},
        {"round(2.5) - round(x) + floor(x) + ceil(x) + abs(x)", "3.5"},
        {"min(t, 7, x) + max(1, t)", "2.5"},
        {"max(log(x), 1)", "nan"},
        {"sin(pi/6) + cos(0) + tan(pi/4)", "2.5"},
        {"(asin(1) + acos(0) + 4*atan(1) + atan2(0, -1)) / pi", "3"},
        {"cosh(t)^2 - sinh(t)^2 + tanh(0)", "1"},
        {"log(e^t) + log10(1000) + exp(0) + sqrt(16) + pow(2, t)", "19"},
        {"not 1 > 2", "1"},
        {"not not x", "1"},
        {"not 0 and 0", "0"},
        {"1 or 1 and 0", "1"},
        {"(t and x) + (0 or 7) + (0 or 0) + (t and 0) + (not(t))", "2"},
        {"1<t and t<5or 0", "1"},
        {"x > 0 and log(x)", "0"},
        {"x < 0 or log(x)", "1"},
        {"x < 0 and log(x)", "nan"},
        {"log(x) or 1", "nan"},
        {"not log(x)", "nan"},
        {"mod(-7, 3)", "2"},
        {"mod(7.5, -2)", "-0.5"},
        {"mod(-7, -3)", "-1"},
        {"mod(-6, 3)", "0"},
        {"mod(1e22, 7)", "4"},
        {"mod(1, 0)", "nan"},
        {"hypot(t, 4) == 5 and hypot(2, -t, 6) == 7", "1"},
        {"hypot(3e300, 4e300)", "5e+300"},
        {"hypot(0, 3e-300, 4e-300)", "5e-300"},
        {"hypot(0, 0)", "0"},
        {"hypot(1, log(x))", "nan"},
        {"erf(x)", "-0.520499877813"},
        {"erfc(10)", "2.08848758376e-45"},
        {"erf(1/0) + erfc(1e3) + erfc(-1e3)", "3"},
        {"erf(log(x))", "nan"},
        {"erfc(log(x))", "nan"},
        {"sign(x) + 2*sign(t) + 4*sign(0)", "1"},
        {"sign(log(x))", "nan"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_text(value_of(CASES[i][0]), CASES[i][1]);
    }
}

Test(formulas, a_mistake_is_refused_with_its_column)
{
    static const char *const CASES[][2] = {
        {"", "column 1: expected a number"},
        {"100 + y", "column 7: \"y\" means nothing"},
        {"2t", "column 2: expected an operator"},
        {"(1 + t", "column 7: expected an operator or ')'"},
        {"ln(t)", "did you mean \"log\""},
        {"sin t", "column 5: expected '('"},
        {"if(t, 1)", "takes 3 arguments"},
        {"exp(1, 2)", "takes only 1 argument"},
        {"1 < t < 5", "do not chain"},
        {"hypot(1)", "takes 2 or 3 arguments"},
        {"hypot(1, 2, 3, 4)", "takes 2 or 3 arguments"},
        {"max(1)", "takes 2 or more arguments, not 1"},
        {"1 + not t", "column 5: not binds less tightly"},
        {"and(t, x)", "column 1: and goes between two values"},
        {"t orx", "column 3: expected an operator"},
        {"nott", "\"nott\" means nothing"},
        {"t = 3", "column 3"},
        {"1e999", "too large"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(value_of(CASES[i][0]), CASES[i][1]);
    }
}

Test(formulas, may_nest_to_the_limit_with_the_fullest_stack_and_no_further)
{
    const char *const level = "0 or 1 and 0 < 1 + 1 * if(0, 1, ";
    assert_text(value_of(text_of("%s0 or 1 and 0<1+1*t%s", repeated(level, FORMULA_MAX_DEPTH),
                                 repeated(")", FORMULA_MAX_DEPTH))),
                "1");
    assert_contains(value_of(text_of("%st", repeated("(", FORMULA_MAX_DEPTH + 1))), "too_large");
    assert_contains(value_of(repeated("-", 60000)), "too_large");
    assert_contains(value_of(repeated("not ", 15000)), "too_large");
    assert_text(value_of(text_of("%s1", repeated("0 or ", 12000))), "1");
    assert_text(value_of(text_of("%s0", repeated("1+", 30000))), "30000");
}

Test(formulas, each_node_links_to_its_operands_from_left_to_right)
{
    formula parsed;
    failure why;
    cr_assert(formula_parse("if(x, 2 - x * 3, 4)", (formula_scope){.variables = VARIABLES}, &parsed, &why));
    const formula_node *const nodes = parsed.nodes;
    const formula_node root = nodes[parsed.count - 1];
    assert_count(root.operation, FORMULA_IF);
    assert_count(nodes[root.operands[0]].operation, FORMULA_VARIABLE);
    assert_count(nodes[root.operands[0]].index, 1);
    cr_assert(nodes[root.operands[2]].number == 4);

    const formula_node difference = nodes[root.operands[1]];
    assert_count(difference.operation, FORMULA_SUBTRACT);
    cr_assert(nodes[difference.operands[0]].number == 2);
    assert_count(nodes[difference.operands[1]].operation, FORMULA_MULTIPLY);

    cr_assert(!formula_uses(&parsed, 0));
    cr_assert(formula_uses(&parsed, 1));
    formula_free(&parsed);
}

Test(formulas, the_links_reach_the_last_node_of_the_longest)
{
    formula parsed;
    failure why;
    cr_assert(formula_parse(text_of("-%s1", repeated("1+", 32767)), (formula_scope){.variables = VARIABLES},
                            &parsed, &why));
    assert_count(parsed.count, FORMULA_MAX_CHARACTERS);
    assert_count(parsed.nodes[parsed.count - 1].operands[1], parsed.count - 2);
    assert_count(parsed.stack_size, 2);
    cr_assert(formula_constant_value(&parsed) == 32766);
    formula_free(&parsed);
}

DEVICE_TEST(formulas, logic_mod_and_hypot_have_the_same_bits_on_every_device)
{
    enum {
        SIDE = 41
    };
    solve(text_of("'cells':%d,'size':%d,'origin':-20.5,'iterations':0,'constants':{'r':13},'initial':"
                  "'(hypot(x, y) == r or x == 1 and not y) + 2*mod(x, 7) + 16*sign(y) + hypot(x, y, 0.3)'",
                  SIDE, SIDE));
    const double *const values = solution();
    for (int cell = 0; cell < SIDE * SIDE; cell++) {
        const int x = cell % SIDE - SIDE / 2;
        const int y = cell / SIDE - SIDE / 2;
        const int logic = x * x + y * y == 13 * 13 || (x == 1 && y == 0);
        const int whole = logic + 2 * wrap(x, 7) + 16 * ((y > 0) - (y < 0));
        assert_near(values[cell], whole + sqrt(x * x + y * y + 0.3 * 0.3), 0);
    }
}

DEVICE_TEST(formulas, erf_and_erfc_agree_with_the_c_library)
{
    solve("'cells':[24,1],'size':12,'origin':-3,'iterations':0,'initial':'erfc(x) * erf(x)'");
    const double *const values = solution();
    for (int cell = 0; cell < 24; cell++) {
        const double x = -2.75 + 0.5 * cell;
        assert_near(values[cell] / (erfc(x) * erf(x)), 1, 1e-14);
    }
}
