#include "protocol/base/json_text.h"
#include "protocol/base/memory.h"
#include "protocol/base/number.h"
#include "protocol/job/describe.h"
#include "protocol/job/spec.h"
#include "protocol/kinds/kinds.h"
#include "protocol/wire/message.h"
#include "tests/support/checks.h"

#include <math.h>
#include <stdlib.h>

/* The recorded spec, or NULL. */
static json_t *record_of(const char *text, failure *why)
{
    *why = (failure){0};
    const json_t *const document = kept_json(json_read_object(text, strlen(text), why));
    job_spec spec = {0};
    const bool valid =
        document != NULL && spec_read(&spec, document, why) && spec_resolve(&spec, &(job_inputs){0}, why);
    json_t *const record = valid ? kept_json(spec_to_json(&spec)) : NULL;
    spec_free(&spec);
    return record;
}

Test(specs, values_may_be_written_as_people_write_them)
{
    static const char *const CASES[][3] = {
        {"'samples':1.0e9", "samples", "1000000000"},
        {"'samples':'2.5e3'", "samples", "2500"},
        {"'samples':'4611686018427387903'", "samples", "4611686018427387903"},
        {"'seed':'0xbeeff00d'", "seed", "3203395597"},
        {"'seed':'18446744073709551615'", "seed", "'18446744073709551615'"},
        {"'generator':'KISS'", "generator", "'kiss'"},
        {"'generator':null", "generator", "'philox'"},
        {"'timeout':'90.5'", "timeout", "90.5"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        failure why;
        const json_t *const record =
            record_of(json_text_of("\xEF\xBB\xBF{'kind':'pi',%s}", CASES[i][0]), &why);
        cr_assert_not_null(record, "%s", why.detail);
        assert_json(at(record, CASES[i][1]), CASES[i][2]);
    }
}

Test(specs, a_refusal_names_the_key_and_the_cause)
{
    static const char *const CASES[][4] = {
        {"kind=pi", "malformed", "", "line 1"},
        {"[]", "malformed", "", "object"},
        {"{}", "invalid", "kind", "pi"},
        {"{'kind':'pi','sample':1}", "invalid", "sample", "\"samples\""},
        {"{'kind':'pi','samples':1.5}", "invalid", "samples", "1.5"},
        {"{'kind':'pi','samples':0}", "invalid", "samples", "from 1"},
        {"{'kind':'pi','samples':5e18}", "too_large", "samples", "to 4611686018427387904"},
        {"{'kind':'pi','samples':1.2345678901234567e30}", "too_large", "samples", "from 1"},
        {"{'kind':'pi','samples':-5e18}", "invalid", "samples", "from 1"},
        {"{'kind':'pi','timeout':1e13}", "too_large", "timeout", "up to"},
        {"{'kind':'pi','name':7}", "invalid", "name", "string"},
        {"{'kind':'tree','nodes':32768}", "too_large", "nodes", "to 32767"},
        {"{'kind':'life','density':2}", "invalid", "density", "up to 1"},
        {"{'kind':'pi','samples\u00A0':1}", "invalid", "samples\u00A0", "samples<U+00A0 NO-BREAK SPACE>"},
        {"{\u201Ckind", "malformed", "", "U+201C LEFT DOUBLE QUOTATION MARK"},
        {"{'kind':'pi',", "malformed", "", "cut short"},
        {"\xFF\xFE{", "malformed", "", "UTF-16"},
        {"{'kind':'pi','samples':1,'samples':2}", "invalid", "samples", "once"},
        {"{'kind':'pi','seed':18446744073709551615}", "invalid", "seed", "as a string"},
        {"{'kind':'pi','generator':'mt'}", "invalid", "generator", "kiss"},
        {"{'kind':'pi','lanes':4}", "invalid", "lanes", "philox"},
        {"{'kind':'pi','files':['final.png']}", "invalid", "files", "lanes.csv"},
        {"{'kind':'life','width':8}", "invalid", "generations", "generations"},
        {"{'kind':'life','until':'repeat','width':8,'patience':9}", "invalid", "patience", "steady"},
        {"{'kind':'life','until':'repeat','pattern':'o!','rule':'B0/S'}", "invalid", "rule", "B0"},
        {"{'kind':'life','generations':1,'boundary':'plane','pattern':'o!','height':9}", "invalid", "height",
         "plane"},
        {"{'kind':'life','generations':1,'soups':2,'pattern':'o!'}", "invalid", "pattern", "soups"},
        {"{'kind':'life','generations':1,'soups':2,'width':8,'boundary':'plane'}", "invalid", "boundary",
         "soups"},
        {"{'kind':'life','generations':1,'soups':2,'width':8,'files':['final.png']}", "invalid", "files",
         "seed"},
        {"{'kind':'life','generations':1,'width':8,'files':['animation.gif']}", "invalid", "files", "every"},
        {"{'kind':'life','generations':19999,'every':2,'width':8,'files':['animation.gif']}", "invalid",
         "files", "10,000"},
        {"{'kind':'life','generations':1,'rule':'LifeHistory','pattern':'AF!'}", "unsupported", "pattern",
         "state 6"},
        {"{'kind':'life','generations':1,'rule':'LifeHistory','pattern':'AG!'}", "invalid", "pattern",
         "state 7"},
        {"{'kind':'life','generations':1}", "invalid", "width", "size"},
        {"{'kind':'life','generations':1e5,'pattern':'3o!'}", "too_large", "width", "32768"},
        {"{'kind':'life','generations':1,'width':2,'pattern':'3o!'}", "invalid", "pattern", "grid"},
        {"{'kind':'life','generations':1,'pattern':{'path':'/etc/passwd'}}", "invalid", "pattern", "upload"},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        failure why;
        cr_assert_null(record_of(json_text_of("%s", CASES[i][0]), &why), "%s", CASES[i][0]);
        cr_expect(strcmp(failure_name(why.code), CASES[i][1]) == 0 && strcmp(why.field, CASES[i][2]) == 0 &&
                      strstr(why.detail, CASES[i][3]) != NULL,
                  "%s gave %s, %s: %s", CASES[i][0], failure_name(why.code), why.field, why.detail);
    }
}

Test(specs, a_text_past_its_limit_is_too_large)
{
    failure why;
    cr_assert_not_null(record_of(json_text_of("{'kind':'pi','name':'%200s'}", ""), &why));
    cr_assert_null(record_of(json_text_of("{'kind':'pi','name':'%201s'}", ""), &why));
    assert_text(failure_name(why.code), "too_large");
}

Test(specs, json_may_nest_to_its_limit_and_no_further)
{
    for (size_t depth = JSON_MAX_DEPTH; depth <= JSON_MAX_DEPTH + 1; depth++) {
        char *const brackets = kept(must_allocate(2 * depth));
        memset(brackets, '[', depth - 1);
        memset(brackets + depth - 1, ']', depth - 1);
        const char *const text = json_text_of("{'a':%s}", brackets);
        failure why = {0};
        kept_json(json_read_object(text, strlen(text), &why));
        assert_count(why.code, depth > JSON_MAX_DEPTH ? FAIL_TOO_LARGE : FAIL_NONE);
    }
}

Test(specs, every_kinds_example_is_recorded_as_a_spec_that_records_as_itself)
{
    const json_t *const kinds = at(kept_json(describe_kinds(KINDS)), "kinds");
    for (size_t i = 0; i < json_array_size(kinds); i++) {
        failure why;
        const json_t *const record =
            record_of(kept(json_write(at(json_array_get(kinds, i), "example"))), &why);
        cr_assert_not_null(record, "%s", why.detail);
        assert_same_json(record_of(kept(json_write(record)), &why), record);
    }
}

Test(numbers, any_real_is_written_briefly_and_read_back_exactly)
{
    assert_text(kept(json_write(parsed("[0.1,1e300,2.0,\"0.10000000000000001\"]"))),
                "[0.1,1e+300,2.0,\"0.10000000000000001\"]");
    for (int trial = 0; trial < 20000; trial++) {
        const double number = ldexp((double)random_between(-(INT64_C(1) << 53), INT64_C(1) << 53),
                                    (int)random_between(-300, 300));
        const json_t *const value = kept_json(json_real(number));
        assert_same_json(parsed(kept(json_write(value))), value);
    }
}

Test(messages, arrive_whole_however_the_bytes_are_cut)
{
    message_inbox inbox = {0};
    for (int trial = 0; trial < 100; trial++) {
        json_t *const sent =
            kept_json(json_pack("{s:s}", "text", text_of("%*d", (int)random_size(200000), trial)));
        const message_frame frame = message_encode(json_incref(sent));
        for (size_t done = 0; done < frame.length;) {
            cr_assert_null(message_inbox_take(&inbox));
            size_t room = 0;
            char *const space = message_inbox_space(&inbox, &room);
            const size_t count =
                (size_t)random_size((int64_t)(frame.length - done < room ? frame.length - done : room));
            memcpy(space, frame.bytes + done, count);
            inbox.end += count;
            done += count;
        }
        assert_same_json(kept_json(message_inbox_take(&inbox)), sent);
        free(frame.bytes);
    }
    message_inbox_clear(&inbox);
}

Test(messages, a_string_travels_unescaped)
{
    const char *const quoted = "{\"kind\":\"pi\"}";
    const message_frame frame = message_encode(json_pack("{s:s, s:s}", "type", "run", "spec", quoted));
    cr_assert_not_null(memmem(frame.bytes, frame.length, quoted, strlen(quoted)));
    free(frame.bytes);
}
