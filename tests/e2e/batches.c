/* A job that can use more memory than it needs takes what its device allows. */
#include "tests/e2e/e2e.h"
#include "tests/support/phylogenies.h"

static const char *grafting_of(random_phylogeny input, int64_t replicas)
{
    return text_of("{'kind':'tree','tree':{'upload':%" PRId64 "},'species':{'upload':%" PRId64
                   "},'replicas':%" PRId64 ",'seed':1,'files':[]}",
                   upload(blob_of(input.newick)), upload(blob_of(input.species)), replicas);
}

DAEMON_TEST(batches, a_small_device_grafts_in_small_batches,
            WORDS("--backend", "cpu", "--host-memory", "16M"))
{
    const int64_t id = submit(grafting_of(random_phylogeny_of(4000, 10), 10000000000));
    await_progress(id);
    const int64_t reserved = integer_at(get_status(), "devices.0.memory_reserved");
    cr_assert(reserved > 4 << 20 && reserved < 6 << 20, "%" PRId64, reserved);
}

DAEMON_TEST(batches, a_device_too_small_for_one_replica_refuses,
            WORDS("--backend", "cpu", "--host-memory", "1M"))
{
    assert_problem(ask(POST(grafting_of(random_phylogeny_of(10000, 10), 2)), "/v1/jobs"), 422, "too_large",
                   "memory");
}
