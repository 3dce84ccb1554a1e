/* A job that is interrupted, however and however often, ends as an unbroken run does. */
#include "gpu/runtime/checkpoint_file.h"
#include "protocol/base/files.h"
#include "tests/support/moments.h"
#include "tests/unit/relax.h"

#include <unistd.h>
#include <zlib.h>

#define RECORDED_LIFE                                                             \
    "{'kind':'life','width':70,'height':45,'seed':5,'generations':150,'every':7," \
    "'files':['population.csv','frames.txt','final.npy']}"

/* Its roots exchange migrants, so it burns in. */
#define THREE_DEMES                                                                                 \
    "{'kind':'population','sites':200,'mutation_rate':1e-3,'generations':60,'seed':2,'sample':4,"   \
    "'record':[0,25,47,60],'files':['default','counts.npy'],'demes':'{time_units: generations, "    \
    "defaults: {epoch: {start_size: 12}}, demes: [{name: a}, {name: b, epochs: [{end_time: 15}]}, " \
    "{name: c, ancestors: [a], start_time: 40}], migrations: [{demes: [a, b], rate: 0.05}], "       \
    "pulses: [{sources: [a], dest: c, time: 20, proportions: [0.3]}]}'}"

#define RELAX(members) "{'kind':'relax','files':['solution.npy','residuals.csv'],'rhs':'x-y*y'," members "}"

/* A spec, and how its unbroken run ended. */
typedef struct {
    const char *spec;
    int64_t max_steps; /* that make it take many slices */
    json_t *outcome;
    blob files[MAX_OUTPUTS];
} known_job;

static const char *folder(void)
{
    return scratch_path("checkpoint");
}

static blob listed_file(const json_t *outcome, size_t index)
{
    return engine_file(string_at(json_array_get(at(outcome, "files"), index), "name"));
}

/* Leaves no checkpoint. */
static known_job run_unbroken(const char *spec, int64_t max_steps)
{
    folder_remove(folder());
    known_job job = {spec, max_steps, .outcome = engine_try(spec)};
    cr_assert(json_is_object(at(job.outcome, "result")), "%s: %s", spec,
              string_at(job.outcome, "error.detail"));
    for (size_t i = 0; i < json_array_size(at(job.outcome, "files")); i++) {
        job.files[i] = listed_file(job.outcome, i);
    }
    return job;
}

static json_t *try_with(const known_job *job, attempt *plan)
{
    plan->checkpoints = folder();
    plan->max_steps = job->max_steps;
    return engine_attempt(job->spec, plan);
}

static bool is_queued(const json_t *outcome)
{
    return strcmp(string_at(outcome, "state"), "queued") == 0;
}

/* Returns the progress that is saved. */
static double park_in(const known_job *job, int slice)
{
    const json_t *const outcome =
        try_with(job, &(attempt){.interrupt = INTERRUPT_PARK, .interrupt_in = slice});
    cr_assert(is_queued(outcome), "%s ended within %d slices", job->spec, slice);
    return number_at(outcome, "progress");
}

static void assert_as_unbroken(const known_job *job, const json_t *outcome)
{
    static const char *const ALIKE[] = {"state", "result", "error", "warnings", "files", "work.count"};
    for (size_t i = 0; i < COUNT_OF(ALIKE); i++) {
        assert_same_json(at(outcome, ALIKE[i]), at(job->outcome, ALIKE[i]));
    }
    for (size_t i = 0; i < json_array_size(at(outcome, "files")); i++) {
        const blob file = listed_file(outcome, i);
        cr_assert(memcmp(file.bytes, job->files[i].bytes, file.length) == 0, "file %zu of %s", i, job->spec);
    }
}

static void assert_resumes_from(const known_job *job, double progress)
{
    attempt last = {0};
    assert_as_unbroken(job, try_with(job, &last));
    cr_assert(progress > 0 && last.progress_at_start == progress, "%s", job->spec);
}

static void assert_starts_again(const known_job *job, const char *reason)
{
    attempt last = {0};
    json_t *const outcome = try_with(job, &last);
    assert_text(string_at(outcome, "warnings.0.code"), "checkpoint_lost");
    assert_contains(string_at(outcome, "warnings.0.detail"), reason);
    json_array_remove(at(outcome, "warnings"), 0);
    assert_as_unbroken(job, outcome);
    cr_assert(last.progress_at_start == 0);
}

static void park_again_and_again(const known_job *job, int max_slices, bool changes_device)
{
    folder_remove(folder());
    double progress = 0;
    double compute_ms = 0;
    for (int parkings = 0;; parkings++) {
        attempt plan = {.is_on_cpu = changes_device && parkings % 2 == 0,
                        .interrupt = INTERRUPT_PARK,
                        .interrupt_in = (int)random_between(1, max_slices)};
        const json_t *const outcome = try_with(job, &plan);
        cr_assert(plan.progress_at_start == progress && plan.slices <= plan.interrupt_in, "%s", job->spec);
        cr_assert_geq(number_at(outcome, "timings.compute_ms"), compute_ms);
        if (!is_queued(outcome)) {
            cr_assert_gt(parkings, 0, "%s", job->spec);
            assert_as_unbroken(job, outcome);
            return;
        }
        progress = number_at(outcome, "progress");
        compute_ms = number_at(outcome, "timings.compute_ms");
        cr_assert(progress > 0 && progress < 1 && json_is_null(at(outcome, "error")));
    }
}

/* A cancel leaves the folder as a worker's death does: the outputs have grown since the checkpoint. */
static void die_after_a_checkpoint(const known_job *job)
{
    folder_remove(folder());
    attempt dying = {
        .saves_after = (int)random_between(1, 2), .interrupt = INTERRUPT_CANCEL, .interrupt_in = 4};
    assert_text(string_at(try_with(job, &dying), "state"), "cancelled");
    assert_resumes_from(job, park_in(job, 0));
}

static void interrupt_in_every_way(const char *spec, int64_t max_steps)
{
    const known_job job = run_unbroken(spec, max_steps);
    park_again_and_again(&job, 3, false);
    die_after_a_checkpoint(&job);
}

/* Enough for several slices, each of which fills the device with the longest segments. */
static const char *pi_spec(const char *members, bool is_for_gpu)
{
    const double samples = is_for_gpu ? 2e10 : 4e6 * engine_cpu_threads();
    return text_of("{'kind':'pi','samples':%.0f,%s}", samples + 77, members);
}

DEVICE_TEST(checkpoints, pi_goes_on_exactly)
{
    interrupt_in_every_way(pi_spec("'seed':3", engine_is_gpu()), 1);
    interrupt_in_every_way(pi_spec("'generator':'kiss','lanes':37,'files':['lanes.csv']", engine_is_gpu()),
                           1);
}

/* Too large for a GPU's tiles, for one band of rows and for one block of a checkpoint. */
static const char *wide_life(const char *boundary)
{
    return text_of("{'kind':'life','width':9001,'height':%d,'boundary':'%s','seed':1,'generations':%d,"
                   "'every':9,'files':['population.csv']}",
                   engine_is_gpu() ? 3001 : 1001, boundary, engine_is_gpu() ? 100 : 20);
}

DEVICE_TEST(checkpoints, tree_goes_on_exactly)
{
    interrupt_in_every_way("{'kind':'tree','nodes':999,'replicas':30}", 2000);

    /* It is parked among the grafts of a batch, which then begins again, and among the finished replicas. */
    const known_job job =
        run_unbroken("{'kind':'tree','tree':'((A:1,B:1)G:1,C:2);','species':'X G\\nY A\\nZ G',"
                     "'replicas':90,'seed':1,'files':['default','distances.npy']}",
                     9);
    for (int slice = 1; slice < 10; slice += 2) {
        folder_remove(folder());
        assert_resumes_from(&job, park_in(&job, slice));
    }
    die_after_a_checkpoint(&job);
}

DEVICE_TEST(checkpoints, life_goes_on_exactly)
{
    interrupt_in_every_way(RECORDED_LIFE, 20);
    interrupt_in_every_way("{'kind':'life','width':9,'height':64,'rule':'B36/S23','seed':2,'generations':99}",
                           20);
    interrupt_in_every_way(
        "{'kind':'life','width':128,'boundary':'dead','pattern':'b2o$2o$bo!','generations':200}", 30);
    interrupt_in_every_way("{'kind':'life','width':70,'rule':'23/2-a/21','seed':2,'generations':200}", 10);
    interrupt_in_every_way(
        "{'kind':'life','width':70,'rule':'R2,C5,M1,S6..12,B6..9,NM','seed':2,'generations':60}", 5);
    interrupt_in_every_way("{'kind':'life','width':9,'height':4100,'seed':2,'generations':99,'files':[]}",
                           20);
    interrupt_in_every_way(wide_life("torus"), 2);
    interrupt_in_every_way(wide_life("dead"), 2);
}

#define FIT(members) \
    "{'kind':'fit','seed':1,'data':'7\\n0 1650 560 371 240 215 0','files':['starts.csv']," members "}"

DEVICE_TEST(checkpoints, fit_goes_on_exactly)
{
    interrupt_in_every_way(
        FIT("'starts':3,'misidentification':'p','parameters':{'N':[1e3,1e6],'T':[100,1e4],'p':[0,0.2]},'"
            "demes':"
            "'{time_units: generations, demes: [{name: a, epochs: [{start_size: 1e4, end_time: T}, "
            "{start_size: N}]}]}'"),
        2);
    /* A resumed job no longer has the spectra that it kept for each s. */
    interrupt_in_every_way(FIT("'starts':1,'size':1e4,'dfe':{'type':'exponential','mean':'-s0'},"
                               "'parameters':{'s0':[1e-6,0.1]}"),
                           1);
}

/* Each is parked in every one of its stages, and goes to and fro between the devices. */
DEVICE_TEST(checkpoints, life_goes_on_exactly_on_the_plane_while_it_settles_and_among_soups)
{
    static const struct {
        const char *members;
        int64_t max_steps;
    } JOBS[] = {
        {"'pattern':'b2o$2o$bo!','boundary':'plane','generations':300,'every':50,'image_size':40,"
         "'files':['default','animation.gif']",
         60},
        {"'pattern':'6bo$2o$bo3b3o!','until':'repeat','every':9,'files':['population.csv']", 800},
        {"'width':24,'seed':3,'until':'steady','patience':40,'every':9,'files':['population.csv']", 30},
        {"'soups':9,'width':12,'seed':1,'until':'repeat'", 200},
        {"'soups':9,'width':12,'seed':1,'until':'steady','patience':20,'rule':'23/3/3'", 60},
        {"'soups':2,'width':1100,'height':200,'seed':1,'until':'repeat','rule':'B5678/S45678'", 400},
    };
    for (size_t i = 0; i < COUNT_OF(JOBS); i++) {
        const known_job job = run_unbroken(text_of("{'kind':'life',%s}", JOBS[i].members), JOBS[i].max_steps);
        park_again_and_again(&job, 2, true);
    }
}

DEVICE_TEST(checkpoints, population_goes_on_exactly)
{
    interrupt_in_every_way(THREE_DEMES, 3);
    /* Samples of three times, the first of which is taken before any step. */
    interrupt_in_every_way(
        "{'kind':'population','sites':2000,'mutation_rate':1e-3,'generations':60,'seed':5,'sample':{'a':{'n':"
        "3,"
        "'time':60},'b':4,'c':2},'demes':'{time_units: generations, defaults: {epoch: {start_size: 3}}, "
        "demes: "
        "[{name: a, epochs: [{end_time: 50}]}, {name: b, ancestors: [a], epochs: [{end_time: 30}]}, "
        "{name: c, ancestors: [b], epochs: [{end_time: 5}]}]}'}",
        8);
    /* The burn-in is measured in a trial, which is extended, and a lone root joins at its end. */
    interrupt_in_every_way(
        "{'kind':'population','sites':2e4,'mutation_rate':1e-3,'generations':9,'seed':3,'dominance':5,"
        "'dfe':{'type':'exponential','mean':0.03},'record':[0,4],'files':['default','selection.npy'],"
        "'demes':'{time_units: generations, defaults: {epoch: {start_size: 2}}, "
        "demes: [{name: a}, {name: b}, {name: c}], migrations: [{demes: [b, c], rate: 0.2}]}'}",
        8);
    interrupt_in_every_way(
        "{'kind':'population','sites':900,'mutation_rate':1e-3,'size':'20+t','generations':50,"
        "'seed':1,'dfe':{'type':'gamma','mean':-0.02,'shape':0.4},'sample':9,"
        "'files':['default','counts.npy','selection.npy']}",
        8);
    interrupt_in_every_way("{'kind':'population','sites':50,'mutation_rate':1e-3,'size':10,'generations':70,"
                           "'seed':4,'start':{'mutations':500,'copies':12},'record':[3,40,65]}",
                           8);
}

/* The animation's brightest value comes before the first checkpoint. */
DEVICE_TEST(checkpoints, evolve_goes_on_exactly_and_on_either_device)
{
    const char *const spec = "{'kind':'evolve','cells':[37,20],'size':37,'dt':0.1,'steps':60,'every':7,'"
                             "method':'heun','seed':3,'image_size':50,"
                             "'boundary':{'left':{'dirichlet':'sin(t + "
                             "y)'}},'measure':{'m':'w*t'},'files':['default','frames.npy','animation.gif'],"
                             "'fields':{'u':{'initial':'9*normal','rate':'diffuse(a, w) + "
                             "normal'},'w':{'value':'u + tanh(u)'},'a':{'initial':'random'}}}";
    interrupt_in_every_way(spec, 5);
    const known_job job = run_unbroken(spec, 5);
    park_again_and_again(&job, 2, true);
}

/* Within a wave of a DFE's solves, between waves, and in a second level of refinement. */
DEVICE_TEST(checkpoints, spectrum_goes_on_exactly)
{
#define SPECTRUM(members) \
    "{'kind':'spectrum','sites':1e6,'mutation_rate':1e-8,'files':['spectrum.fs']," members "}"
#define SPLIT(time)                                                                     \
    "'demes':'{time_units: generations, defaults: {epoch: {start_size: 1e4}}, demes: [" \
    "{name: a}, {name: b, ancestors: [a], start_time: " time "}]}'"
    interrupt_in_every_way(
        SPECTRUM("'sample':2,'dfe':{'type':'lognormal','mean':-1e-4,'sigma':0.1}," SPLIT("500")),
        engine_is_gpu() ? 20 : 1000);
    interrupt_in_every_way(SPECTRUM("'sample':20," SPLIT("10")), 20);
    /* A solve that has all of the device's processors. */
    interrupt_in_every_way(
        text_of(SPECTRUM("'sample':%d,'demes':'%s'"), engine_is_gpu() ? 20 : 2, OUT_OF_AFRICA), 1000);
}

DEVICE_TEST(checkpoints, relax_goes_on_exactly_with_sweeps)
{
    interrupt_in_every_way(RELAX("'cells':[300,90],'method':'jacobi','iterations':71,'every':9," COLD_WALLS),
                           7);
    interrupt_in_every_way(RELAX("'cells':20,'method':'jacobi','max_iterations':301"), 50);
    interrupt_in_every_way(RELAX("'cells':[130,70],'method':'sor','tolerance':1e-3," COLD_WALLS), 40);
}

DEVICE_TEST(checkpoints, sor_remembers_that_it_has_stopped_over_relaxing)
{
    const known_job job = run_unbroken(
        RELAX("'cells':16,'method':'sor','omega':1.95,'precision':'fp32','tolerance':0," COLD_WALLS), 48);
    park_again_and_again(&job, 1, false);
}

DEVICE_TEST(checkpoints, relax_goes_on_exactly_with_multigrid)
{
    interrupt_in_every_way(RELAX("'cells':[260,150]," COLD_WALLS), 1);
    interrupt_in_every_way(RELAX("'cells':[33,20,18],'precision':'fp32','iterations':6,'every':2"), 1);
    interrupt_in_every_way(RELAX("'cells':[70,61],'alpha':'1+x*y'"), 1);
}

DEVICE_TEST(checkpoints, relax_goes_on_exactly_within_a_second_solve_or_a_refinement)
{
    static const char *const SPECS[] = {
        RELAX("'cells':[31,27],'alpha':'if(sin(17*x)*sin(19*y)>0.1,1e14,1)'," COLD_WALLS),
        RELAX("'cells':[33,21],'alpha':'sin(17*x)*sin(19*y)>0.1','tolerance':1e-3," COLD_WALLS),
        RELAX("'cells':[40,30],'tolerance':0.5," COLD_WALLS),
        RELAX("'cells':6,'method':'sor','alpha':'if(x<0.4,1e13,1)'," COLD_WALLS),
        RELAX("'cells':[10007,1],'precision':'fp32','boundary':{'left':{'dirichlet':300}}"),
        RELAX("'cells':5,'method':'sor','precision':'fp32','initial':'1e6*x^3'"),
    };
    for (size_t i = 0; i < COUNT_OF(SPECS); i++) {
        const known_job job = run_unbroken(SPECS[i], 1);
        park_again_and_again(&job, 1, false);
    }
}

DEVICE_TEST(checkpoints, conjugate_gradients_change_to_aggregates_in_the_same_cycle)
{
    const known_job job = run_unbroken(RELAX("'cells':[61,47],'alpha':'if(sin(31*x)*sin(29*y)>0.3,1e6,1)',"
                                             "'iterations':12,'every':1," COLD_WALLS),
                                       1);
    park_again_and_again(&job, 1, false);
}

Test(checkpoints, a_job_moves_between_the_cpu_and_a_gpu_unless_they_round_differently)
{
    engine_open(BACKEND_CUDA);
    const char *const specs[] = {pi_spec("'generator':'mwc','files':['lanes.csv']", false), RECORDED_LIFE,
                                 wide_life("torus"), THREE_DEMES};
    for (size_t i = 0; i < COUNT_OF(specs); i++) {
        const known_job job = run_unbroken(specs[i], 5);
        park_again_and_again(&job, 2, true);
    }
    const known_job job = run_unbroken(RELAX("'cells':64," COLD_WALLS), 1);
    cr_assert(is_queued(
        try_with(&job, &(attempt){.is_on_cpu = true, .interrupt = INTERRUPT_PARK, .interrupt_in = 2})));
    assert_starts_again(&job, "another back end");
}

static void damage_file(const char *name, bool truncates)
{
    const char *const within_scratch = text_of("checkpoint/%s", name);
    blob content = read_whole(scratch_path(within_scratch));
    const size_t place = (size_t)random_between(0, (int64_t)content.length - 1);
    if (truncates) {
        content.length = place;
    } else {
        ((unsigned char *)content.bytes)[place] ^= (unsigned char)(1U << random_between(0, 7));
    }
    write_scratch(within_scratch, content);
}

DEVICE_TEST(checkpoints, a_damaged_checkpoint_is_never_trusted)
{
    const struct {
        const char *spec;
        const char *file;
    } cases[] = {
        {RECORDED_LIFE, "state"},
        {RECORDED_LIFE, "frames.txt"},
        {RECORDED_LIFE, "population.csv"},
        {THREE_DEMES, "state"},
        {RELAX("'cells':50,'alpha':'1+x'"), "residuals.csv"},
        /* Of several blocks, so that the flaw shows when part of the state has been restored. */
        {text_of(
             "{'kind':'life','width':9001,'height':2800,'pattern':'b2o$2o$bo!','generations':%d,'files':[]}",
             engine_is_gpu() ? 40 : 12),
         "state"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const known_job job = run_unbroken(cases[i].spec, 1);
        for (int trial = 0; trial < 4; trial++) {
            folder_remove(folder());
            park_in(&job, 2);
            const bool truncates = trial % 2 == 1;
            damage_file(cases[i].file, truncates);
            assert_starts_again(&job, truncates ? "cut short" : "damaged");
        }
    }
}

DEVICE_TEST(checkpoints, the_warning_of_a_lost_checkpoint_outlasts_the_next)
{
    known_job job = run_unbroken(THREE_DEMES, 3);
    park_in(&job, 2);
    damage_file("state", false);
    const json_t *const parked = try_with(&job, &(attempt){.interrupt = INTERRUPT_PARK, .interrupt_in = 2});
    assert_text(string_at(parked, "warnings.0.code"), "checkpoint_lost");
    json_array_insert(at(job.outcome, "warnings"), 0, at(parked, "warnings.0"));
    assert_resumes_from(&job, number_at(parked, "progress"));
}

DEVICE_TEST(checkpoints, another_versions_checkpoint_is_not_used)
{
    const known_job job = run_unbroken(RECORDED_LIFE, 9);
    park_in(&job, 3);
    const blob state = read_whole(scratch_path("checkpoint/state"));
    cr_assert_lt(state.length, CHECKPOINT_BLOCK_BYTES);
    char *const version = memmem(state.bytes, state.length, GPUSIM_VERSION, strlen(GPUSIM_VERSION));
    cr_assert_not_null(version);
    version[0] = 'X';
    const size_t data_bytes = state.length - sizeof(uint32_t);
    const uint32_t checksum = (uint32_t)crc32_z(0, (const unsigned char *)state.bytes, data_bytes);
    memcpy(state.bytes + data_bytes, &checksum, sizeof checksum);
    write_scratch("checkpoint/state", state);
    assert_starts_again(&job, "from version X");
}

DEVICE_TEST(checkpoints, a_checkpoint_is_tied_to_all_that_decides_the_result)
{
    static const char format[] = "{'kind':'life','width':40,'generations':99,'pattern':{'upload':1},%s}";
    engine_give_file("pattern", write_scratch("pattern", blob_of("b2o$2o$bo!")));
    known_job job = run_unbroken(text_of(format, "'priority':1"), 5);
    const known_job renamed = {text_of(format, "'name':'other'"), .max_steps = 5};
    assert_resumes_from(&job, park_in(&renamed, 2));

    folder_remove(folder());
    park_in(&(known_job){text_of(format, "'rule':'B36/S23'"), .max_steps = 5}, 2);
    assert_starts_again(&job, "another spec");

    park_in(&job, 2);
    write_scratch("pattern", blob_of("bo$2bo$3o!"));
    attempt last = {0};
    assert_contains(string_at(try_with(&job, &last), "warnings.0.detail"), "input file");
}

DEVICE_TEST(checkpoints, a_full_disk_keeps_the_older_checkpoint_and_fails_no_job)
{
    const known_job job = run_unbroken(RECORDED_LIFE, 9);
    const double progress = park_in(&job, 3);
    const char *const temporary = scratch_path("checkpoint/state.part");
    cr_assert(symlink("/dev/full", temporary) == 0);
    cr_assert(park_in(&job, 4) == progress);
    cr_assert(!exists(temporary));

    cr_assert(symlink("/dev/full", temporary) == 0);
    attempt last = {.saves_after = 2};
    json_t *const outcome = try_with(&job, &last);
    assert_text(string_at(outcome, "warnings.0.code"), "checkpoint_failed");
    assert_contains(string_at(outcome, "warnings.0.detail"), "No space left");
    json_array_remove(at(outcome, "warnings"), 0);
    assert_as_unbroken(&job, outcome);
    cr_assert(last.progress_at_start == progress && !exists(temporary));
}

DEVICE_TEST(checkpoints, a_long_job_is_saved_unasked)
{
    const known_job endless = {"{'kind':'life','width':30,'seed':1,'generations':1e15}", .max_steps = 1};
    attempt dying = {.awaits_checkpoint = true, .interrupt = INTERRUPT_CANCEL};
    assert_text(string_at(try_with(&endless, &dying), "state"), "cancelled");
    cr_assert_gt(park_in(&endless, 0), 0);
}

DEVICE_TEST(checkpoints, a_job_with_nothing_to_save_leaves_no_folder)
{
    const known_job job = run_unbroken("{'kind':'life','width':30,'seed':1,'generations':1}", 1);
    cr_assert(park_in(&job, 0) == 0);
    assert_as_unbroken(
        &job, try_with(&job, &(attempt){.saves_after = 1, .interrupt = INTERRUPT_PARK, .interrupt_in = 1}));
    cr_assert(!exists(folder()));
}
