#include "gpu/genetics/warnings.h"

#include "protocol/genetics/dfe_table.h"

void warn_if_clipped(job_run *run, double share)
{
    if (share > DFE_MAX_QUIETLY_CLIPPED) {
        run_warn(
            run, "clipped",
            "%.3g%% of the dfe lies below s = -1 and is kept at -1, so its mean is weaker than given; if "
            "the model was rescaled, rescale it less",
            100 * share);
    }
}
