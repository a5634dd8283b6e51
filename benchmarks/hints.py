"""Play each failed command of the real corpora, with only its past stored, and judge the hint that it gets.

A hint is confirmed if the agent, which was given none, went on to succeed with the same command. Others are printed.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks import real_sessions
from memshare.capture import commands
from memshare.text import shell
from tests.support import work

_FOLLOWING_COMMANDS = 8
_QUOTED = re.compile(r"`` (.+?) ``|`(.+?)`")


class Run(NamedTuple):
    session: str
    command: str
    error: str | None
    hint: str


def run() -> None:
    for corpus in real_sessions.CORPORA:
        runs, counts = list(_play(corpus)), Counter()
        sessions = defaultdict(set)  # Where each failure was seen.
        for number, each in enumerate(runs):
            if each.error is None:
                continue
            result = commands.result_of(each.command, each.error, True)
            is_repeated = result.signature and sessions[result.signature] - {each.session}
            sessions[result.signature].add(each.session)
            kind = ("repeated " if is_repeated else "new ") + result.outcome
            later = [other for other in runs[number + 1 :] if other.session == each.session][:_FOLLOWING_COMMANDS]
            worked = [shell.key(other.command) for other in later if other.error is None]
            advice = [shell.key(long or short) for long, short in _QUOTED.findall(each.hint.partition("\n- ")[2])[-1:]]
            is_confirmed = any(advised in command for advised in advice for command in worked)
            counts[kind, "confirmed" if is_confirmed else "unconfirmed" if each.hint else "no hint"] += 1
            if each.hint and not is_confirmed:
                print(f"  {each.command[:150]!r} got {each.hint.splitlines()[2]}")
        print(f"{corpus}:", *(f"{kind}, {verdict}: {n}" for (kind, verdict), n in sorted(counts.items())), sep="\n  ")


def _play(corpus: str) -> Iterator[Run]:
    replay = real_sessions.replay()
    with real_sessions.scratch() as box:
        for turn in replay.timeline(corpus):
            calls, unread = {}, []
            for line in turn.lines:
                line = line.replace(f"/home/dev/{corpus}".encode(), box.folder(corpus).encode())
                for event, fields in replay.tool_events(replay.parse(line), calls):
                    if event == "PreToolUse" or fields["tool_name"] != "Bash":
                        continue
                    command, error = fields["tool_input"]["command"], fields.get("error")
                    if error is None:
                        yield Run(turn.session, command, None, "")
                    elif error.startswith("Exit code"):  # The others were refused, and never ran.
                        real_sessions.feed(box, corpus, turn.session, unread)
                        unread.clear()
                        # Each is asked as if by another agent, so that being told once does not hide a wrong hint.
                        reply = box.hook("failure", corpus, turn.session, **fields, agent_id=fields["tool_use_id"])
                        yield Run(turn.session, command, error, work.context_of(reply))
                unread.append(line)
            real_sessions.feed(box, corpus, turn.session, unread)
