"""python -m benchmarks.interfaces [SHAPE...]: time every hook, command, tool and viewer page, on stores of each shape.

Each call is timed in turn with an empty interpreter, and is given as a multiple of that. The server is running.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import psutil
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from benchmarks import shapes, speed
from benchmarks.shapes import FILE, TOPIC, Store
from tests.drills import agents
from tests.support.sandbox import Sandbox
from tests.support.viewer import Viewer

_HOOK_RUNS, _USUAL_RUNS = 15, 5


class Call(NamedTuple):
    name: str
    make: Callable[[], object]  # It returns the output, if there is any.
    runs: int = _USUAL_RUNS


class Timing(NamedTuple):
    multiple: float  # The median, in empty interpreters.
    worst: float  # In seconds.
    output: int  # In characters, of all runs.


def run(names: Sequence[str] = ()) -> None:
    sentences = shapes.real_sentences()
    usual = {}
    for call, timing in measure("usual", shapes.USUAL, sentences):
        usual[call] = timing
        print(f"{call:48}{timing.multiple:7.1f}   worst {timing.worst:.2f} s", flush=True)
    for name in names or shapes.LARGER:
        for call, timing in measure(f"ten times the {name}", shapes.LARGER[name], sentences):
            growth, output = timing.multiple / usual[call].multiple, (timing.output + 1) / (usual[call].output + 1)
            print(
                f"{call:48}{timing.multiple:7.1f}   worst {timing.worst:.2f} s   "
                f"{growth:.1f} times the usual, for {output:.1f} times the output",
                flush=True,
            )


def measure(name: str, shape: shapes.Shape, sentences: list[str]) -> Iterator[tuple[str, Timing]]:
    with Sandbox() as box:
        agents.connect(box)
        store = Store(box, shape, sentences)
        status = box.report("status")
        print(f"\n{name}: {status['passages']:,} passages, {speed.megabytes_on_disk(box):.0f} MB", flush=True)
        groups = {"hook": _hooks, "command": _commands, "tool": _tools, "page": _pages, "job": _jobs}
        for kind, calls in groups.items():
            yield from ((f"{kind}: {call.name}", _time(box, call)) for call in calls(store))


def _time(box: Sandbox, call: Call) -> Timing:
    box.settle()
    floors, times, output = [], [], 0
    for _ in range(call.runs):
        floors.append(speed.timed(box, speed.EMPTY, b"", box.home)[0])
        started = time.perf_counter()
        output += len(str(call.make() or ""))
        times.append(time.perf_counter() - started)
    return Timing(statistics.median(times) / statistics.median(floors), max(times), output)


def _hooks(store: Store) -> Iterator[Call]:
    box, project, long = store.box, store.project, store.long_session.id

    def hook(name: str, event: str, session: str | None = None, **fields: object) -> Call:
        return Call(name, partial(box.hook, event, project, session, **fields), _HOOK_RUNS)

    yield hook("start", "SessionStart", source="startup")
    yield hook("start after a compaction", "SessionStart", long, source="compact")
    yield Call("prompt", lambda: box.recall(project, store.sentence()), _HOOK_RUNS)
    yield Call("prompt in the long session", lambda: box.recall(project, store.sentence(), long), _HOOK_RUNS)
    yield hook("question about the past", "UserPromptSubmit", prompt=f"Why did we change the {TOPIC} in {FILE}?")
    yield hook("question about open work", "UserPromptSubmit", prompt="What was I in the middle of?")
    yield hook("question about a command", "UserPromptSubmit", prompt="How do I run the tests?")
    failure = {"tool_name": "Bash", "tool_input": {"command": shapes.FAILING_COMMAND}, "error": shapes.ERROR}
    yield hook("failed command", "PostToolUseFailure", **failure)
    yield hook("subagent", "SubagentStart", agent_id="helper")
    yield hook("stop", "Stop", long)
    yield hook("end", "SessionEnd", long)
    for agent in agents.SESSIONS[1:]:
        (session := agent(box, project)).write("Hello.", "Hello.")
        session.hook("SessionStart", source="startup")
        name = f"prompt in {agent.__name__.removesuffix('Session')}"
        yield Call(name, lambda session=session: session.hook("UserPromptSubmit", prompt=store.sentence()), _HOOK_RUNS)


def _commands(store: Store) -> Iterator[Call]:
    """Yield those that a person waits for."""
    box, (memory, passage) = store.box, _ids(store)
    payload = box.payload("Status", store.project, store.long_session.id).decode()
    yield Call("statusline", lambda: box.run("statusline", cwd=store.project, stdin=payload).stdout)
    plain = ["--help", "list", "briefing", "status", "timeline", "timeline --open", "timeline --since 2000-01-01"]
    plain += [f"search {TOPIC}", f"search --all-projects {TOPIC}", f"search --explain {TOPIC}"]
    plain += ["sessions", f"sessions {TOPIC}", f"about {TOPIC}", f"about {FILE}"]
    plain += ["config", "team", "promote", "dream status", "distill --dry-run"]
    yield from (Call(line, _command(store, *line.split())) for line in plain)
    for kind, id in {"a memory": memory, "a passage": passage, "the long session": store.long_session.id}.items():
        yield Call(f"show {kind}", _command(store, "show", id))
    pairs = {
        "pin and unpin": (f"pin {memory}", f"unpin {memory}"),
        "pause and resume": ("pause", "resume"),
        "link and unlink": ("link ../project-0", "unlink ../project-0"),
        "exclude and take back": ("exclude ../project-1", "exclude ../project-1 --remove"),
    }
    for name, pair in pairs.items():
        yield Call(name, lambda pair=pair: [_command(store, *line.split())() for line in pair])
    yield Call("remember", lambda: _command(store, "remember", "--", store.sentence())())
    yield Call("forget --dry-run", _command(store, "forget", passage, "--dry-run"))


def _jobs(store: Store) -> Iterator[Call]:
    """Yield the commands that go through much of the store. Part `speed` times the work of `reindex`."""
    box, (memory, _) = store.box, _ids(store)
    yield Call("ingest one more turn", lambda: store.add_turn(store.long_session, 1) or _command(store, "ingest")())
    for line in ("distill", "dream --force", "install-hooks"):
        yield Call(line, _command(store, *line.split()), runs=1)
    yield Call("doctor", lambda: box.run("doctor", cwd=store.project, check=False).stdout, runs=1)
    yield Call("export", _command(store, "export", export := box.root / "export.jsonl"), runs=1)
    yield Call("import", _command(store, "import", export, "--yes"), runs=1)
    yield Call("sync", _command(store, "sync", box.root / "hub"), runs=1)
    yield Call("sync again", _command(store, "sync"), runs=1)
    yield Call("forget", _command(store, "forget", memory, "--yes"), runs=1)


def _tools(store: Store) -> Iterator[Call]:
    box, (_, passage) = store.box, _ids(store)
    entry = json.loads((box.home / ".claude.json").read_text())["mcpServers"]["memshare"]
    environment = {**box.env, "CLAUDE_PROJECT_DIR": str(store.project)}
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=environment)
    calls = {
        "search": {"query": TOPIC},
        "search_all_projects": {"query": TOPIC},
        "show": {"id": passage},
        "timeline": {"open": True},
        "sessions": {"query": TOPIC},
        "about": {"topic": TOPIC},
        "remember": {"text": "Staging is deployed from the release branch."},
        "forget": {"id": passage, "dry_run": True},
        "dreaming": {},
    }
    with start_blocking_portal() as portal:

        def start() -> None:
            with portal.wrap_async_context_manager(Client(server)) as started:
                portal.call(started.list_tools)

        def call(name: str) -> str:
            result = portal.call(client.call_tool, name, calls[name])
            assert not result.is_error, result
            return result.content[0].text

        yield Call("the server's start and exit", start, runs=3)
        with portal.wrap_async_context_manager(Client(server)) as client:
            assert {tool.name for tool in portal.call(client.list_tools).tools} == calls.keys()
            yield from (Call(name, partial(call, name)) for name in calls)
            [pid] = box.processes("mcp")
            print(f"the MCP server holds {psutil.Process(pid).memory_info().rss >> 20} MB")


def _pages(store: Store) -> Iterator[Call]:
    memory, passage = _ids(store)
    plain = "/ /new /recalls /sessions /work /work/branches /work/commands /dreams /dreams/candidates /health".split()
    with Viewer(store.box, store.project) as viewer:

        def page(path: str, form: dict[str, object] | None = None, **arguments: str) -> str:
            response = viewer.follow(path, form, **arguments)
            assert response.status == 200, path
            return response.text

        yield from (Call(path, partial(page, path)) for path in plain)
        yield from (
            Call(f"{path} with a query", partial(page, path, query=TOPIC)) for path in ("/", "/sessions", "/about")
        )
        yield Call("a memory", partial(page, f"/item/{memory}"))
        yield Call("a passage", partial(page, f"/item/{passage}"))
        yield Call("the long session", partial(page, f"/sessions/{store.long_session.id}"))
        yield Call("try a prompt", partial(page, "/recalls/try", {"text": TOPIC, "project": store.project}))


def _command(store: Store, *arguments: object) -> Callable[[], str]:
    return lambda: store.box.run(*arguments, cwd=store.project).stdout


def _ids(store: Store) -> tuple[str, str]:
    """Return the id of a memory, and that of a passage of the long session."""
    shown = store.box.report("show", store.long_session.id, cwd=store.project)
    return store.box.report("list", cwd=store.project)[0]["id"], shown["continues_at"]


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(shapes.LARGER):
        sys.exit(f"There is no shape {unknown.pop()!r}. The shapes are {', '.join(shapes.LARGER)}.")
    run(sys.argv[1:])
