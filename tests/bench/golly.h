#pragma once

/* Runs bgolly's QuickLife from one file to another. Returns the seconds that it took, or NAN without Golly.
 */
double run_golly(const char *start, int generations, const char *end);
