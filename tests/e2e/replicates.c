#include "protocol/base/memory.h"
#include "tests/e2e/e2e.h"

#include <math.h>

static const char SOUP[] = "'kind':'life','width':16,'generations':3,'files':[]";

/* A cell of a table that has no quotes. Rows count from 0, after the header. */
static const char *cell(const char *table, int row, const char *column)
{
    char *names = text_of("%.*s", (int)strcspn(table, "\n"), table);
    for (int line = 0; line <= row; line++) {
        table = strchr(table, '\n') + 1;
    }
    char *values = text_of("%.*s", (int)strcspn(table, "\n"), table);
    while (names != NULL) {
        const char *const value = strsep(&values, ",");
        if (strcmp(strsep(&names, ","), column) == 0) {
            return value;
        }
    }
    cr_assert_fail("no column %s", column);
    return NULL;
}

static void assert_cell_near(const char *table, int row, const char *column, double expected)
{
    const double found = strtod(cell(table, row, column), NULL);
    cr_assert(fabs(found - expected) <= 1e-12 * expected, "%s is %g, not %g", column, found, expected);
}

DAEMON_TEST(replicates, the_summary_has_each_combinations_mean_and_standard_error, NO_FLAGS)
{
    enum {
        REPLICATES = 5
    };
    const json_t *const parent =
        run_to_end(text_of("{%s,'seed':1,'replicates':%d,'sweep':{'density':[0.3,0.6]}}", SOUP, REPLICATES));
    assert_json(at(parent, "children"), "{'count':10,'done':10,'failed':0,'cancelled':0}");
    const char *const results = get_file(1, "results.csv").bytes;
    const char *const summary = get_file(1, "summary.csv").bytes;
    assert_contains(results, "id,state,spec.density,replicate,width,");
    assert_contains(results, "\n8,done,0.6,1,16,");
    assert_contains(summary, "spec.density,n,width.mean,width.se,height.mean,");
    cr_assert_null(strstr(summary, "checksum"));

    for (int row = 0; row < 2; row++) {
        double sum = 0;
        double squares = 0;
        for (int replicate = 0; replicate < REPLICATES; replicate++) {
            const double population =
                (double)integer_at(get_job(2 + row * REPLICATES + replicate), "result.population");
            sum += population;
            squares += population * population;
        }
        const double variance = (squares - sum * sum / REPLICATES) / (REPLICATES - 1);
        cr_assert(variance > 0);
        assert_text(cell(summary, row, "spec.density"), row == 0 ? "0.3" : "0.6");
        assert_text(cell(summary, row, "n"), "5");
        assert_cell_near(summary, row, "population.mean", sum / REPLICATES);
        assert_cell_near(summary, row, "population.se", sqrt(variance / REPLICATES));
    }
}

DAEMON_TEST(replicates, every_child_has_its_own_seed_which_the_parents_spec_repeats, NO_FLAGS)
{
    const char *const keys[] = {"'seed':7,'replicates':2,'sweep':{'density':[0.5,0.5]}", "'replicates':4",
                                "'seed':8,'replicates':'4'"};
    json_t *const seeds = kept_json(json_object());
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const json_t *const parent = run_to_end(text_of("{%s,%s}", SOUP, keys[i]));
        const int64_t again = integer_at(run_to_end(kept(json_dumps(at(parent, "submitted"), 0))), "id");
        for (int child = 1; child <= 4; child++) {
            const json_t *const job = get_job(integer_at(parent, "id") + child);
            json_object_set_new(seeds, text_of("%lld", (long long)integer_at(job, "spec.seed")), json_true());
            assert_same_json(at(get_job(again + child), "result"), at(job, "result"));
            const json_t *const alone = run_to_end(kept(json_dumps(at(job, "submitted"), 0)));
            assert_same_json(at(alone, "result"), at(job, "result"));
        }
    }
    assert_count(json_object_size(seeds), 4 * COUNT_OF(keys));
}

DAEMON_TEST(replicates, children_that_await_a_file_get_the_same_seeds, NO_FLAGS)
{
    const char *const common =
        "'kind':'population','size':20,'generations':5,'sites':1e3,'mutation_rate':1e-3";
    const char *const chained =
        text_of("{%s,'seed':2,'replicates':3,'start':{'job':1,'file':'counts.npy'}}", common);
    ask(POST(""), "/v1/pause");
    submit(text_of("{%s,'seed':1,'files':['counts.npy']}", common));
    submit(chained);
    ask(POST(""), "/v1/resume");
    assert_state(ask(GET, "/v1/jobs/2?wait=60").json, "done");
    const int64_t later = integer_at(run_to_end(chained), "id");
    assert_text(get_file(2, "summary.csv").bytes, get_file(later, "summary.csv").bytes);
    cr_assert(integer_at(get_job(3), "spec.seed") != integer_at(get_job(4), "spec.seed"));
}

DAEMON_TEST(replicates, only_children_that_are_done_count, NO_FLAGS)
{
    ask(POST(""), "/v1/pause");
    submit("{'kind':'pi','samples':1000,'replicates':2,'sweep':{'precision':['fp32','fp64']}}");
    cancel(2);
    cancel(4);
    cancel(5);
    ask(POST(""), "/v1/resume");
    assert_state(ask(GET, "/v1/jobs/1?wait=60").json, "cancelled");
    const char *const summary = get_file(1, "summary.csv").bytes;
    assert_text(cell(summary, 0, "n"), "1");
    assert_cell_near(summary, 0, "inside.mean", (double)integer_at(get_job(3), "result.inside"));
    assert_text(cell(summary, 0, "inside.se"), "");
    assert_text(cell(summary, 1, "n"), "0");
    assert_text(cell(summary, 1, "inside.mean"), "");
}

DAEMON_TEST(replicates, a_list_of_up_to_a_thousand_numbers_is_columns, NO_FLAGS)
{
    run_to_end("{'kind':'population','size':5000,'generations':0,'sites':1e5,'mutation_rate':1e-7,'files':[],"
               "'seed':1,'replicates':1,'sweep':{'sample':[999,1000]}}");
    const char *const results = get_file(1, "results.csv").bytes;
    const json_t *const singletons = json_array_get(at(get_job(2), "result.spectrum"), 1);
    assert_cell_near(results, 0, "spectrum.1", json_number_value(singletons));
    assert_cell_near(get_file(1, "summary.csv").bytes, 0, "spectrum.1.mean", json_number_value(singletons));
    assert_text(cell(results, 0, "spectrum.999"), "0");
    assert_text(cell(results, 1, "spectrum.1"), "");
    cr_assert_null(strstr(results, "demes"));
}

DAEMON_TEST(replicates, are_refused_where_they_would_not_differ, NO_FLAGS)
{
    static const struct {
        const char *keys, *code, *detail;
    } CASES[] = {
        {"'kind':'relax','cells':4,'replicates':2", "invalid", "nothing at random"},
        {"'kind':'life','pattern':'3o!','generations':1,'replicates':2", "invalid", "takes no seed"},
        {"'kind':'pi','replicates':2,'sweep':{'seed':[1,2]}", "invalid", "leave seed out"},
        {"'kind':'pi','replicates':2,'seed':1,'sweep_seed':2", "invalid", "sweep_seed"},
        {"'kind':'pi','replicates':0", "invalid", "replicates"},
        {"'kind':'pi','replicate':2", "invalid", "did you mean \"replicates\""},
        {"'kind':'pi','sweep':{'replicates':[1,2]}", "invalid", "cannot be swept"},
        {"'kind':'pi','replicates':1e5,'sweep':{'samples':[1,2]}", "too_large", "100000"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_problem(ask(POST(text_of("{%s}", CASES[i].keys)), "/v1/jobs"), 422, CASES[i].code,
                       CASES[i].detail);
    }
}
