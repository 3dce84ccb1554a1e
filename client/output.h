/* Standard output and error. A failed write never ends the program, which may still have files to save:
 * it is remembered, and reported at the end. */
#pragma once

#include "client/base.h"

/* Call before anything is opened or printed. */
void output_init(void);

/* Call straight after printing, while errno still says why a write failed. */
void output_flush(void);

/* The same, for text that only describes the outcome: its reader may leave early, as head does. */
void output_flush_summary(void);

/* Records that a write to standard output failed with this errno. */
void output_fail(int error);

/* Closes standard output. Returns `status`, or EXIT_FAILED in place of EXIT_DONE if output was lost. */
exit_status output_close(exit_status status);
