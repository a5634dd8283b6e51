import asyncio
import re
import runpy
from typing import get_args

import pytest

from memshare import mcp
from memshare.sync import records
from tests.support.sandbox import CHECKOUT

PAGES = [*sorted(CHECKOUT.glob("*.md")), *sorted(CHECKOUT.glob("docs/*.md"))]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def table(page, heading):
    """Map the first cell of each row under a heading to the names in each of its other cells."""
    section = (CHECKOUT / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `([\w-]+)` \|(.*)\|$", section, re.MULTILINE)
    return {name: [set(re.findall(r"`(\w+)`", cell)) for cell in cells.split("|")] for name, cells in rows}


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
    text = page.read_text()
    in_shell = re.sub(r"(?m)^(?:\w+=\w+ )?(?=memshare )", "`", "".join(re.findall(r"(?s)```sh\n(.*?)```", text)))
    for name, rest in re.findall(r"`memshare ([a-z-]+)([^`#\n]*)", text + in_shell):
        described = "".join(section for section in reference if re.match(f"{name}[ `]", section))
        assert described, name
        assert [flag for flag in re.findall(r"--[a-z-]+", rest) if flag not in described] == []


def test_the_table_of_tools_has_each_tool_with_its_arguments():
    served = {}
    for tool in asyncio.run(mcp.server.list_tools()):
        required = set(tool.input_schema.get("required", ()))
        served[tool.name] = [required, tool.input_schema["properties"].keys() - required]
    assert table("reference.md", "MCP tools") == served


@pytest.mark.parametrize("record", get_args(records.Record), ids=lambda record: record.__name__)
def test_the_table_of_records_has_each_key(record):
    _, keys = table("files.md", "Records")[record.model_fields["record"].default]
    assert record.model_fields.keys() - keys == {"record"}
