#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/formats/yaml_text.h"
#include "tests/support/checks.h"

static json_t *value_of(const char *text)
{
    failure why = {0};
    json_t *const value = yaml_text_read(&(source_location){.text = text, .length = strlen(text)}, &why);
    cr_assert(value != NULL, "%s", why.detail);
    return kept_json(value);
}

static const char *refusal_of(const char *text)
{
    failure why = {0};
    cr_assert(yaml_text_read(&(source_location){.text = text, .length = strlen(text)}, &why) == NULL,
              "%.200s", text);
    return text_of("%s: %s", failure_name(why.code), why.detail);
}

static char *repeated(const char *part, size_t times)
{
    const size_t length = strlen(part);
    char *const text = kept(must_allocate(length * times + 1));
    for (size_t i = 0; i < times; i++) {
        memcpy(text + i * length, part, length + 1);
    }
    return text;
}

Test(yaml, scalars_follow_the_core_schema)
{
    static const char *const CASES[][2] = {
        {"[1, -7, +3, 010, 0o17, 0xfF]", "[1, -7, 3, 10, 15, 255]"},
        {"[1e-5, 2., .5, -1E+2, 100000000000000000000]", "[1e-5, 2.0, 0.5, -100.0, 1e20]"},
        {"[1_000, -2_5.0_5, 1_0e3, 0x_f, !!int 1_0, '1_0']", "[1000, -25.05, 1e4, 15, 10, '1_0']"},
        {"[.inf, -.INF, 1e999, .nan]", "['Infinity', '-Infinity', 'Infinity', 'NaN']"},
        {"[true, False, ~, NULL, {a: }]", "[true, false, null, null, {'a': null}]"},
        {"[yes, no, on, tRue, inf, _1, 1_a, 1e, ., 0x]",
         "['yes', 'no', 'on', 'tRue', 'inf', '_1', '1_a', '1e', '.', '0x']"},
        {"['1', \"null\", !!str 2, ! 3, !!float 4, !!int '5']", "['1', 'null', '2', '3', 4.0, 5]"},
        {"%YAML 1.2\n---\n1: a\ntrue: |\n  b\n...\n", "{'1': 'a', 'true': 'b\\n'}"},
        {"{\"face\": \"\\ud83d\\ude00\"}", "{'face': '\xF0\x9F\x98\x80'}"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_json(value_of(CASES[i][0]), CASES[i][1]);
    }
    cr_assert(json_is_null(value_of("# nothing\n")));
}

Test(yaml, aliases_and_merges_take_the_right_values)
{
    assert_json(value_of("[&a 1, *a, &a [&a 2], *a]"), "[1, 1, [2], 2]");
    const json_t *const merged = value_of("- &a {x: 1, y: 1}\n- &b {y: 2, z: 2}\n"
                                          "- {x: 3, <<: *a}\n- {<<: [*b, *a], z: 4}\n- {'<<': 5}\n");
    assert_json(at(merged, "0"), "{'x': 1, 'y': 1}");
    assert_json(at(merged, "2"), "{'x': 3, 'y': 1}");
    assert_json(at(merged, "3"), "{'x': 1, 'y': 2, 'z': 4}");
    assert_json(at(merged, "4"), "{'<<': 5}");
}

Test(yaml, a_gzipped_file_from_windows_is_read)
{
    const source_location file = {
        .path = write_scratch("file", gzipped(blob_of("\xEF\xBB\xBFx: 1\r\ny: z\r\n")))};
    failure why = {0};
    assert_json(kept_json(yaml_text_read(&file, &why)), "{'x': 1, 'y': 'z'}");
}

Test(yaml, a_fault_is_refused_with_its_line)
{
    static const char *const CASES[][2] = {
        {"a: 1\nb: 2\na: 3\n", "invalid: line 3: the key \"a\" is repeated"},
        {"{\"a\": 1,\n\"a\": 2}", "invalid: line 2: the key \"a\" is repeated"},
        {"<<: {}\n<<: {}\n", "invalid: line 2: the key \"<<\" is repeated"},
        {"a: 1\n---\nb: 2\n", "invalid: line 2: a second document"},
        {"a: 1\nb: c: d\n", "invalid: line 2, column 5"},
        {"a: 1\nb: *c\n", "invalid: line 2: the alias *c"},
        {"a: &a [*a]\n", "invalid: line 1: the alias *a"},
        {"a: 1\n[b]: 2\n", "invalid: line 2: a key must be text"},
        {"a: {<<: 1}\n", "invalid: line 1: the <<"},
        {"a: !!int b\n", "invalid: line 1: \"b\" cannot be read as"},
        {"a: !!set {b}\n", "invalid: line 1: this cannot be read as"},
        {"a: \"\\0\"\n", "invalid: line 1: a string cannot hold"},
        {"a: 1\nb: caf\xE9 noir\n", "invalid: line 2: YAML must be text in UTF-8, and cannot hold byte 0xE9"},
        {"a: 1\n\x1A", "line 2: YAML must be text in UTF-8, and cannot hold U+001A"},
        {"\xC3\xA9:\n\tb: 1\n", "at U+0009 TAB"},
        {"a: 1\nb:\u00A02: 3: 4\n", "b:<U+00A0 NO-BREAK SPACE>2"},
        {"{\"a\": [1, 2", "cut short"},
        {"a:\u00A0x\nb: 1\n", "line 1 has U+00A0 NO-BREAK SPACE"},
        {"a: 'b", "cut short"},
        {"\xFF\xFE"
         "a",
         "UTF-16"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        assert_contains(refusal_of(CASES[i][0]), CASES[i][1]);
    }
}

Test(yaml, only_a_short_file_that_opens_like_json_may_go_on_as_yaml)
{
    assert_json(value_of("{\"a\": b}"), "{'a': 'b'}");
    assert_json(value_of(text_of("{a: b%*s", 1 << 20, "}")), "{'a': 'b'}");
    assert_contains(refusal_of(text_of("{\"a\": b%*s", 1 << 20, "}")), "invalid: not JSON: line 1");
}

Test(yaml, limits_hold_to_the_value)
{
    const char *const deepest = text_of("%s%s", repeated("[", JSON_MAX_DEPTH), repeated("]", JSON_MAX_DEPTH));
    cr_assert(json_is_array(value_of(deepest)));
    assert_contains(refusal_of(text_of("[%s]", deepest)), "too_large: line 1: YAML may nest");
    assert_count(json_array_size(value_of(repeated("- ~\n", JSON_MAX_VALUES - 1))), JSON_MAX_VALUES - 1);
    assert_contains(refusal_of(repeated("- ~\n", JSON_MAX_VALUES)), "too_large: line 500000");
    assert_contains(refusal_of(text_of("%*s", YAML_TEXT_MAX_BYTES + 1, "a")), "too_large: a YAML file");
    assert_contains(refusal_of(text_of("%s[%s]", repeated("- ", 190), repeated("~,", 100000))),
                    "nested this deeply");
    cr_assert(json_is_array(value_of(repeated("- &a ~\n", YAML_TEXT_MAX_ANCHORS))));
    assert_contains(refusal_of(repeated("- &a ~\n", YAML_TEXT_MAX_ANCHORS + 1)), "too_large: line 10001");
    assert_contains(refusal_of(repeated("%TAG ! a\n", 1000)), "too_large");
}

Test(yaml, limits_count_what_aliases_stand_for)
{
    const char *laughs = "- &a0 ha\n";
    const char *chain = "- &a0 ha\n";
    for (int i = 1; i <= JSON_MAX_DEPTH; i++) {
        laughs = text_of("%s- &a%d [*a%d, *a%d]\n", laughs, i, i - 1, i - 1);
        chain = text_of("%s- &a%d [*a%d]\n", chain, i, i - 1);
    }
    assert_contains(refusal_of(laughs), "too_large: line 18: YAML may hold");
    assert_contains(refusal_of(chain), "too_large: line 201: YAML may nest");
    assert_contains(
        refusal_of(text_of("- &a %s\n%s", repeated("x", YAML_TEXT_MAX_BYTES / 16), repeated("- *a\n", 16))),
        "too_large: line 17");
}

Test(yaml, damaged_text_is_read_or_refused_with_a_line)
{
    static const char SAMPLE[] =
        "a: &x {b: [1, .inf, 'c'], ? d : !!str e}\nf:\n- <<: [*x]\n  g: >\n    h\n- *x\n";
    static const char NOISE[] = "[]{}:,-?&*!|>'\"#%<\\ \nx0\xFF";
    for (int round = 0; round < 5000; round++) {
        char *const text = text_of("%s", SAMPLE);
        for (int64_t faults = random_between(1, 3); faults > 0; faults--) {
            text[random_between(0, sizeof SAMPLE - 2)] = NOISE[random_between(0, sizeof NOISE - 2)];
        }
        failure why = {0};
        json_t *const value = yaml_text_read(&(source_location){.text = text, .length = strlen(text)}, &why);
        cr_assert(value != NULL || (why.code == FAIL_INVALID && strncmp(why.detail, "line ", 5) == 0), "%s",
                  text);
        json_decref(value);
    }
}
