"""Finding a job in the dashboard's list, and the list's staying still while it is kept up to date."""

from selenium.webdriver import ActionChains, Keys

from harness import ENDLESS, eventually

pytest_plugins = ["browser"]

TINY = {"kind": "pi", "samples": 1}


def test_jobs_are_found_by_name_user_kind_and_id(page, shared_daemon):
    tokens = {user: shared_daemon.token_for(user) for user in ("ada", "bob")}
    soup = {"kind": "life", "width": 8, "generations": 1}
    for user, spec in [("ada", {**TINY, "name": "Fig. 2 & 3?"}), ("bob", TINY), ("ada", soup), ("bob", soup)]:
        shared_daemon.submit(spec, 60, tokens[user])
    page.open(shared_daemon)
    page.sign_in(tokens["ada"])
    page.await_listed([4, 3, 2, 1])
    page.await_text("ada", "#caller")
    page.find("[name=user]").send_keys("bob")
    page.await_listed([4, 2])
    page.select("Kind", "life")
    page.await_listed([4])
    page.press("Mine")
    page.await_listed([3])
    page.find("[name=name]").send_keys("2 & 3?")
    page.await_text("No jobs match.")
    page.select("Kind", "any")
    page.await_listed([1])

    page.find("[name=job]").send_keys("3", Keys.ENTER)
    page.await_text("Job 3: life")
    for come_back in (page.browser.back, page.browser.refresh):
        come_back()
        page.await_listed([1])
        assert page.find("[name=name]").get_attribute("value") == "2 & 3?"
    page.press("Sign out")
    eventually(lambda: page.texts("#caller") == [""])


def test_children_are_folded_under_their_sweep(page, daemon):
    daemon.submit(TINY, 60)
    daemon.submit({"kind": "pi", "sweep": {"samples": {"from": 101, "to": 125}}}, 60)
    page.open(daemon)
    page.await_listed([2, 1])
    page.press("pi × 25")
    page.await_listed([2, *range(27, 17, -1), 1])
    page.await_text("samples = 125")
    page.photograph("overview-unfolded")
    page.press("All 25 jobs")
    page.await_listed(range(27, 7, -1))
    page.browser.back()
    page.await_listed([2, *range(27, 17, -1), 1])
    page.find("[name=children]").click()
    page.await_listed(range(27, 7, -1))


def test_the_page_of_the_list_and_the_scroll_outlast_back_and_reload(page, daemon):
    for _ in range(45):
        daemon.submit(TINY, 60)
    page.pretend(360, "light")
    page.open(daemon)
    page.press("Older")
    page.await_listed(range(25, 5, -1))
    link = "document.querySelector('[data-key=\"10\"] a')"
    page.evaluate(f"{link}.scrollIntoView({{block: 'center'}})")
    page.browser.execute_async_script("requestAnimationFrame(arguments[0])")
    top = page.evaluate(f"{link}.getBoundingClientRect().top")
    page.press("Job 10")
    page.await_text("Job 10: pi")
    assert page.evaluate("scrollY") == 0
    for come_back in (page.browser.back, page.browser.refresh):
        come_back()
        page.await_listed(range(25, 5, -1))
        eventually(lambda: abs(page.evaluate(f"{link}.getBoundingClientRect().top") - top) < 2)
    page.press("Newer")
    page.await_listed(range(45, 25, -1))


def test_a_running_job_moves_neither_the_scroll_nor_a_link_that_is_being_pressed(page, daemon):
    daemon.submit({**ENDLESS, "samples": 1e16})
    page.pretend(360, "light")
    page.open(daemon)
    link, progress = page.find("tr[data-key] a"), page.find("tr[data-key] progress")
    table = "document.querySelector('.scrolls:has(a)')"
    page.evaluate(f"{table}.scrollLeft = 10")
    before = progress.get_attribute("value")
    eventually(lambda: progress.get_attribute("value") != before)  # in the very same element
    assert page.evaluate(f"{table}.scrollLeft") == 10

    ActionChains(page.browser, 0).scroll_to_element(link).click_and_hold(link).perform()
    daemon.submit(TINY)
    page.await_requests("v1/jobs?", 2)
    ActionChains(page.browser, 0).release().perform()
    page.await_text("Job 1: pi")
