#include "protocol/formats/demes/model.h"

#include <stdlib.h>

void demes_convert_times(demes_model *model, double (*convert)(double time, void *context), void *context)
{
    for (demes_deme *deme = model->demes; deme < model->demes + model->deme_count; deme++) {
        deme->start_time = convert(deme->start_time, context);
        deme->end_time = convert(deme->end_time, context);
        for (demes_epoch *epoch = deme->epochs; epoch < deme->epochs + deme->epoch_count; epoch++) {
            epoch->start_time = convert(epoch->start_time, context);
            epoch->end_time = convert(epoch->end_time, context);
        }
    }
    for (int i = 0; i < model->migration_count; i++) {
        model->migrations[i].start_time = convert(model->migrations[i].start_time, context);
        model->migrations[i].end_time = convert(model->migrations[i].end_time, context);
    }
    for (int i = 0; i < model->pulse_count; i++) {
        model->pulses[i].time = convert(model->pulses[i].time, context);
    }
}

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
