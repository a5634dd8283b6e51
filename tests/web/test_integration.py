"""The viewer over what the real client and a language model made, and its forgets beyond this machine."""

import uuid

from playwright.sync_api import expect

from tests.support.answers import answer, memory, picks
from tests.support.machine import REMOTE, Machine
from tests.support.mock_api import error, text, tool
from tests.support.openclaw import OpenClaw
from tests.support.sandbox import eventually
from tests.support.viewer import Viewer, press
from tests.support.work import Session, context_of

FINDING = "The checkout times out because the tax service is called once for each line item."
LESSON = "Checkout is slow because it calls the tax service for each line item."


def test_sessions_of_the_real_client_and_a_models_memories(viewer, page, box, shop, api, ask, log_in):
    triggers = {"anchors": ["tax service"], "situations": ["the basket hangs"], "precedes": "release"}
    api.usual = answer(memory(FINDING, LESSON, "lesson") | triggers, done="Found the cause.", open="Batch the calls.")
    (shop / "check.sh").write_text("true\n")
    runs = [[tool("Bash", command=command)] for command in ("./check.sh", "sh ./check.sh")]
    api.replies = [*runs, [text("The check passes.")]]
    ask(shop, "Run the check.", "--allowedTools", "Bash")
    assert eventually(lambda: "The check passes." in box.found(shop, "check"))
    log_in(box).converse(shop, "What did you find?", f"**Found it.** {FINDING}")  # A script's run is not distilled.
    box.run("distill")
    box.env["MEMSHARE_LLM"] = "none"
    api.replies = [[text("It is the tax service.")]]
    ask(shop, prompt := "why did we see the checkout time out on the tax service?")
    assert LESSON in api.last_sent()
    box.settle()

    page.goto(viewer.url("/recalls", project=shop, query="why did we"))
    expect(page.locator(".recall summary.item")).to_contain_text("Claude Code")
    page.get_by_role("link", name="The session that asked").click()
    expect(page.locator("#found")).to_contain_text(prompt)
    page.goto(viewer.url("/work/commands", project=shop))
    expect(page.locator("#fixes dd")).to_have_text(["./check.sh", "sh ./check.sh"])

    page.goto(viewer.url("/", project=shop, agent="claude-code"))
    page.get_by_role("link", name=LESSON).click()
    expect(page.locator(".history")).to_contain_text("added by the language model")
    for label, value in {"Anchors": "tax service", "Situations": "the basket hangs", "Before": "release"}.items():
        expect(page.get_by_label(label)).to_have_value(value)
    page.get_by_role("link", name="See it in its session").click()
    expect(page.locator("#found mark")).to_have_text(f"Found it. {FINDING}")
    expect(page.locator("main .facts")).to_contain_text("Batch the calls.")
    page.goto(viewer.url("/health"))
    expect(page.locator("#cost .tokens td").first).not_to_have_text("0")
    expect(page.locator("#cost")).not_to_contain_text("estimate")


def test_pages_over_a_models_memories_summaries_and_choices(local, api, page):
    for name in ("llm_url", "llm"):  # A session's variables alone do not let a model see what you have written.
        local.run("config", "set", name, local.env.pop(f"MEMSHARE_{name.upper()}"))
    shop, cause = local.project(), "Tax is the reason that checkout is slow."
    local.git(shop, "branch", "faster-checkout")
    with Session(local, "faster-checkout", folder=shop) as session:
        session.turn(goal := "Find out why checkout is slow.", FINDING)
    summary = {"done": "Found the cause.", "open": "Batch the calls.", "next": "Ask about the rate limit."}
    api.replies = [answer(memory(FINDING, LESSON, "lesson") | {"anchors": ["called once for each"]}, **summary)]
    local.run("distill")
    local.remember(shop, cause)

    def ask(prompt, reply):
        api.usual, session = reply, str(uuid.uuid4())
        at_once, event = (
            local.recall(shop, prompt, session),
            local.payload("UserPromptSubmit", shop, session, prompt=prompt),
        )
        later = context_of(local.shell(local.command("UserPromptSubmit", True), event, shop).stdout)
        local.settle()
        page.goto(viewer.url("/recalls"))
        for name, block in {"at-once": at_once, "later": later or ""}.items():
            lines = [line[2:] for line in block.splitlines() if line.startswith("- ")]
            expect(page.locator(f".recall[open] .{name} .item")).to_have_text(lines)
        return page.locator(".recall[open]").text_content()

    with Viewer(local) as viewer:
        page.allowed_hosts.append(viewer.host)
        for path in ("/sessions", f"/sessions/{session.id}", "/work", "/work/branches"):
            page.goto(viewer.url(path))
            for told in (goal, *summary.values()):
                expect(page.locator("main")).to_contain_text(told)
        page.goto(viewer.url("/about", query="checkout"))
        expect(page.locator("#results h2")).to_have_text(["Lessons", "Other memories", "Open work", "Sessions"])
        page.get_by_role("link", name=LESSON).click()
        expect(page.locator("blockquote")).to_contain_text(FINDING.rstrip("."))

        shown = ask("checkout warns that tax is called once for each row", picks(cause))
        for expected in (LESSON, cause, "a memory's anchor", "Chosen by the language model"):
            assert expected in shown
        assert "No line has reached the agent" in ask("add a coupon field to checkout", picks())
        shown = ask("speed up the slow checkout and its tax service", error(500, "api_error", "Down"))
        assert ("own search chose instead" in shown, "Chosen by" in shown) == (True, False)
        page.goto(viewer.url("/health"))
        expect(page.locator("#cap .meter")).to_contain_text(["3 of 200 choices", "1 of 30 calls"])
        expect(page.locator("#cost")).to_contain_text("an estimate")


def test_a_forget_arrives_in_openclaws_table_and_on_a_synced_machine(viewer, page, box, api, tmp_path):
    claw, shop = OpenClaw(box), box.project("shop", f"https://{REMOTE}")
    claw.use_table(api)
    (claw.state / ".env").write_text("JINA_API_KEY=jina_dummy_key\n")
    box.remember(shop, kept := "Herons sign the releases.")
    id = box.remember(shop, "Okapis guard the staging vault.")
    claw.connect("--publish")
    with Machine(tmp_path / "desktop", tmp_path / "hub") as desktop:
        box.run("sync", desktop.hub)
        desktop.sync()
        assert desktop.holds("Okapis")
        assert any("Okapis" in row for row in claw.rows())

        page.goto(viewer.url(f"/item/{id}"))
        press(page, "Forget…")
        expect(page.locator("main")).to_contain_text("keep their copies until each machine has synced")
        expect(page.locator("main")).to_contain_text("stay in that table's old versions")
        press(page, "Forget for good")
        expect(page.locator(".notice")).to_have_text("Forgotten: 1 memory.")
        assert [row for row in claw.rows() if "Okapis" in row or kept in row] == [f"{kept} (project acme/shop)"]
        box.run("sync")
        desktop.sync()
        assert (kept in desktop.active(), desktop.holds("Okapis")) == (True, False)
