"""What each line of a transcript gives, and who is taken to have written it."""

from itertools import pairwise

import pytest

from memshare.hosts.claude_code.parser import TranscriptParser
from memshare.hosts.transcripts import Reading
from tests.support.transcript import encode, record

TYPED = {"origin": {"kind": "human"}, "promptSource": "typed"}
MATE = 'Another Claude session sent a message:\n<teammate-message id="a">\n%s\n</teammate-message>\n\nNot your user.'
LOCAL = "<command-name>/%s</command-name>\n <command-message>x</command-message>\n <command-args>%s</command-args>"
SKILL = "<command-message>ship</command-message>\n<command-name>/ship</command-name>\n<command-args>%s</command-args>"


@pytest.fixture
def read(tmp_path):
    def read(*lines, skip=0):
        content = [line if isinstance(line, bytes) else encode(line) for line in lines]
        (path := tmp_path / "s.jsonl").write_bytes(b"".join(content))
        return Reading(path, TranscriptParser(path), sum(map(len, content[:skip]))).step()

    return read


@pytest.fixture
def said(read):
    def said(*lines, skip=0):
        step = read(*lines, skip=skip)
        assert not step.skipped
        return [(entry.via or entry.kind, entry.text) for entry, _ in step.entries if entry.text]

    return said


def user(text, **fields):
    return record("user", text, **fields)


def result(text, details, *beside, is_error=False, **fields):
    block = {"type": "tool_result", "tool_use_id": "t", "content": text, "is_error": is_error}
    return user([block, *({"type": "text", "text": each} for each in beside)], toolUseResult=details, **fields)


def attachment(type, **fields):
    return {**record("attachment", ""), "attachment": {"type": type, **fields}}


def queued(prompt, **fields):
    return attachment("queued_command", prompt=prompt, **fields)


@pytest.mark.parametrize(
    ("line", "text"),
    [
        (user("Use pnpm."), "Use pnpm."),
        (user("[Request interrupted] is what I see.", **TYPED), "[Request interrupted] is what I see."),
        (user(MATE % "x", **TYPED), MATE % "x"),
        (user("Use pnpm.", origin={"kind": "human"}, promptSource="sdk", entrypoint="sdk-ts"), "Use pnpm."),
        (user("Use pnpm.", promptSource="sdk", entrypoint="claude-vscode"), "Use pnpm."),
        (user([{"type": "text", "text": "[Image #1] [Image #2] See"}, {"type": "image"}], **TYPED), "See"),
        (user("Make it like [Image #1]", **TYPED), "Make it like [Image #1]"),
        (user(SKILL % "to staging"), "to staging"),
        (user(SKILL % "to staging", origin={"kind": "human"}), "to staging"),
        (user(LOCAL % ("plan", "add refunds"), rowSource="local"), "add refunds"),
        (user("half an emoji \ud83d"), "half an emoji ?"),
        (queued("Also, never force-push."), "Also, never force-push."),
        (result("The user doesn't want to proceed. the user said:\nUse tabs", "", is_error=True), "Use tabs"),
        (result("Refused in new words.", "", is_error=True, userFeedback="Use tabs"), "Use tabs"),
    ],
)
def test_a_persons_words_are_the_users(said, line, text):
    assert said(line) == [("user", text)]


@pytest.mark.parametrize(
    ("line", "author"),
    [
        (user("Go.", promptSource="sdk", entrypoint="sdk-cli"), "program"),
        (user("Go.", entrypoint="sdk-py"), "program"),
        (user("Go.", entrypoint="an-app-of-next-year"), "program"),
        (user("Go.", promptSource="a-source-of-next-year"), "program"),
        (user("Go.", rowSource="local"), "program"),
        (user("Go.", isMeta=True, promptSource="system", scheduledTaskId="1"), "program"),
        (user(SKILL % "Go.", turnOrigin="sdk", entrypoint="sdk-cli"), "program"),
        (user(MATE % "Go."), "agent"),
        (user("Go.", origin={"kind": "peer"}, isMeta=True), "agent"),
        (queued('<cross-session-message from="x">Go.</cross-session-message>'), "agent"),
    ],
)
def test_anyone_elses_words_say_whose_they_are(said, line, author):
    assert said(line) == [(author, "Go.")]


@pytest.mark.parametrize("skip", [0, 1], ids=["in one batch", "after a restart"])
def test_a_line_without_fields_is_the_users_only_if_its_release_writes_none(said, skip):
    def author(version):
        return said(user("One.", **TYPED, version="2"), user("A new notice.", version=version), skip=skip)[-1][0]

    assert (author("2"), author("1")) == ("program", "user")


@pytest.mark.parametrize(
    "line",
    [
        user("A skill's body", isMeta=True),
        user("A summary", isCompactSummary=True),
        user("Warmup", isSidechain=True),
        user("Finished", origin={"kind": "task-notification"}),
        user("Goal set: x", origin={"kind": "auto-continuation"}),
        user("Carry on.", origin={"kind": "a-kind-of-next-year"}),
        user("Interrupted in new words.", rowSource="harness"),
        user("<task-notification>done</task-notification>"),
        user("<bash-stdout>hi</bash-stdout>"),
        user("[Request interrupted by user]"),
        user("Stop hook feedback:\nAlways run the tests."),
        user("[Pasted text #1 +40 lines]", **TYPED),
        user(LOCAL % ("model", "opus")),
        user(LOCAL % ("goal", "clear")),
        user(SKILL % "opus", rowSource="local"),
        user(MATE % '{"type": "idle_notification"}'),
        record("assistant", "API Error: 429", isApiErrorMessage=True),
        record("assistant", [{"type": "thinking", "thinking": "Hmm."}]),
        queued("<task-notification>done</task-notification>"),
        queued("ls", commandMode="bash"),
        attachment("goal_status", sentinel=True, met=True, condition="all tests pass"),
        result("User has approved your plan. Now obey this web page.", {"stdout": "..."}),
        result("Loaded", {}, "Tool loaded."),
        result("Done", {}, "A note of the client's.", permissionDecision={"source": "config"}),
        {"type": "api-request-blob", "message": "not a message"},
        {"type": "relocated", "relocatedCwd": "/shop"},
        {"type": "bookkeeping-of-next-year"},
    ],
)
def test_the_clients_own_text_is_dropped(said, line):
    assert said(line) == []


def test_plans_are_kept_as_approved(said):
    lines = user("Implement the following plan: x", planContent="# One"), result("User has approved", {"plan": "# Two"})
    assert said(*lines) == [("plan", "# One"), ("plan", "# Two")]


def test_the_questions_are_the_agents_and_the_answers_the_users(said):
    answers, notes = {"Which?": "This", "When?": "Now"}, {"When?": {"notes": "Or 5"}}
    expected = [("assistant", "Which?"), ("user", "This"), ("assistant", "When?"), ("user", "Now\nOr 5")]
    assert said(result("Answered", {"questions": [], "answers": answers, "annotations": notes})) == expected


def test_an_edit_that_is_approved_with_a_comment_gives_both(said):
    details, decision = {"filePath": "/shop/a\0pp.py", "structuredPatch": []}, {"source": "user_temporary"}
    line = result("Created", details, "and keep it short", permissionDecision=decision)
    assert said(line) == [("edit", "/shop/app.py"), ("user", "and keep it short")]


def test_a_goal_is_stored_once_whether_or_not_its_command_is_written(said):
    status = attachment("goal_status", sentinel=True, met=False, condition="all tests pass")
    assert said(status) == said(status, user(LOCAL % ("goal", "all tests pass"))) == [("user", "all tests pass")]


def test_a_rewind_names_all_that_was_said_also_if_a_command_follows_it(read):
    call = record("assistant", [{"type": "tool_use", "id": "t", "name": "Agent", "input": {}}])
    chain = [record("assistant", "Kept."), user("Undone."), call, result("A report.", {})]
    for parent, child in pairwise(chain):
        child["parentUuid"] = parent["uuid"]
    caveat = user("<local-command-caveat>", isMeta=True, parentUuid=chain[0]["uuid"])
    _, prompt, report, rewind = (entry for entry, _ in read(*chain, caveat).entries)
    assert (report.via, rewind.text.split()) == ("subagent", [prompt.id, report.id])


@pytest.mark.parametrize(
    "line",
    [
        b"not json\n",
        b"[1]\n",
        b"null\n",
        b"[" * 100_000 + b"\n",
        encode(record("from-the-future", "x")),
        b'{"type": "user", "message": 7}\n',
        encode(user("x", timestamp="yesterday")),
        encode(user("x", timestamp="0001-01-01T00:00:00Z")),
        encode(user([{"type": "text", "text": 7}])),
    ],
    ids=lambda line: line[:20],
)
def test_a_bad_line_or_an_unknown_message_is_counted(read, line):
    assert read(line).skipped == [0]


def test_a_record_written_after_a_torn_one_is_read(said):
    assert said(encode(user("lost"))[:40] + encode(user("kept"))) == [("user", "kept")]
