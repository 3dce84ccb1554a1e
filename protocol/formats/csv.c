#include "protocol/formats/csv.h"

#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/number.h"

#include <csv.h>
#include <stdlib.h>
#include <string.h>

void csv_write_text(FILE *file, const char *text)
{
    const bool is_formula = strspn(text, "=+-@\t\r") > 0 && !number_read_real(text, &(double){0});
    char *const field = must_format("%s%s", is_formula ? "'" : "", text);
    if (strpbrk(field, ",\"\r\n") != NULL) {
        csv_fwrite(file, field, strlen(field)); /* which always quotes */
    } else {
        fputs(field, file);
    }
    free(field);
}

void csv_write_value(FILE *file, const json_t *value)
{
    if (json_is_string(value)) {
        csv_write_text(file, json_string_value(value));
    } else if (value != NULL && !json_is_null(value)) {
        char *const text = json_write(value);
        csv_write_text(file, text);
        free(text);
    }
}
