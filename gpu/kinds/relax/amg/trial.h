/* A trial switch for timing variants: GPUSIM_TRIAL names a file of "name value" lines. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline double trial(const char *name, double usual)
{
    const char *const path = getenv("GPUSIM_TRIAL");
    FILE *const file = path != NULL ? fopen(path, "r") : NULL;
    if (file == NULL) {
        return usual;
    }
    char key[32];
    double value = 0;
    while (fscanf(file, "%31s %lf", key, &value) == 2) {
        usual = strcmp(key, name) == 0 ? value : usual;
    }
    fclose(file);
    return usual;
}
