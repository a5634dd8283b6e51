"""Changing, forgetting and following things in Chromium. None of this needs the embedding model."""

import uuid
from types import SimpleNamespace

from playwright.sync_api import expect

from memshare.hosts.registry import DEFAULT, HOSTS
from memshare.server.api import editing, lookup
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


def notice(page):
    return page.locator(".notice")


def test_a_memory_is_added_and_one_form_keeps_every_change(viewer, page, box, shop):
    box.remember(shop, "Herons sign the releases.")
    page.goto(viewer.url("/", project=shop))
    page.get_by_role("link", name="Add a memory").click()
    page.get_by_label("Text").fill("Okapis file the reports. <private> The code is 4711.")
    press(page, "Remember")
    expect(notice(page)).to_contain_text("Remembered. Part of what you typed was not stored")
    assert box.listed(shop) == ["Herons sign the releases.", "Okapis file the reports."]
    id = page.locator(".id").first.inner_text()

    page.get_by_label("Text").fill(text := "Okapis check the changelog.")
    page.get_by_label("Type", exact=True).select_option("procedure")
    page.get_by_text("Triggers:").click()
    page.get_by_label("Anchors").fill("CHANGELOG.md\n\n release.yml ")
    page.get_by_label("Before").fill("deploy")
    press(page, "Pin")
    expect(notice(page)).to_have_text("Saved the wording, type and triggers. Pinned.")
    saved = box.call(lookup.show, id)
    assert (saved["text"], saved["type"], saved["pinned"]) == (text, "procedure", True)
    assert saved["anchors"] == ["CHANGELOG.md", "release.yml"]
    assert text in box.recall(shop, "deploy the walrus")
    page.reload()
    expect(notice(page)).to_have_count(0)
    press(page, "Save")
    expect(notice(page)).to_have_text("Nothing was changed.")
    page.goto(viewer.url("/", project=shop, query="release.yml"))
    expect(page.locator("#memories .item")).to_have_text([text])


def test_a_stale_tab_overwrites_nothing_unannounced(viewer, page, box, shop):
    page.goto(viewer.url(f"/item/{(id := box.remember(shop, OLD))}"))
    box.call(editing.edit, id, {"text": NEW})
    press(page, "Pin")
    assert box.listed(shop) == [NEW]

    box.call(editing.edit, id, {"text": OLD, "type": "lesson"})
    page.get_by_label("Text").fill(mine := "The dev server is gone.")
    press(page, "Save")
    expect(notice(page)).to_contain_text("Nothing was saved, because the wording changed")
    assert box.listed(shop) == [OLD]
    press(page, "Save")
    assert (box.listed(shop), box.call(lookup.show, id)["type"]) == ([mine], "lesson")


def test_one_version_is_current_unless_the_user_keeps_both(viewer, page, box, shop):
    page.goto(old := viewer.url(f"/item/{box.remember(shop, OLD)}"))
    page.get_by_label("Text").fill(NEW)
    page.get_by_role("button", name="Supersede with this").dblclick()
    expect(notice(page)).to_contain_text("This is the current memory now")
    new = page.url
    page.goto(old)
    press(page, "Make current instead")
    block = box.recall(shop, QUESTION)
    assert (box.listed(shop), OLD in block, NEW in block) == ([OLD], True, False)

    page.goto(new)
    press(page, "Keep both current")
    assert box.listed(shop) == [OLD, NEW]
    press(page, "Retire")
    assert (box.listed(shop), len(box.listed(shop, "--all"))) == ([OLD], 2)


def test_a_change_of_case_supersedes(viewer, page, box, shop):
    page.goto(viewer.url(f"/item/{box.remember(shop, 'The header is x-api-token.')}"))
    press(page, "Supersede with this")
    expect(notice(page)).to_have_text("The wording is the same, so nothing was superseded.")
    page.get_by_label("Text").fill(new := "The header is X-API-Token.")
    page.get_by_label("Type", exact=True).select_option("reference")
    press(page, "Supersede with this")
    expect(page.get_by_label("Type", exact=True)).to_have_value("reference")
    assert (box.listed(shop), len(box.listed(shop, "--all"))) == ([new], 2)


def test_a_projects_forget_lists_all_that_goes_and_leaves_what_was_moved(viewer, page, box, shop):
    session = box.converse(shop, f"{(rule := 'Never feed the ibis.')} I prefer short ibis reports.", "Understood.")
    box.run_job("distill")
    [moved] = [each["id"] for each in box.call(lookup.list_memories, str(shop), False) if each["text"] == rule]
    box.call(editing.edit, moved, {"scope": "core", "project": "", "pinned": True})
    for number in range(25):
        box.remember(shop, f"Shelf{number} holds crate{number}.")
    page.goto(viewer.url("/", project=shop, status="any"))
    page.get_by_label("Select all").check()
    page.locator("#memories input").last.uncheck()
    expect(page.get_by_text("24 selected")).to_be_in_viewport()
    expect(page.get_by_role("button", name="Forget selected")).to_be_in_viewport()

    press(page, "Forget this whole project…")
    expect(page.locator("h1")).to_have_text(f"Forget the project {shop.name}?")
    groups = page.locator(".group")
    expect(groups.filter(has_text="Project memories").locator("li:visible")).to_have_count(25)
    expect(groups.filter(has_text="Core and user memories")).to_contain_text("I prefer short ibis reports.")
    expect(groups.filter(has_text="Quotes").locator("li")).to_contain_text(f"stays{rule}")
    page.get_by_role("button", name="Forget for good").dblclick()
    expect(notice(page)).to_contain_text("Forgotten: 26 memories")
    assert box.listed(shop) == [rule]
    expect(page.get_by_label("status", exact=True)).to_have_value("any")
    expect(page.get_by_label("project", exact=True)).not_to_contain_text(shop.name)
    page.go_back()
    expect(page.locator("main")).to_contain_text("This list has been used")
    assert "no such session" in viewer.request(f"/sessions/{session}").text
    box.call(editing.retire, moved)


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
    expect(page.locator(".injected .item")).to_have_text([kept])
    expect(page.locator(".recall")).to_contain_text("1 line that is no longer stored")
    assert box.recall(shop, QUESTION) == ""


def test_a_recall_shows_the_wording_that_was_given_and_back_keeps_the_filters(viewer, page, box, shop):
    id = box.remember(shop, OLD)
    assert OLD in box.recall(shop, QUESTION)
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
    expect(page.locator(".injected .item")).to_have_text([OLD])
    expect(page.locator(".injected")).to_contain_text(f"reworded since{NEW}")

    for prompt in (QUESTION, "and the walrus?"):
        page.get_by_label("Prompt").fill(prompt)
        press(page, "Try")
    page.go_back()
    expect(page.locator("pre")).to_contain_text(NEW)
    assert "port" not in page.url.replace("DEV+port", "")
    page.get_by_role("link", name="Back to the list").click()
    expect(page.get_by_label("Search")).to_have_value("DEV port")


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


def test_work_by_day_and_branch_with_its_commands_and_fixes(viewer, page, box, shop):
    for days_ago in range(2, 10):
        with Session(box, "main", days_ago, folder=shop) as session:
            session.turn(f"Update chapter {days_ago} of the manual.", "The chapter now describes the new export.")
    with Session(box, "refunds", 1, folder=shop) as session:
        session.turn(goal := "Add partial refunds to the payments API.")
        session.tasks(**{"Accept an amount": "completed", "Document the webhook": "pending"})
        session.run("make migrate", "Error: could not connect to the database")
        session.run(remedy := "docker compose up -d db")
        session.run("make migrate")
        session.edit("refunds.py")
        session.reply("The endpoint now rejects a refund above the captured total.")
    page.goto(viewer.url("/work", project=shop))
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
    page.get_by_label("Search").fill("compose")
    expect(page.locator("#recipes .item")).to_have_text([remedy])

    briefing = box.briefing(shop)
    failure = {
        "tool_input": {"command": "make migrate"},
        "error": "Exit code 1\nError: could not connect to the database",
    }
    assert remedy in box.hook("PostToolUseFailure", shop, tool_name="Bash", **failure)
    box.settle()
    page.goto(viewer.url("/health"))
    blocks, briefings, hints, total = (
        int(text.replace(",", "")) for text in page.locator("#cost th + td").all_inner_texts()
    )
    assert 100 < briefings <= len(briefing)
    assert hints > len(remedy)
    assert total == blocks + briefings + hints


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


def test_a_pause_is_on_every_page_and_nothing_spills_at_375_pixels(viewer, page, box):
    shop = box.project("a-project-with-a-name-that-is-far-too-long-for-a-narrow-screen")
    id = box.remember(shop, OLD)
    session = box.converse(shop, "x" * 300, REPLY)
    box.recall(shop, QUESTION)
    box.settle()
    page.set_viewport_size({"width": 375, "height": 700})
    paths = ["/", "/new", f"/item/{id}", "/recalls", "/sessions", f"/sessions/{session}", "/work", "/work/branches"]
    box.run("pause")
    try:
        for path in (*paths, "/work/commands", "/dreams", "/health"):
            page.goto(viewer.url(path))
            expect(page.locator(".paused")).to_be_in_viewport()
            page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") == 375, path
            assert page.evaluate(WRAPPED_FIGURES) == [], path
        expect(page.locator(".verdict h1")).to_have_text("memshare is paused", timeout=30_000)
    finally:
        box.run("resume")
