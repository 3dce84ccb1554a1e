#include "protocol/base/memory.h"
#include "protocol/formats/demes/model.h"
#include "protocol/formats/demes/read.h"
#include "tests/support/checks.h"

#include <math.h>
#include <stdio.h>

/* Three demes that live for ever, one that ends at 50, and one that starts then. */
#define FIVE_DEMES                                              \
    "time_units: generations\n"                                 \
    "demes:\n"                                                  \
    "- {name: a, epochs: &steady [{start_size: 10}]}\n"         \
    "- {name: b, epochs: *steady}\n"                            \
    "- {name: c, epochs: *steady}\n"                            \
    "- {name: old, epochs: [{start_size: 10, end_time: 50}]}\n" \
    "- {name: young, ancestors: [old], epochs: *steady}\n"

static bool read_text(const char *text, demes_model *model, failure *why)
{
    *model = (demes_model){0};
    demes_template template;
    const bool is_valid =
        demes_read(&(source_location){.text = text, .length = strlen(text)}, NULL, &template, why) &&
        demes_instantiate(&template, NULL, model, why);
    demes_template_free(&template);
    return is_valid;
}

static const demes_model *model_of(const char *text)
{
    demes_model *const model = kept(must_allocate(sizeof *model));
    failure why = {0};
    cr_assert(read_text(text, model, &why), "%s", why.detail);
    return model;
}

/* "resolved", or the reason for a refusal. */
static const char *outcome_for(const char *text)
{
    demes_model model;
    failure why = {0};
    const bool resolved = read_text(text, &model, &why);
    demes_free(&model);
    assert_text(why.field, "");
    return resolved ? "resolved" : text_of("%s: %s", failure_name(why.code), why.detail);
}

static const char *summary_of(const demes_epoch *epoch)
{
    static const char *const FUNCTIONS[] = {"constant", "exponential", "linear"};
    return text_of("%g-%g %g-%g %s %g %g", epoch->start_time, epoch->end_time, epoch->start_size,
                   epoch->end_size, FUNCTIONS[epoch->size_function], epoch->selfing_rate,
                   epoch->cloning_rate);
}

Test(demes, epochs_take_what_they_lack_from_defaults_and_from_each_other)
{
    const demes_model *const model =
        model_of("time_units: years\ngeneration_time: 25\n"
                 "defaults: {epoch: {selfing_rate: 0.1, cloning_rate: 0.2}}\n"
                 "demes:\n"
                 "- name: a\n"
                 "  defaults: {epoch: {selfing_rate: 0.3}}\n"
                 "  epochs:\n"
                 "  - {end_size: 100, end_time: 90.5}\n"
                 "  - {end_size: 400, end_time: 40, selfing_rate: 0}\n"
                 "  - {start_size: 7, end_size: 9, size_function: linear, end_time: 10}\n"
                 "  - {}\n"
                 "- {name: b, defaults: {epoch: {start_size: 5}}}\n");
    cr_assert(model->generation_time == 25 && model->deme_count == 2);
    assert_count(model->demes[0].epoch_count, 4);
    assert_text(summary_of(&model->demes[0].epochs[0]), "inf-90.5 100-100 constant 0.3 0.2");
    assert_text(summary_of(&model->demes[0].epochs[1]), "90.5-40 100-400 exponential 0 0.2");
    assert_text(summary_of(&model->demes[0].epochs[2]), "40-10 7-9 linear 0.3 0.2");
    assert_text(summary_of(&model->demes[0].epochs[3]), "10-0 9-9 constant 0.3 0.2");
    assert_text(summary_of(&model->demes[1].epochs[0]), "inf-0 5-5 constant 0.1 0.2");
}

Test(demes, ancestors_give_a_start_and_shares)
{
    const demes_model *const model = model_of(
        FIVE_DEMES
        "- {name: mix, ancestors: [young, a], proportions: [0.25, 0.75], start_time: 20, epochs: *steady}");
    const demes_deme *const young = &model->demes[4];
    cr_assert(model->demes[3].end_time == 50 && young->start_time == 50 && young->ancestor_count == 1);
    cr_assert(young->ancestors[0].deme == 3 && young->ancestors[0].proportion == 1);
    const demes_deme *const mix = &model->demes[5];
    cr_assert(mix->start_time == 20 && mix->ancestor_count == 2);
    cr_assert(mix->ancestors[1].deme == 0 && mix->ancestors[1].proportion == 0.75);
}

Test(demes, an_inline_model_spells_infinity_as_a_string)
{
    json_t *const document = (json_t *)parsed(
        json_text_of("{'time_units': 'generations', 'metadata': {'any': null}, 'demes': "
                     "[{'name': 'Infinity', 'start_time': 'Infinity', 'epochs': [{'start_size': 1}]}]}"));
    demes_model model;
    failure why = {0};
    demes_template template;
    cr_assert(demes_parse(document, NULL, &template, &why) &&
                  demes_instantiate(&template, NULL, &model, &why),
              "%s", why.detail);
    demes_template_free(&template);
    cr_assert(isinf(model.demes[0].start_time) && model.generation_time == 1);
    assert_text(model.demes[0].name, "Infinity");
    demes_free(&model);
}

Test(demes, a_symmetric_migration_runs_for_each_pair_while_both_live)
{
    const demes_model *const model =
        model_of(FIVE_DEMES "defaults: {migration: {rate: 1e-5}}\nmigrations: [{demes: [a, b, young]}]");
    const char *listed = "";
    for (int i = 0; i < model->migration_count; i++) {
        const demes_migration *const one = &model->migrations[i];
        cr_assert(one->rate == 1e-5 && one->end_time == 0);
        listed = text_of("%s%d>%d:%g ", listed, one->source, one->dest, one->start_time);
    }
    assert_text(listed, "0>1:inf 1>0:inf 0>4:50 4>0:50 1>4:50 4>1:50 ");
}

Test(demes, pulses_go_oldest_first_and_ties_keep_their_order)
{
    const demes_model *const model =
        model_of(FIVE_DEMES "defaults: {pulse: {sources: [a], proportions: [0.5], time: 5}}\n"
                            "pulses: [{dest: c}, {dest: b}, {dest: young, time: 50, sources: [b, old], "
                            "proportions: [0.1, 0.2]}]");
    assert_count(model->pulse_count, 3);
    const demes_pulse *const pulses = model->pulses;
    cr_assert(pulses[0].time == 50 && pulses[0].dest == 4 && pulses[0].source_count == 2);
    cr_assert(pulses[0].sources[1].deme == 3 && pulses[0].sources[1].proportion == 0.2);
    cr_assert(pulses[1].dest == 2 && pulses[2].dest == 1);
}

Test(demes, names_are_identifiers_in_any_script)
{
    static const char *const GOOD[] = {"_", "pop_2", "Ñandú", "北京", "x३", "𐐀"};
    static const char *const BAD[] = {"", "2pop", "a-b", "३x", "a€", "😀"};
    for (size_t i = 0; i < COUNT_OF(GOOD); i++) {
        const demes_model *const model =
            model_of(text_of(FIVE_DEMES "- {name: '%s', epochs: *steady}", GOOD[i]));
        assert_text(model->demes[5].name, GOOD[i]);
    }
    for (size_t i = 0; i < COUNT_OF(BAD); i++) {
        assert_contains(outcome_for(text_of(FIVE_DEMES "- {name: '%s', epochs: *steady}", BAD[i])),
                        "name must be a name");
    }
}

Test(demes, a_refusal_names_the_culprit)
{
    static const char *const CASES[][2] = {
        {"migration: []", "the model: there is no key \"migration\" here; did you mean \"migrations\"?"},
        {"generation_time: 2", "the model: generation_time must be 1"},
        {"doi: ['']", "the model: each item of doi must be"},
        {"pulses:", "the model: pulses must be a list, not null"},
        {"defaults: {deme: {name: x}}", "defaults.deme: name cannot have a default"},
        {"defaults: {epoch: {end_time: .inf}}", "defaults.epoch: end_time must be a finite"},
        {"defaults: {pulse: {proportions: [1, 1]}}", "defaults.pulse: proportions must sum"},
        {"- {epochs: *steady}", "deme 6: name is required"},
        {"- {name: a}", "deme \"a\": an earlier deme"},
        {"- {name: x, start_time: 9, epochs: *steady}", "deme \"x\": a finite start_time needs ancestors"},
        {"- {name: x, ancestors: [x]}", "deme \"x\": its ancestor \"x\" must be"},
        {"- {name: x, ancestors: [a], epochs: *steady}", "deme \"x\": start_time is required"},
        {"- {name: x, ancestors: [a, b]}", "deme \"x\": it has 2 ancestors and 0 proportions"},
        {"- {name: x, ancestors: [a, a], proportions: [.5, .5]}", "deme \"x\": ancestors names \"a\" twice"},
        {"- {name: x, ancestors: [a], proportions: [.9], epochs: *steady}",
         "deme \"x\": proportions must sum to 1, not 0.9"},
        {"- {name: x, ancestors: [young], start_time: 50, epochs: *steady}",
         "deme \"x\": start_time is 50, but"},
        {"- {name: x, epochs: []}", "deme \"x\": epochs must list"},
        {"- {name: x, defaults: {epoch: {end_size: 0}}}", "deme \"x\", defaults.epoch: end_size must be"},
        {"- {name: x}", "deme \"x\", epoch 1: start_size or end_size is required"},
        {"- {name: x, epochs: [{start_size: true}]}", "deme \"x\", epoch 1: start_size must be"},
        {"- {name: x, epochs: [{start_size: 1, end_size: 2}]}", "deme \"x\", epoch 1: it starts at Infinity"},
        {"- {name: x, epochs: [{start_size: 1}, {}]}", "deme \"x\", epoch 1: end_time is required"},
        {"- {name: x, epochs: [{start_size: 1, end_time: 0}, {}]}",
         "deme \"x\", epoch 2: it runs from 0 to 0"},
        {"migrations: [{demes: [a, b]}]", "migration 1: rate is required"},
        {"migrations: [{demes: [a, b], dest: c, rate: 0}]", "migration 1: with its defaults, it must have"},
        {"migrations: [{demes: [a, b, a], rate: 0}]", "migration 1: it joins \"a\" to itself"},
        {"migrations: [{demes: [old, young], rate: 0}]", "migration 1: \"old\" and \"young\" must live"},
        {"migrations: [{demes: [a, old], end_time: 9, rate: 0}]", "migration 1: it runs from Infinity to 9"},
        {"migrations: [{source: a, dest: yong, rate: 0}]",
         "migration 1: dest names \"yong\", but there is no such deme; did you mean \"young\"?"},
        {"migrations: [{demes: [a, b], rate: 0}, {source: b, dest: a, start_time: 7, rate: 0}]",
         "migration 2: at time 7, migration 1 also runs from \"b\" to \"a\""},
        {"migrations: [{demes: [a, b, c], rate: 0.6}]",
         "migration 1: at time Infinity it brings the rates into \"a\" to 1.2"},
        {"pulses: [{sources: [a], dest: b, time: 1}]", "pulse 1: proportions is required"},
        {"pulses: [{sources: [a], dest: a, time: 1, proportions: [1]}]", "pulse 1: \"a\" is its dest"},
        {"pulses: [{sources: [a], dest: old, time: 50, proportions: [1]}]",
         "pulse 1: time is 50, but its dest"},
        {"pulses: [{sources: [young], dest: a, time: 50, proportions: [1]}]",
         "pulse 1: time is 50, but its source"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(outcome_for(text_of(FIVE_DEMES "%s", CASES[i][0])),
                        text_of("invalid: %s", CASES[i][1]));
    }
    assert_contains(outcome_for(""), "the model: it must be a mapping");
    assert_contains(outcome_for("time_units: years"), "the model: generation_time is required");
}

Test(demes, migrations_are_refused_just_when_some_generation_has_a_conflict)
{
    enum {
        SPAN = 8,
        DEMES = 3
    };
    for (int round = 0; round < 1000; round++) {
        int running[SPAN][DEMES][DEMES] = {0};
        int64_t tenths[SPAN][DEMES] = {0};
        bool conflict = false;
        const char *text = FIVE_DEMES "migrations:\n";
        for (int i = 0; i < 4; i++) {
            const int from = (int)random_between(0, DEMES - 1);
            const int to = (from + (int)random_between(1, DEMES - 1)) % DEMES;
            const int end = (int)random_between(0, SPAN - 1);
            const int start = (int)random_between(end + 1, SPAN);
            const int rate = (int)random_between(0, 9);
            text = text_of("%s- {source: %c, dest: %c, start_time: %d, end_time: %d, rate: 0.%d}\n", text,
                           'a' + from, 'a' + to, start, end, rate);
            for (int time = end; time < start; time++) {
                running[time][from][to]++;
                tenths[time][to] += rate;
                conflict |= running[time][from][to] > 1 || tenths[time][to] > 10;
            }
        }
        assert_contains(outcome_for(text), conflict ? "invalid: migration" : "resolved");
    }
}

/* `count` items, each a number between two texts, counting down to 1. */
static const char *items(const char *before, int count, const char *after)
{
    blob list = {0};
    FILE *const stream = open_memstream(&list.bytes, &list.length);
    for (int number = count; number > 0; number--) {
        fprintf(stream, "%s%d%s,", before, number, after);
    }
    fclose(stream);
    return kept(list.bytes);
}

static const char *outcome_for_sizes(int demes, int epochs, int migrating_demes, int pulses)
{
    return outcome_for(
        text_of("time_units: generations\n"
                "defaults: {epoch: {start_size: 1}, migration: {rate: 0}, pulse: {sources: [d1], dest: d2, "
                "proportions: [1]}}\n"
                "demes: [%s {name: long, epochs: [%s]}]\nmigrations: [{demes: [%s]}]\npulses: [%s]",
                items("{name: d", demes - 1, "}"), items("{end_time: ", epochs - demes + 1, "}"),
                items("d", migrating_demes, ""), items("{time: ", pulses, "}")));
}

Test(demes, the_largest_model_resolves_and_a_larger_is_refused)
{
    const int max_migrating = 316; /* in 99540 ordered pairs */
    assert_text(outcome_for_sizes(DEMES_MAX_DEMES, DEMES_MAX_EPOCHS, max_migrating, DEMES_MAX_PULSES),
                "resolved");
    assert_contains(outcome_for_sizes(DEMES_MAX_DEMES + 1, 2000, 2, 1),
                    "too_large: the model: there may be at most 1000 demes");
    assert_contains(outcome_for_sizes(3, DEMES_MAX_EPOCHS + 1, 2, 1), "too_large: deme \"long\"");
    assert_contains(outcome_for_sizes(400, 400, max_migrating + 1, 1), "too_large: migration 1");
    assert_contains(outcome_for_sizes(3, 3, 2, DEMES_MAX_PULSES + 1),
                    "too_large: the model: there may be at most 10000 pulses");
}

Test(demes, defaults_cannot_multiply_the_work)
{
    assert_contains(outcome_for(text_of(FIVE_DEMES "defaults: {migration: {dest: a%0300d}}", 0)),
                    "too_large: defaults.migration");
    assert_contains(
        outcome_for(text_of("time_units: generations\n"
                            "defaults: {epoch: {start_size: 1}, pulse: {sources: [%s], proportions: [%s]}}\n"
                            "demes: [%s {name: a}]\npulses: [%s]",
                            items("d", 500, ""), items("", 500, "e-9"), items("{name: d", 500, "}"),
                            items("{dest: a, time: ", 1001, "}"))),
        "too_large: pulse 1001");
}

Test(demes, damaged_text_gives_a_sound_model_or_a_refusal)
{
    static const char SAMPLE[] =
        FIVE_DEMES "migrations: [{demes: [a, b, old], rate: 0.1, end_time: 60}]\n"
                   "pulses: [{sources: [a, c], dest: young, time: 20, proportions: [.1, .2]}]";
    static const char NOISE[] = "abc0159.-[]{},: \n~";
    for (int round = 0; round < 3000; round++) {
        char *const text = text_of("%s", SAMPLE);
        text[random_between(0, sizeof SAMPLE - 2)] = NOISE[random_between(0, sizeof NOISE - 2)];
        demes_model model;
        failure why = {0};
        const bool resolved = read_text(text, &model, &why);
        cr_assert(resolved || why.code == FAIL_INVALID, "%s", text);
        for (int i = 0; resolved && i < model.deme_count; i++) {
            cr_assert(model.demes[i].start_time > model.demes[i].end_time &&
                      model.demes[i].epochs[0].end_size > 0);
        }
        demes_free(&model);
    }
}
