import pytest

from memshare.hosts.openclaw.gateway_text import own_text
from tests.support.openclaw_stores import HEADER

TYPED = "where is it?"
EVENT = "System: [2026-03-01 09:03:00 GMT+1] Check: these are unread:\n  - ROUTINE.md"
NOTES = f"[Untrusted daily memory: memory/a.md]\nBEGIN_QUOTED_NOTES\n```text\n{HEADER % 8}old\n```\nEND_QUOTED_NOTES"


@pytest.mark.parametrize(
    "turn",
    [
        "[Fri 2026-12-25 16:16 UTC] @",
        HEADER % 7 + "@",
        'Conversation info: ⟦openclaw:ctx⟧\r\n```json\r\n{"a": 1}\r\n```\r\n\r\n@',
        "<relevant-memories>\n- old\n</relevant-memories>\n@",
        "<memory_recall>\n- old\n</memory_recall>\n\n[Fri 2026-12-25 16:16 UTC] @",
        "<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT>>>\nx\n<<<END_OPENCLAW_INTERNAL_CONTEXT>>>\n@",
        "[Bootstrap pending]\nRead it.\nThen greet.\n\n[BEGIN BOOTSTRAP.md]\nA.\n\nB.\n[END BOOTSTRAP.md]\n\n@",
        "@\n\n[Bootstrap truncation warning]\nSome files were truncated.\n- AGENTS.md",
        f"[Startup context loaded by runtime]\nNotes follow.\n\n{NOTES}\n\n@",
        f"{EVENT}\n\n@",
        f"{EVENT}\n\nOpen them first.\nSystem: [2026-03-01 09:04:00 GMT+1] DM from u1: hello\n\n@",
        f"{EVENT}\n\nOpen them first.\n\n{HEADER % 7}@",
        f"{EVENT}\n\nOpen them first.\n\n[Sun 2026-03-01 09:04 GMT+1] @",
        "System (untrusted): [2026-03-01 09:03:00 UTC] Exec failed\nSystem (untrusted): exit 1\n@",
        "@\n\n[System: The content may include mention tags.]",
        "Note: The previous agent run was aborted by the user. Resume carefully.\n\n@",
        "[Queued messages while agent was busy]\n\n[Queue overflow] Dropped 1 message.\n- x\n\n---\nQueued #1\n@",
        f"{EVENT}\n\n[Queued messages while agent was busy]\n\n---\nQueued #1 (from Ada)\n{HEADER % 7}@",
    ],
)
def test_the_gateways_text_is_removed(turn):
    assert own_text(turn.replace("@", TYPED)) == TYPED


@pytest.mark.parametrize(
    "turn",
    [
        "/model opus",
        "/forget the gate code",
        "/weather",
        "/weather@my_bot Lisbon",
        "[cron:1 nightly] Summarise the build log",
        "[Inter-session message] do this",
        "[OpenClaw heartbeat poll]",
        "[System] Continue after the restart.",
        "[System: The channel refused a call.]",
        EVENT,
        f"{EVENT}\n\nRead HEARTBEAT.md if it exists. Follow it strictly.",
        "A scheduled reminder has been triggered. The reminder content is:\n\nWater the ferns.",
    ],
)
def test_a_command_or_an_automated_turn_is_no_message(turn):
    assert own_text(turn) == ""


@pytest.mark.parametrize(
    "turn",
    [
        "/etc/hosts has the entry",
        "/data is nearly full",
        "[OpenClaw runbook](https://example.com/runbook) has the steps.",
        "[System](https://example.com) is the page.",
        "[Release 2026-03-01 09:00](https://example.com) broke it.",
        "[2026-03-01 09:00:01] ERROR no space left",
        "A scheduled task keeps failing on Mondays.",
        "An async command is what we need here.",
        "Read HEARTBEAT.md and shorten it.",
        "Context:\nthe boiler is old.",
        f"What does this mean?\n{EVENT}",
        "My list:\n---\nQueued #1\nthe ferns",
    ],
)
def test_typed_words_that_look_like_the_gateways_stay(turn):
    assert own_text(turn) == turn
