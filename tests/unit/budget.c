#include "server/users/budget.h"
#include "protocol/base/memory.h"
#include "tests/support/checks.h"

typedef struct {
    budget_claim claim;
    const char *name;
} named_claim;

static budget shared = {.limit = 100, .share = 50};
static budget_account ada;
static budget_account bob;
static budget_account eve;
static const char *answers = "";

static void note_answer(void *context, bool is_granted)
{
    const named_claim *const self = context;
    answers = text_of("%s%s%s ", answers, is_granted ? "" : "-", self->name);
}

static budget_claim *ask(budget_account *account, const char *name, int64_t bytes)
{
    named_claim *const asked = kept(must_allocate(sizeof *asked));
    *asked = (named_claim){{&shared, account, bytes, note_answer, .context = asked}, name};
    budget_acquire(&asked->claim);
    return &asked->claim;
}

Test(budget, a_user_past_their_share_waits_in_order_and_another_does_not)
{
    budget_claim *const first = ask(&ada, "a1", 60);
    budget_claim *const second = ask(&ada, "a2", 60);
    ask(&ada, "a3", 1);
    ask(&bob, "b1", 10);
    assert_text(answers, "a1 b1 ");
    budget_release(first);
    assert_text(answers, "a1 b1 a2 ");
    budget_adjust(second, 20);
    assert_text(answers, "a1 b1 a2 a3 ");
    assert_count(shared.held, 31);
}

Test(budget, at_the_limit_users_take_turns_whatever_the_size_of_their_claims)
{
    budget_claim *const first = ask(&eve, "e1", 100);
    budget_claim *const large = ask(&ada, "a1", 1000);
    ask(&ada, "a2", 1);
    ask(&ada, "a3", 1);
    ask(&bob, "b1", 1);
    assert_count(shared.waiting_count, 4);
    budget_release(first);
    assert_text(answers, "e1 a1 ");
    budget_release(large);
    assert_text(answers, "e1 a1 b1 a2 a3 ");
}

Test(budget, a_user_who_holds_little_passes_the_limit_with_a_small_claim)
{
    shared.min_share = 5;
    shared.max_exempt = 10;
    ask(&eve, "e1", 100);
    ask(&ada, "a1", 11);
    ask(&bob, "b1", 10);
    ask(&bob, "b2", 1);
    assert_text(answers, "e1 b1 ");
}

Test(budget, a_withdrawn_claim_gets_no_answer_and_closing_refuses_those_that_wait)
{
    ask(&ada, "a1", 50);
    budget_claim *const withdrawn = ask(&ada, "a2", 1);
    ask(&ada, "a3", 1);
    budget_release(withdrawn);
    budget_close(&shared);
    ask(&ada, "a4", 1);
    ask(&bob, "b1", 1);
    assert_text(answers, "a1 -a3 -a4 b1 ");
    assert_count(shared.held, 51);
}
