#include "protocol/memory.h"
#include "server/http/address.h"
#include "server/http/range.h"
#include "tests/support/checks.h"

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
        cr_expect_eq(address_check_site(CASES[i].host, CASES[i].origin, false, &why), CASES[i].passes,
                     "case %zu", i);
    }
}

Test(sites, with_authentication_any_host_passes_but_no_other_site)
{
    failure why;
    cr_expect(address_check_site("gpu.example.org", "https://gpu.example.org", true, &why));
    cr_expect_not(address_check_site("gpu.example.org", "https://example.org", true, &why));
}
