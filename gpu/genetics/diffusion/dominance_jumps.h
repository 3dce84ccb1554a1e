/* Where a formula for h in s, such as if(s < -0.01, 0.05, 0.5), jumps. A spectrum is not smooth in s there.
 */
#pragma once

#include "protocol/genetics/diffusion_model.h"

enum {
    MAX_DOMINANCE_JUMPS = 64
};

/* The values of |s| on either side of it, which all but touch. */
typedef struct {
    double below;
    double above;
} dominance_jump;

typedef struct {
    dominance_jump jumps[MAX_DOMINANCE_JUMPS]; /* in the order of |s| */
    int count;
} jump_list;

/* Among the s that have the sign of `unit`, from far below it up to |s| = `limit`. Fails for too many. */
bool find_dominance_jumps(const diffusion_model *model, const diffusion_instance *instance, double unit,
                          double limit, jump_list *found, failure *why);
