/* The table behind normal_of. */
#include "gpu/kinds/population/ops/binomial.h"
#include "protocol/base/reproducible.h"

#include <pthread.h>

enum {
    NEWTON_STEPS = 12
};

static normal_piece table[NORMAL_PIECES];

/* The w whose upper tail has this probability. The tail's log is concave, so Newton's method is safe. */
static double quantile_of(double tail)
{
    double w = sqrt(-2 * REPRODUCIBLE(log)(tail));
    for (int step = 0; step < NEWTON_STEPS; step++) {
        const double reached = Sleef_cinz_erfcd1_u15purec(w * M_SQRT1_2) / 2;
        const double density = REPRODUCIBLE(exp)(-w * w / 2) / sqrt(2 * M_PI);
        w += REPRODUCIBLE(log)(reached / tail) * reached / density;
    }
    return w;
}

/* Through both ends and the Chebyshev points between, by divided differences. */
static normal_piece fit_piece(int index)
{
    static const double PLACES[] = {0, 0.0625, 0.1875, 0.25};
    double c[4];
    for (int i = 0; i < 4; i++) {
        c[i] = quantile_of(ldexp(1 + PLACES[i] + index % 4 * 0.25, index / 4 - 33));
    }
    for (int order = 1; order < 4; order++) {
        for (int i = 3; i >= order; i--) {
            c[i] = (c[i] - c[i - 1]) / (PLACES[i] - PLACES[i - order]);
        }
    }
    for (int order = 2; order >= 0; order--) {
        for (int i = order; i < 3; i++) {
            c[i] -= PLACES[order] * c[i + 1];
        }
    }
    return (normal_piece){(float)c[0], (float)c[1], (float)c[2], (float)c[3]};
}

static void fill_table(void)
{
    for (int index = 0; index < NORMAL_PIECES; index++) {
        table[index] = fit_piece(index);
    }
}

const normal_piece *normal_table(void)
{
    static pthread_once_t filled = PTHREAD_ONCE_INIT;
    pthread_once(&filled, fill_table);
    return table;
}
