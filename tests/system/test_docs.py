"""The manual's links and paths lead somewhere, and the architecture page names real functions."""

import re

import pytest

from harness import SOURCE

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_paths_exist(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)
    # A path with capitals, such as KIND, stands for many.
    for path in re.findall(r"`((?:client|deploy|docs|gpu|protocol|server|tests)/[a-z0-9_./-]*)`", text):
        assert (SOURCE / path).exists()


def test_each_stage_of_a_request_is_in_the_file_that_is_named():
    text = (SOURCE / "docs/architecture.md").read_text()
    stages = re.findall(r"^\| (\d+) \| [^|]+ \| `(\w+)` \| `(\S+)` \|", text, re.MULTILINE)
    assert stages and [int(number) for number, _, _ in stages] == list(range(1, len(stages) + 1))
    for _, function, path in stages:
        assert re.search(rf"^\w.*\b{function}\(", (SOURCE / path).read_text(), re.MULTILINE), (function, path)
