from __future__ import annotations

import os
from collections.abc import Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import click

from memshare.cli.options import Choice, FreeText, StoredText, json_option, period_options
from memshare.cli.output import say, say_dim, say_json, say_result, say_table
from memshare.display import in_brief, local_time
from memshare.server import remote
from memshare.store.kinds import SCOPES, TYPES

if TYPE_CHECKING:
    from memshare.server.api.lookup import Explained, Found, Labels
    from memshare.server.api.views import Item


@click.command(cls=FreeText)
@click.argument("query", nargs=-1, required=True)
@click.option("--all-projects", is_flag=True, help="Search every project, not only this folder's.")
@click.option("--limit", type=click.IntRange(1, 1000), default=10, show_default=True, help="The most results.")
@click.option("--explain", is_flag=True, help="Show what QUERY would get at once as a session's first prompt, and why.")
@period_options
@json_option
def search(
    query: tuple[str, ...], all_projects: bool, limit: int, explain: bool, as_json: bool, **period: str | None
) -> None:
    """Search memories, past conversations and commit messages, by meaning and by keyword.

    Example: memshare search why did we drop the retry queue
    """
    if not (text := " ".join(query)).strip():
        raise click.UsageError("Give something to search for.")
    if explain:
        if any(period.values()):
            raise click.UsageError("--explain takes a prompt, which has no --since or --until.")
        _say_explained(remote.call(remote.explain, text, os.getcwd(), limit, all_projects), all_projects, as_json)
        return
    results = remote.call(remote.search, text, os.getcwd(), all_projects, limit, **period)
    wider = "" if all_projects else " --all-projects searches beyond this project."
    if as_json:
        say_json(results)
    elif not results:
        say(f"Nothing found.{wider}")
    elif all(result["is_weak"] for result in results):
        say_items(results, names_projects=all_projects)
        say(f"These matches are all weak: none has most of the words, or is close in meaning.{wider}")
    else:
        say_items(results, all_projects, remarks=["a weak match" if each["is_weak"] else "" for each in results])


def _say_explained(explained: Explained, all_projects: bool, as_json: bool) -> None:
    results = explained["results"]
    if as_json:
        say_json(results)
        return
    say(f"As a prompt{', if all projects were linked' if all_projects else ''}: {explained['why']}")
    say(f"\nThe agent would get:\n\n{explained['block']}" if explained["block"] else "The agent would get nothing.")
    if results:
        say("\nThe best matches:\n")
        say_items(results, remarks=[_fate(result, explained["outcome"]) for result in results])


def _fate(result: Found, outcome: str) -> str:
    """Say what became of a match, unless that only repeats why the prompt got nothing."""
    return "given" if result["injected"] else "" if result["reason"] == outcome else f"left out: {result['reason']}"


@click.command()
@click.argument("id")
@json_option
def show(id: str, as_json: bool) -> None:
    """Show a memory, a passage, a commit or a session, with the whole discussion behind it."""
    item = remote.call(remote.show, id=id)
    if as_json:
        say_json(item)
        return
    say_items([item], is_whole=True)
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


def _event(event: dict[str, Any], current_text: str) -> str:
    text = event["changes"].get("text", current_text)
    wording = "" if text == current_text else f": {text}"
    return f"{local_time(event['time'])} {event['action']} ({event['by']}){wording}"


@click.command(cls=StoredText)
@click.argument("text", nargs=-1, required=True)
@click.option("--scope", type=Choice(SCOPES), help="project (the default), user: all projects, or core: always.")
@click.option("--type", type=Choice(TYPES), help="The default is fact in a project, else preference.")
@click.option("--replaces", metavar="ID", help="A memory that becomes history. Its scope, type and pin carry over.")
@click.option("--overrides", metavar="ID", help="A user memory to hide in this project.")
@click.option("--pin", is_flag=True, help="Put it first in every briefing.")
@json_option
def remember(text: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Save one statement as a memory.

    In your home folder, the default scope is user.

    Example: memshare remember "Staging is deployed from the release branch." --type fact
    """
    typed = " ".join(text)
    memory = remote.call(remote.remember, text=typed, folder=os.getcwd(), **options)
    if as_json:
        say_json(memory)
        return
    place = memory["project"] or f"the {memory['scope']} scope"
    say(f"{'Remembered' if memory['action'] == 'added' else 'Already known'} as {memory['id']}, in {place}.")
    if "[REDACTED]" in memory["text"] and "[REDACTED]" not in typed:
        say(f"A secret was masked: {memory['text']}")
    for old in memory["supersedes"]:
        say(f"It replaces {old['id']}: {old['text']}")
    for other in memory["similar"] if memory["action"] == "added" else ():
        say_dim(f"Still current: {other['text']} (--replaces {other['id']} would retire it)")
    if memory["overrides"]:
        say(f"Here it hides {memory['overrides']}.")


@click.command("list")
@click.option("--type", "types", type=Choice(TYPES), multiple=True, help="Only this type. It can be repeated.")
@click.option("--scope", "scopes", type=Choice(SCOPES), multiple=True, help="Only this scope. It can be repeated.")
@click.option("--all", "every_status", is_flag=True, help="Superseded, deleted and overridden memories too.")
@json_option
def list_memories(types: tuple[str, ...], scopes: tuple[str, ...], every_status: bool, as_json: bool) -> None:
    """List the memories that apply in this project.

    Example: memshare list --type decision --scope project
    """
    memories = remote.call(remote.list_memories, os.getcwd(), every_status, types, scopes)
    if as_json:
        say_json(memories)
    elif memories:
        say_items(memories, is_whole=True)
    elif types or scopes:
        say("No memory of that kind applies here.")
    else:
        say("No memories here yet. They are distilled from conversations each hour; `memshare remember` adds one now.")


@click.command()
@click.argument("id")
@json_option
def pin(id: str, as_json: bool) -> None:
    """Put a memory first in every briefing."""
    memory = remote.call(remote.pin, id=id, pinned=True)
    say_result(memory, f"Pinned {memory['id']}: {memory['text']}", as_json)


@click.command()
@click.argument("id")
@json_option
def unpin(id: str, as_json: bool) -> None:
    """Let a memory compete for the briefing like any other."""
    memory = remote.call(remote.pin, id=id, pinned=False)
    say_result(memory, f"Unpinned {memory['id']}: {memory['text']}", as_json)


def say_items(
    items: Sequence[Item], names_projects: bool = False, remarks: Sequence[str] = (), is_whole: bool = False
) -> None:
    """Print memories and passages as a table, each with its remark if it has one. Other projects are always named."""
    rows, labels = [], remote.call(remote.labels, os.getcwd())
    for item, remark in zip_longest(items, remarks):
        is_named = names_projects or item["project"] not in labels["projects"]
        notes = [*_notes(item, labels), item["project"] if is_named else None]
        tail = f" ({', '.join(filter(None, notes))})" if any(notes) else ""
        text = item["text"] if is_whole else in_brief(item["text"], item["kind"])
        text += tail + (f"\n  ↳ {remark}" if remark else "")
        rows.append((item["id"], local_time(item["time"])[:10], _kind(item), text))
    say_table(rows, ["cyan", "dim", "dim", ""], ["id", "date", "kind", "text"] if len(items) > 1 else [])


def _kind(item: Item) -> str:
    if item["kind"] == "passage":
        return item["via"] or item["speaker"]
    if item["kind"] != "memory":
        return item["kind"]
    return str(item["type"] if item["scope"] == "project" else f"{item['scope']} {item['type']}")


def _notes(item: Item, labels: Labels) -> list[Any]:
    return [
        item.get("pinned") and "pinned",
        item.get("promoted") and "promoted",
        item.get("status", "active") != "active" and item["status"],
        item.get("origin") in labels["notes"] and f"{labels['notes'][item['origin']]}'s own note",
        item.get("origin") == "team" and "the team's",
        item.get("caution"),
        item.get("overridden_by") and f"hidden here by {item['overridden_by']}",
    ]
