/* Reads a rule. The functions here take its text in lower case and without blanks, and move along it. */
#include "protocol/base/memory.h"
#include "protocol/base/text.h"
#include "protocol/kinds/life/hensel.h"
#include "protocol/kinds/life/rule.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NUMBER = 1000000 /* larger ones are clamped to this, which every check refuses */
};

static const struct {
    const char *name;
    const char *rule;
} NAMED_RULES[] = {
    {"life", "b3/s23"},
    {"highlife", "b36/s23"},
    {"seeds", "b2/s"},
    {"dayandnight", "b3678/s34678"},
};

static bool refuse_form(failure *why)
{
    return fail(why, FAIL_INVALID, NULL,
                "write a rule like B3/S23, B2-a/S12, B2/S34H, 345/2/4 or R5,C0,M1,S34..58,B34..45,NM");
}

static bool take_number(const char **text, const char *label, int *number)
{
    if (!text_take(text, label) || !isdigit((unsigned char)**text)) {
        return false;
    }
    char *end = NULL;
    const long value = strtol(*text, &end, 10);
    *number = value < MAX_NUMBER ? (int)value : MAX_NUMBER;
    *text = end;
    return true;
}

static bool take_letters(const char **text, int count, unsigned *arrangements, failure *why)
{
    const char *const letters = hensel_letters(count);
    for (; **text != '\0' && strchr(hensel_letters(4), **text) != NULL; ++*text) {
        const char *const found = strchr(letters, **text);
        if (found == NULL) {
            return fail(why, FAIL_INVALID, NULL, "the count %d has no letter '%c'; it has %s", count, **text,
                        *letters != '\0' ? letters : "none");
        }
        *arrangements |= 1U << (found - letters);
    }
    return true;
}

/* Counts, each perhaps with letters, as in "2-a34ce". */
static bool take_condition(const char **text, life_condition *condition, failure *why)
{
    while (isdigit((unsigned char)**text)) {
        const int count = *(*text)++ - '0';
        if (count >= LIFE_COUNTS) {
            return fail(why, FAIL_INVALID, NULL, "a cell has at most 8 neighbours");
        }
        const bool negated = text_take(text, "-");
        unsigned listed = 0;
        if (!take_letters(text, count, &listed, why)) {
            return false;
        }
        if (negated && listed == 0) {
            return fail(why, FAIL_INVALID, NULL, "letters must follow \"%d-\"", count);
        }
        const unsigned taken = negated || listed == 0 ? hensel_all(count) & ~listed : listed;
        if (condition->arrangements[count] != 0 && condition->arrangements[count] != taken) {
            return fail(why, FAIL_INVALID, NULL, "the count %d is given twice; put its letters together",
                        count);
        }
        condition->arrangements[count] = (uint16_t)taken;
    }
    return true;
}

/* "b3/s23", "b3s23", "s23/b3", "b3" or "23/3". */
static bool take_conditions(const char **text, life_rule *rule, failure *why)
{
    const bool birth_first = text_take(text, "b");
    const bool labelled = birth_first || text_take(text, "s");
    if (!take_condition(text, birth_first ? &rule->birth : &rule->survival, why)) {
        return false;
    }
    const char *second = *text;
    const bool divided = text_take(&second, "/") || text_take(&second, "_");
    if (labelled ? !text_take(&second, birth_first ? "s" : "b") : !divided) {
        return (labelled && !divided) || refuse_form(why);
    }
    *text = second;
    return take_condition(text, birth_first ? &rule->survival : &rule->birth, why);
}

static void take_neighbourhood(const char **text, life_rule *rule)
{
    if (rule->neighbourhood == LIFE_MOORE && text_take(text, "v")) {
        rule->neighbourhood = LIFE_VON_NEUMANN;
    } else if (rule->neighbourhood == LIFE_MOORE && text_take(text, "h")) {
        rule->neighbourhood = LIFE_HEXAGONAL;
    }
}

/* Of a von Neumann or hexagonal rule. */
static bool check_counts(const life_condition *condition, int neighbours, failure *why)
{
    for (int count = 0; count < LIFE_COUNTS; count++) {
        const unsigned taken = condition->arrangements[count];
        if (taken != 0 && count > neighbours) {
            return fail(why, FAIL_INVALID, NULL, "a cell has only %d neighbours here, not %d", neighbours,
                        count);
        }
        if (taken != 0 && taken != hensel_all(count)) {
            return fail(why, FAIL_INVALID, NULL, "Hensel's letters need all eight neighbours, not V or H");
        }
    }
    return true;
}

static bool check_states(int states, failure *why)
{
    return (states >= 2 && states <= LIFE_MAX_STATES) ||
           fail(why, states < 2 ? FAIL_INVALID : FAIL_TOO_LARGE, NULL, "a rule has from 2 to %d states",
                LIFE_MAX_STATES);
}

static bool read_range_one(const char *text, life_rule *rule, failure *why)
{
    if (!take_conditions(&text, rule, why)) {
        return false;
    }
    take_neighbourhood(&text, rule);
    if (text_take(&text, "/")) {
        rule->family = LIFE_GENERATIONS;
        text += *text == 'c' || *text == 'g';
        if (!take_number(&text, "", &rule->states)) {
            return refuse_form(why);
        }
        take_neighbourhood(&text, rule);
    }
    if (*text != '\0') {
        return refuse_form(why);
    }
    if (rule->family == LIFE_GENERATIONS && life_rule_fills_the_plane(rule)) {
        return fail(why, FAIL_UNSUPPORTED, NULL, "Generations rules with B0 are not offered");
    }
    const int neighbours = rule->neighbourhood == LIFE_HEXAGONAL ? 6 : 4;
    return check_states(rule->states, why) &&
           (rule->neighbourhood == LIFE_MOORE ||
            (check_counts(&rule->birth, neighbours, why) && check_counts(&rule->survival, neighbours, why)));
}

static bool check_limits(const life_rule *rule, char name, const life_condition *condition, failure *why)
{
    const int range = rule->range;
    const int cells = (rule->neighbourhood == LIFE_MOORE ? 4 : 2) * range * (range + 1) + rule->counts_self;
    return (condition->min <= condition->max && condition->max <= cells) ||
           fail(why, FAIL_INVALID, NULL,
                "%c needs its lower limit first, and neither above %d, the cells that are counted", name,
                cells);
}

static bool check_larger_than_life(life_rule *rule, failure *why)
{
    rule->family = LIFE_LARGER;
    rule->states = rule->states < 2 ? 2 : rule->states;
    if (rule->range < 1 || rule->range > LIFE_MAX_RANGE) {
        return fail(why, rule->range < 1 ? FAIL_INVALID : FAIL_TOO_LARGE, NULL,
                    "the range must be from 1 to %d", LIFE_MAX_RANGE);
    }
    return check_states(rule->states, why) && check_limits(rule, 'S', &rule->survival, why) &&
           check_limits(rule, 'B', &rule->birth, why);
}

static bool take_limits(const char **text, const char *label, const char *between, life_condition *condition)
{
    return take_number(text, label, &condition->min) && take_number(text, between, &condition->max);
}

static bool take_neighbourhood_letter(const char *text, life_rule *rule, failure *why)
{
    if (strcmp(text, "m") != 0 && strcmp(text, "n") != 0) {
        return fail(why, FAIL_UNSUPPORTED, NULL, "only the neighbourhoods NM and NN are offered");
    }
    rule->neighbourhood = *text == 'm' ? LIFE_MOORE : LIFE_VON_NEUMANN;
    return true;
}

/* A list of counts and ranges, as in "4,7-9". Returns its length, and keeps its last item. */
static int take_ranges(const char **text, life_condition *condition)
{
    int count = 0;
    const char *rest = *text;
    for (; take_number(&rest, count > 0 ? "," : "", &condition->min); count++) {
        *text = rest;
        condition->max = condition->min;
        if (take_number(&rest, "-", &condition->max)) {
            *text = rest;
        }
    }
    return count;
}

/* Golly 4's spelling, from after the "s" of "r5,c2,s33-57,b34-45,nn". */
static bool read_hrot(const char *text, life_rule *rule, failure *why)
{
    const int survival_ranges = take_ranges(&text, &rule->survival);
    if (!text_take(&text, ",b")) {
        return refuse_form(why);
    }
    const int birth_ranges = take_ranges(&text, &rule->birth);
    const bool names_neighbourhood = text_take(&text, ",n");
    if (names_neighbourhood == (*text == '\0')) {
        return refuse_form(why);
    }
    if (survival_ranges != 1 || birth_ranges != 1) {
        return fail(why, FAIL_UNSUPPORTED, NULL,
                    "an HROT rule is offered only if S and B each have one range, like R5,C2,S33-57,B34-45");
    }
    return (!names_neighbourhood || take_neighbourhood_letter(text, rule, why)) &&
           check_larger_than_life(rule, why);
}

/* "r5,c0,m1,s34..58,b34..45,nm" */
static bool read_larger_than_life(const char *text, life_rule *rule, failure *why)
{
    if (!take_number(&text, "r", &rule->range) || !take_number(&text, ",c", &rule->states)) {
        return refuse_form(why);
    }
    if (text_take(&text, ",s")) {
        return read_hrot(text, rule, why);
    }
    int middle = 0;
    if (!take_number(&text, ",m", &middle) || middle > 1 ||
        !take_limits(&text, ",s", "..", &rule->survival) || !take_limits(&text, ",b", "..", &rule->birth) ||
        !text_take(&text, ",n") || *text == '\0') {
        return refuse_form(why);
    }
    rule->counts_self = middle == 1;
    return take_neighbourhood_letter(text, rule, why) && check_larger_than_life(rule, why);
}

/* Kellie Evans's "5,34,45,34,58". */
static bool read_five_numbers(const char *text, life_rule *rule, failure *why)
{
    rule->counts_self = true;
    if (!take_number(&text, "", &rule->range) || !take_limits(&text, ",", ",", &rule->birth) ||
        !take_limits(&text, ",", ",", &rule->survival) || *text != '\0') {
        return refuse_form(why);
    }
    return check_larger_than_life(rule, why);
}

/* Such as WireWorld, W30, MAPARYX or B3/S23Super. */
static bool is_other_name(const char *text)
{
    const bool begins_as_a_rule = strncmp(text, "bs", 2) == 0 || strncmp(text, "sb", 2) == 0 ||
                                  ((text[0] == 'b' || text[0] == 's') && !isalpha((unsigned char)text[1]));
    return (isalpha((unsigned char)text[0]) && !begins_as_a_rule) || strstr(text, "history") != NULL ||
           strstr(text, "super") != NULL;
}

static bool read_normalised(const char *text, life_rule *rule, failure *why)
{
    for (size_t i = 0; i < COUNT_OF(NAMED_RULES); i++) {
        if (strcmp(text, NAMED_RULES[i].name) == 0) {
            return read_range_one(NAMED_RULES[i].rule, rule, why);
        }
    }
    if (text[0] == 'r' && isdigit((unsigned char)text[1])) {
        return read_larger_than_life(text, rule, why);
    }
    if (is_other_name(text)) {
        return fail(why, FAIL_UNSUPPORTED, NULL,
                    "rule tables, MAP and Wolfram rules are not offered; the names known are Life, HighLife, "
                    "Seeds and DayAndNight");
    }
    return strchr(text, ',') != NULL ? read_five_numbers(text, rule, why) : read_range_one(text, rule, why);
}

static bool cut_history(char *text)
{
    static const char ENDING[] = "history";
    const size_t length = strlen(text);
    const bool has_it = length > strlen(ENDING) && strcmp(text + length - strlen(ENDING), ENDING) == 0;
    if (has_it) {
        text[length - strlen(ENDING)] = '\0';
    }
    return has_it;
}

static bool check_history(const life_rule *rule, failure *why)
{
    return !rule->has_history || rule->states == 2 ||
           fail(why, FAIL_UNSUPPORTED, NULL, "History is offered only after a rule of two states");
}

bool life_rule_read(const char *text, life_rule *rule, failure *why)
{
    phrase normalised = phrase_folded(text, strcspn(text, ":"));
    *rule = (life_rule){.range = 1, .states = 2, .has_history = cut_history(normalised.text)};
    return (read_normalised(normalised.text, rule, why) && check_history(rule, why)) ||
           fail(why, why->code, NULL, "cannot run \"%.80s\": %s", text, why->detail);
}
