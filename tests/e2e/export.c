#include "tests/e2e/client.h"

/* Another server: an empty one, on which ids mean other files. */
static void start_second_daemon(void)
{
    daemon_stop();
    assert_count(rename(scratch_path("state"), scratch_path("first-state")), 0);
    daemon_start(NO_FLAGS);
    upload(blob_of("5o!"));
    run_to_end("{'kind':'life','width':9,'generations':1}");
}

static const char *export(int64_t id)
{
    const char *const folder = scratch_path(text_of("export-%" PRId64, id));
    done(CLIENT("export", text_of("%" PRId64, id), "-o", folder));
    return folder;
}

static void assert_same_as_saved(const json_t *job, const char *folder)
{
    const json_t *const saved = parsed(read_whole(text_of("%s/job.json", folder)).bytes);
    assert_state(job, "done");
    assert_same_json(at(job, "result"), at(saved, "result"));
    assert_same_json(at(job, "name"), at(saved, "name"));
    assert_same_json(at(job, "files"), at(saved, "files"));
    cr_assert(json_array_size(at(job, "files")) > 0);
    for (size_t i = 0; i < json_array_size(at(job, "files")); i++) {
        const char *const name = string_at(job, text_of("files.%zu.name", i));
        const blob now = get_file(integer_at(job, "id"), name);
        const blob then = read_whole(text_of("%s/%s", folder, name));
        cr_assert(now.length == then.length && memcmp(now.bytes, then.bytes, now.length) == 0, "%s differs",
                  name);
    }
}

static void assert_runs_the_same(const char *folder)
{
    const json_t *const saved = parsed(read_whole(text_of("%s/job.json", folder)).bytes);
    const json_t *const job = parsed(done(CLIENT("run", text_of("%s/spec.json", folder), "--json")).out);
    assert_same_json(at(job, "children"), at(saved, "children"));
    if (json_is_null(at(job, "children"))) {
        assert_same_as_saved(job, folder);
        return;
    }
    cr_assert(exists(text_of("%s/results.csv", folder)));
    for (int child = 1; child <= integer_at(job, "children.count"); child++) {
        assert_same_as_saved(get_job(integer_at(job, "id") + child),
                             text_of("%s/children/%" PRId64, folder, integer_at(saved, "id") + child));
    }
}

DAEMON_TEST(export, chained_sweeps_with_uploads_give_the_same_bits_on_another_daemon, NO_FLAGS)
{
    static const char POPULATION[] = "'kind':'population','sites':1e3,'mutation_rate':1e-3,'generations':5,"
                                     "'sample':4,'files':['default','counts.npy'],'demes':{'upload':3}";
    upload(blob_of(GLIDER));
    upload(gzipped(blob_of("b2o$2o$bo!")));
    upload(blob_of("time_units: generations\ndemes: [{name: a, epochs: [{start_size: 30}]}]"));

    /* Paused, so that the later jobs are accepted before the files that they need exist. */
    ask(POST(""), "/v1/pause");
    const int64_t ids[] = {
        /* 1, with children 2 and 3 */
        submit("{'kind':'life','width':12,'generations':4,'name':'@home','files':['final.rle','final.npy'],"
               "'sweep':{'pattern':{'upload':{'from':1,'to':2}}}}"),
        /* 4, with children 5 to 12 */
        submit("{'kind':'life','sweep':{'pattern.job':[3,2],'pattern.file':['final.rle','final.npy'],"
               "'generations':[1,2]}}"),
        /* 13 */
        submit(text_of("{%s}", POPULATION)),
        submit(text_of("{%s,'start':{'job':13,'file':'counts.npy'},'replicates':2,'constants':{'upload':1},"
                       "'sweep':{'selection':[0,'-0.1*upload']}}",
                       POPULATION)),
        7, /* a child by itself */
    };
    assert_exit(CLIENT("export", "4", "-o", scratch_path("early")), 2, "has not ended");
    ask(POST(""), "/v1/resume");
    const char *folders[sizeof ids / sizeof *ids];
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++) {
        assert_state(await_end(ids[i]), "done");
        folders[i] = export(ids[i]);
    }
    assert_text(read_whole(text_of("%s/inputs/upload-1", folders[0])).bytes, GLIDER);

    start_second_daemon();
    for (size_t i = 0; i < sizeof ids / sizeof *ids; i++) {
        assert_runs_the_same(folders[i]);
    }
}

DAEMON_TEST(export, one_that_cannot_be_whole_has_no_spec, NO_FLAGS)
{
    run_to_end("{'kind':'life','width':8,'generations':1}");
    run_to_end("{'kind':'life','pattern':{'job':1,'file':'final.rle'},'generations':1}");
    run_to_end("{'kind':'life','sweep':{'pattern.job':[1],'generations':[1],'pattern.file':['final.rle']}}");
    assert_exit(CLIENT("export", "3", "-o", scratch_path("out")), 2, "export its children");
    done(CLIENT("rm", "1"));
    assert_exit(CLIENT("export", "2", "-o", scratch_path("out")), 2, "there is no job 1");
    cr_assert_not(exists(scratch_path("out/spec.json")));
    assert_exit(CLIENT("export", "2"), 2, "-o FOLDER");
}

DAEMON_TEST(export, never_mixes_two_jobs_in_a_folder, NO_FLAGS)
{
    run_to_end("{'kind':'life','width':8,'generations':1}");
    run_to_end(KNOWN_PI);
    const char *const folder = export(1);
    export(1);
    assert_exit(CLIENT("export", "2", "-o", folder), 2, "of another job");
    start_second_daemon();
    assert_exit(CLIENT("export", "1", "-o", folder), 2, "of another job");
    assert_runs_the_same(folder);
}

DAEMON_TEST(export, needs_no_file_that_the_sweep_replaces, NO_FLAGS)
{
    run_to_end("{'kind':'life','generations':1,'pattern':{'job':99,'file':'final.rle'},"
               "'sweep':{'pattern':['3o!']}}");
    assert_runs_the_same(export(1));
}

DAEMON_TEST(export, replicates_run_again_with_another_seed, NO_FLAGS)
{
    run_to_end("{'kind':'pi','samples':10,'replicates':2}");
    done(CLIENT("run", text_of("%s/spec.json", export(1)), "seed=7"));
    done(CLIENT("run", "1", "seed=7"));
    assert_count(integer_at(get_job(5), "spec.seed"), integer_at(get_job(8), "spec.seed"));
    cr_assert(integer_at(get_job(5), "spec.seed") != integer_at(get_job(2), "spec.seed"));
}
