#include "protocol/base/cgroup.h"
#include "protocol/base/files.h"
#include "server/base/settings.h"
#include "tests/support/checks.h"

static void set_limit(const char *group, const char *name, const char *text)
{
    cr_assert(folder_create(scratch_path(text_of("cgroup/%s", group)), &(failure){0}));
    write_scratch(text_of("cgroup/%s/%s", group, name), blob_of(text));
}

static int64_t limit_of(const char *membership)
{
    return cgroup_memory_limit_in(write_scratch("membership", blob_of(membership)), scratch_path("cgroup"));
}

Test(cgroup, the_lowest_limit_of_a_group_and_those_above_it_holds)
{
    static const char UNIT[] = "0::/system.slice/gpusimd.service\n";
    set_limit("system.slice/gpusimd.service", "memory.max", "max\n");
    set_limit("system.slice/other.service", "memory.max", "1\n");
    assert_count(limit_of(UNIT), 0);
    set_limit("system.slice/gpusimd.service", "memory.max", "8589934592\n");
    assert_count(limit_of(UNIT), 8589934592);
    set_limit("system.slice", "memory.max", "3000\n");
    assert_count(limit_of(UNIT), 3000);
    set_limit("system.slice", "memory.high", "2000\n");
    assert_count(limit_of(UNIT), 2000);
}

Test(cgroup, a_container_has_its_own_group_as_the_root)
{
    set_limit("", "memory.max", "5000\n");
    assert_count(limit_of("0::/\n"), 5000);
    assert_count(limit_of("0::/system.slice/docker-1234.scope\n"), 5000);
}

Test(cgroup, version_1_is_read_too)
{
    static const char HYBRID[] = "5:cpu:/other\n4:memory:/job/step\n0::/\n";
    set_limit("memory/job/step", "memory.limit_in_bytes", "9223372036854771712\n");
    set_limit("memory/other", "memory.limit_in_bytes", "1\n");
    assert_count(limit_of(HYBRID), 0);
    set_limit("memory/job", "memory.limit_in_bytes", "7000\n");
    assert_count(limit_of(HYBRID), 7000);
}

Test(cgroup, the_default_settings_leave_room_for_the_daemon_and_its_workers)
{
    static const struct {
        int64_t limit_mib;
        int64_t host_mib;
        int64_t request_mib;
    } CASES[] = {{0, 0, 512}, {512, 256, 32}, {4096, 3072, 256}, {102400, 92160, 512}};
    for (size_t i = 0; i < sizeof CASES / sizeof *CASES; i++) {
        settings chosen = {0};
        settings_default_memory(&chosen, CASES[i].limit_mib << 20);
        assert_count(chosen.host_memory, CASES[i].host_mib << 20);
        assert_count(chosen.request_memory, CASES[i].request_mib << 20);
    }
    settings given = {.host_memory = 5, .request_memory = 7};
    settings_default_memory(&given, 1 << 30);
    cr_assert(given.host_memory == 5 && given.request_memory == 7);
}
