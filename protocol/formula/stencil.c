#include "protocol/formula/stencil.h"

#include "protocol/base/text.h"

#include <ctype.h>
#include <stdlib.h>

enum {
    OPERATOR_LAPLACE = FORMULA_AXES,
    OPERATOR_DIFFUSE
};

const char *const STENCIL_OPERATORS[] = {
    "dx", "dy", "dz", [OPERATOR_LAPLACE] = "laplace", [OPERATOR_DIFFUSE] = "diffuse", NULL};

static int index_among(const char *name, const char *const *names)
{
    for (int i = 0; names[i] != NULL; i++) {
        if (strcmp(name, names[i]) == 0) {
            return i;
        }
    }
    return -1;
}

bool stencil_begins_with(const char *name, const char *const *fields)
{
    return index_among(name, fields) >= 0 || index_among(name, STENCIL_OPERATORS) >= 0;
}

static bool read_offset(formula_scanner *in, int8_t *offset)
{
    const bool is_negative = scanner_take(in, "-");
    scanner_take(in, is_negative ? "" : "+");
    scanner_take(in, "");
    if (!isdigit((unsigned char)*in->next)) {
        return scanner_expected(in, "a whole number of cells, as in u[1,0]");
    }
    char *end = NULL;
    const long cells = strtol(in->next, &end, 10);
    if (cells > FORMULA_MAX_OFFSET) {
        return scanner_fail(in, "a neighbour may be at most %d cells away along each axis",
                            FORMULA_MAX_OFFSET);
    }
    in->next = end;
    *offset = (int8_t)(is_negative ? -cells : cells);
    return true;
}

/* After the opening bracket. Offsets that are left out are 0, so u[] is u, as in Basilisk. */
static bool read_offsets(formula_scanner *in, formula_node *leaf)
{
    if (scanner_take(in, "]")) {
        return true;
    }
    int given = 0;
    do {
        if (!read_offset(in, &leaf->offset[given++])) {
            return false;
        }
    } while (given < FORMULA_AXES && scanner_take(in, ","));
    return scanner_take(in, "]") || scanner_expected(in, given < FORMULA_AXES ? "',' or ']'" : "']'");
}

/* One argument of an operator, and the sign that ends it. */
static bool read_argument(formula_scanner *in, const char *operator_name, const char *const *fields,
                          const char *end, int *field)
{
    scanner_take(in, "");
    const char *const start = in->next;
    *field = index_among(scanner_take_name(in).text, fields);
    if (*field < 0) {
        in->next = start;
        return scanner_fail(in, "%s takes the name of a field, not a formula; the fields are %s",
                            operator_name, phrase_of_choices(fields).text);
    }
    if (scanner_take(in, end)) {
        return true;
    }
    if (*in->next == '\0' || *in->next == ',' || *in->next == ')') {
        return scanner_expected(in, *end == ',' ? "',' and a second field" : "')'");
    }
    return scanner_fail(in,
                        "%s takes the name of a field, not a formula; make that the value of another field",
                        operator_name);
}

bool stencil_read(formula_scanner *in, const char *name, const char *const *fields, formula_node *leaf)
{
    const int which = index_among(name, STENCIL_OPERATORS);
    if (which < 0) {
        leaf->operation = FORMULA_FIELD;
        leaf->index = index_among(name, fields);
        if (scanner_take(in, "(")) {
            return scanner_fail(in, "%s is a field; its neighbour is written as %s[1,0]", name, name);
        }
        return !scanner_take(in, "[") || read_offsets(in, leaf);
    }
    if (!scanner_take(in, "(")) {
        return scanner_expected(in, "'('");
    }
    if (which == OPERATOR_DIFFUSE) {
        int coefficient = 0;
        if (!read_argument(in, name, fields, ",", &coefficient)) {
            return false;
        }
        leaf->operation = FORMULA_DIFFUSE;
        leaf->coefficient = (uint8_t)coefficient;
    } else if (which == OPERATOR_LAPLACE) {
        leaf->operation = FORMULA_LAPLACE;
    } else {
        leaf->operation = FORMULA_DERIVATIVE;
        leaf->offset[which] = 1;
    }
    return read_argument(in, name, fields, ")", &leaf->index);
}
