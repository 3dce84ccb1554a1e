#pragma once

#include "gpu/genetics/spectrum.h"
#include "gpu/runtime/simulation.h"

/* Writes an output in dadi's .fs format: a header, a line of cells, and a line with their mask. */
bool spectrum_write(const frequency_spectrum *spectrum, job_run *run, int output);
