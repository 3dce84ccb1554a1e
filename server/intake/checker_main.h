/* The child process of checker.h. */
#pragma once

/* Answers requests on the standard input until it closes. Returns the exit status. */
int checker_main(void);
