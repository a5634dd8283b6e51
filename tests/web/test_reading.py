"""Reading and following things in Chromium. None of this needs the embedding model."""

import uuid
from types import SimpleNamespace

from playwright.sync_api import expect

from memshare.hosts.registry import DEFAULT, HOSTS
from memshare.server.api import editing
from tests.support.codex import Rollout
from tests.support.viewer import press
from tests.support.work import Session

OLD, NEW = "The dev server listens on port 4100.", "The dev server listens on port 4200."
QUESTION = "remind me, which port does the dev server listen on?"
REPLY = """The walrus gateway drops idle connections after ninety seconds, which is why the nightly export is cut off.

## Details

| limit | seconds |
|---|--:|
| **idle** | 90 |

<img src=x onerror="alert(1)"> [docs](javascript:alert(1)) ![logo](/static/icon.svg) &#27;"""
WRAPPED_FIGURES = """[...document.querySelectorAll("time, .number, .figures td")].filter((figure) => {
  const range = document.createRange();
  range.selectNodeContents(figure);
  return range.getClientRects().length > 1;
}).map((figure) => figure.textContent)"""


def test_forgetting_a_session_leaves_other_prompts_and_their_marks(viewer, page, box, shop):
    first = box.converse(shop, OLD)
    box.converse(shop, kept := "The dev server listens on that port only while the tunnel is up.")
    assert all(text in box.recall(shop, QUESTION) for text in (OLD, kept))
    box.settle()
    page.goto(viewer.url("/recalls", project=shop))
    with page.expect_navigation():
        page.locator(".injected li", has_text=kept).get_by_role("button").click()
    page.goto(viewer.url(f"/sessions/{first}"))
    press(page, "Forget this session…")
    press(page, "Forget for good")
    page.goto(viewer.url("/recalls", project=shop, outcome="marked"))
    expect(page.locator(".injected .item")).to_contain_text([kept])
    expect(page.locator(".recall")).to_contain_text("1 line that is no longer stored")
    assert box.recall(shop, QUESTION) == ""


def test_a_recall_shows_the_wording_that_was_given_and_back_keeps_the_filters(viewer, page, box, shop):
    id = box.remember(shop, OLD)
    [line] = [each[2:] for each in box.recall(shop, QUESTION).splitlines() if OLD in each]
    box.recall(shop, "write a haiku about autumn")
    box.settle()
    box.call(editing.edit, id, {"text": NEW})
    page.goto(viewer.url("/recalls", project=shop))
    assert page.get_by_label("agent").locator("option").all_inner_texts()[1:] == [each.title for each in HOSTS.values()]
    page.get_by_label("agent").select_option(list(HOSTS)[-1])
    expect(page.locator(".recall")).to_have_count(0)
    page.get_by_label("agent").select_option(DEFAULT.name)
    page.get_by_label("Search").fill("DEV port")
    expect(page.locator(".recall")).to_have_count(1)
    expect(page.locator(".injected .item")).to_have_text([line])
    expect(page.locator(".injected")).to_contain_text(f"reworded since{NEW}")

    for prompt in (QUESTION, "and the walrus?"):
        page.get_by_label("Prompt").fill(prompt)
        press(page, "Try")
    page.go_back()
    expect(page.locator("pre")).to_contain_text(NEW)
    assert "port" not in page.url.replace("DEV+port", "")
    page.get_by_role("link", name="Back to the list").click()
    expect(page.get_by_label("Search")).to_have_value("DEV port")


def test_a_prompt_is_shown_as_far_as_the_log_keeps_it(viewer, page, box, shop):
    whole, cut = ("\n".join(f"Crate {number} has left." for number in range(lines)) for lines in (150, 400))
    for prompt in (whole, cut):
        box.recall(shop, prompt)
    box.settle()
    page.goto(viewer.url("/recalls", project=shop))
    expect(page.locator(".prompt").first).to_contain_text("keeps only the two ends")
    page.locator("summary.item").last.click()
    assert page.locator(".prompt .said").all_inner_texts() == [f"{cut[:2000]}\n[…]\n{cut[-2000:]}", whole]


def test_a_recall_leads_to_both_sessions_and_replies_are_safe_markdown(viewer, page, box, shop):
    turns = [f"Look at __report__ {number}." for number in range(131)]
    box.converse(shop, *turns[:71], REPLY, *turns[72:])
    prompt, asking = "why did we see the walrus gateway drop idle connections?", str(uuid.uuid4())
    assert "ninety seconds" in box.recall(shop, prompt, asking)
    box.converse(shop, prompt, "It has a limit.", session=asking)
    page.goto(recalls := viewer.url("/recalls", project=shop))
    page.get_by_role("link", name="The session that asked").click()
    expect(page.locator("#found")).to_contain_text(prompt)

    page.goto(recalls)
    page.locator(".injected .item", has_text="ninety seconds").click()
    reply = page.locator("#found")
    expect(reply.locator("mark").first).to_have_text(REPLY.partition("\n")[0])
    expect(reply.locator("mark").first).to_be_in_viewport()
    expect(reply.locator("h2, td strong")).to_have_text(["Details", "idle"])
    expect(reply).to_contain_text(REPLY.rpartition("\n")[2])
    expect(reply.locator("a, img")).to_have_count(0)
    expect(page.locator(".pages").first).to_contain_text("Messages 51 to 100 of 131")
    for link, first in (("Next", 100), ("Previous", 50), ("Previous", 0)):
        page.get_by_role("link", name=link).first.click()
        expect(page.locator(".conversation li").first).to_contain_text(turns[first])

    page.goto(viewer.url("/sessions", project=shop))
    page.get_by_label("Search").fill("Nightly export")
    expect(page.locator(".timeline .item")).to_have_text([turns[0]])
    expect(page.locator(".timeline blockquote")).to_contain_text("ninety seconds")


def test_a_line_that_spans_a_code_block_is_highlighted(viewer, page, box, shop):
    reply = "The okapi index is rebuilt like this:\n```sh\nmake okapi\n```\nIt takes a minute."
    box.converse(shop, "Tell me how.", reply)
    page.goto(viewer.url("/", project=shop, query="okapi"))
    page.locator("#near .item").first.click()
    expect(page.locator("#found :is(mark, .marked)")).to_have_text(
        [reply.splitlines()[0], "make okapi", "It takes a minute."]
    )


def test_work_by_day_and_branch_with_its_commands_and_fixes(viewer, page, box, shop):
    for branch in ("main", "refunds"):
        box.git(shop, "checkout", "-B", branch)
    box.git(shop, "commit", "--allow-empty", "-m", "Accept an amount")
    for days_ago in range(2, 10):
        with Session(box, "main", days_ago, folder=shop) as session:
            session.turn(f"Update chapter {days_ago} of the manual.", "The chapter now describes the new export.")
    with Session(box, "refunds", 1, folder=shop) as session:
        session.turn(goal := "Add partial refunds to the payments API.")
        for number in range(60):
            session.reply(f"Reading part {number}.")
        session.tasks(**{"Accept an amount": "completed", "Document the webhook": "pending"})
        session.run("make migrate", "Error: could not connect to the database")
        session.run(remedy := "docker compose up -d db")
        session.run("make migrate")
        session.edit("refunds.py")
        session.reply("The endpoint now rejects a refund above the captured total.")
    page.goto(viewer.url("/work", project=shop))
    expect(page.locator("#open li:has(.item)")).to_contain_text([goal])
    expect(page.locator("#open dd")).to_have_text(["Document the webhook", str(shop)])
    expect(page.locator(".timeline h2")).to_have_count(7)
    page.get_by_role("link", name="Next").click()
    expect(page.locator(".timeline .item")).to_have_text([f"Update chapter {n} of the manual." for n in (8, 9)])

    page.get_by_role("link", name="By branch").click()
    expect(page.locator(".branch h2")).to_have_text(["refunds", "main"])
    expect(page.locator(".branch .open")).to_have_text("Document the webhook")
    page.get_by_role("link", name="refunds", exact=True).click()
    expect(page.locator(".timeline .item")).to_have_text([goal])

    page.get_by_role("link", name="Commands and fixes").click()
    expect(page.locator("#fixes :is(dt, dd)")).to_have_text(["failed", "make migrate", "worked after", remedy])
    page.locator("#fixes").get_by_role("link", name="make migrate").click()
    expect(page.locator("dt:has(+ #found), #found")).to_have_text(["failed", "make migrate"])
    page.go_back()
    page.get_by_label("Search").fill("compose")
    expect(page.locator("#recipes .item")).to_have_text([remedy])
    page.locator("#recipes .item").click()
    expect(page.locator("#found")).to_have_text(remedy)
    expect(page.locator("#found")).to_be_in_viewport()

    box.git(shop, "checkout", "main")
    box.git(shop, "merge", "refunds")
    page.goto(viewer.url("/work", project=shop))
    expect(page.locator("#open")).to_have_count(0)
    page.get_by_role("link", name="By branch").click()
    expect(page.locator(".branch").first).to_contain_text("merged")


def test_a_command_that_no_longer_starts_is_not_listed_as_working(viewer, box, shop):
    for days_ago, error in ((2, None), (1, "make: *** No rule to make target 'lint'.  Stop.")):
        with Session(box, days_ago=days_ago, folder=shop) as session:
            session.turn("Lint it.")
            session.run("make lint", error)
        assert ("make lint" in viewer.request("/work/commands", project=shop).text) == (not error)


def test_a_topic_a_file_and_a_session_are_found_with_their_commits(viewer, page, box, shop):
    (shop / "ledger.py").write_text("round = 'even'\n")
    box.git(shop, "add", ".")
    box.git(shop, "commit", "-m", subject := "Round the ledger half to even", "-m", "Auditors require it.")
    box.remember(shop, decision := "The ledger is append-only.", "--type", "decision")
    with Session(box, "feature/rounding", folder=shop) as session:
        session.turn(goal := "Fix the totals on the statement.")
        session.edit("ledger.py")
        session.reply(reply := "The ledger rounded each line, and now rounds only the sum.")
    page.goto(viewer.url("/about", project=shop))
    page.get_by_label("Search").fill("ledger")
    expect(page.locator("#results h2")).to_have_text(["Decisions", "Commits", "Sessions"])
    expect(page.locator("#results .item")).to_contain_text([decision, subject, goal])
    page.get_by_role("link", name=goal).click()
    expect(page.locator("#found mark")).to_have_text(reply)

    page.goto(viewer.url("/", project=shop, query="auditors"))
    page.get_by_role("link", name=subject).click()
    assert page.title().startswith("g")
    page.get_by_role("link", name="ledger.py").click()
    page.get_by_role("link", name=subject).click()
    press(page, "Forget…")
    press(page, "Forget for good")
    expect(page.locator(".notice")).to_have_text("Forgotten: 1 commit message.")

    for query in ("rounded statement", "feature/rounding", "ledger.py", session.id[:8]):
        page.goto(viewer.url("/sessions", query=query))
        expect(page.locator(".timeline .item")).to_have_text([goal])
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == box.report("sessions", cwd=shop)[0]["resume"]
    assert goal in viewer.follow(f"/item/{session.id}").text


def test_sessions_and_work_name_their_agent_and_are_filtered_by_it(viewer, page, box, shop):
    with Session(box, folder=shop) as session:
        session.turn("Add partial refunds to the payments API.", "The endpoint now accepts an amount to refund.")
    thread = Rollout(SimpleNamespace(root=box.home, folder=lambda _name: str(shop)))
    thread.turn(goal := "Speed up the nightly export of orders.", "The export now streams its rows to the file.")
    box.run_job("ingest", paths=[str(thread.path)])
    for path in ("/sessions", "/work"):
        page.goto(viewer.url(path, project=shop))
        expect(page.locator(".timeline .item")).to_have_count(2)
        page.locator("select[name=agent]").select_option(label="Codex")
        expect(page.locator(".timeline .item")).to_have_text([goal])
        expect(page.locator(".timeline .tag")).to_have_text(["Codex"])


def test_health_shows_benefit_and_cost_and_a_forget_leaves_the_cost(viewer, page, box, shop):
    def figures():
        box.settle()
        page.goto(viewer.url("/health"))
        rows = page.locator(".figures tr[class]").all()
        return {row.get_attribute("class"): int(row.locator("td").first.inner_text().replace(",", "")) for row in rows}

    before, id = figures(), box.remember(shop, OLD, "--pin")
    block, briefing = box.recall(shop, QUESTION), box.briefing(shop)
    box.run("show", id, cwd=shop, CLAUDECODE="1", CLAUDE_CODE_SESSION_ID="today")
    after = figures()
    assert [after[name] - before[name] for name in ("prompts", "recalled", "opened")] == [1, 1, 1]
    assert after["characters"] - before["characters"] == len(block.strip()) + len(briefing.strip())
    box.run("forget", "--project", "--yes", cwd=shop)
    assert figures() == after


def test_health_gives_its_verdict_and_checks_when_the_settings_are_broken(viewer, page, box):
    config = box.data / "config.toml"
    saved = config.read_text() if config.exists() else ""
    config.write_text("llm = \n")
    try:
        page.goto(viewer.url("/health"))
        expect(page.locator(".verdict h1")).to_contain_text("your attention", timeout=30_000)
        expect(page.locator(".findings dd").first).to_contain_text(str(config))
        expect(page.locator("#cost")).to_be_visible()
        assert "`" not in page.locator("main").text_content()
        assert 'href="/health' in viewer.request("/").text.partition("<main>")[2]
    finally:
        config.write_text(saved)


def test_a_pause_is_on_every_page_and_nothing_spills_at_375_pixels(viewer, page, box):
    shop = box.project("a-project-with-a-name-that-is-far-too-long-for-a-narrow-screen")
    id = box.remember(shop, OLD)
    session = box.converse(shop, "x" * 300, REPLY)
    box.recall(shop, QUESTION)
    box.settle()
    page.set_viewport_size({"width": 375, "height": 700})
    paths = [
        "/",
        "/about",
        "/new",
        f"/item/{id}",
        "/recalls",
        "/sessions",
        f"/sessions/{session}",
        "/work",
        "/work/branches",
    ]
    box.run("pause")
    try:
        for path in (*paths, "/work/commands", "/dreams", "/health"):
            page.goto(viewer.url(path))
            expect(page.locator(".paused")).to_be_in_viewport()
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") == 375, path
            assert page.evaluate("(bar => bar.scrollWidth - bar.clientWidth)(document.querySelector('header'))") == 0
            assert page.evaluate(WRAPPED_FIGURES) == [], path
        expect(page.locator(".verdict h1")).to_have_text("memshare is paused", timeout=30_000)
        assert "`" not in page.locator("main").text_content()
    finally:
        box.run("resume")
