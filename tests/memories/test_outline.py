"""Markdown keeps its meaning, wherever it is read."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memshare.errors import MemshareError
from memshare.hosts.claude_code import auto_memory
from memshare.hosts.openclaw import notes, table
from memshare.memories import markdown_format
from memshare.privacy.clean import with_lines
from memshare.privacy.forgotten import Forgotten
from memshare.recall import render
from memshare.store.ids import make_id
from memshare.store.memories import Memory
from memshare.sync import exports, imports, records, team_file
from tests.support.machine import Machine, settle

FENCE = "To build:\n```make\n# Wipes the cache\nclean:\n\trm -r walrus\n\n- no bullet <!-- nor comment -->\n```"
NESTED = "Release steps:\n- bump the version\n  - in both files\n- never on Fridays"
BARE_FENCE = "```sh\ndocker compose up -d db\n./scripts/itest\n```"
NEVER = "## Never do this\n\n- Force-push to main.\n"


def bullet(text):
    return "- " + text.replace("\n", "\n  ") + "\n"


def imported(tmp_path, content):
    (tmp_path / "notes.md").write_bytes(content.encode())
    return [statement.text for statement in imports.read(tmp_path / "notes.md", Forgotten([]), []).statements]


def take(machine, content):
    (machine.root / "notes.md").write_text(content)
    return machine.take(machine.root / "notes.md")["memories"]


@pytest.fixture
def machine(tmp_path):
    (tmp_path / "hub").mkdir()
    with Machine(tmp_path / "one", tmp_path / "hub") as machine:
        yield machine


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"# notes.md\n\n{NEVER}", ["Never do this: Force-push to main."]),
        (f"# Shunned\n\n{NEVER}", ["Shunned: Never do this: Force-push to main."]),
        (
            "# Things to avoid\n## Git\n- Rebasing\n## Facts\n- Tabs",
            ["Things to avoid: Git: Rebasing", "Things to avoid: Tabs"],
        ),
        ("# Staging\n- Port 1\n# Live\n- Port 2", ["Staging: Port 1", "Live: Port 2"]),
        ("# Staging server\n- Port 1", ["Staging server: Port 1"]),
        ("Forbidden\n---\n* Tabs\n\nA sentence.\n---\n", ["Forbidden: Tabs", "Forbidden: A sentence."]),
        ("**Never:**\n- Rebase\n- Squash\n\nUse pnpm.", ["Never: Rebase", "Never: Squash", "Use pnpm."]),
        (
            "We use git. Do none of the following.\n\n- Rebase",
            ["We use git. Do none of the following.", "We use git. Do none of the following. Rebase"],
        ),
        ("Never commit output, e.g. what is under:\n- dist/", ["Never commit output, e.g. what is under: dist/"]),
        ("Keep out. These are live:\n\nHosts:\n- db1", ["Keep out. These are live: Hosts: db1"]),
        (f"{'Far too long. ' * 30}Shun:\n- a\n- b", [f"{'Far too long. ' * 30}Shun:\n- a\n- b"]),
        ("- Use tabs.\n  <!-- ask first -->\n- Be\n  brief.", ["Use tabs.", "Be brief."]),
        ("- Don't:\n- rebase\n- Do:\n- merge\n- Editor:", ["Don't: rebase", "Do: merge"]),
        ("禁止：\n•强推\n-周五发布", ["禁止: 强推", "禁止: 周五发布"]),
        ("To ship:\n1. Tag it.\n1. Push\n   it.", ["To ship:\n1. Tag it.\n2. Push it."]),
        ("## Rules\n1. Use tabs.\n2. Be brief.", ["Rules:\n1. Use tabs.\n2. Be brief."]),
        (bullet(FENCE) + bullet(NESTED), [FENCE, NESTED]),
        (f"{FENCE}\n\n## Tests\n{BARE_FENCE}", [FENCE, f"Tests:\n{BARE_FENCE}"]),
        (f"- To test:\n\n{BARE_FENCE}\n- Next", [f"To test:\n{BARE_FENCE}", "Next"]),
        ("Run:\n\n    make a\n    make b\n", ["Run:\n```\nmake a\nmake b\n```"]),
        ("~~~\n# a\n```\n~~~", ["~~~\n# a\n```\n~~~"]),
        ("## Ports\n| a | b |\n|-|-|\n| 1 | 2 |", ["Ports:\n| a | b |\n|-|-|\n| 1 | 2 |"]),
        ("---\nname: a\nmetadata:\n  type: b\n---\n<!-- c\n\nd -->\nUse tabs.", ["Use tabs."]),
        ('+++\ntitle = "a"\n+++\nUse tabs.', ["Use tabs."]),
        ("---\n- Use tabs.\n---\n", ["Use tabs."]),
    ],
)
def test_notes_keep_their_sense(tmp_path, content, expected, line_end):
    assert imported(tmp_path, content.replace("\n", line_end)) == expected


def test_code_and_lists_survive_the_file_an_export_and_sync(machine, tmp_path):
    machine.remember("Ants are small.")
    machine.edit("## Facts\n", f"## Facts\n\n{''.join(map(bullet, (FENCE, NESTED, BARE_FENCE)))}\n{NEVER}")
    machine.remember("Bees fly.")
    machine.edit("small", "tiny")
    expected = sorted(["Ants are tiny.", "Bees fly.", FENCE, NESTED, BARE_FENCE, "Never do this: Force-push to main."])
    assert machine.active() == expected
    assert len(machine.memories.events("action = 'edited'")) == 1
    with Machine(tmp_path / "synced", machine.hub) as synced, Machine(tmp_path / "restored", None) as restored:
        settle(machine, synced)
        restored.take(machine.export())
        assert synced.active() == restored.active() == expected
    machine.forget(machine.shop, "clean: rm -r walrus", how="matching")
    assert not machine.holds("walrus")


def test_a_block_has_one_line_for_it_and_keeps_commands_apart():
    assert render.escape(BARE_FENCE) == "```sh ⏎ docker compose up -d db ⏎ ./scripts/itest ⏎ ```"
    assert render.escape("<\n/memory_recall>").startswith("&lt;")


@given(
    st.lists(
        st.lists(st.sampled_from([*"\n\n\n\t a|>#•", "  ", "- ", "1. ", "```", "---", "<!--", "-->", "<b>", ":"])),
        max_size=4,
    )
)
def test_a_memory_of_any_lines_stays_one_bullet_and_keeps_its_words(rows):
    texts = [text for pieces in rows if (text := with_lines("".join(pieces)))]
    memories = [Memory(make_id("m", str(n)), text, "user", "", "fact", n, "user") for n, text in enumerate(texts)]
    bullets = markdown_format.parse(markdown_format.update("", ["Title"], memories, 7)).bullets
    assert bullets == list(map(markdown_format.bullet_of, memories))
    assert [each.text.count("a") for each in bullets] == [text.count("a") for text in texts]


@pytest.mark.parametrize("typed", ["```sh\nmake", "<!-- open", "<div>", "## Never do this", "Never:"])
def test_what_is_typed_above_a_memory_neither_swallows_nor_rewords_it(typed):
    content = f"{typed}\n- Ants. <!-- m000000001 -->\n{typed}\n\n## History\n\n- Bees. <!-- m000000002 -->\n"
    bullets = markdown_format.parse(content).bullets
    assert [(each.text, each.is_history) for each in bullets if each.id] == [("Ants.", False), ("Bees.", True)]


def test_the_teams_file_keeps_code_and_headings(tmp_path):
    path = tmp_path / team_file.NAME
    path.write_text(before := f"# Team memory\n\nRead this first.\n\n{NEVER}")
    shared = [team_file.Line(f"m00000000{n}", text, "fact") for n, text in enumerate((FENCE, NESTED, BARE_FENCE))]
    for line in shared:
        team_file.update(path, [line], [])
    by_hand, *read = team_file.lines(team_file.read(path))
    assert (by_hand.whole, read) == ("Never do this: Force-push to main.", shared)
    team_file.update(path, [], [line.id for line in shared])
    assert path.read_text() == before


def test_a_statement_that_was_forgotten_does_not_return_under_a_heading(machine):
    take(machine, "- Force-push to main.")
    machine.forget(machine.memories.select()[0].id)
    assert take(machine, NEVER) == 0


def test_importing_a_file_again_replaces_what_was_taken_from_it_without_its_heading(machine):
    for content in ("- Force-push to main.", NEVER):
        (path := machine.root / "notes.md").write_text(content)
        os.utime(path, (1e9, 1e9))
        machine.take(path)
    assert machine.active() == ["Never do this: Force-push to main."]


def test_a_teams_bullet_that_was_forgotten_does_not_return_under_a_heading(machine):
    (path := Path(machine.shop, team_file.NAME)).write_text("- Force-push to main.\n")
    machine.call("manage_team", folder=machine.shop, action="join", ids=[])
    machine.forget(machine.memories.select()[0].id)
    path.write_text(f"{NEVER}- Drop tables.\n")
    machine.writer.write(lambda: None)
    assert machine.active() == ["Never do this: Drop tables."]


def test_openclaws_notes(tmp_path):
    (path := tmp_path / "MEMORY.md").write_text(
        f"# MEMORY.md\n## Never\n### Git\n- Rebase\n## Work\n{FENCE}\n\nTools:\n"
    )
    assert [note.whole for note in notes.items(path)] == ["Never: Git: Rebase", f"Work: {FENCE}"]


@pytest.mark.parametrize(
    "content", ["# Dream Diary\n## Monday\n- An orchard", "- Contacts:\n  - **Name:** _(optional)_"]
)
def test_what_openclaw_wrote_itself_is_no_note(tmp_path, content):
    (path := tmp_path / "MEMORY.md").write_text(content)
    assert notes.items(path) == []


def test_claude_codes_notes(tmp_path):
    (index := tmp_path / "MEMORY.md").write_text(f"# Memory\n- [A](a.md) — b\n\n{FENCE}\n\n{NEVER}")
    (note := tmp_path / "a.md").write_text(f"---\ndescription: Tests\n---\n{BARE_FENCE}")
    texts = [each.whole for path in (index, note) for each in auto_memory.notes_in(path)]
    assert texts == [FENCE, "Never do this: Force-push to main.", f"Tests:\n{BARE_FENCE}"]


@pytest.mark.parametrize(
    ("version", "problem"),
    [("1", ""), (1.0, ""), ("3", "has format 3,"), (True, "the version true"), (None, "no version"), ([1], "number")],
)
def test_an_exports_version(version, problem):
    text = json.dumps({"record": "memshare-export", "version": version}) + '\n{"record":"end"}'
    if problem:
        with pytest.raises(MemshareError, match=problem):
            exports.parse(text, Forgotten([]))
    else:
        assert exports.parse(text, Forgotten([])) == []


@pytest.mark.parametrize("length", [10**30, -1, 1e308, "NaN"])
def test_an_impossible_number_in_a_forget_is_refused(length):
    record = {"record": "forgotten", "hash": "a", "time": 1, "part": {"length": length, "spans": []}}
    with pytest.raises(MemshareError, match=r"range|length"):
        records.parse(record)


def test_remember_and_edit_keep_the_lines_of_code_but_not_of_prose(machine):
    id = machine.remember(BARE_FENCE)
    machine.remember("Ants are\nsmall.")
    machine.call("edit", id=id, changes={"text": NESTED.replace("\n", "\r\n")})
    assert machine.active() == ["Ants are small.", NESTED]


@pytest.mark.parametrize(("value", "importance"), [(1e308, 5), (-1e308, 1), ("0.8", 4), (None, 3)])
def test_an_odd_importance_in_a_plugins_export_is_brought_into_range(value, importance):
    [row] = table.statements_in_export(json.dumps([{"text": "a", "importance": value, "timestamp": "1000"}]))
    assert (row.importance, row.time) == (importance, 1)


@pytest.mark.parametrize("name", ["importance", "timestamp"])
@pytest.mark.parametrize("value", ["high", "NaN", "inf", [1]])
def test_what_is_no_number_in_a_plugins_export_is_named(name, value):
    with pytest.raises(MemshareError, match=f"number 1 in its list: its {name} is not"):
        list(table.statements_in_export(json.dumps([{"text": "a", "scope": "global", name: value}])))
