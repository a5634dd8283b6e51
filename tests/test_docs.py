import re
from dataclasses import fields

import click
import pytest

from memshare.cli import cli
from memshare.settings import Settings
from tests.support.sandbox import CHECKOUT

REFERENCE = (CHECKOUT / "docs" / "reference.md").read_text()
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def commands(group=cli, prefix=""):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        if isinstance(command, click.Group):
            yield from commands(command, f"{prefix}{name} ")
        else:
            yield prefix + name, command


@pytest.mark.parametrize(("name", "command"), list(commands()))
def test_each_command_has_help_and_a_row_with_its_flags(name, command):
    [row] = [line for line in REFERENCE.splitlines() if re.match(rf"\| (`.*`, )?`{name}[ `].*\.\s\|$", line)][:1]
    flags = [flag for option in command.params for flag in option.opts if flag.startswith("--") and flag != "--json"]
    assert command.help
    assert [flag for flag in flags if flag not in row] == []


def test_each_setting_is_in_the_reference():
    assert [setting.name for setting in fields(Settings) if f"`{setting.name}`" not in REFERENCE] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
