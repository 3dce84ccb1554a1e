#include "client/units.h"

#include <math.h>
#include <stdio.h>

quantity format_bytes(double bytes)
{
    static const char *const UNITS[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL};
    const char *const *unit = UNITS;
    for (; bytes >= 1024 && unit[1] != NULL; unit++) {
        bytes /= 1024;
    }
    quantity shown;
    snprintf(shown.text, sizeof shown.text, "%.*f %s", unit != UNITS, bytes, *unit);
    return shown;
}

quantity format_duration(double seconds)
{
    quantity shown;
    const double minutes = floor(seconds / 60);
    if (seconds < 0.9995) {
        snprintf(shown.text, sizeof shown.text, "%.3g ms", seconds * 1e3);
    } else if (minutes < 2) {
        snprintf(shown.text, sizeof shown.text, "%.3g s", seconds);
    } else if (minutes < 60) {
        snprintf(shown.text, sizeof shown.text, "%.0f min %.0f s", minutes, floor(fmod(seconds, 60)));
    } else {
        snprintf(shown.text, sizeof shown.text, "%.0f h %.0f min", floor(minutes / 60), fmod(minutes, 60));
    }
    return shown;
}
