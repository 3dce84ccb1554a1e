#include "protocol/base/memory.h"
#include "server/api/openapi.h"
#include "server/api/routes.h"
#include "server/http/address.h"
#include "server/http/range.h"
#include "tests/support/checks.h"

#include <ctype.h>

Test(ranges, are_read_as_rfc_9110_says)
{
    static const struct {
        const char *header;
        byte_range expected;
    } CASES[] = {
        {NULL, {RANGE_WHOLE, 0, 100}},
        {"bytes=0-0", {RANGE_PART, 0, 1}},
        {"Bytes=10-19", {RANGE_PART, 10, 10}},
        {"bytes=90-", {RANGE_PART, 90, 10}},
        {"bytes=90-99999999999999999999999", {RANGE_PART, 90, 10}},
        {"bytes=-5", {RANGE_PART, 95, 5}},
        {"bytes=-500", {RANGE_PART, 0, 100}},
        {"bytes=100-", {RANGE_UNSATISFIABLE, 0, 0}},
        {"bytes=-0", {RANGE_UNSATISFIABLE, 0, 0}},
        {"bytes=5-4", {RANGE_WHOLE, 0, 100}},
        {"bytes=0-1,5-6", {RANGE_WHOLE, 0, 100}},
        {"bytes=-", {RANGE_WHOLE, 0, 100}},
        {"bytes=", {RANGE_WHOLE, 0, 100}},
        {"lines=1-2", {RANGE_WHOLE, 0, 100}},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const byte_range range = range_read(CASES[i].header, 100);
        const byte_range expected = CASES[i].expected;
        cr_expect(range.type == expected.type && range.first == expected.first &&
                      range.length == expected.length,
                  "case %zu", i);
    }
}

Test(sites, only_loopback_names_and_the_daemons_own_pages_pass)
{
    static const struct {
        const char *host;
        const char *origin;
        bool passes;
    } CASES[] = {
        {"127.0.0.1:8750", NULL, true},
        {"127.9.9.9", NULL, true},
        {"[::1]:8750", NULL, true},
        {"[::ffff:127.0.0.1]:8750", NULL, true},
        {"[::ffff:192.0.2.1]:8750", NULL, false},
        {"LocalHost:1", "http://localhost:1", true},
        {NULL, NULL, true},
        {"example.org", NULL, false},
        {"127.0.0.1.example.org", NULL, false},
        {"localhost.example.org:80", NULL, false},
        {"localhost:80@example.org", NULL, false},
        {"[::1", NULL, false},
        {"localhost:1", "http://localhost:2", false},
        {"localhost:1", "http://example.org", false},
        {"localhost:1", "null", false},
        {NULL, "http://localhost", false},
    };
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        failure why;
        cr_expect_eq(address_check_origin(CASES[i].host, CASES[i].origin, false, &why), CASES[i].passes,
                     "case %zu", i);
    }
}

Test(sites, with_authentication_any_host_passes_but_no_other_site)
{
    failure why;
    cr_expect(address_check_origin("gpu.example.org", "https://gpu.example.org", true, &why));
    cr_expect_not(address_check_origin("gpu.example.org", "https://example.org", true, &why));
}

static const char *template_of(const char *pattern)
{
    const char *path = "";
    for (; *pattern != '\0'; pattern++) {
        const char *const variable = *pattern == '#' ? "{id}" : "{name}";
        path = strchr("#*", *pattern) != NULL ? text_of("%s%s", path, variable)
                                              : text_of("%s%c", path, *pattern);
    }
    return path;
}

static void check_query(const json_t *document, const json_t *operation, const route *real)
{
    const char *described = "";
    const json_t *const parameters = json_object_get(operation, "parameters");
    for (size_t i = 0; i < json_array_size(parameters); i++) {
        const json_t *one = json_array_get(parameters, i);
        if (json_object_get(one, "$ref") != NULL) {
            one = at(document, text_of("components.parameters.%s", strrchr(string_at(one, "$ref"), '/') + 1));
        }
        if (strcmp(string_at(one, "in"), "query") == 0) {
            described = text_of("%s%s ", described, string_at(one, "name"));
        }
    }
    const char *taken = "";
    for (size_t i = 0; real->query != NULL && real->query[i] != NULL; i++) {
        taken = text_of("%s%s ", taken, real->query[i]);
    }
    assert_text(described, taken);
}

Test(openapi, describes_each_route_and_no_other)
{
    const json_t *const document = kept_json(openapi_document());
    json_t *const unmatched = kept_json(json_deep_copy(at(document, "paths")));
    for (const route *real = ROUTES; real->method != NULL; real++) {
        char *const method = text_of("%s", real->method);
        for (char *letter = method; *letter != '\0'; letter++) {
            *letter = (char)tolower(*letter);
        }
        json_t *const item = json_object_get(unmatched, template_of(real->pattern));
        const json_t *const operation = json_object_get(item, method);
        cr_assert_not_null(operation, "%s %s", real->method, real->pattern);
        check_query(document, operation, real);
        assert_count(json_object_get(operation, "requestBody") != NULL, real->body != NULL);
        assert_count(json_object_get(operation, "security") != NULL, real->access == FOR_ANYONE);

        json_object_del(item, method);
        json_object_del(item, "parameters");
        if (json_object_size(item) == 0) {
            json_object_del(unmatched, template_of(real->pattern));
        }
    }
    assert_json(unmatched, "{}");
}
