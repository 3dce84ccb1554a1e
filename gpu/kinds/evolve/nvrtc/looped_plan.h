/* The resources and the time that the kernel of looped.cuh takes. Its pipeline has one step. */
#pragma once

#include "gpu/kinds/evolve/nvrtc/fusion.h"

/* Fills in the rest of a shape. False if it does not fit a multiprocessor. */
bool complete_looped(const evolve_model *model, const fused_pipeline *pipeline, fusion_shape *shape);

/* With the steps to a pass that are quickest. */
pass_layout lay_out_looped(const job_outline *job, const fused_pipeline *pipeline, const fusion_shape *shape);
