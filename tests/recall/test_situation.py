"""What is injected depends on the moment, and is a conclusion."""

import re

import pytest

from memshare.capture import roles
from memshare.capture.entry import Entry
from memshare.recall import discussion
from memshare.recall.query import Query
from memshare.store import recall_log
from memshare.text.terms import terms
from tests.support.machine import Machine
from tests.support.work import Session, check_out

CAUSE = "The nightly export times out because the SFTP host throttles uploads after 02:00, so it must start by 01:00."
PROMPT = "the nightly export times out on the SFTP host"


@pytest.fixture
def dev(tmp_path):
    with Machine(tmp_path, None) as machine:
        check_out(machine, "main")
        yield machine


def opened(dev, block):
    """Return the text that `show` gives for each id in the block."""
    shown = (dev.call("show", id=id) for id in re.findall(r"^- \[(\w+)", block, re.MULTILINE))
    return [" ".join(message["text"] for message in each["discussion"]) for each in shown]


@pytest.mark.parametrize(
    ("kind", "text", "role"),
    [
        ("user", "Can you review PR 12? Fix what you find.", roles.REQUEST),
        ("user", "ok, we need to move the export can you help with that", roles.REQUEST),
        ("user", "We should always export in UTC.", ""),
        ("user", "帮我看看导出为什么超时", roles.REQUEST),
        ("user", "The export runs at night. Can you look at it?", ""),
        ("user", "Run the linter before committing.", ""),
        ("user", "Update is what we call a release here.", ""),
        ("user", "02:00:01 INFO start 02:05:01 ERROR timed out", roles.PASTE),
        ("assistant", "Good. Now let me check the export job:", roles.NARRATION),
        ("assistant", "I’m running the tests now. I’m also checking the export job.", roles.NARRATION),
        ("assistant", "I'm seeing a timeout after 40 minutes.", ""),
        ("assistant", "Let me know if you want more. The export needs 40 minutes.", ""),
        ("assistant", "I have no record of which host the export uses.", roles.DENIAL),
        ("assistant", "我没有找到相关的记录。", roles.DENIAL),
        ("assistant", "I don't see any retry in the export job.", ""),
    ],
)
def test_roles(kind, text, role):
    assert roles.of_passage(Entry("", kind, text, 0), 0, text) == role


def test_only_the_conclusion_is_injected_and_the_rest_can_be_searched(dev):
    with Session(dev) as session:
        session.turn("Can you find out why the nightly export times out on the SFTP host?")
        session.reply("Let me check why the nightly export times out on the SFTP host.")
        session.reply(CAUSE)
    dev.converse("shop", "Why does the nightly export time out?", "I have no record of the nightly export timing out.")
    assert [line.partition("] ")[2] for line in dev.recall("shop", PROMPT).splitlines()[2:-1]] == [CAUSE]
    assert len(dev.call("search", query=PROMPT, folder=dev.shop, all_projects=False, limit=9)) == 5


@pytest.mark.parametrize(
    "later",
    [
        ["No, that index exists.", CAUSE],
        ["不对，索引已经有了", CAUSE],
        ["That didn't help.", "It may be the disk.", "still fails", CAUSE],
        ["Here is the log of last night.", f"I was wrong about that. {CAUSE}"],
    ],
)
def test_a_claim_that_was_disputed_is_only_pointed_to_and_comes_with_its_correction_when_asked_for(dev, later):
    dev.converse("shop", "What is slow?", claim := "The orders report lacks an index on created_at.", *later)
    unasked = dev.recall("shop", "orders report lacks an index")
    assert (claim in unasked, CAUSE in opened(dev, unasked)[0]) == (False, True)
    asked = dev.recall("shop", "why did we say that the orders report lacks an index?")
    assert asked.index(claim) < asked.index(CAUSE)


def test_a_claim_that_stood_is_quoted(dev):
    dev.converse("shop", "What is slow?", CAUSE, "Rename the table.", "Renamed.")
    assert f"] {CAUSE}\n" in dev.recall("shop", PROMPT)


def test_pointers_say_when_where_and_how_it_began_and_an_amendment_follows_its_original(dev):
    for branch, days, request, fee in (("fees", 9, "Design the late fee.", 5), ("refunds", 2, "Revisit late fees.", 7)):
        with Session(dev, branch, days) as session:
            session.turn("Fix the logo first.", "It is fixed.")
            session.turn(request, "I propose a late fee of one daily rate for each day that a hire is late.")
            session.turn("No, that is too much.", f"Then the late fee is {fee} euros for each day that a hire is late.")
    block = dev.recall("shop", "implement the late fee for each day that a hire is late")
    assert re.findall(r"· discussion on (\w+)] It began: “(.*)”", block) == [
        ("fees", "Design the late fee."),
        ("refunds", "Revisit late fees."),
    ]
    assert ("one daily rate" in block, "`show`" in block) == (False, True)
    assert [f"{fee} euros" in text for fee, text in zip((5, 7), opened(dev, block), strict=True)] == [True, True]


def test_a_request_that_the_agent_carried_out_is_not_quoted_as_a_statement(dev):
    with Session(dev, "old", 40) as session:
        session.turn(request := "The nightly export should skip the SFTP host on Sundays.")
        session.edit("export.py")
        session.reply("Done.")
    assert f"said] {request}" not in dev.recall("shop", "the nightly export to the SFTP host on Sundays")


def test_a_follow_up_needs_more_evidence_than_an_opening_or_a_question_about_the_past(dev):
    dev.converse("shop", "What is slow?", CAUSE)
    running = dev.converse("shop", "Rename the orders table.", "It is now called purchases.")
    assert CAUSE in dev.recall("shop", "schedule the nightly export")
    assert dev.recall("shop", "schedule the nightly export", running) == ""
    assert CAUSE in dev.recall("shop", "when did we schedule the nightly export?", running)


def test_a_path_is_searched_for_by_its_names_and_a_file_that_is_here_opens_the_gate(common):
    project, prompt = common.project(), "the desk still works out the overdue surcharge by hand, fill in {}/late.py"
    for name in ("scripts/funnel.py", "api/routes.py", "jobs/nightly.py", "fleet/seed.py"):
        common.converse(project, "Where did it go?", f"It is saved as `{name}`, and can be run as it is.")
    common.converse(project, "What do we charge for late returns?", "Two euros an hour.", "And on Sundays?", "Nothing.")
    assert common.recall(project, prompt.format("tariffs")) == ""
    (project / "tariffs").mkdir()
    (project / "tariffs" / "late.py").touch()
    assert "late returns" in common.recall(project, prompt.format("tariffs"))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("see cmd/cli/manual_commit.go:12.", "see cli manual_commit:12."),
        ("把 billing/deposit.py 补上", "把 billing deposit 补上"),
        *((same, same) for same in ("os.path and/or self.name", "https://example.com/a/b.html", "1/2.5 of v2/3.0")),
    ],
)
def test_only_a_path_is_cut_to_its_names(text, words):
    assert Query.of(text).words == words


def test_turns_after_a_compaction_are_in_context_whatever_their_clock_says(dev):
    with Session(dev, days_ago=30) as session:
        session.turn("Rename the orders table.", "It is now called purchases.")
    dev.briefing("shop", session.id, "compact")
    with session:
        session.turn("What is slow?", CAUSE)
    assert dev.recall("shop", f"why did we say that {PROMPT}?", session.id) == ""


def test_a_pasted_plan_and_a_chore_get_nothing(dev):
    dev.converse("shop", "What is slow?", CAUSE, "Review the branch.", "The review of the branch found no conflicts.")
    plan = f"Implement this:\n# Plan\n## Context\n{f'{PROMPT}. ' * 40}\n## Steps\nMove it."
    assert dev.recall("shop", plan) == dev.recall("shop", "can you review the changes in this branch?") == ""
    assert CAUSE in dev.recall("shop", f"{plan}\nWhy does the nightly export time out on the SFTP host?")


@pytest.mark.parametrize(
    ("rule", "prompt"),
    [("Always run `make lint` before committing.", "ok, commit it"), ("提交前先跑一遍检查。", "提交吧")],
)
def test_an_action_brings_the_rule_that_precedes_it_once(dev, rule, prompt):
    dev.remember(rule)
    dev.remember("Tag the version before you deploy.")
    dev.converse("shop", "Rename the orders table.", "It is now called purchases.", session="today")
    for other in ("go on", "why is that commit missing?", "the changelog page lists every commit twice", "提交了吗"):
        assert dev.recall("shop", other, "today") == ""
    assert [line.partition("] ")[2] for line in dev.recall("shop", prompt, "today").splitlines()[2:-1]] == [rule]
    assert dev.recall("shop", prompt, "today") == dev.recall("blog", prompt) == ""


def test_the_briefing_has_earlier_conclusions_of_this_branch_alone(dev):
    for branch, days, reply in (
        ("export", 3, f"{CAUSE} " * 2),
        ("export", 2, "Moved it. " * 20),
        ("tax", 1, "Tax. " * 40),
    ):
        with Session(dev, branch, days) as session:
            session.turn("Speed it up.")
            session.edit("job.py")
            session.reply(reply)
    check_out(dev, "export")
    briefing = dev.briefing("shop", "today")
    assert (CAUSE in briefing.partition("Earlier replies on this branch")[2], "Tax." in briefing) == (True, False)
    assert dev.recall("shop", PROMPT, "today") == ""


def test_a_prompt_that_names_another_project_is_pointed_to_the_search_tool(dev):
    dev.converse("billing", "What is slow?", CAUSE)
    assert dev.recall("shop", "the billing page is slow") == ""
    block = dev.recall("shop", question := "how does the billing repo do its nightly export?", "today")
    assert ("`search_all_projects`" in block, "SFTP" in block, dev.recall("shop", question, "today")) == (
        True,
        False,
        "",
    )
    dev.configure(exclude=[dev.folder("billing")])
    assert dev.recall("shop", question) == ""


def test_show_gives_a_whole_discussion_with_its_commands_and_leads_on_through_a_longer_one(dev):
    said = []
    with Session(dev) as session:
        for number in range(30):
            said += [
                f"What about option {number}?",
                f"Option {number} is slow. {'It was measured twice. ' * 40}".strip(),
            ]
            session.turn(said[-2])
            session.run(f"just bench {number}")
            session.reply(said[-1])
    parts = [dev.call("show", id=dev.passage("Option 0 is"))]
    while parts[-1]["continues_at"]:
        parts.append(dev.call("show", id=parts[-1]["continues_at"]))
    texts = [[message["text"] for message in part["discussion"]] for part in parts]
    assert (len(texts[0]) > 20, set().union(*texts)) == (True, set(said))
    assert max(len("".join(each)) for each in texts) <= discussion.BUDGET
    assert {"command": "just bench 12", "folder": dev.shop} in parts[0]["commands"]


def test_words_that_were_marked_unhelpful_do_not_return_from_another_session_or_make_room(dev):
    for reply in (CAUSE, CAUSE, "The nightly export is a CSV file, which goes to the SFTP host."):
        dev.converse("shop", "What is slow?", reply)
    before = dev.recall("shop", PROMPT)
    [logged] = recall_log.select(dev.state.database)
    dev.call("mark_unhelpful", recall=logged.number, ids=logged.items[:1], is_unhelpful=True)
    assert dev.recall("shop", PROMPT) in ("", re.sub(".*throttles.*\n", "", before))
    assert CAUSE in before


def test_a_question_in_a_memorys_own_words_gets_it_and_no_other(common):
    project = common.project()
    for fact in ("Prices are stored in cents.", "Backups run nightly.", "Logs are kept for 30 days."):
        common.remember(project, fact)
    assert common.recall(project, "Are prices stored in cents?").splitlines()[2:-1][-1].endswith("in cents.")


@pytest.mark.parametrize("prompt", ["はい、続けて", "네, 계속해 주세요", "sí, continúa", "да, продолжай", "продовжуй"])
def test_carry_on_gets_nothing_in_any_language(common, prompt):
    common.converse(project := common.project(), prompt, f"{prompt}: the three login tests pass now.")
    assert common.recall(project, prompt) == ""


@pytest.mark.parametrize(
    ("word", "sentence", "other"),
    [("ธุรกรรม", "ออกเลขภายในธุรกรรมเสมอ", "การอัปโหลดรูปช้า"), ("भुगतान", "भुगतान दो बार हुआ", "भाग तीन में गति है")],
)
def test_words_with_combining_marks_stay_whole(word, sentence, other):
    assert set(terms(word)) <= set(terms(sentence))
    assert set(terms(word)).isdisjoint(terms(other))
