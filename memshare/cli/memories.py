import os
from collections.abc import Sequence
from typing import Any

import click

from memshare.cli.help import FreeText
from memshare.cli.output import json_option, period_options, say, say_dim, say_json, say_result, say_table
from memshare.display import local_time
from memshare.hosts.registry import DEFAULT, OWN_PROJECTS
from memshare.server.api import lookup, remembering, server
from memshare.server.api.views import Item
from memshare.store.memories import ACTIVE, BY_TEAM, SCOPES, TYPES


@click.command(cls=FreeText)
@click.argument("query", nargs=-1, required=True)
@click.option("--all-projects", is_flag=True, help="Search every project, not only this folder's.")
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True, help="The most results.")
@click.option("--explain", is_flag=True, help="Treat QUERY as a prompt: show each result's signals and its fate.")
@period_options
@json_option
def search(
    query: tuple[str, ...], all_projects: bool, limit: int, explain: bool, as_json: bool, **period: str | None
) -> None:
    """Search memories, past conversations and commit messages, by meaning and by keyword.

    Example: memshare search why did we drop the retry queue
    """
    results = server.call(lookup.search, " ".join(query), os.getcwd(), all_projects, limit, explain, **period)
    if as_json:
        say_json(results)
    elif not results:
        say("Nothing found." + ("" if all_projects else " --all-projects searches beyond this project."))
    elif explain:
        gate = results[0]["gate"]
        say(f"As a prompt: {gate['outcome']}.")
        if gate["signals"]:
            say_dim(f"gate {gate['score']:.2f} (opens above 0): {_signals(gate['signals'])}")
        say()
        say_items(results, names_projects=all_projects, remarks=[_fate(result) for result in results])
    else:
        own = server.call(lookup.project_ids, os.getcwd())
        say_items(results, names_projects=all_projects or any(each["project"] not in (None, *own) for each in results))


@click.command()
@click.argument("id")
@json_option
def show(id: str, as_json: bool) -> None:
    """Show a memory, a passage, a commit or a session, with the whole discussion behind it."""
    item = server.call(lookup.show, id=id)
    if as_json:
        say_json(item)
        return
    say_items([item])
    say()
    details = [
        (key, item.get(key)) for key in ("project", "session", "branch", "hash", "author", "importance", "overrides")
    ]
    details += [
        ("edited", ", ".join(item["files"])),
        ("now", item.get("superseded_by")),
        ("resume", item.get("resume")),
    ]
    details += [("replaced", f"{old['id']}: {old['text']}") for old in item.get("supersedes", [])]
    details += [("anchors", ", ".join(item.get("anchors", []))), ("precedes", item.get("precedes"))]
    details += [("situation", text) for text in item.get("situations", [])]
    details += [("concepts", ", ".join(item.get("concepts", [])))]
    details += [("related", f"{other['id']}: {other['text']}") for other in item.get("related", [])]
    details += [("source", f"{s['speaker']} in {s['session']}: {s['quote']}") for s in item.get("sources", [])]
    details += [("history", _event(event, item["text"])) for event in item.get("history", [])]
    say_table([(name, str(value)) for name, value in details if value], ["dim", ""])
    for message in item["discussion"]:
        say_dim(f"\n{message['via'] or message['speaker']}, {local_time(message['time'])}")
        say(message["text"].strip())
    for ran in item["commands"]:
        say_dim(f"\nThis worked in {ran['folder']}:" if ran["folder"] else "\nThis worked:")
        say(ran["command"])
    if item["continues_at"]:
        say_dim(f"\nIt goes on: memshare show {item['continues_at']}")


def _fate(result: lookup.Found) -> str:
    return f"{result['reason']} · score {result['score']:.2f}: {_signals(result['signals'])}"


def _event(event: dict[str, Any], current_text: str) -> str:
    text = event["changes"].get("text", current_text)
    wording = "" if text == current_text else f": {text}"
    return f"{local_time(event['time'])} {event['action']} ({event['by']}){wording}"


def _signals(signals: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.2f}" for name, value in signals.items())


@click.command(cls=FreeText)
@click.argument("text")
@click.option("--scope", type=click.Choice(SCOPES), help="project (the default), user: all projects, or core: always.")
@click.option("--type", type=click.Choice(TYPES), help="The default is fact in a project, else preference.")
@click.option("--replaces", metavar="ID", help="A memory that becomes history. Its scope, type and pin carry over.")
@click.option("--overrides", metavar="ID", help="A user memory to hide in this project.")
@click.option("--pin", is_flag=True, help="Put it first in every briefing.")
@json_option
def remember(text: str, as_json: bool, **options: Any) -> None:
    """Save one statement as a memory.

    In your home folder, the default scope is user.

    Example: memshare remember "Staging is deployed from the release branch." --type fact
    """
    memory = server.call(remembering.remember, text=text, folder=os.getcwd(), **options)
    if as_json:
        say_json(memory)
        return
    place = memory["project"] or f"the {memory['scope']} scope"
    say(f"{'Remembered' if memory['action'] == 'added' else 'Already known'} as {memory['id']}, in {place}.")
    if "[REDACTED]" in memory["text"] and "[REDACTED]" not in text:
        say(f"A secret was masked: {memory['text']}")
    for old in memory["supersedes"]:
        say(f"It replaces {old['id']}: {old['text']}")
    for other in memory["similar"] if memory["action"] == "added" else ():
        say_dim(f"Still current: {other['text']} (--replaces {other['id']} would retire it)")
    if memory["overrides"]:
        say(f"Here it hides {memory['overrides']}.")


@click.command("list")
@click.option("--all", "every_status", is_flag=True, help="Superseded, deleted and overridden memories too.")
@json_option
def list_memories(every_status: bool, as_json: bool) -> None:
    """List the memories that apply in this project."""
    memories = server.call(lookup.list_memories, folder=os.getcwd(), every_status=every_status)
    if as_json:
        say_json(memories)
    elif not memories:
        say("No memories here yet. They are distilled from conversations each hour; `memshare remember` adds one now.")
    else:
        say_items(memories)


@click.command()
@click.argument("id")
@json_option
def pin(id: str, as_json: bool) -> None:
    """Put a memory first in every briefing."""
    memory = server.call(remembering.pin, id=id, pinned=True)
    say_result(memory, f"Pinned {memory['id']}: {memory['text']}", as_json)


@click.command()
@click.argument("id")
@json_option
def unpin(id: str, as_json: bool) -> None:
    """Let a memory compete for the briefing like any other."""
    memory = server.call(remembering.pin, id=id, pinned=False)
    say_result(memory, f"Unpinned {memory['id']}: {memory['text']}", as_json)


def say_items(items: Sequence[Item], names_projects: bool = False, remarks: Sequence[str] = ()) -> None:
    """Print memories and passages as a table, each with its remark if there are any."""
    rows = []
    for number, item in enumerate(items):
        notes = [*_notes(item), item["project"] if names_projects or item["project"] in OWN_PROJECTS else None]
        tail = f" ({', '.join(filter(None, notes))})" if any(notes) else ""
        text = item["text"] + tail + (f"\n  ↳ {remarks[number]}" if remarks else "")
        rows.append((item["id"], local_time(item["time"])[:10], _kind(item), text))
    say_table(rows, ["cyan", "dim", "dim", ""], ["id", "date", "kind", "text"] if len(items) > 1 else [])


def _kind(item: Item) -> str:
    if item["kind"] == "passage":
        return item["via"] or item["speaker"]
    if item["kind"] != "memory":
        return item["kind"]
    return str(item["type"] if item["scope"] == "project" else f"{item['scope']} {item['type']}")


def _notes(item: Item) -> list[Any]:
    return [
        item.get("pinned") and "pinned",
        item.get("promoted") and "promoted",
        item.get("status", ACTIVE) != ACTIVE and item["status"],
        item.get("origin") in DEFAULT.mirrors and f"{DEFAULT.title}'s own note",
        item.get("origin") == BY_TEAM and "the team's",
        item.get("caution"),
        item.get("overridden_by") and f"hidden here by {item['overridden_by']}",
    ]
