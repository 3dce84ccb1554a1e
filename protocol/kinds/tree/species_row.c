/*
 * libcsv parses the fields. It takes one separator and one quote character at a time, while a line may mix
 * several, so it is fed up to each separator and told again at each field.
 */
#include "protocol/kinds/tree/species_row.h"

#include "protocol/base/memory.h"
#include "protocol/base/text.h"

#include <csv.h>
#include <string.h>

static const char SEPARATORS[] = "\t,;";

typedef struct {
    struct csv_parser csv;
    species_row *row;
    bool is_in_field;
    bool is_quoted; /* the current field */
} row_parser;

static const char *skip_spaces(const char *text)
{
    text += strspn(text, " ");
    while (strncmp(text, TEXT_NO_BREAK_SPACE, 2) == 0) {
        text += 2 + strspn(text + 2, " ");
    }
    return text;
}

/* What closes the quote that begins the text, or NULL. Two in a row stand for one. */
static const char *closing_quote(const char *text)
{
    const char *quote = strchr(text + 1, *text);
    while (quote != NULL && quote[1] == *text) {
        quote = strchr(quote + 2, *text);
    }
    return quote;
}

/* Apostrophes quote, as in Newick, only a whole field: a name such as 'Candidatus Aus' b keeps them. */
static bool is_quoted(const char *text, const char *separators)
{
    const char *const closing = *text == '\'' ? closing_quote(text) : NULL;
    return *text == '"' || (closing != NULL && (strchr(separators, closing[1]) != NULL ||
                                                strchr(separators, *skip_spaces(closing + 1)) != NULL));
}

/* Outside quotes. A line without one is split at its spaces. */
static bool has_separator(const char *line)
{
    for (const char *word = line; *word != '\0'; word += strspn(word, " ")) {
        const char *const closing = is_quoted(word, " \t,;") ? closing_quote(word) : NULL;
        word = closing != NULL ? closing : word;
        word += strcspn(word, " \t,;");
        if (strspn(word, SEPARATORS) > 0) {
            return true;
        }
    }
    return false;
}

static void on_field(void *bytes, size_t length, void *context)
{
    row_parser *const self = context;
    char *const text = bytes;
    text[text_trimmed_length(text, length)] = '\0';
    const char *const trimmed = skip_spaces(text);
    if (*trimmed != '\0') {
        species_field *const field = self->row->count++ == 0 ? &self->row->name : &self->row->clade;
        memcpy(field->text, trimmed, strlen(trimmed) + 1);
        field->was_quoted = self->is_quoted;
    }
    self->is_in_field = false;
}

/* Only a quoted field is parsed strictly, so that another may hold a quote, as in 5" y. */
static void begin_field(row_parser *self, const char *text, const char *separators)
{
    self->is_in_field = true;
    self->is_quoted = is_quoted(text, separators);
    csv_set_quote(&self->csv, self->is_quoted ? (unsigned char)*text : CSV_QUOTE);
    csv_set_opts(&self->csv, CSV_APPEND_NULL | (self->is_quoted ? CSV_STRICT | CSV_STRICT_FINI : 0));
}

/* False if a quote is not closed at the end of its field. */
static bool split(const char *line, const char *separators, species_row *row)
{
    row_parser self = {.row = row};
    row->count = 0;
    csv_init(&self.csv, 0);
    csv_set_realloc_func(&self.csv, must_resize);
    bool ok = true;
    for (line = skip_spaces(line); ok && *line != '\0';) {
        if (!self.is_in_field) {
            begin_field(&self, line, separators);
        }
        size_t length = strcspn(line, separators);
        csv_set_delim(&self.csv, (unsigned char)(line[length] != '\0' ? line[length++] : *separators));
        ok = csv_parse(&self.csv, line, length, on_field, NULL, &self) == length;
        line = self.is_in_field ? line + length : skip_spaces(line + length);
    }
    ok = ok && csv_fini(&self.csv, on_field, NULL, &self) == 0;
    csv_free(&self.csv);
    return ok;
}

bool species_row_parse(const char *line, species_row *row, failure *why)
{
    const bool is_separated = has_separator(line);
    bool quotes_match = split(line, is_separated ? SEPARATORS : " ", row);
    if (row->count > 2 && strchr(line, '\t') != NULL) {
        quotes_match = split(line, "\t", row); /* between tabs, a spreadsheet leaves commas unquoted */
    }
    if (!quotes_match) {
        return fail(why, FAIL_INVALID, NULL, "a quote is not closed at the end of its field in %.100s", line);
    }
    if (row->count == 1) {
        return fail(why, FAIL_INVALID, NULL, "\"%.100s\" has no clade after it; a line is NAME CLADE",
                    row->name.text);
    }
    return row->count <= 2 || fail(why, FAIL_INVALID, NULL,
                                   "a line is NAME CLADE, but \"%.100s\" has %d fields; put a name that "
                                   "holds a %s in double quotes",
                                   line, row->count, is_separated ? "tab, comma or semicolon" : "space");
}
