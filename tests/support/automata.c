#include "tests/support/automata.h"

#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/kinds/life/hensel.h"
#include "protocol/kinds/life/rule.h"
#include "tests/support/basics.h"

#include <math.h>

static char *random_condition(int least, int most, bool with_letters)
{
    char *text = text_of("%s", "");
    for (int count = least; count <= most; count++) {
        const char *letters = "";
        for (const char *letter = hensel_letters(count); with_letters && *letter != '\0'; letter++) {
            letters = random_between(0, 1) ? text_of("%s%c", letters, *letter) : letters;
        }
        if (*letters != '\0') {
            text = text_of("%s%d%s%s", text, count, random_between(0, 1) ? "-" : "", letters);
        } else if (random_between(0, 1)) {
            text = text_of("%s%d", text, count);
        }
    }
    return text;
}

/* Wide at times, since after a generation the density is no longer a half. */
static char *random_limits(int cells)
{
    const int64_t least = random_between(0, 1) ? cells / 2 - random_between(0, lround(sqrt(cells)) / 2)
                                               : random_between(1, cells / 2);
    const int64_t most = cells / 2 + random_between(0, lround(sqrt(cells)) / 2);
    return text_of("%d..%d", (int)least, (int)most);
}

char *random_rule(rule_family family, int states, int range)
{
    if (family >= SQUARE_RULES) {
        const int cells = (family == SQUARE_RULES ? 4 : 2) * range * (range + 1);
        const char *const survival = random_limits(cells);
        const char *const birth = random_limits(cells);
        return text_of("R%d,C%d,M%d,S%s,B%s,N%c", range, states, (int)random_between(0, 1), survival, birth,
                       family == SQUARE_RULES ? 'M' : 'N');
    }
    static const int NEIGHBOURS[] = {8, 4, 6, 8};
    static const char *const ENDINGS[] = {"", "V", "H", ""};
    const char *const birth = random_condition(1, NEIGHBOURS[family], family == ISOTROPIC_RULES);
    const char *const survival = random_condition(0, NEIGHBOURS[family], family == ISOTROPIC_RULES);
    return states > 2 ? text_of("%s/%s/%d%s", survival, birth, states, ENDINGS[family])
                      : text_of("B%s/S%s%s", birth, survival, ENDINGS[family]);
}

int random_states(void)
{
    return (int)(random_between(0, 1) ? random_between(2, 3) : 3 + random_size(LIFE_MAX_STATES - 3));
}

static bool outcome_of_block(const life_rule *rule, unsigned block)
{
    static const unsigned PLACES[] = {LIFE_NW, LIFE_N, LIFE_NE, LIFE_W, 0, LIFE_E, LIFE_SW, LIFE_S, LIFE_SE};
    static const unsigned IGNORED[] = {
        [LIFE_VON_NEUMANN] = LIFE_NW | LIFE_NE | LIFE_SW | LIFE_SE, [LIFE_HEXAGONAL] = LIFE_NE | LIFE_SW};
    unsigned neighbours = 0;
    for (size_t k = 0; k < COUNT_OF(PLACES); k++) {
        neighbours |= block >> k & 1 ? PLACES[k] & ~IGNORED[rule->neighbourhood] : 0;
    }
    const life_condition *const condition = block >> 4 & 1 ? &rule->survival : &rule->birth;
    return condition->arrangements[count_bits(neighbours)] >> hensel_arrangement(neighbours) & 1;
}

plain_automaton plain_automaton_of(const char *rule, int width, int height, bool torus)
{
    life_rule read;
    failure why = {0};
    if (!life_rule_read(rule, &read, &why)) {
        give_up("%s", why.detail);
    }
    uint8_t *const outcomes = kept(must_allocate(PLAIN_BLOCKS));
    for (unsigned block = 0; block < PLAIN_BLOCKS; block++) {
        outcomes[block] = outcome_of_block(&read, block);
    }
    return (plain_automaton){
        .width = width,
        .height = height,
        .torus = torus,
        .states = read.states,
        .outcomes = read.family == LIFE_LARGER ? NULL : outcomes,
        .range = read.range,
        .is_diamond = read.neighbourhood == LIFE_VON_NEUMANN,
        .counts_self = read.counts_self,
        .limits = {{read.birth.min, read.birth.max}, {read.survival.min, read.survival.max}},
    };
}
