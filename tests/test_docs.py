import re
import runpy

import pytest

from tests.support.sandbox import CHECKOUT

PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_command_reference_is_what_the_help_says():
    generator = runpy.run_path(str(CHECKOUT / "docs" / "generate.py"))
    assert generator["PAGE"].read_text() == generator["text"](), "run python docs/generate.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_that_is_shown_exists_with_its_flags(page):
    reference = (CHECKOUT / "docs" / "commands.md").read_text().split("### `")
    for name, rest in re.findall(r"(?:`|^(?:\w+=\w+ )?)memshare ([a-z-]+)([^`#\n]*)(?=`|#)", page.read_text(), re.M):
        described = "".join(section for section in reference if re.match(f"{name}[ `]", section))
        assert described, name
        assert [flag for flag in re.findall(r"--[a-z-]+", rest) if flag not in described] == []
