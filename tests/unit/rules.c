#include "protocol/base/memory.h"
#include "protocol/base/portable.h"
#include "protocol/kinds/life/hensel.h"
#include "protocol/kinds/life/rule.h"
#include "protocol/kinds/life/suffix.h"
#include "tests/support/automata.h"
#include "tests/support/checks.h"

static const char *spelling_of(const char *text)
{
    life_rule rule;
    life_suffix suffix;
    failure why = {0};
    const bool read = life_rule_read(text, &rule, &why) && life_suffix_read(text, &suffix, &why);
    return read ? text_of("%s", life_rule_write(&rule).text) : failure_name(why.code);
}

Test(rules, each_spelling_is_read_or_refused_for_the_right_reason)
{
    static const char *const CASES[][2] = {
        {"B3/S23", "B3/S23"},
        {"b3s23", "B3/S23"},
        {"S32/B3", "B3/S23"},
        {"23/36", "B36/S23"},
        {"B2/S", "B2/S"},
        {"B33", "B3/S"},
        {"highlife", "B36/S23"},
        {"Day And Night", "B3678/S34678"},
        {"B03/S23:T40", "B03/S23"},
        {"b2/s013v", "B2/S013V"},
        {"B2/S/C3", "/2/3"},
        {"B2/S34H/C5", "34/2/5H"},
        {"23/3/2", "23/3/2"},
        {"b2ceikn3_s23-A", "B2-a3/S23-a"},
        {"B4-aceijk/S4-aceijkn", "B4nqrtwyz/S4qrtwyz"},
        {"B1ce/S2-aceikn", "B1/S"},
        {"12/2-a/3", "12/2-a/3"},
        {"r2, c2, m1, s6..12, b6..9, nn", "R2,C0,M1,S6..12,B6..9,NN"},
        {"5,34,45,34,58", "R5,C0,M1,S34..58,B34..45,NM"},
        {"B9/S23", "invalid"},
        {"", "invalid"},
        {"B3/23", "invalid"},
        {"B1k/S", "invalid"},
        {"B2-/S", "invalid"},
        {"B2a2/S", "invalid"},
        {"B5/S2V", "invalid"},
        {"B2a/S2H", "invalid"},
        {"B2/S2VH", "invalid"},
        {"345/2/1", "invalid"},
        {"345/2/257", "too_large"},
        {"345/2/4294967299", "too_large"},
        {"R2,C0,M0,S3..25,B1..4,NM", "invalid"},
        {"R2,C0,M0,S9..3,B1..4,NM", "invalid"},
        {"R0,C0,M1,S1..1,B1..1,NM", "invalid"},
        {"B3/S23:T4,x", "invalid"},
        {"345/02/4", "unsupported"},
        {"R51,C0,M1,S34..58,B34..45,NM", "too_large"},
        {"R5,C0,M1,S34..58,B34..45,NC", "unsupported"},
        {"R2,C2,S6-9,B7-8", "R2,C0,M0,S6..9,B7..8,NM"},
        {"R3,C4,S5,B6-9,NN:T9", "R3,C4,M0,S5..5,B6..9,NN"},
        {"R2,C2,S4-7,9-12,B4-5", "unsupported"},
        {"R2,C2,S,B4-5", "unsupported"},
        {"R3,C2,S2,B3,N+", "unsupported"},
        {"R2,C2,S6-25,B7-8", "invalid"},
        {"R2,C2,S6-,B7-8", "invalid"},
        {"R2,C2,S6-9,B7-8,N", "invalid"},
        {"B3/S23:K40,30", "unsupported"},
        {"B3/S23:T0,30", "unsupported"},
        {"WireWorld", "unsupported"},
        {"BBM-Margolus-emulated", "unsupported"},
        {"W30", "unsupported"},
        {"LifeHistory:T40", "B3/S23"},
        {"B2/S34HHistory", "B2/S34H"},
        {"345/2/4History", "unsupported"},
        {"History", "unsupported"},
        {"B3/S23Super", "unsupported"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        cr_assert(strcmp(spelling_of(CASES[i][0]), CASES[i][1]) == 0, "%s: %s", CASES[i][0],
                  spelling_of(CASES[i][0]));
    }
}

static bool same_condition(const life_condition *one, const life_condition *other)
{
    return memcmp(one->arrangements, other->arrangements, sizeof one->arrangements) == 0 &&
           one->min == other->min && one->max == other->max;
}

Test(rules, every_rule_reads_back_as_it_was_written)
{
    for (int trial = 0; trial < 3000; trial++) {
        const int states = random_states();
        const char *const text =
            random_rule((rule_family)(trial % RULE_FAMILIES), states, (int)random_size(50));
        life_rule rule;
        life_rule read;
        failure why;
        cr_assert(life_rule_read(text, &rule, &why), "%s", why.detail);
        cr_assert(life_rule_read(life_rule_write(&rule).text, &read, &why), "%s", why.detail);
        cr_assert(read.states == states && read.range == rule.range && read.counts_self == rule.counts_self &&
                      read.neighbourhood == rule.neighbourhood && same_condition(&read.birth, &rule.birth) &&
                      same_condition(&read.survival, &rule.survival),
                  "%s", text);
    }
}

Test(rules, each_letter_names_an_arrangement_of_its_own)
{
    unsigned seen[LIFE_COUNTS] = {0};
    for (unsigned neighbours = 0; neighbours < 256; neighbours++) {
        seen[count_bits(neighbours)] |= 1U << hensel_arrangement(neighbours);
    }
    for (int count = 0; count < LIFE_COUNTS; count++) {
        assert_count(seen[count], hensel_all(count));
    }
}
