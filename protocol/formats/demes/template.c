#include "protocol/formats/demes/template.h"

#include <stdlib.h>

int demes_template_find(const demes_template *self, const char *name, failure *why)
{
    for (int deme = 0; deme < self->deme_count; deme++) {
        if (strcmp(self->demes[deme].name, name) == 0) {
            return deme;
        }
    }
    text_guess guess = {.typed = name};
    for (int deme = 0; deme < self->deme_count; deme++) {
        text_guess_consider(&guess, self->demes[deme].name);
    }
    fail(why, FAIL_INVALID, NULL, "there is no deme \"%.60s\"; did you mean \"%.60s\"?", name, guess.nearest);
    return -1;
}

bool demes_template_lasts(const demes_template *self, int deme)
{
    const demes_number end = self->demes[deme].epochs[self->demes[deme].epoch_count - 1].end_time;
    if (end.form != DEMES_FORMULA) {
        return end.form == DEMES_ABSENT || end.literal == 0;
    }
    const formula *const program = &self->formulas[end.formula].program;
    return program->is_constant && formula_constant_value(program) == 0;
}

void demes_template_free(demes_template *self)
{
    for (int i = 0; i < self->deme_count; i++) {
        free(self->demes[i].ancestors);
        free(self->demes[i].epochs);
    }
    for (int i = 0; i < self->pulse_count; i++) {
        free(self->pulses[i].sources);
    }
    for (int i = 0; i < self->formula_count; i++) {
        formula_free(&self->formulas[i].program);
        free(self->formulas[i].place);
    }
    free(self->demes);
    free(self->migrations);
    free(self->pulses);
    free(self->default_proportions);
    free(self->formulas);
    json_decref(self->formula_indexes);
    json_decref(self->document);
    *self = (demes_template){0};
}
