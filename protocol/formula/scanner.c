#include "protocol/formula/scanner.h"

#include "protocol/base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int scanner_column(const formula_scanner *self)
{
    return (int)(self->next - self->text) + 1;
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

bool scanner_take(formula_scanner *self, const char *token)
{
    if (!text_take(&self->next, token)) {
        return false;
    }
    if (is_name_character(*token) && is_name_character(*self->next)) {
        self->next -= strlen(token);
        return false;
    }
    return true;
}

formula_name scanner_take_name(formula_scanner *self)
{
    const char *const start = self->next;
    while (is_name_character(*self->next)) {
        self->next++;
    }
    formula_name name;
    snprintf(name.text, sizeof name.text, "%.*s", (int)(self->next - start), start);
    return name;
}

bool scanner_fail(const formula_scanner *self, const char *format, ...)
{
    char cause[sizeof self->why->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return fail(self->why, FAIL_INVALID, NULL, "column %d: %s", scanner_column(self), cause);
}

bool scanner_expected(const formula_scanner *self, const char *what)
{
    return scanner_fail(self, "expected %s, but found %s", what,
                        *self->next == '\0' ? "the end"
                                            : phrase_of_character(self->next, strlen(self->next)).text);
}
