#include "protocol/formats/demes/model.h"

#include <stdlib.h>

void demes_free(demes_model *model)
{
    for (int i = 0; i < model->deme_count; i++) {
        free(model->demes[i].name);
        free(model->demes[i].ancestors);
        free(model->demes[i].epochs);
    }
    for (int i = 0; i < model->pulse_count; i++) {
        free(model->pulses[i].sources);
    }
    free(model->demes);
    free(model->migrations);
    free(model->pulses);
    *model = (demes_model){0};
}
