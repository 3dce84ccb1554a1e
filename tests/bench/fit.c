/* Fits to Poisson noise around a known model's spectrum, whose parameters they must recover. */
#include "tests/bench/report.h"

#include <math.h>

typedef struct {
    const char *model;      /* members of a spec, with formulas in the parameters */
    const char *sample;     /* and those that only the spectrum of the truth needs */
    const char *truth;      /* an object */
    const char *parameters; /* an object */
} fit_problem;

#define HUMAN_RATE "'sites':4e6,'mutation_rate':2.35e-8"

static const fit_problem TWO_DEMES = {
    "'demes':'{time_units: generations, demes: [{name: root, epochs: [{start_size: 1e4, end_time: T}]}, "
    "{name: west, ancestors: [root], epochs: [{start_size: N1}]}, "
    "{name: east, ancestors: [root], epochs: [{start_size: N2}]}], migrations: [{demes: [west, east], rate: "
    "m}]}'",
    "'sample':20," HUMAN_RATE,
    "{'N1':18000,'N2':4200,'T':6100,'m':7.8e-5}",
    "{'N1':[100,1e6],'N2':[100,1e6],'T':[10,1e5],'m':[1e-7,1e-3]}",
};

/* Gutenkunst et al. (2009), with each time counted from the next event. */
static const fit_problem OUT_OF_AFRICA = {
    "'demes':'{time_units: generations, demes: ["
    "{name: YRI, epochs: [{start_size: 7300, end_time: T_AF + T_B + T_EU}, {start_size: N_AF}]}, "
    "{name: B, ancestors: [YRI], start_time: T_B + T_EU, epochs: [{start_size: N_B, end_time: T_EU}]}, "
    "{name: CEU, ancestors: [B], epochs: [{start_size: N_EU0, end_size: N_EU}]}, "
    "{name: CHB, ancestors: [B], epochs: [{start_size: N_AS0, end_size: N_AS}]}], migrations: ["
    "{demes: [YRI, B], rate: m_AF_B}, {demes: [YRI, CEU], rate: m_AF_EU}, "
    "{demes: [YRI, CHB], rate: m_AF_AS}, {demes: [CEU, CHB], rate: m_EU_AS}]}'",
    "'sample':20," HUMAN_RATE,
    "{'N_AF':12300,'N_B':2100,'N_EU0':1000,'N_EU':29725,'N_AS0':510,'N_AS':54090,'T_AF':3200,'T_B':4752,"
    "'T_EU':848,'m_AF_B':25e-5,'m_AF_EU':3e-5,'m_AF_AS':1.9e-5,'m_EU_AS':9.6e-5}",
    "{'N_AF':[1e3,1e5],'N_B':[100,1e5],'N_EU0':[100,1e5],'N_EU':[1e3,1e6],'N_AS0':[100,1e5],'N_AS':[1e3,1e6],"
    "'T_AF':[100,3e4],'T_B':[100,3e4],'T_EU':[100,1e4],'m_AF_B':[1e-6,1e-3],'m_AF_EU':[1e-6,1e-3],"
    "'m_AF_AS':[1e-6,1e-3],'m_EU_AS':[1e-6,1e-3]}",
};

static const fit_problem GAMMA_DFE = {
    "'demes':'{time_units: generations, demes: [{name: only, epochs: [{start_size: 1e4, end_time: 1000}, "
    "{start_size: 2e4}]}]}','dfe':{'type':'gamma','mean':'-mean','shape':'shape'}," HUMAN_RATE,
    "'sample':170",
    "{'mean':0.01,'shape':0.2}",
    "{'mean':[1e-5,0.1],'shape':[0.05,2]}",
};

static const fit_problem GROWTH = {
    "'demes':'{time_units: generations, demes: [{name: only, epochs: [{start_size: 1e4, end_time: T}, "
    "{end_size: N}]}]}'",
    "'sample':2000," HUMAN_RATE,
    "{'N':1e6,'T':400}",
    "{'N':[1e3,1e7],'T':[10,1e5]}",
};

/* Counts the arrivals of a Poisson process. */
static int64_t draw_poisson(double mean)
{
    int64_t count = -1;
    for (double time = 0; time <= mean; count++) {
        time -= log((double)random_between(1, 1 << 30) / (1 << 30));
    }
    return count;
}

/* As members of a spec. */
static const char *noisy_data(const fit_problem *problem)
{
    const json_t *const expected = at(best_run(text_of("'kind':'spectrum',%s,%s,'constants':%s",
                                                       problem->model, problem->sample, problem->truth),
                                               1),
                                      "result");
    char *text = NULL;
    size_t length = 0;
    FILE *const file = open_memstream(&text, &length);
    size_t i = 0;
    const json_t *value = NULL;
    json_array_foreach (at(expected, "shape"), i, value) {
        fprintf(file, "%lld ", json_integer_value(value));
    }
    json_array_foreach (at(expected, "spectrum"), i, value) {
        fprintf(file, "%c%lld", i == 0 ? '\n' : ' ', (long long)draw_poisson(json_number_value(value)));
    }
    fclose(file);
    return text_of("'data':{'upload':%lld}", (long long)upload((blob){kept(text), length}));
}

/* The fit must be as likely as the truth, and no more so than chance allows. */
static bool explains_data(const fit_problem *problem, const char *data, const json_t *job)
{
    const json_t *const truth =
        best_run(text_of("'kind':'spectrum',%s,%s,'constants':%s", problem->model, data, problem->truth), 1);
    const double gain = number_at(job, "result.log_likelihood") - number_at(truth, "result.log_likelihood");
    const double parameters = (double)json_object_size(at(job, "result.estimates"));
    return gain > -0.1 && gain < 6 + parameters;
}

/* The search's own arithmetic is host work, so only the whole time counts it. */
static row time_fit(const char *name, const fit_problem *problem, int starts, int runs, json_t **job)
{
    const char *const data = noisy_data(problem);
    *job = best_run(text_of("'kind':'fit',%s,%s,'parameters':%s,'starts':%d,'seed':1", problem->model, data,
                            problem->parameters, starts),
                    runs);
    return (row){name, "s", whole_milliseconds(*job) / 1e3, .less_is_better = true,
                 .answer_is_right = explains_data(problem, data, *job)};
}

static void report_against(row measured, double floor, const char *baseline_name, double baseline)
{
    measured.floor = floor;
    measured.baseline_name = baseline_name;
    measured.baseline_figure = baseline;
    report_row(measured);
}

static void report_rate(row fit, const json_t *job)
{
    const double rate = number_at(job, "result.evaluations") / fit.figure;
    report_row(
        (row){"  its spectra", "/s", rate, "dadi, one core (quoted)", 17, 5000, false, fit.answer_is_right});
}

void bench_fit(void)
{
    json_t *job = NULL;
    row measured = time_fit("two demes, 4 parameters, 32 starts", &TWO_DEMES, 32, 3, &job);
    report_against(measured, 2, "dadi, one start (quoted)", 16);
    report_rate(measured, job);

    measured = time_fit("the same, 1024 starts", &TWO_DEMES, 1024, 1, &job);
    report_row(measured);
    report_rate(measured, job);

    measured = time_fit("a gamma DFE, 170 chromosomes, 32 starts", &GAMMA_DFE, 32, 3, &job);
    report_against(measured, 0.5, "dadi, one core (quoted)", 17);

    report_row(time_fit("growth, 2,000 chromosomes, 32 starts", &GROWTH, 32, 2, &job));

    measured = time_fit("out of Africa, 13 parameters, 32 starts", &OUT_OF_AFRICA, 32, 1, &job);
    report_against(measured, 120, NULL, 0);
}

/*
 * TWO_DEMES in dadi, which prints its seconds and then its cells. With its usual grids and time step it is 1%
 * off; these bring it within the 0.5% that gpusimd promises.
 */
static const char DADI_SCRIPT[] =
    "import dadi, json, time\n"
    "dadi.Integration.timescale_factor = 2e-4\n"
    "model = dadi.Numerics.make_extrap_log_func(dadi.Demographics2D.split_mig)\n"
    "began = time.process_time()\n"
    "cells = model([1.8, 0.42, 0.305, 1.56], [20, 20], [60, 70, 80]).filled(0).ravel().tolist()\n"
    "print(json.dumps({'seconds': time.process_time() - began, 'cells': cells}))\n";

/* In the cells that hold at least 1e-5 of the total. */
static bool agrees_with_dadi(const json_t *result, const json_t *cells)
{
    double total = 0;
    for (size_t cell = 0; cell < json_array_size(cells); cell++) {
        total += json_number_value(json_array_get(cells, cell));
    }
    bool agrees = json_array_size(cells) == json_array_size(at(result, "spectrum"));
    for (size_t cell = 0; agrees && cell < json_array_size(cells); cell++) {
        const double theirs = json_number_value(json_array_get(cells, cell));
        const double ours = number_at(result, text_of("spectrum.%zu", cell)) / number_at(result, "theta");
        agrees = theirs < 1e-5 * total || fabs(ours - theirs) <= 0.005 * theirs;
    }
    return agrees;
}

void bench_fit_on_cpu(void)
{
    const fit_problem *const problem = &TWO_DEMES;
    const json_t *const job = best_run(
        text_of("'kind':'spectrum',%s,%s,'constants':%s", problem->model, problem->sample, problem->truth),
        3);
    row measured = {"a spectrum of two demes of 20", "ms", whole_milliseconds(job), .less_is_better = true,
                    .answer_is_right = number_at(job, "result.error") <= 0.005};
    const ending dadi = process_finish(process_start("python3", WORDS("-c", DADI_SCRIPT), NULL));
    if (dadi.status == 0) {
        const json_t *const found = parsed(dadi.out);
        const double milliseconds = 1e3 * number_at(found, "seconds");
        measured.answer_is_right =
            measured.answer_is_right && agrees_with_dadi(at(job, "result"), at(found, "cells"));
        report_against(measured, milliseconds, "dadi at equal accuracy", milliseconds);
    } else {
        report_against(measured, 0, "dadi at its usual accuracy (quoted)", 60);
    }
    json_t *fit = NULL;
    report_against(time_fit("their fit, 4 parameters, 2 starts", problem, 2, 1, &fit), 0,
                   "dadi, two starts (quoted)", 32);
}
