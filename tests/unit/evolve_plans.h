/* What the tests of `evolve`'s plans and of its GPU kernels share. */
#pragma once

#include "gpu/kinds/evolve/model/assemble.h"
#include "gpu/kinds/evolve/nvrtc/plan.h"
#include "protocol/base/memory.h"
#include "protocol/kinds/kinds.h"
#include "tests/support/compiler.h"
#include "tests/support/engine.h"

#include <stdlib.h>

enum {
    H100_PROCESSORS = 132
};

#define GRAY_SCOTT(constants)                                                  \
    "'dt':0.5,'constants':" constants ",'fields':{'prey':{'initial':'random'," \
    "'rate':'0.16*laplace(prey) - prey*v^2 + feed*(1 - prey)'},"               \
    "'v':{'initial':'random/2','rate':'0.08*laplace(v) + prey*v^2 - (feed + 0.06)*v'}}"

#define EVERY_FUNCTION                                                                                   \
    "sin(u) + cos(u) + tan(u/2) + asin(u/9) + acos(u/9) + atan(u) + sinh(u) + cosh(u) + tanh(u) + "      \
    "exp(u) + log(2 + u) + log10(2 + u) + sqrt(2 + u) + abs(u) + floor(3*u) + ceil(3*u) + round(3*u) + " \
    "erf(u) + erfc(u) + sign(u) + (2 + u)^u + atan2(u, x) + min(u, y) + max(u, y) + mod(u, 0.3) + "      \
    "hypot(u, x) + if(u, u < x, u <= y) + (u == 0) + (u != 1) + 1/(2 + u) - normal + t + step"

static inline char *spec_of(const char *members)
{
    return text_of("{'kind':'evolve','seed':7,%s}", members);
}

static inline const evolve_plan *plan_for(const char *members)
{
    job_spec spec;
    failure why;
    cr_assert(spec_read(&spec, parsed(json_text_of("%s", spec_of(members))), &why) &&
                  spec_resolve(&spec, &(job_inputs){0}, &why),
              "%s", why.detail);
    evolve_model *const model = kept(must_allocate(sizeof *model));
    evolve_model_assemble(model, spec.own);
    spec_free(&spec);
    for (int id = 0; id < model->program_count; id++) {
        kept(model->programs[id].instructions);
    }
    evolve_plan *const plan = kept(must_allocate(sizeof *plan));
    const compiler_settings settings = eager_compiler();
    compiler_configure(&settings);
    plan_job(plan, model, H100_PROCESSORS, getenv("GPUSIM_FUSION"));
    return plan;
}

static inline pass_layout passes_of(const evolve_plan *plan)
{
    const kernel_choice *const choice = &plan->fastest;
    return choice->is_fused ? plan_passes(&plan->job, choice, choice->shape.resident_blocks)
                            : (pass_layout){0};
}

static inline int fused_steps(const char *members)
{
    return passes_of(plan_for(members)).steps;
}
