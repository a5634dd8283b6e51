"""Changing and forgetting memories in Chromium. None of this needs the embedding model."""

import pytest
from playwright.sync_api import expect

from memshare.server.api import editing, lookup, remembering
from tests.support.viewer import Viewer, press

OLD, NEW = "The dev server listens on port 4100.", "The dev server listens on port 4200."
QUESTION = "remind me, which port does the dev server listen on?"


def notice(page):
    return page.locator(".notice")


def move(box, id, scope, project=""):
    box.call(editing.edit, id, {"scope": scope, "project": str(project)})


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
    assert text in box.recall(shop, "deploy it")
    page.reload()
    expect(notice(page)).to_have_count(0)
    press(page, "Save")
    expect(notice(page)).to_have_text("Nothing was changed.")
    page.goto(viewer.url("/", project=shop, query="release.yml"))
    expect(page.locator("#memories .item")).to_have_text([text])


def test_a_new_memory_has_its_triggers_and_type_and_goes_to_the_folders_project(page, box, shop):
    box.remember(box.project(), "Herons sign the releases.")
    with Viewer(box, shop) as viewer:
        page.allowed_hosts.append(viewer.host)
        for type, anchor in (("lesson", "tax.py"), ("decision", "vat.py")):
            page.goto(viewer.url("/new"))
            page.get_by_label("Text").fill(text := "Taxes are rounded once for each order.")
            page.get_by_label("Type", exact=True).select_option(type)
            page.get_by_label("Anchors").fill(anchor)
            press(page, "Remember")
            [memory] = box.report("list", cwd=shop)
            assert (memory["text"], memory["project"], memory["type"]) == (text, str(shop), type)
    expect(notice(page)).to_contain_text("known already")
    assert memory["anchors"] == ["tax.py", "vat.py"]


def test_a_new_memory_supersedes_only_what_was_listed(viewer, page, box, shop):
    id = box.remember(shop, OLD)
    page.goto(viewer.url("/new", project=shop))
    page.get_by_label("Text").fill(NEW)
    page.get_by_label("Type", exact=True).select_option("decision")
    press(page, "Remember")
    expect(page.locator("#rivals .item")).to_have_text([OLD])
    box.call(remembering.pin, id, True)
    press(page, "Remember this instead")
    expect(page.locator("#rivals")).to_contain_text("pinned")
    assert box.listed(shop) == [OLD]
    press(page, "Remember this instead")
    assert [(each["text"], each["type"], each["pinned"]) for each in box.report("list", cwd=shop)] == [
        (NEW, "decision", True)
    ]

    page.goto(viewer.url("/new", project=shop))
    page.get_by_label("Text").fill(OLD)
    press(page, "Remember")
    press(page, "Keep both current")
    assert box.listed(shop) == [NEW, OLD]


def test_both_sides_of_an_override_say_so_by_their_text(viewer, page, box, shop):
    habit, exception = "The line width is 100.", "The line width is 80."
    id = box.remember(shop, habit, "--scope", "user")
    page.goto(viewer.url("/new", project=shop))
    page.get_by_label("Text").fill(exception)
    press(page, "Remember")
    assert (box.listed(shop), box.listed(box.project())) == ([exception], [habit])
    page.locator(".card").get_by_role("link", name=habit).click()
    expect(page.locator(".card > .meta")).to_contain_text(f"overridden in {shop.name}")
    page.locator(".card").get_by_role("link", name=exception).click()
    assert f"overridden in {shop.name}" in viewer.request("/", scope="user").text
    press(page, "Retire")
    assert "overrid" not in viewer.request(f"/item/{id}").text
    box.run("forget", "--yes", id)


def test_a_stale_tab_overwrites_nothing_unannounced(viewer, page, box, shop):
    page.goto(viewer.url(f"/item/{(id := box.remember(shop, OLD))}"))
    box.call(editing.edit, id, {"text": NEW})
    press(page, "Pin")
    assert box.listed(shop) == [NEW]

    box.call(editing.edit, id, {"text": OLD, "type": "lesson"})
    page.get_by_label("Text").fill(mine := "The dev server is gone.")
    press(page, "Save")
    expect(notice(page)).to_contain_text("Nothing was done, because the wording changed")
    assert box.listed(shop) == [OLD]
    press(page, "Save")
    assert (box.listed(shop), box.call(lookup.show, id)["type"]) == ([mine], "lesson")


@pytest.mark.parametrize("button", ["Retire", "Supersede with this"])
def test_a_stale_tab_retires_nothing_that_has_changed(viewer, page, box, shop, button):
    page.goto(viewer.url(f"/item/{(id := box.remember(shop, OLD))}"))
    page.get_by_label("Text").fill(mine := "The dev server is gone.")
    move(box, id, "project", other := box.project())
    press(page, button)
    expect(notice(page)).to_contain_text("Nothing was done, because the scope changed")
    assert box.listed(other) == [OLD]

    box.call(editing.edit, id, {}, action="retire")
    press(page, button)
    expect(page.get_by_label("What you typed")).to_have_value(mine)
    assert box.listed(other, "--all") == [OLD]


def test_back_brings_no_saved_value_into_a_form_but_keeps_a_draft(viewer, page, box, shop):
    other = box.project()
    for project in (shop, other):
        box.remember(project, "Herons sign the releases.")
    page.goto(viewer.url(f"/item/{(id := box.remember(shop, OLD))}"))
    for text, type, project in (("The dev server is slow.", "lesson", other), (NEW, "decision", shop)):
        page.get_by_label("Text").fill(text)
        page.get_by_label("Type", exact=True).select_option(type)
        page.get_by_label("Scope").select_option(f"project:{project}")
        press(page, "Save")
    for _ in range(2):
        page.go_back()
        expect(page.get_by_label("Text")).to_have_value(NEW)
    press(page, "Pin")
    expect(notice(page)).to_have_text("Pinned.")
    saved = box.call(lookup.show, id)
    assert (saved["text"], saved["type"], saved["project"]) == (NEW, "decision", str(shop))

    page.get_by_label("Text").fill(draft := "Half a thought")
    page.get_by_role("link", name="Dreams").click()
    page.go_back()
    expect(page.get_by_label("Text")).to_have_value(draft)


def test_one_version_is_current_unless_the_user_keeps_both(viewer, page, box, shop):
    page.goto(old := viewer.url(f"/item/{box.remember(shop, OLD)}"))
    page.get_by_label("Text").fill(NEW)
    page.get_by_role("button", name="Supersede with this").dblclick()
    expect(notice(page)).to_contain_text("This is the current memory now")
    new = page.url
    page.goto(old)
    press(page, "Make this current instead")
    block = box.recall(shop, QUESTION)
    assert (box.listed(shop), OLD in block, NEW in block) == ([OLD], True, False)

    page.goto(new)
    press(page, "Keep both current")
    assert box.listed(shop) == [OLD, NEW]
    press(page, "Retire")
    assert (box.listed(shop), len(box.listed(shop, "--all"))) == ([OLD], 2)


def test_restoring_offers_a_choice_whichever_version_is_current(viewer, page, box, shop):
    first, second = "Otters run the night shift.", "Voles have taken over."
    page.goto(a := viewer.url(f"/item/{(id := box.remember(shop, first))}"))
    page.get_by_label("Text").fill(second)
    press(page, "Supersede with this")
    press(page, "Retire")
    b = page.url
    page.goto(a)
    press(page, "Make current again")
    page.goto(b)
    expect(page.locator("#rivals .item")).to_have_text([first])

    box.call(editing.edit, id, {"text": (reworded := "Otters run both shifts.")})
    press(page, "Make this current instead")
    expect(page.locator("#rivals .item")).to_have_text([reworded])
    assert box.listed(shop) == [reworded]
    press(page, "Make this current instead")
    assert box.listed(shop) == [second]


def test_a_change_of_case_supersedes(viewer, page, box, shop):
    page.goto(viewer.url(f"/item/{box.remember(shop, 'The header is x-api-token.')}"))
    press(page, "Supersede with this")
    expect(notice(page)).to_have_text("The wording is the same, so nothing was superseded.")
    page.get_by_label("Text").fill(new := "The header is X-API-Token.")
    page.get_by_label("Type", exact=True).select_option("reference")
    press(page, "Supersede with this")
    expect(page.get_by_label("Type", exact=True)).to_have_value("reference")
    assert (box.listed(shop), len(box.listed(shop, "--all"))) == ([new], 2)


def test_superseding_with_a_move_retires_no_other_memory(viewer, page, box, shop):
    box.remember(shop, OLD, "--pin")
    box.remember(other := box.project(), also := OLD.replace("4100", "4300"))
    page.goto(viewer.url(f"/item/{box.remember(shop, 'The dev server is started by hand.')}"))
    page.get_by_label("Text").fill(NEW)
    page.get_by_label("Scope").select_option(f"project:{other}")
    press(page, "Supersede with this")
    assert (box.listed(shop), box.listed(other)) == ([OLD], [also, NEW])


def test_the_history_says_what_changed_from_what_to_what_and_by_whom(viewer, page, box, shop):
    id = box.remember(shop, OLD)
    path = box.data / "memories" / "project" / f"{shop.name}.md"
    path.write_text(path.read_text().replace("4100", "4200"))
    box.call(editing.edit, id, {"type": "lesson", "anchors": "vite.ts\nEADDRINUSE"})
    move(box, id, "project", other := box.project())
    box.call(editing.edit, id, {"text": (last := "The dev server is gone.")}, action="supersede")
    page.goto(viewer.url(f"/item/{id}"))
    expect(page.locator("#history li > div")).to_have_text(
        [
            f"superseded by you status current → superseded superseded by {last}",
            f"changed by you scope project {shop.name} → project {other.name}",
            "changed by you type fact → lesson",
            "changed by you anchors none → vite.ts; EADDRINUSE",
            f"reworded by you, in the Markdown file {OLD} {NEW}",
            f"added by you {OLD} fact project {shop.name}",
        ],
        use_inner_text=True,
    )


def test_while_paused_nothing_is_stored_and_what_was_typed_stays(viewer, page, box, shop):
    retired = box.remember(shop, "Herons sign the releases.")
    box.call(editing.edit, retired, {}, action="retire")
    page.goto(viewer.url(f"/item/{(id := box.remember(shop, OLD))}"))
    page.get_by_label("Text").fill(typed := "Narwhals guard the gateway.")
    before = [box.call(lookup.show, each) for each in (id, retired)]
    box.run("pause")
    try:
        for button in ("Save", "Supersede with this", "Pin", "Retire"):
            press(page, button)
            expect(notice(page)).to_contain_text("memshare is paused")
            expect(page.get_by_label("Text")).to_have_value(typed)
        for path in ("/new", f"/item/{retired}/restore", "/recalls/1/mark", "/dreams/1/undo", "/dreams/1/reject"):
            assert "memshare is paused" in viewer.follow(path, {"text": typed, "place": "user"}).text, path
        assert ([box.call(lookup.show, each) for each in (id, retired)], box.files_holding("Narwhals")) == (before, [])
        press(page, "Forget…")
        press(page, "Forget for good")
        assert box.listed(shop) == []
    finally:
        box.run("resume")


def test_a_projects_forget_lists_all_that_goes_and_leaves_what_was_moved(viewer, page, box, shop):
    session = box.converse(shop, f"Remember: {(rule := 'Never feed the ibis.')}", "Understood.")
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

    page.goto(page.url + "&start=0")
    page.get_by_label("Search").focus()
    for _ in range(7):
        page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Forget this whole project…")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(f"Forget the project {shop.name}?")
    groups = page.locator(".group")
    expect(groups.filter(has_text="Project memories").locator("li:visible")).to_have_count(25)
    expect(groups.filter(has_text="Quotes").locator("li")).to_contain_text(f"stays{rule}")
    page.get_by_role("button", name="Forget for good").dblclick()
    expect(notice(page)).to_contain_text("Forgotten: 25 memories")
    assert box.listed(shop) == [rule]
    expect(page.get_by_label("status", exact=True)).to_have_value("any")
    expect(page.get_by_label("project", exact=True)).not_to_contain_text(shop.name)
    page.go_back()
    expect(page.locator("main")).to_contain_text("This list has been used")
    assert "no such session" in viewer.request(f"/sessions/{session}").text
    box.run("forget", "--yes", moved)


def test_a_forget_that_has_gone_stale_is_shown_again(viewer, page, box, shop):
    id = box.remember(shop, moved := "Otters run the night shift.")
    box.remember(shop, "Voles sweep the yard.")
    page.goto(viewer.url("/", project=shop))
    press(page, "Forget this whole project…")
    move(box, id, "core")
    box.remember(shop, added := "Ibises count the crates.")
    press(page, "Forget for good")
    expect(notice(page)).to_contain_text("nothing was forgotten yet")
    expect(page.locator(".group")).to_contain_text(added)
    expect(page.locator(".group")).not_to_contain_text(moved)
    assert len(box.listed(shop)) == 3
    press(page, "Forget for good")
    assert box.listed(shop) == [moved]
    box.run("forget", "--yes", id)
