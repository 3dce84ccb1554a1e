/* A Demes model in YAML or JSON. One that resolves must hold together as a simulation assumes. */
#include "protocol/formats/demes/model.h"
#include "protocol/formats/demes/read.h"
#include "protocol/formats/demes/write.h"
#include "tests/fuzz/fuzz.h"

#include <math.h>
#include <stdlib.h>

static const demes_deme *deme_at(const demes_model *model, int index)
{
    REQUIRE(index >= 0 && index < model->deme_count);
    return &model->demes[index];
}

static void check_givers(const demes_model *model, const demes_share *shares, int count, double time)
{
    double sum = 0;
    for (int i = 0; i < count; i++) {
        const demes_deme *const giver = deme_at(model, shares[i].deme);
        REQUIRE(giver->start_time > time && time >= giver->end_time);
        REQUIRE(shares[i].proportion > 0);
        sum += shares[i].proportion;
    }
    REQUIRE(sum < 1.001);
}

static void check_deme(const demes_model *model, const demes_deme *deme)
{
    REQUIRE((deme->ancestor_count == 0) == (deme->start_time == INFINITY));
    check_givers(model, deme->ancestors, deme->ancestor_count, deme->start_time);
    double time = deme->start_time;
    for (int i = 0; i < deme->epoch_count; i++) {
        const demes_epoch *const epoch = &deme->epochs[i];
        REQUIRE(epoch->start_time == time && epoch->end_time < time);
        REQUIRE(epoch->start_size > 0 && epoch->end_size > 0);
        REQUIRE(isfinite(time) || epoch->start_size == epoch->end_size);
        time = epoch->end_time;
    }
    REQUIRE(time == deme->end_time && time >= 0 && isfinite(time));
}

static void check_migration(const demes_model *model, const demes_migration *flow)
{
    const demes_deme *const from = deme_at(model, flow->source);
    const demes_deme *const to = deme_at(model, flow->dest);
    REQUIRE(from != to && flow->rate >= 0 && flow->rate <= 1);
    REQUIRE(flow->start_time > flow->end_time);
    REQUIRE(flow->start_time <= fmin(from->start_time, to->start_time));
    REQUIRE(flow->end_time >= fmax(from->end_time, to->end_time));
}

static void check_model(const demes_model *model)
{
    REQUIRE(model->deme_count > 0 && model->generation_time > 0);
    for (int i = 0; i < model->deme_count; i++) {
        check_deme(model, &model->demes[i]);
    }
    for (int i = 0; i < model->migration_count; i++) {
        check_migration(model, &model->migrations[i]);
    }
    for (int i = 0; i < model->pulse_count; i++) {
        const demes_pulse *const pulse = &model->pulses[i];
        const demes_deme *const to = deme_at(model, pulse->dest);
        REQUIRE(to->start_time >= pulse->time && pulse->time > to->end_time);
        REQUIRE(i == 0 || model->pulses[i - 1].time >= pulse->time);
        check_givers(model, pulse->sources, pulse->source_count, pulse->time);
    }
}

/* What is written must be read again without formulas, unless its aliases have made it too long. */
static void check_written(const demes_template *parsed, const double *point)
{
    char *const text = demes_write(parsed, point);
    demes_template strict;
    demes_model model = {0};
    failure why = {0};
    if (demes_read(&(source_location){.text = text, .length = strlen(text)}, NULL, &strict, &why)) {
        REQUIRE(demes_instantiate(&strict, NULL, &model, &why));
    } else {
        REQUIRE(why.code == FAIL_TOO_LARGE);
    }
    demes_free(&model);
    demes_template_free(&strict);
    free(text);
}

void fuzz_demes(const char *bytes, size_t length)
{
    static const char *const NAMES[] = {"N", "T", "m", NULL};
    static const double POINT[] = {1000, 50, 0.01};
    const formula_scope scope = {.variables = NAMES};
    demes_template parsed;
    demes_model model = {0};
    failure why = {0};
    if (demes_read(&(source_location){.text = bytes, .length = length}, &scope, &parsed, &why) &&
        demes_instantiate(&parsed, POINT, &model, &why)) {
        check_model(&model);
        check_written(&parsed, POINT);
    } else {
        require_refusal(&why);
    }
    demes_free(&model);
    demes_template_free(&parsed);
}
