/* What follows from a rule, and its spelling. */
#include "protocol/kinds/life/rule.h"

#include "protocol/base/portable.h"
#include "protocol/kinds/life/hensel.h"

#include <stdio.h>

typedef struct {
    char text[40];
} condition_text;

static char *write_letters(char *to, int count, unsigned arrangements)
{
    const char *const letters = hensel_letters(count);
    for (int k = 0; letters[k] != '\0'; k++) {
        if (arrangements >> k & 1) {
            *to++ = letters[k];
        }
    }
    return to;
}

/* A count has the letters that it takes or, where that is shorter, a minus and those that it lacks. */
static condition_text write_condition(const life_condition *condition)
{
    condition_text written = {""};
    char *to = written.text;
    for (int count = 0; count < LIFE_COUNTS; count++) {
        const unsigned taken = condition->arrangements[count];
        const unsigned lacking = hensel_all(count) & ~taken;
        if (taken == 0) {
            continue;
        }
        *to++ = (char)('0' + count);
        if (lacking == 0) {
            continue;
        }
        if (1 + count_bits(lacking) < count_bits(taken)) {
            *to++ = '-';
            to = write_letters(to, count, lacking);
        } else {
            to = write_letters(to, count, taken);
        }
    }
    return written;
}

life_rule_name life_rule_write(const life_rule *rule)
{
    static const char *const ENDINGS[] = {
        [LIFE_MOORE] = "", [LIFE_VON_NEUMANN] = "V", [LIFE_HEXAGONAL] = "H"};
    const condition_text birth = write_condition(&rule->birth);
    const condition_text survival = write_condition(&rule->survival);
    const char *const ending = ENDINGS[rule->neighbourhood];
    life_rule_name name;
    switch (rule->family) {
    case LIFE_LIKE:
        snprintf(name.text, sizeof name.text, "B%s/S%s%s", birth.text, survival.text, ending);
        break;
    case LIFE_GENERATIONS:
        snprintf(name.text, sizeof name.text, "%s/%s/%d%s", survival.text, birth.text, rule->states, ending);
        break;
    case LIFE_LARGER:
        snprintf(name.text, sizeof name.text, "R%d,C%d,M%d,S%d..%d,B%d..%d,N%c", rule->range,
                 rule->states > 2 ? rule->states : 0, rule->counts_self, rule->survival.min,
                 rule->survival.max, rule->birth.min, rule->birth.max,
                 rule->neighbourhood == LIFE_MOORE ? 'M' : 'N');
        break;
    }
    return name;
}

bool life_rule_fills_the_plane(const life_rule *rule)
{
    return rule->family == LIFE_LARGER ? rule->birth.min == 0 : rule->birth.arrangements[0] != 0;
}

bool life_rule_is_totalistic(const life_rule *rule)
{
    for (int count = 0; count < LIFE_COUNTS; count++) {
        const unsigned all = hensel_all(count);
        const unsigned birth = rule->birth.arrangements[count];
        const unsigned survival = rule->survival.arrangements[count];
        if ((birth != 0 && birth != all) || (survival != 0 && survival != all)) {
            return false;
        }
    }
    return true;
}

int life_rule_planes(const life_rule *rule)
{
    return highest_bit((uint64_t)rule->states - 1) + 1;
}
