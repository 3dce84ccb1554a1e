#pragma once

enum {
    MAX_LOG_LINE = 4096
};

/* Writes one line to standard error. Control characters in it become '?', so no text can forge a line. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
