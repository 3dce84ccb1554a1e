/* One line of a list of species, as it is typed or as a spreadsheet saves it. */
#pragma once

#include "protocol/formats/source.h"

typedef struct {
    char text[SOURCE_LOOKAHEAD];
    bool was_quoted;
} species_field;

typedef struct {
    int count; /* of fields that are not empty */
    species_field name;
    species_field clade;
} species_row;

/* `line` is the text of a source_line. Fails unless it has two fields or none. */
bool species_row_parse(const char *line, species_row *row, failure *why);
