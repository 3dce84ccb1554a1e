/* The resources and the time that the kernel of streamed.cuh takes. */
#pragma once

#include "gpu/kinds/evolve/nvrtc/fusion.h"

/* Fills in the rest of a shape. False if it does not fit a multiprocessor. */
bool complete_streamed(const evolve_model *model, const fused_pipeline *pipeline, fusion_shape *shape);

/* The quickest. The steps that are left before a record are taken a stage at a time. */
pass_layout lay_out_streamed(const job_outline *job, const fused_pipeline *pipeline,
                             const fusion_shape *shape);
