"""One installation with the real model, driven in Chromium. Each test keeps to a project of its own."""

import pytest
from playwright.sync_api import expect

from memshare.home import Home
from memshare.hosts.registry import DEFAULT
from memshare.store import matches
from memshare.store.database import Database
from tests.support.sandbox import Sandbox, eventually
from tests.support.viewer import Viewer, duplicate, press

PORT = "The walrus gateway listens on port 7311."
QUESTION = "which port does the walrus gateway listen on?"
SCRIPT = '</textarea><script>document.title="ran"</script><img src=x onerror="alert(1)"> {{ 7 * 7 }} breaks the narwhal'
OTHERS = ["Invoices are numbered per country.", "缩略图由 imagemagick 生成。", "Refunds need a manager's approval."]


@pytest.fixture(scope="module")
def viewer(model):
    with Sandbox() as box:
        box.run("install-hooks", "--no-backfill")
        with Viewer(box) as viewer:
            yield viewer


def test_search_as_you_type_filter_and_open_by_keyboard(viewer, page, box, shop):
    for text in OTHERS:
        box.remember(shop, text)
    box.remember(shop, PORT, "--type", "decision")
    box.converse(shop, "Why do the callbacks arrive twice?", "The payment provider retries them after a timeout.")
    page.goto(viewer.url("/", project=shop))
    rows = page.locator("#memories .item")
    expect(rows).to_have_count(4)
    for query, found in (("縮略", [OTHERS[1]]), ("callbacks twice", []), ("WALR port", [PORT])):
        page.keyboard.press("/")
        page.keyboard.press("Control+a")
        page.keyboard.type(query)
        expect(rows).to_have_text(found)
        if not found:
            expect(page.locator("#results")).to_contain_text("The payment provider retries")
        page.keyboard.press("Escape")
    page.get_by_label("type", exact=True).select_option("fact")
    expect(rows).to_have_count(0)
    page.get_by_label("type", exact=True).select_option("decision")
    expect(rows).to_have_count(1)
    page.keyboard.press("Escape")
    page.keyboard.press("j")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Text")).to_have_value(PORT)


def test_the_filters_apply_to_what_is_near_in_meaning(viewer, page, box, shop):
    box.remember(shop, fact := "Bills carry a running number in each nation.")
    box.converse(shop, said := "Invoices are numbered per country, starting at one each year.")
    near = page.locator("#results .rows .item")
    for filters, found in (
        ({}, {fact, said}),
        ({"type": "fact"}, {fact}),
        ({"agent": DEFAULT.name}, {said}),
        ({"type": "lesson"}, set()),
        ({"status": "archived"}, set()),
    ):
        page.goto(viewer.url("/", project=shop, query="invoice number per country", **filters))
        assert set(near.all_inner_texts()) == found, filters


def test_edit_pin_supersede_and_move(viewer, page, box, shop):
    page.goto(viewer.url(f"/item/{box.remember(shop, PORT)}"))
    page.get_by_label("Text").fill(moved := PORT.replace("7311", "7400"))
    press(page, "Save")
    expect(page.locator(".history")).to_contain_text(PORT)
    assert moved in box.recall(shop, QUESTION)
    assert moved in (box.data / "memories" / "project" / f"{shop.name}.md").read_text()

    press(page, "Pin")
    page.get_by_label("Text").fill(new := "The gateway has been replaced by a queue.")
    press(page, "Supersede with this")
    expect(page.locator(".rows")).to_contain_text(moved)
    page.get_by_label("Scope").select_option("user")
    page.get_by_label("Type", exact=True).select_option("lesson")
    press(page, "Save")
    [memory] = box.report("list", cwd=box.project())
    assert (memory["text"], memory["scope"], memory["type"], memory["pinned"]) == (new, "user", "lesson", True)

    press(page, "Forget…")
    press(page, "Forget for good")
    assert box.listed(shop, "--all") == []


def test_forget_several_after_a_preview(viewer, page, box, shop):
    texts = ["Pelicans guard the vault.", "Ostriches audit the ledger.", "Herons sign the releases."]
    for text in texts:
        box.remember(shop, text)
    page.goto(viewer.url("/", project=shop))
    for key in "jxjx":
        page.keyboard.press(key)
    press(page, "Forget selected…")
    expect(page.locator(".group li")).to_have_count(2)
    assert box.listed(shop) == texts
    press(page, "Forget for good")
    expect(page.locator(".notice")).to_contain_text("Forgotten")
    assert box.listed(shop) == texts[:1]
    assert box.files_holding("Ostriches") == []


def test_a_dreams_merge_is_shown_with_the_triggers_of_both_and_undone_by_the_user(viewer, page, box, shop):
    for text in OTHERS:
        box.remember(shop, text)
    merged, kept = (duplicate(box, shop, PORT, anchors=anchor) for anchor in ("gateway.py", "walrus.toml"))
    box.run("dream", "--force")
    page.goto(viewer.url("/"))
    page.keyboard.press("6")
    expect(page.locator(".changes .facts dd")).to_have_text("walrus.toml → walrus.toml; gateway.py")
    page.locator(".changes .meta").get_by_role("link", name=kept).click()
    expect(page.get_by_label("Anchors")).to_have_value("walrus.toml\ngateway.py")
    page.go_back()
    press(page, "Undo")
    expect(page.locator(".dream").first).to_contain_text("undone")
    page.goto(viewer.url(f"/item/{merged}"))
    expect(page.locator("#history li")).to_contain_text(["change undone by you", "merged by a dream"])


def test_a_line_that_is_marked_unhelpful_stays_out_of_similar_prompts(viewer, page, box, shop):
    id = box.remember(shop, fact := "Staging is deployed from the release branch, by the walrus pipeline.")
    full_id = Database(Home(box.data)).value("SELECT id FROM memories WHERE id GLOB ?", id + "*")
    assert fact in box.recall(shop, "how is staging deployed?")
    assert box.recall(shop, "write a haiku about autumn") == ""
    box.settle()
    page.goto(viewer.url("/recalls", project=shop))
    silent, recalled = page.locator(".recall").all()
    expect(silent).to_contain_text("nothing is relevant enough")
    expect(silent.locator(".why")).to_have_text("Why: The search found nothing close enough to this prompt.")
    expect(silent.locator(".shares")).to_be_hidden()
    silent.get_by_text("The figures").click()
    *points, total = map(float, silent.locator(".shares .number").all_inner_texts())
    assert sum(points) == pytest.approx(total, abs=0.5)
    assert total < 0
    recalled.locator("summary.item").click()
    expect(recalled.locator(".injected")).to_contain_text(fact)
    assert eventually(lambda: full_id in matches.by_memory(Database(Home(box.data))))

    press(page, "Mark unhelpful")
    assert full_id not in matches.by_memory(Database(Home(box.data)))
    assert box.recall(shop, "how do we deploy to staging?") == ""
    assert fact in box.recall(shop, "what is the walrus pipeline for?")
    press(page, "Take mark back")
    assert fact in box.recall(shop, "how do we deploy to staging?")

    page.get_by_label("Prompt").fill("which branch goes to staging?")
    page.keyboard.press("Enter")
    expect(page.locator("pre")).to_contain_text(fact)


def test_a_mark_holds_for_a_long_prompt(viewer, page, box, shop):
    box.remember(shop, PORT)
    filler = " ".join(f"Crate {number} of pears left the orchard on time." for number in range(60))
    prompt = f"Here are my notes. {filler} Remind me, {QUESTION}"
    assert PORT in box.recall(shop, prompt)
    box.settle()
    page.goto(viewer.url("/recalls", project=shop))
    press(page, "Mark unhelpful")
    assert box.recall(shop, prompt) == ""
    page.get_by_role("link", name="Try it again now").first.click()
    expect(page.locator(".why")).to_contain_text("You marked a match as unhelpful")


def test_stored_markup_is_text_on_every_page(viewer, page, box):
    shop = box.project('<b>"shop')
    id = duplicate(box, shop, SCRIPT)
    duplicate(box, shop, SCRIPT)
    session = box.converse(shop, SCRIPT, f"\x1b[2J{SCRIPT}")
    box.recall(shop, SCRIPT)
    assert "script" in box.recall(shop, "remind me, what breaks the narwhal?")
    assert box.recall(shop, "yes") == ""
    box.run("dream", "--force")
    paths = (
        "/",
        f"/item/{id}",
        "/about",
        "/recalls",
        "/sessions",
        f"/sessions/{session}",
        "/work",
        "/dreams",
        "/dreams/candidates",
    )
    for path in paths:
        page.goto(viewer.url(path, **{"query": "narwhal", "project": shop} if path == "/about" else {}))
        expect(page.locator("main")).to_contain_text('<script>document.title="ran"</script><img src=x')
        expect(page.locator("main")).to_contain_text("{{ 7 * 7 }}")
        expect(page.locator("main script, main img")).to_have_count(0)
        assert "\x1b" not in page.content()
    page.goto(viewer.url("/"))
    page.get_by_label("Search").fill("<script>")
    expect(page.locator("#memories .item")).to_have_count(1)
    assert page.title() == "Memories · memshare"

    page.goto(viewer.url("/health"))
    expect(page.locator(".verdict h1")).to_have_text("memshare is working", timeout=30_000)
    expect(page.locator("#findings")).to_contain_text("the installed hook answered")
    expect(page.locator(".plots svg")).to_have_count(5)
