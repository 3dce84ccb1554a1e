#include "protocol/life/rule.h"

#include "protocol/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_NEIGHBOURS = 8,
    LONGEST_PART = 256
};

static const char DIGITS[] = "0123456789";

static const struct {
    const char *name;
    const char *rule;
} NAMED_RULES[] = {
    {"life", "b3/s23"},
    {"highlife", "b36/s23"},
    {"seeds", "b2/s"},
    {"dayandnight", "b3678/s34678"},
};

/* A part of a rule's text in lower case, without its blanks. */
typedef struct {
    char text[LONGEST_PART];
} folded;

static folded fold(const char *text, size_t length)
{
    folded part = {""};
    size_t kept = 0;
    for (size_t i = 0; i < length && kept + 1 < sizeof part.text; i++) {
        if (!isspace((unsigned char)text[i])) {
            part.text[kept++] = (char)tolower((unsigned char)text[i]);
        }
    }
    return part;
}

static bool only(const char *text, const char *allowed)
{
    return text[strspn(text, allowed)] == '\0';
}

/* Reads a run of neighbour counts, and returns what follows it. A 9 is left unread. */
static const char *read_counts(const char *text, unsigned *counts)
{
    for (; *text >= '0' && *text <= '0' + MOST_NEIGHBOURS; text++) {
        *counts |= 1U << (*text - '0');
    }
    return text;
}

/* "b3/s23", "b3s23", "s23/b3" or "23/3". Returns what follows, or NULL if it is none of them. */
static const char *read_birth_and_survival(const char *text, life_rule *rule)
{
    *rule = (life_rule){0};
    if (*text != 'b' && *text != 's') {
        text = read_counts(text, &rule->survives);
        return *text == '/' ? read_counts(text + 1, &rule->born) : NULL;
    }
    const bool birth_first = *text == 'b';
    text = read_counts(text + 1, birth_first ? &rule->born : &rule->survives);
    const char *const second = text + (*text == '/');
    if (*second != (birth_first ? 's' : 'b')) {
        return text;
    }
    return read_counts(second + 1, birth_first ? &rule->survives : &rule->born);
}

/* The family of a rule that this version does not run, or NULL for a text that is no rule at all. */
static const char *other_family(const char *text, const char *rest)
{
    if (text[0] == 'r' && isdigit((unsigned char)text[1])) {
        return "Larger than Life and HROT rules";
    }
    if (rest != NULL && (strcmp(rest, "v") == 0 || strcmp(rest, "h") == 0)) {
        return "von Neumann and hexagonal rules";
    }
    if (rest != NULL && rest[0] == '/' && rest[1] != '\0' && strpbrk(rest, DIGITS) != NULL &&
        only(rest + 1, "0123456789cgvh")) {
        return "Generations rules";
    }
    if (rest != NULL && rest > text && isdigit((unsigned char)rest[-1]) && *rest != '/' &&
        only(rest, "012345678-cekainyqjrtwzbs/")) {
        return "isotropic (Hensel) rules";
    }
    const bool is_a_name = isalpha((unsigned char)text[0]) && isalpha((unsigned char)text[1]);
    return is_a_name ? "rule tables and MAP rules" : NULL;
}

bool life_rule_read(const char *text, life_rule *rule, failure *why)
{
    const folded part = fold(text, strcspn(text, ":"));
    const char *spelling = part.text;
    for (size_t i = 0; i < COUNT_OF(NAMED_RULES); i++) {
        if (strcmp(part.text, NAMED_RULES[i].name) == 0) {
            spelling = NAMED_RULES[i].rule;
        }
    }
    const char *const rest = read_birth_and_survival(spelling, rule);
    if (rest != NULL && *rest == '\0') {
        return true;
    }
    const char *const family = other_family(spelling, rest);
    if (family != NULL) {
        return fail(why, FAIL_UNSUPPORTED, NULL,
                    "cannot run \"%.80s\": %s are not offered, only rules like B3/S23", text, family);
    }
    return fail(
        why, FAIL_INVALID, NULL,
        "\"%.80s\" is not a rule; write the neighbour counts, 0 to 8, for birth and survival, as in B3/S23",
        text);
}

/* Reads a side, and returns what follows it. With no digits the side is -1. */
static const char *read_side(const char *text, int64_t *side)
{
    const size_t digits = strspn(text, DIGITS);
    *side = digits > 0 ? strtoll(text, NULL, 10) : -1;
    return text + digits;
}

bool life_suffix_read(const char *text, life_suffix *suffix, failure *why)
{
    const char *const colon = strchr(text, ':');
    *suffix = (life_suffix){.present = colon != NULL};
    if (colon == NULL) {
        return true;
    }
    const folded part = fold(colon + 1, strlen(colon + 1));
    const char topology = part.text[0];
    const char *rest = read_side(part.text + 1, &suffix->width);
    suffix->height = suffix->width;
    if (*rest == ',') {
        rest = read_side(rest + 1, &suffix->height);
    }
    suffix->torus = topology == 't';

    const bool shifted = strpbrk(rest, "+-*") != NULL && suffix->width >= 0 && suffix->height >= 0;
    if (topology == 'k' || topology == 'c' || topology == 's' || shifted) {
        return fail(why, FAIL_UNSUPPORTED, NULL,
                    "the grid \"%.40s\" is not offered, only a plain torus (:T40,30) or plane (:P40,30)",
                    colon);
    }
    if ((topology != 't' && topology != 'p') || *rest != '\0' || suffix->width < 0 || suffix->height < 0) {
        return fail(why, FAIL_INVALID, NULL,
                    "\"%.40s\" is not a grid; write :T40,30 for a torus or :P40,30 for a plane", colon);
    }
    if (suffix->width == 0 || suffix->height == 0) {
        return fail(why, FAIL_UNSUPPORTED, NULL, "the grid \"%.40s\" is unbounded; give both sides", colon);
    }
    if (suffix->width > LIFE_LONGEST_SIDE || suffix->height > LIFE_LONGEST_SIDE) {
        return fail(why, FAIL_TOO_LARGE, NULL, "a side of the grid \"%.60s\" passes %d", colon,
                    LIFE_LONGEST_SIDE);
    }
    return true;
}

static char *write_counts(char *to, char letter, unsigned counts)
{
    *to++ = letter;
    for (int count = 0; count <= MOST_NEIGHBOURS; count++) {
        if (counts >> count & 1) {
            *to++ = DIGITS[count];
        }
    }
    return to;
}

life_rule_name life_rule_write(life_rule rule)
{
    life_rule_name name = {""};
    char *const slash = write_counts(name.text, 'B', rule.born);
    *slash = '/';
    write_counts(slash + 1, 'S', rule.survives);
    return name;
}
